package annotate

import (
	"cmp"
	"slices"

	"jobwire/annotate/finding"
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// addLibraries notes what a node's processes had loaded, and what their lines gave away.
func (l *launch) addLibraries(part *evidence.Launch) {
	l.addLibrary(part.Libraries...)
	l.addSources(part.Clues)
	for i := range part.Ranks {
		rank := &part.Ranks[i]
		if rank.Process != nil && l.Libraries == nil {
			l.Libraries = []record.Library{}
		}
		l.addLibrary(rank.Facts.Libraries...)
		l.addSources(rank.Facts.Clues)
		l.addComponentLibraries(&rank.Facts)
	}
	l.addComponentVersion(part)
}

// addSources adds the libraries that printed some clues.
func (l *launch) addSources(clues []evidence.Clue) {
	for i := range clues {
		if name := clues[i].Library; name != "" && library.Named(name).Listed() {
			l.addLibrary(record.Library{Name: name})
		}
	}
}

func (l *launch) addLibrary(libraries ...record.Library) {
	for _, added := range libraries {
		i := slices.IndexFunc(l.Libraries, func(x record.Library) bool { return x.Name == added.Name })
		if i < 0 {
			i, l.Libraries = len(l.Libraries), append(l.Libraries, added)
		}
		known := &l.Libraries[i]
		known.Version, known.Prefix = cmp.Or(known.Version, added.Version), cmp.Or(known.Prefix, added.Prefix)
		known.Variant = cmp.Or(known.Variant, added.Variant)
	}
}

// nameMPI puts the MPI first. One that grew from another prints that one's lines too, which do not make it a second MPI.
func (l *launch) nameMPI() {
	order := func(x record.Library) int {
		if library.Named(x.Name).Role != profile.MPI {
			return len(library.Profiles)
		}
		return library.Order(x.Name)
	}
	slices.SortStableFunc(l.Libraries, func(a, b record.Library) int { return order(a) - order(b) })
	if len(l.Libraries) == 0 || library.Named(l.Libraries[0].Name).Role != profile.MPI {
		return
	}
	l.MPI = &record.MPI{Name: l.Libraries[0].Name, Version: l.Libraries[0].Version}
	if family := record.Or(library.Named(l.MPI.Name).Advice, advice.Guide{}).Like; family != nil {
		l.Libraries = slices.DeleteFunc(l.Libraries, func(x record.Library) bool {
			return x.Name != l.MPI.Name && library.Named(x.Name).Advice.Is(family)
		})
	}
}

func ofCollectives(l evidence.Lane) bool { return library.Named(l.Library).Role == profile.Collectives }

// leadingCollectives returns the library beside MPI that the program hands its data to: the first that has lanes, or "".
func (l *launch) leadingCollectives() string {
	loaded := slices.ContainsFunc(l.Libraries, isCollectives)
	for _, p := range library.Profiles {
		hasLane := func(r evidence.Rank) bool {
			return slices.ContainsFunc(r.Facts.Lanes, func(lane evidence.Lane) bool { return lane.Library == p.Name })
		}
		if loaded && p.Role == profile.Collectives &&
			slices.ContainsFunc(l.parts, func(part finding.Part) bool { return slices.ContainsFunc(part.Ranks, hasLane) }) {
			return p.Name
		}
	}
	return ""
}

func isCollectives(x record.Library) bool { return library.Named(x.Name).Role == profile.Collectives }

// awaitsLanes reports whether such a library is loaded and has yet to show its network, so that MPI may be only its launcher.
func (l *launch) awaitsLanes() bool {
	return l.collectives == "" && slices.ContainsFunc(l.Libraries, isCollectives)
}
