// Package finding holds the rules that explain a record. They decide which message of advice applies, and on what evidence.
package finding

import (
	"cmp"
	"maps"
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// A rule returns nil when it has nothing to say. Among findings of equal weight, that of the earlier rule leads the report.
var (
	launchRules = []func(*launch) *diagnosis{
		failed(evidence.GPUFailed), pmiMissing, libraryTooOld, failed(evidence.ShmFailed), failed(evidence.AddressFailed),
		unlessMemlock(evidence.AdapterLimit),
		unlessMemlock(evidence.RegistrationFailed), forkUnsafe, rendezvousFailed,
		restricted, partMissing, ownFabricOverTCP, netsDiffer, pluginOverTCP, collectivesOverSockets, gpuDirectOff, gpuDirectNotShown,
		socketsOnly,
		btlBypassed, ucxDeclined, transportOverTCP, deviceMissing, fabricUnavailable,
		rdmacmFirstQP, rdmacmThreads, rdmacmNoIP, openibNoCPC, openibNotAllowed, openibDeviceFailed,
		componentExcluded, componentMissing, memlockLow, portDown, tcpConnectFailed, sharedMemoryUnused, cmaDenied,
		harmlessMessage,
		oscPT2PT, oscOverTCP, oscNoneAvailable, oscNotShown,
		tcpFallback, ranksDisagree, peerUnreachable, lostPeer, unrecognisedError, awaited, straggler,
		noActivePort, nothingOffered, typedRestriction, bandwidth, busBandwidth,
	}
	jobRules = []func(*Job) *diagnosis{
		connectionStalled, noProgress, witnessesDisagree, memberDown, linkSlow, pcieSlow, linkErrors, packetsLost, linkCongested,
		railsUnused, nodesIdle, trafficUnexplained,
		sharedNode, nodeMissing, counterUnreliable, captureIncomplete, noEvidence, passedOver,
	}
)

// linked is a finding while it is tied to its causes.
type linked struct {
	advice.Finding
	library *advice.Guide   // in whose terms it is told
	rests   evidence.Kind   // that of its first clue
	height  int             // the length of the longest chain of effects that it has
	hosts   map[string]bool // the host lists of its launches
}

// Findings runs every rule. The most severe come first, and causes before their effects.
func (j *Job) Findings() []record.Finding {
	j.prepare()
	var all []*linked
	twins := map[twinKey]*linked{}
	for _, l := range j.launches {
		for _, f := range link(l.withEnding(apply(launchRules, l, l))) {
			if l.Negligible && f.Severity != record.Error && !advice.Is(f.ID, advice.WithinNode) {
				continue
			}
			// One that another launch had too is kept once.
			key := twinKey{f.ID, f.Severity, f.Summary, record.Or(f.Cause, "")}
			if twins[key] == nil {
				twins[key], all = f, append(all, f)
			}
			twins[key].addLaunch(l.ID, f.Hosts)
		}
	}
	all = append(all, link(apply(jobRules, j, j.mainLaunch()))...)
	if i := slices.IndexFunc(all, func(f *linked) bool { return f.Entry.ID == "time-limit" }); i >= 0 { // it is the whole job's
		all[i].trace(all)
	}

	slices.SortStableFunc(all, func(a, b *linked) int { return cmp.Or(advice.BySeverity(a.Finding, b.Finding), b.height-a.height) })
	j.findings = make([]advice.Finding, len(all))
	for i, f := range all {
		j.findings[i] = f.merged()
	}
	if len(all) > 0 && all[0].isError() {
		j.conclude(all[0])
	}
	return advice.Records(j.findings)
}

// Fix merges the remedies of the findings, once Findings has run.
func (j *Job) Fix() record.Fix { return advice.Fix(j.findings) }

// apply runs some rules. Of those that give one finding about one library, the first is the most exact.
func apply[T any](rules []func(T) *diagnosis, to T, l *launch) (all []*linked) {
	for _, rule := range rules {
		d := rule(to)
		if d == nil || l.superseded(d.where) {
			continue
		}
		setup := l.setupFor(d.clue())
		if !slices.ContainsFunc(all, func(f *linked) bool { return f.Entry.ID == d.message.ID && f.library == setup.Library }) {
			all = append(all, &linked{Finding: d.finding(setup), library: setup.Library, rests: d.clue().Kind})
		}
	}
	return all
}

// superseded reports whether other clues tell more exactly all that some observations do.
func (l *launch) superseded(where []observation) bool {
	return len(where) > 0 && !slices.ContainsFunc(where, func(o observation) bool { return !l.has(o.SupersededBy()...) })
}

// canCause follows the catalogue. What is harmless causes nothing harmful, and what stopped one library did not stop another.
func (f *linked) canCause(effect *linked) bool {
	ofRun := f.rests == evidence.RunFailed || effect.rests == evidence.RunFailed
	return slices.Contains(effect.Entry.Causes, f.Entry.ID) && (f.Severity == record.Info) == (effect.Severity == record.Info) &&
		(f.library == effect.library || advice.Is(f.ID, advice.AboutNode) || ofRun)
}

// link ties effects to their causes.
func link(all []*linked) []*linked {
	for _, f := range all {
		f.trace(all)
	}
	return all
}

// trace follows a finding back to its root causes. A cause is as bad as its effect.
func (f *linked) trace(all []*linked) {
	for _, cause := range all {
		if !cause.canCause(f) {
			continue
		}
		if !slices.Contains(f.CausedBy, cause.ID) {
			f.CausedBy = append(f.CausedBy, cause.ID)
		}
		cause.height = max(cause.height, f.height+1)
		if f.Severity == record.Error {
			cause.Severity = record.Error
		}
		cause.trace(all)
	}
}

type twinKey struct {
	id             string
	severity       record.Severity
	summary, cause string
}

func (f *linked) addLaunch(id string, hosts *string) {
	if f.hosts == nil {
		f.hosts = map[string]bool{}
	}
	if id != "" {
		f.Launches = append(f.Launches, id)
	}
	if hosts != nil {
		f.hosts[*hosts] = true
	}
}

func (f *linked) merged() advice.Finding {
	switch len(f.Launches) {
	case 0:
	case 1:
		f.Launch = &f.Launches[0]
	default:
		names := map[string]bool{}
		for list := range f.hosts {
			for _, name := range hostlist.Names(list) {
				names[name] = true
			}
		}
		f.Ranks, f.Hosts = nil, record.Known(hostlist.Fold(slices.SortedFunc(maps.Keys(names), hostlist.Compare)))
	}
	return f.Finding
}
