package fleet

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"jobwire/internal/command/fleet/health"
	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/slurm/hostlist"
)

// suspect is a fault for people to read. Nodes that had the same one at the same time, as in a rack, are one suspect.
type suspect struct {
	health.Fault
	cluster string // where there are several
	names   []string
	latest  time.Time // of its nodes' Since
}

// sameOnset is how far apart two nodes can first show one fault, since each shows it only when a job ends there.
const sameOnset = 24 * time.Hour

// suspects lists the faults that last before those that are over, and the gravest first.
func suspects(nodes []*health.Node) []*suspect {
	var single []*suspect
	for _, n := range nodes {
		for _, f := range n.Faults {
			s := &suspect{Fault: f, names: []string{n.Name}, latest: f.Since}
			if severalClusters(nodes) {
				s.cluster = n.Cluster
			}
			single = append(single, s)
		}
	}
	slices.SortStableFunc(single, func(a, b *suspect) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.Since.Compare(b.Since))
	})
	var all []*suspect
	open := map[string]*suspect{}
	for _, s := range single {
		key := fmt.Sprint(s.cluster, s.rank(), finding(s.Fault))
		group := open[key]
		if group == nil || s.Reason != health.Down && s.Reason != health.Slow || s.Since.Sub(group.latest) > sameOnset {
			all, open[key] = append(all, s), s
			continue
		}
		group.names, group.latest = append(group.names, s.names...), s.Since
		if s.Until != nil && s.Until.After(*group.Until) {
			group.Until, group.LastJob = s.Until, s.LastJob
		}
	}
	return all
}

func (s *suspect) rank() int {
	rank := slices.Index(health.Reasons, s.Reason)
	if s.Until != nil {
		rank += len(health.Reasons)
	}
	return rank
}

// Nodes is a host list, behind its cluster's name where that is needed.
func (s *suspect) Nodes() string { return strings.TrimSpace(s.cluster + " " + hostlist.Fold(s.names)) }

// When is the time of the fault.
func (s *suspect) When() string {
	const layout = "2 Jan 15:04"
	if s.Until == nil {
		return "since " + s.Since.Local().Format(layout)
	}
	return s.Since.Local().Format(layout) + " to " + s.Until.Local().Format(layout) + ", recovered"
}

// Evidence ends with a job whose report shows the fault.
func (s *suspect) Evidence() string {
	if len(s.names) > 1 {
		return fmt.Sprintf("%s on %d nodes. See job %d.", finding(s.Fault), len(s.names), s.LastJob)
	}
	return fmt.Sprintf("%s. See job %d.", proof(s.Fault), s.LastJob)
}

func proof(f health.Fault) string {
	jobs := english.Plural(f.Jobs, "job", "")
	switch f.Reason {
	case health.Errors:
		return fmt.Sprintf("%s in %s, against %s or fewer on nine peers in ten", finding(f), jobs, count(*f.UsualErrors))
	case health.Fallbacks:
		return fmt.Sprintf("%d of %d jobs of %s did not get RDMA, where %s were to be expected",
			f.Jobs, *f.Of, english.Plural(*f.Users, "user", ""), humanize.Ftoa(*f.ExpectedJobs))
	default:
		return finding(f) + " in " + jobs
	}
}

func finding(f health.Fault) string {
	port := record.Or(f.Port, "the RDMA link")
	switch {
	case f.State != nil && (*f.State == record.Down || *f.State == "missing"):
		return port + " was " + *f.State
	case f.State != nil:
		return port + " was in state " + *f.State
	case f.RateBits != nil:
		return fmt.Sprintf("%s ran at %s instead of %s", port, rate(*f.RateBits), rate(*f.UsualBits))
	case f.LinkErrors != nil:
		return fmt.Sprintf("%s counted %s link errors", port, count(*f.LinkErrors))
	case f.Losses != nil:
		return fmt.Sprintf("%s counted %s losses", port, count(*f.Losses))
	case f.LostShare != nil:
		return fmt.Sprintf("%s lost %.2g%% of its packets", port, 100**f.LostShare)
	case f.PausedShare != nil:
		return fmt.Sprintf("%s was paused for %.0f%% of the time", port, 100**f.PausedShare)
	}
	return ""
}

func rate(bits uint64) string { return humanize.SIWithDigits(float64(bits), 1, "b/s") }

func count(n uint64) string { return humanize.Commaf(float64(n)) }

func writeSuspects(out Output, all []*suspect, notes []string) error {
	w := bufio.NewWriter(out.Rows)
	for _, s := range all {
		fmt.Fprintf(w, "%s: %s, %s\n", screen.Line(s.Nodes()), s.Reason, s.When())
		for _, line := range screen.Wrap(s.Evidence(), screen.Width-2) {
			fmt.Fprintln(w, " ", line)
		}
	}
	if len(all) > 0 {
		fmt.Fprintln(w)
	}
	writeNotes(w, notes)
	return w.Flush()
}
