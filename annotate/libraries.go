package annotate

import (
	"cmp"
	"slices"

	"jobwire/internal/evidence"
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
		if rank.Facts.OpenMPI {
			l.addLibrary(record.Library{Name: record.OpenMPI})
		}
		l.addLibrary(rank.Facts.Libraries...)
		l.addSources(rank.Facts.Clues)
		if name := laneLibrary(&rank.Facts); name != "" && len(rank.Facts.Lanes) > 0 {
			l.addLibrary(record.Library{Name: name})
		}
	}
	if i := slices.IndexFunc(l.Libraries, func(x record.Library) bool { return x.Name == record.OpenMPI }); i >= 0 {
		l.Libraries[i].Version = cmp.Or(l.Libraries[i].Version, record.Known(part.MPI))
	}
}

// addSources adds the libraries that printed some clues.
func (l *launch) addSources(clues []evidence.Clue) {
	for i := range clues {
		if name := clues[i].Library; slices.Contains(record.Libraries, name) {
			l.addLibrary(record.Library{Name: name})
		}
	}
}

func (l *launch) addLibrary(libraries ...record.Library) {
	for _, library := range libraries {
		i := slices.IndexFunc(l.Libraries, func(x record.Library) bool { return x.Name == library.Name })
		if i < 0 {
			i, l.Libraries = len(l.Libraries), append(l.Libraries, library)
		}
		known := &l.Libraries[i]
		known.Version, known.Prefix = cmp.Or(known.Version, library.Version), cmp.Or(known.Prefix, library.Prefix)
	}
}

// nameMPI puts the MPI first. Those that grew from MPICH print its lines too, and are not MPICH for that.
func (l *launch) nameMPI() {
	order := func(x record.Library) uint { return uint(slices.Index(record.MPIs, x.Name)) } // -1 sorts last
	slices.SortStableFunc(l.Libraries, func(a, b record.Library) int { return cmp.Compare(order(a), order(b)) })
	if len(l.Libraries) == 0 || !slices.Contains(record.MPIs, l.Libraries[0].Name) {
		return
	}
	l.MPI = &record.MPI{Name: l.Libraries[0].Name, Version: l.Libraries[0].Version}
	if l.MPI.Name != record.MPICH && l.MPI.Name != record.OpenMPI {
		l.Libraries = slices.DeleteFunc(l.Libraries, func(x record.Library) bool { return x.Name == record.MPICH })
	}
}

// awaitsLanes reports whether NCCL is loaded and has yet to show its network. MPI may then be no more than its bootstrap.
func (l *launch) awaitsLanes() bool {
	return slices.ContainsFunc(l.Libraries, func(x record.Library) bool { return x.Name == record.NCCL }) &&
		!slices.ContainsFunc(l.Ranks, func(r record.Rank) bool {
			return slices.ContainsFunc(r.Lanes, func(lane record.Lane) bool { return lane.Library == record.NCCL })
		})
}

// collectives returns the library beside MPI that the program hands its data to, or "".
func (l *launch) collectives() string {
	if slices.ContainsFunc(l.Libraries, func(x record.Library) bool { return x.Name == record.NCCL }) {
		return record.NCCL
	}
	return ""
}
