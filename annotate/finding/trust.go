package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// nodes returns an observation for each text that describe gives about a node.
func (j *Job) nodes(describe func(n *record.Node) []string) []observation {
	var where []observation
	for i := range j.Nodes {
		for _, text := range describe(&j.Nodes[i]) {
			where = append(where, observed(record.Or(j.Nodes[i].Name, ""), text))
		}
	}
	return where
}

// counterSeverity is the severity of a flaw in the counters, which costs trust only where the verdict needed them.
func (j *Job) counterSeverity() record.Severity {
	if j.Verdict.Confidence == record.Certain {
		return record.Info
	}
	return record.Warning
}

func sharedNode(j *Job) *diagnosis {
	where := j.nodes(func(n *record.Node) []string {
		if others := record.Or(n.SharedJobs, 0); others > 0 {
			return []string{fmt.Sprint("other jobs on the node: ", others)}
		}
		return nil
	})
	ownBytes := j.Verdict.Path != record.PathUnknown && j.OwnTraffic.TCP.Basis != record.Unknown
	if j.Verdict.Confidence == record.Certain || ownBytes {
		return nil // the caveat on the bytes says it
	}
	return diagnose(advice.SharedNode, record.Warning, where)
}

func nodeMissing(j *Job) *diagnosis {
	if j.pasted() {
		return nil
	}
	gaps := map[string][]evidence.Gap{}
	for _, report := range j.reports {
		gaps[report.Name] = report.Gaps
	}
	small := true
	where := j.nodes(func(n *record.Node) (texts []string) {
		if n.Status == record.Complete || n.Status == record.SameHost {
			return nil
		}
		known := gaps[record.Or(n.Name, "")]
		small = small && slices.Equal(known, []evidence.Gap{evidence.GapSmallJob})
		for _, gap := range known {
			texts = append(texts, advice.Gap(gap))
		}
		switch {
		case texts != nil:
			return texts
		case n.Status == record.NoBaseline:
			return []string{"no snapshot from the start of the job"}
		}
		return []string{"no report from the node"}
	})
	if small {
		return diagnose(advice.SmallJob, record.Info, where)
	}
	return diagnose(advice.NodeMissing, record.Warning, where)
}

func counterUnreliable(j *Job) *diagnosis {
	severity := j.counterSeverity()
	where := j.nodes(func(n *record.Node) (texts []string) {
		for _, d := range n.Devices {
			switch {
			case n.Status != record.Complete, record.Or(d.Role, "") == record.RoleOther:
			case slices.Contains(d.Traffic.Caveats, record.Saturated):
				texts, severity = append(texts, d.Name+": the counter stands at its maximum"), record.Warning
			case slices.Contains(d.Traffic.Caveats, record.Reset):
				texts, severity = append(texts, d.Name+": the counter was reset"), record.Warning
			case slices.Contains(d.Traffic.Caveats, record.DevicesMissing):
				texts = append(texts, d.Name+": it is in only one snapshot, or could not be read")
			case d.Traffic.Basis == record.Unknown && record.Or(d.State, record.Active) == record.Active:
				texts = append(texts, d.Name+": no byte counter could be read")
			}
		}
		return texts
	})
	return diagnose(advice.CounterUnreliable, severity, where)
}

func unseen(r *record.Rank) bool {
	return r.Path == record.PathUnknown || r.PML == nil && r.Lanes == nil
}

func captureIncomplete(j *Job) *diagnosis {
	if j.pasted() {
		return nil
	}
	var hiding, detail []observation
	for _, report := range j.reports {
		for _, gap := range report.Gaps {
			switch o := observed(report.Name, advice.Gap(gap)); {
			case report.Before == nil || report.After == nil: // node-missing tells of it
			case gap.Hides():
				hiding = append(hiding, o)
			default:
				detail = append(detail, o)
			}
		}
	}
	unseenLaunch := hiding != nil
	for _, l := range j.launches {
		if l.Negligible || l.failed(evidence.Ordered) { // A failure ends ranks before they can be read.
			continue
		}
		for _, o := range l.ranksInRecord(unseen) {
			for _, gap := range o.rank.Gaps {
				hiding = append(hiding, observation{&evidence.Clue{Text: advice.Gap(gap)}, o.observer})
			}
		}
		// Of a step without a library, only the tasks that lived long are listed.
		captured := Captured(l.Parts)
		if captured < record.Or(l.Size, 0) && len(l.Libraries) > 0 && j.Final && !j.Job.IsComponent() {
			hiding = append(hiding, observed("", fmt.Sprintf("only %d of %d ranks were captured", captured, *l.Size)))
		}
	}
	d := cmp.Or(diagnose(advice.CaptureIncomplete, record.Warning, hiding), diagnose(advice.CaptureIncomplete, record.Info, detail))
	if d == nil {
		return nil
	}
	if j.Accounted && !unseenLaunch { // the counters make up for it
		d.severity = record.Info
	}
	d.subject = strings.TrimSuffix(d.where[0].Text, ".")
	return d
}

func trafficUnexplained(j *Job) *diagnosis {
	d := &diagnosis{message: advice.Unexplained, severity: record.Warning, likely: true, quotes: sent(j.Traffic)}
	path := j.Unexplained
	// On these paths a doubt costs the all-clear.
	fast := slices.Contains([]record.Path{record.PathRDMA, record.PathNVLink, record.PathLocal}, j.Verdict.Path)
	if path == record.PathUnknown && fast {
		d.message, d.severity, d.likely, path = advice.MaybeUnexplained, record.Info, false, j.Doubtful
	}
	if path == record.PathUnknown || j.Verdict.Witnesses == record.Disagree {
		return nil
	}
	d.subject = advice.ClassNames[path]
	return d
}

func noEvidence(j *Job) *diagnosis {
	broke := func(l *launch) bool {
		return l.has(evidence.Unreachable, evidence.PMLMismatch, evidence.ComponentMissing, evidence.WindowFailed,
			evidence.PT2PTRefused, evidence.CMADenied, evidence.PortDown, evidence.ConnectFailed, evidence.Singleton) ||
			l.failed(evidence.Ordered)
	}
	if !j.pasted() || j.Verdict.Path != record.PathUnknown || slices.ContainsFunc(j.launches, broke) {
		return nil
	}
	return &diagnosis{message: advice.NoEvidence, severity: record.Info}
}
