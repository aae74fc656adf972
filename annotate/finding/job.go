package finding

import (
	"slices"
	"strconv"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// Job is a record whose findings are still to come, with the evidence behind it.
type Job struct {
	*record.Record
	Ports    fabric.Ports
	RolesSet bool // by the site, and not guessed
	// The classes in which the nodes surely exchanged much that no launch accounts for, and those in which they may have.
	Unexplained, Doubtful record.Path
	Accounted             bool // the counters leave no room for ranks on TCP
	RDMAInBulk            bool // the nodes exchanged much over RDMA that storage cannot explain

	reports  []*evidence.Report
	launches []*launch
	hardware Hardware
	status   int // its exit status
	findings []advice.Finding
}

// Launch is a launch of the record and its parts in the node reports.
type Launch struct {
	*record.Launch
	Parts []Part
	Order []int // for each rank of the record, its place among those of the parts

	UncheckedSpare bool   // it has a spare TCP lane, and no counter tells whether that carried anything
	Collectives    string // the library that the program hands its data to, so that MPI may be no more than its launcher
}

// Part is the share of a launch that one node reported.
type Part struct {
	*evidence.Launch
	Node *evidence.Report
}

// launch is what the rules ask about a launch.
type launch struct {
	Launch
	job       *Job
	last      bool // of the job, so the exit status may be its own
	setup     advice.Setup
	all       []observer    // its ranks, in the order of the parts
	everyRank []observation // the same, without a clue
	clues     map[evidence.Kind][]observation
	pmls      []string
	lostTo    observation // the end of the rank whose loss its peers noticed

	library              *profile.Profile // see carrier
	printedBy            map[string]bool  // the libraries that have clues
	onlyCollectivesOnTCP bool
}

// observation is a clue, or some other fact, and who showed it.
type observation struct {
	*evidence.Clue
	*observer
}

// observer is a rank, or a node whose rank is nobody.
type observer struct {
	host string
	rank *evidence.Rank
}

// These stand in where an observation has no line to quote, or no rank.
var (
	noClue = &evidence.Clue{}
	nobody = &evidence.Rank{}
)

// observed is an observation of something that no rank printed.
func observed(host, text string) observation {
	return observation{&evidence.Clue{Text: text}, &observer{host, nobody}}
}

// NewJob prepares the evidence. Bytes that belong to no launch get an empty one, since counters alone can show a fallback.
func NewJob(r *record.Record, reports []*evidence.Report, launches []Launch, status int) *Job {
	j := &Job{Record: r, reports: reports, status: status, Unexplained: record.PathUnknown, Doubtful: record.PathUnknown}
	for i, l := range launches {
		j.launches = append(j.launches, j.index(l, i == len(launches)-1))
	}
	unseen := r.Verdict.Witnesses == record.CountersOnly &&
		!slices.ContainsFunc(launches, func(l Launch) bool { return l.Path == r.Verdict.Path })
	if len(launches) == 0 || unseen {
		j.launches = append(j.launches, j.index(Launch{Launch: &record.Launch{Path: r.Verdict.Path}}, false))
	}
	return j
}

// mainLaunch returns the launch in whose terms the whole job is advised.
func (j *Job) mainLaunch() *launch {
	return j.launches[max(0, slices.IndexFunc(j.launches, func(l *launch) bool { return !l.Negligible && l.setup.Library != nil }))]
}

// Failed reports whether the output shows a run that ended badly.
func (j *Job) Failed() bool {
	return slices.ContainsFunc(
		j.launches,
		func(l *launch) bool { return l.has(evidence.RunFailed, evidence.Aftermath, evidence.Echo) },
	)
}

// Captured returns how many ranks some parts hold.
func Captured(parts []Part) (n int) {
	for _, part := range parts {
		for i := range part.Ranks {
			n += 1 + part.Ranks[i].Alike.Len()
		}
	}
	return n
}

// nodes returns the names of the nodes that a launch ran on: all, unless it was captured.
func (l *launch) nodes() (names []string) {
	if l.Parts == nil || l.job.pasted() {
		for _, n := range l.job.Nodes {
			names = append(names, record.Or(n.Name, ""))
		}
		return names
	}
	for _, part := range l.Parts {
		names = append(names, part.Node.Name)
	}
	return names
}

// Hardware returns what the counters and the logs show of RDMA devices.
func (j *Job) Hardware() Hardware { return j.hardware }

func (j *Job) pasted() bool { return j.Producer.Mode == record.ModeExplain }

func (j *Job) index(from Launch, last bool) *launch {
	l := &launch{Launch: from, job: j, last: last, clues: map[evidence.Kind][]observation{}, printedBy: map[string]bool{}}
	l.all = make([]observer, 0, len(l.Ranks))
	for _, part := range l.Parts {
		for i := range part.Clues {
			host := part.Node.Name
			if part.Clues[i].FromOutput {
				host = l.hostOf(&part.Clues[i])
			}
			l.observe(&part.Clues[i], &observer{host, nobody})
		}
		for i := range part.Ranks {
			facts := &part.Ranks[i].Facts
			l.all = append(l.all, observer{part.Node.Name, &part.Ranks[i]})
			for c := range facts.Clues {
				l.observe(&facts.Clues[c], &l.all[len(l.all)-1])
			}
			l.observeProcess(&l.all[len(l.all)-1])
			l.everyRank = keep(l.everyRank, observation{noClue, &l.all[len(l.all)-1]}, cap(l.all))
			if facts.PML != "" && !slices.Contains(l.pmls, facts.PML) {
				l.pmls = append(l.pmls, facts.PML)
			}
		}
	}
	return l
}

// hostOf returns the node that a clue names, or that of the rank that it names, or "".
func (l *launch) hostOf(c *evidence.Clue) string {
	number, err := strconv.Atoi(c.Ranks)
	if c.Host != "" || err != nil {
		return c.Host
	}
	for _, part := range l.Parts {
		if slices.ContainsFunc(part.Ranks, func(r evidence.Rank) bool { return record.Or(r.Rank, -1) == number }) {
			return part.Node.Name
		}
	}
	return ""
}

// observeProcess adds the windows that only the rank's memory showed.
func (l *launch) observeProcess(by *observer) {
	if by.rank.Process == nil {
		return
	}
	for _, w := range by.rank.Process.Windows {
		if !slices.ContainsFunc(by.rank.Facts.Windows, func(logged evidence.Window) bool { return logged.OSC == w.OSC }) {
			l.observe(&evidence.Clue{Kind: evidence.WindowServed, Component: w.OSC}, by)
		}
	}
}

func (l *launch) observe(c *evidence.Clue, by *observer) {
	l.printedBy[c.Library] = true
	l.clues[c.Kind] = keep(l.clues[c.Kind], observation{c, by}, cap(l.all))
}

// keep appends to a list that may reach a given length. What many ranks show, all do, and append would copy that five times over.
func keep(list []observation, s observation, most int) []observation {
	const many = 256
	if len(list) == many {
		list = slices.Grow(list, max(0, most-many))
	}
	return append(list, s)
}

func (l *launch) has(kinds ...evidence.Kind) bool {
	return slices.ContainsFunc(kinds, func(k evidence.Kind) bool { return len(l.clues[k]) > 0 })
}

// failed reports whether there is a clue of some classes.
func (l *launch) failed(classes evidence.Class) bool { return l.has(classes.Kinds()...) }

// find returns the observations of some kinds of clue, in the order of the kinds.
func (l *launch) find(kinds ...evidence.Kind) []observation {
	var all []observation
	for _, kind := range kinds {
		if all == nil {
			all = slices.Clip(l.clues[kind])
		} else {
			all = append(all, l.clues[kind]...)
		}
	}
	return all
}

// filter asks wanted about each observation once, in order. It returns nil if none is wanted, and shares the list's memory as far
// as it can, since in a large job mostly all are.
func filter(all []observation, wanted func(observation) bool) (kept []observation) {
	for i, s := range all {
		switch {
		case !wanted(s):
		case i == len(kept):
			kept = all[: i+1 : i+1]
		default:
			kept = keep(kept, s, len(all))
		}
	}
	return kept
}

// ranks returns the ranks whose facts pass a test, as observations without a clue.
func (l *launch) ranks(wanted func(*evidence.Facts) bool) []observation {
	return filter(l.everyRank, func(o observation) bool { return wanted(&o.rank.Facts) })
}

// ranksInRecord returns the ranks whose entry in the record passes a test.
func (l *launch) ranksInRecord(wanted func(*record.Rank) bool) (kept []observation) {
	for i := range l.Ranks {
		if wanted(&l.Ranks[i]) {
			kept = keep(kept, observation{noClue, &l.all[l.Order[i]]}, len(l.all))
		}
	}
	return kept
}

// usesTCP leaves out the sockets of a library of collectives beside an MPI on RDMA, which have a finding of their own.
func (l *launch) usesTCP() bool {
	return l.Path == record.PathTCP || l.Path == record.PathMixed && !l.onlyCollectivesOnTCP
}

// bypassed reports whether every rank's PML works without BTLs.
func (l *launch) bypassed() bool {
	return len(l.pmls) > 0 && !slices.ContainsFunc(l.pmls, func(pml string) bool { return !fabric.BypassesBTLs(pml) })
}

// obstacleSeverity is the severity of something that stands between a job and RDMA.
// On one node it is a warning too: a larger run would feel it.
func (l *launch) obstacleSeverity() record.Severity {
	if l.Path == record.PathRDMA || l.job.hardware.Absent {
		return record.Info
	}
	return record.Warning
}

// settingsKnown reports whether a setting that is not listed was not set.
func (l *launch) settingsKnown() bool {
	return !l.job.pasted() && l.MPI != nil || l.setup.Setting("mpi_show_mca_params") != nil
}
