package check

import (
	"context"
	"strings"

	"jobwire/internal/record"
)

// Trial is the run with the report's fix.
type Trial struct {
	Lines   string  `json:"lines"`
	Outcome Outcome `json:"outcome"`
	Run
}

// Outcome is how a trial compares with the run before it.
type Outcome string

// The outcomes. Only a fix that does better is recommended.
const (
	Better Outcome = "better"
	Same   Outcome = "same"
	Slower Outcome = "slower"
	Failed Outcome = "failed"
)

// noise is the factor by which two runs must differ for one to be called slower.
const noise = 1.2

// settingsOf returns the lines of a fix that change the environment. Its commands and comments are for a person.
func settingsOf(fix string) string {
	var lines []string
	for line := range strings.SplitSeq(fix, "\n") {
		if strings.HasPrefix(line, "export ") || strings.HasPrefix(line, "unset ") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// tryFix repeats a run with its record's fix. It is nil if there is none to try.
func (s *session) tryFix(ctx context.Context, m *mpi, first *Run) *Trial {
	trial := &Trial{Lines: settingsOf(record.Or(first.fix.User, ""))}
	if trial.Lines == "" || len(first.Findings) == 0 {
		return nil
	}
	s.say("Measuring again with the report's fix.")
	if env, err := after(ctx, m.env, trial.Lines); err != nil {
		trial.Run = failedRun(err)
	} else {
		trial.Run = s.launch(ctx, m, env, survey(len(s.nodes)))
	}
	trial.Outcome = compare(first, &trial.Run)
	return trial
}

func compare(first, second *Run) Outcome {
	switch {
	case second.Error != nil || second.unanswered() > first.unanswered() && first.Error == nil:
		return Failed
	case first.Error != nil:
		return Better
	case second.slowerThan(first.Speed):
		return Slower
	case first.slowerThan(second.Speed), second.unanswered() < first.unanswered():
		return Better
	case second.Path == record.PathRDMA && first.Path != record.PathRDMA:
		return Better
	}
	return Same
}

func (s Speed) slowerThan(other Speed) bool {
	return *s.Latency > *other.Latency*noise || *s.Bandwidth*noise < *other.Bandwidth
}

// unanswered counts the pairs that did not finish.
func (r *Run) unanswered() (n int) {
	for _, p := range r.Pairs {
		if !p.measured() {
			n++
		}
	}
	return n
}
