package report

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/record"
)

// story is what a report says before its proof. Text and HTML both follow it.
type story struct {
	*record.Record // narrowed to the step, if there is one

	path     record.Path
	answer   string
	head     string          // opens the report in place of the answer, or is empty
	lead     *record.Finding // the finding that head tells
	wholeJob string          // for a step, the job's own answer
	restated *record.Finding // says what the answer says, so only its id is printed
	problems []chain
	notes    []topic
	fix      record.Fix
}

func newStory(r *record.Record, step string) *story {
	s := &story{Record: r, path: r.Verdict.Path, answer: answer(r)}
	if step != "" {
		s.Record = new(Step(*r, step))
		s.path, s.answer = stepAnswer(s.Launches, step)
		s.wholeJob = wholeJob(r, len(r.Findings)-len(s.Findings))
	}
	s.problems, s.notes = untangle(s.Findings)
	s.fix = fixOf(s.Record)
	i := slices.IndexFunc(s.Findings, func(f record.Finding) bool { return f.ID == "tcp-fallback" && harmful(f) })
	if i >= 0 && slow(s.path) {
		s.restated = &s.Findings[i]
	}
	if step == "" || slices.ContainsFunc(s.Findings, func(f record.Finding) bool { return f.Severity == record.Error }) {
		s.head, s.lead = s.opening()
	}
	return s
}

var pathNames = map[record.Path]string{
	record.PathRDMA: "RDMA", record.PathTCP: "TCP", record.PathMixed: "Mixed", record.PathLocal: "Local",
	record.PathNVLink: "NVLink",
}

// answer is the verdict's sentence, with any doubt beside the path that opens it: "TCP (likely): ...".
func answer(r *record.Record) string {
	v := r.Verdict
	name, known := pathNames[v.Path]
	if v.Confidence != record.Likely || !known {
		return v.Summary
	}
	if rest, opens := strings.CutPrefix(v.Summary, name); opens {
		return name + " (likely)" + rest
	}
	return hedge(v.Summary, v.Confidence)
}

// cause returns the first root cause of the first problem, or nil.
func (s *story) cause() *record.Finding {
	if len(s.problems) == 0 {
		return nil
	}
	return s.problems[0].topics()[0][0]
}

// label is the word that opens a problem. The first explains the answer, unless the answer is good news, or the problem ended a
// job whose path it did not choose.
func (s *story) label(problem int) string {
	c := s.problems[problem]
	cause := c.topics()[0][0]
	explains := s.path == record.PathUnknown || c.has(func(f *record.Finding) bool { return f == s.restated })
	switch {
	case problem > 0 || c.aboutEvidence() || cause.Severity == record.Error && !explains:
		return laterLabel(cause)
	case s.path == record.PathRDMA || s.path == record.PathNVLink || s.path == record.PathLocal:
		return "But"
	}
	return "Why"
}

func (s *story) hasFix() bool { return s.fix.User != nil || len(s.fix.Admin) > 0 }

// fixOf returns the one fix of a record.
func fixOf(r *record.Record) record.Fix {
	if r.Verdict.AllClear {
		return record.Fix{}
	}
	return r.Fix
}

var witnessNotes = map[record.Witnesses]string{
	record.Agree:        "The ranks and the counters agree.",
	record.Disagree:     "The ranks and the counters disagree; this follows the counters.",
	record.LogOnly:      "From what the ranks showed alone; no counters confirm it.",
	record.CountersOnly: "From the counters alone.",
}

// witnesses says what the answer rests on.
func witnesses(r *record.Record) string {
	notes := []string{witnessNotes[r.Verdict.Witnesses]}
	if r.Verdict.Path == record.PathLocal || r.Verdict.Path == record.PathUnknown {
		notes = nil
	}
	if r.Producer.Mode == record.ModeHooks && len(r.Launches) == 0 && len(r.Nodes) != 1 {
		notes = append(notes, "To see what each rank chose and why, launch with: jobwire run -- mpirun ...")
	}
	const fresh = 10 // seconds
	switch age := record.Or(r.AgeSeconds, 0); {
	case running(r) && age >= fresh:
		notes = append(notes, "Provisional: the job is still running, and this shows it as it was up to "+duration(age)+" ago.")
	case running(r):
		notes = append(notes, "Provisional: the job is still running.")
	case !r.Final:
		notes = append(notes, "Provisional: some nodes have not reported yet.")
	}
	return join(" ", notes...)
}

var omissionNotes = map[record.Omission]string{
	record.OmittedRanks:    "of the ranks that are alike on a node, the record lists only one",
	record.OmittedLaunches: "of the launches that are alike, the record lists only a few",
	record.OmittedEvidence: "not all of its evidence could be judged",
}

// omissions says what the record leaves out.
func omissions(r *record.Record) string {
	var parts []string
	private := ""
	for _, omitted := range r.Omitted {
		if omitted == record.OmittedPrivate {
			private = "The program, its settings, its messages and the fix are private to the job's owner and the administrators."
		} else {
			parts = append(parts, cmp.Or(omissionNotes[omitted], "the record leaves out "+string(omitted)))
		}
	}
	if parts == nil {
		return private
	}
	return join(" ", "This job is very large: "+strings.Join(parts, "; ")+".", private)
}

// abridged reports whether a listed rank stands for others too, so that ranks cannot be counted.
func abridged(r *record.Record) bool { return slices.Contains(r.Omitted, record.OmittedRanks) }
