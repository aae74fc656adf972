package finding

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// AddEnds takes what Slurm and the shell said about the job, without naming a launch. It concerns the last one that failed.
func (j *Job) AddEnds(clues []evidence.Clue) {
	l := j.launches[len(j.launches)-1]
	for _, earlier := range slices.Backward(j.launches) {
		if earlier.failed(evidence.AnyFailure) {
			l = earlier
			break
		}
	}
	for i := range clues {
		l.observe(&clues[i], &observer{clues[i].Host, nobody})
	}
}

// ending explains the end of a launch by the end of one of its ranks, unless another finding has already told why it failed.
func (l *launch) ending(explained bool) *diagnosis {
	death := l.lostTo
	if death.Clue == nil {
		death = l.firstEnd()
	}
	if death.Clue == nil {
		return nil
	}
	imposed := death.Reason == evidence.OutOfRAM || death.Reason == evidence.NodeLost
	if explained && l.lostTo.Clue == nil && !imposed {
		return nil
	}
	how, who := *death.Clue, death
	for _, s := range l.find(evidence.RunFailed) {
		switch {
		case how.Reason == evidence.Exited && how.ExitCode != 0 && s.Signal == how.ExitCode: // Hydra first calls it an exit code
			how.Reason, how.Signal = evidence.Signal, s.Signal
		case how.Reason == evidence.OutOfRAM && who.Ranks == "" && s.Signal == evidence.SIGKILL && s.Order != evidence.Last:
			who = s // slurmstepd does not name the rank
		case how.Order == evidence.Last && s.Order == evidence.Last && s.Clue != death.Clue: // it killed all but one of them itself
			who = observed("", "")
		}
	}
	message, detail := advice.Ending(how)
	return &diagnosis{
		message: message, severity: record.Error, where: []observation{death}, subject: dead(who), detail: detail,
		likely: l.failed(evidence.SetupFailure) && message.ID == "program-failed", // or else what a library complained of
	}
}

// firstEnd returns the end that the others follow from. Failing that, it is a program's own error, or a signal to terminate.
func (l *launch) firstEnd() observation {
	last := observation{&evidence.Clue{Kind: evidence.Echo, Order: evidence.Last}, &observer{rank: nobody}}
	if death := l.deathBefore(last); death.Clue != nil {
		return death
	}
	ends := l.inOrder(evidence.RunFailed)
	cancelled := slices.ContainsFunc(ends, func(s observation) bool { return s.Reason == evidence.Cancelled })
	for _, s := range ends {
		if s.Reason == "" || !cancelled {
			return s
		}
	}
	return observation{}
}

// withEnding completes the findings of a launch that failed. What kept a library from starting is an error if the library then
// gave up and nothing else says why.
func (l *launch) withEnding(found []*linked) []*linked {
	if l.has(evidence.Aftermath) && !slices.ContainsFunc(found, (*linked).isError) {
		for _, f := range found {
			if f.Severity == record.Warning && f.rests.Is(evidence.SetupFailure) {
				f.Severity = record.Error
			}
		}
	}
	ending := func(l *launch) *diagnosis { return l.ending(slices.ContainsFunc(found, (*linked).isError)) }
	return append(apply([]func(*launch) *diagnosis{ending}, l, l), found...)
}

func (f *linked) isError() bool { return f.Severity == record.Error }

// conclude says what the first error points to. In a paste, an error that is understood shows a failure by itself, unless the
// ranks went on alone.
func (j *Job) conclude(first *linked) {
	if j.pasted() && first.rests != evidence.Unrecognised && first.rests != evidence.Singleton {
		j.Verdict.Failed = new(true)
	}
	if record.Or(j.Verdict.Failed, false) {
		j.Verdict.Blame = record.Known(first.Blame)
	}
}
