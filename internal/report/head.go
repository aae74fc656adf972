package report

import (
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

// opening returns what opens a report in place of the path, and the finding that it tells: that the job failed and why, or, where
// no path is known, the first thing that is. It returns "" where the path is the answer.
func (s *story) opening() (text string, lead *record.Finding) {
	lead = s.cause()
	if lead != nil && aboutEvidence(lead) {
		lead = nil
	}
	switch {
	case record.Or(s.Verdict.Failed, false) && lead != nil && lead.Severity == record.Error:
		return s.failure(lead) + ": " + lowerFirst(lead.Summary), lead
	case record.Or(s.Verdict.Failed, false):
		return unexplainedFailure(s.Record), nil
	case s.path != record.PathUnknown:
		return "", nil
	case lead != nil:
		return hedge(lead.Summary, lead.Confidence), lead
	}
	if i := slices.IndexFunc(s.notes, func(t topic) bool { return !aboutEvidence(t[0]) }); i >= 0 && len(s.problems) == 0 &&
		s.Producer.Mode == record.ModeExplain {
		return noteText(s.notes[i][0]), s.notes[i][0]
	}
	return "", nil
}

// pathAfterHead is the answer about the path where something else opened the report. That a failed job showed none is no news.
func (s *story) pathAfterHead() string {
	if s.head == "" || s.path == record.PathUnknown && record.Or(s.Verdict.Failed, false) {
		return ""
	}
	return join(" ", s.answer, tag(s.restated))
}

var blames = map[record.Blame]struct{ words, notNetwork string }{
	record.BlameNetwork: {"because of the network", ""},
	record.BlameSetup:   {"because of the set-up", ""},
	record.BlameOutside: {"from outside", ""},
	record.BlameLimit:   {"at a limit", ", not because of the network"},
	record.BlameProgram: {"in the program", ", and nothing points at the network"},
}

// surelyNetwork are the findings that no peer's death and no setting can explain.
var surelyNetwork = []string{"port-down", "link-errors"}

// failure says that the job failed, and where the fault lies. A job may have hung on the network until its time limit.
func (s *story) failure(lead *record.Finding) string {
	verb := "Failed"
	if record.Or(record.Or(s.Job, record.Job{}).State, "") == "COMPLETED" {
		verb = "A launch failed"
	}
	blame, known := blames[record.Or(s.Verdict.Blame, "")]
	if !known {
		return verb
	}
	if *s.Verdict.Blame == record.BlameOutside {
		verb = "Ended"
	} else if lead.Confidence == record.Likely ||
		*s.Verdict.Blame == record.BlameNetwork && !slices.Contains(surelyNetwork, lead.ID) {
		verb += ", likely"
	}
	suspect := func(f record.Finding) bool { return harmful(f) && advice.Is(f.ID, advice.Network) }
	if !slices.Contains([]string{"out-of-memory", "rank-killed", "program-failed", "bad-buffer"}, lead.ID) ||
		slices.ContainsFunc(s.Findings, suspect) {
		blame.notNetwork = ""
	}
	return verb + " " + blame.words + blame.notNetwork
}

// unexplainedFailure is for a job of which only the end is known.
func unexplainedFailure(r *record.Record) string {
	job := record.Or(r.Job, record.Job{})
	status, _, _ := strings.Cut(record.Or(job.ExitCode, "0"), ":")
	switch state, _, _ := strings.Cut(record.Or(job.State, ""), " "); {
	case state == "CANCELLED":
		return "Cancelled before it ended."
	case state == "PREEMPTED", state == "REQUEUED":
		return "Slurm took the job's nodes away before it ended."
	case status != "0":
		return "Failed: the script exited with status " + status + ", and nothing that jobwire saw says why."
	}
	return "Failed, and nothing that jobwire saw says why."
}

// lowerFirst lets a sentence follow a colon. Most others start with a name.
func lowerFirst(sentence string) string {
	word, _, _ := strings.Cut(sentence, " ")
	if slices.Contains([]string{"A", "An", "The", "No", "Not", "Each", "Some", "Rank", "Ranks", "This"}, word) {
		return strings.ToLower(word) + sentence[len(word):]
	}
	return sentence
}

// excerpt fits a quoted line into some lines. It drops words from the middle, since the error's own text comes last.
func excerpt(text string, lines int) string {
	const width = screen.Width - 10 // beside the label and the bar
	words := strings.Fields(screen.Clip(text, 2000))
	head, tail := words[:len(words)/2], words[len(words)/2:]
	for len(screen.Wrap(text, width)) > lines && len(head)+len(tail) > 2 {
		if len(tail) < 2 || len(head) > 1 && len(strings.Join(head, " ")) > len(strings.Join(tail, " ")) {
			head = head[:len(head)-1]
		} else {
			tail = tail[1:]
		}
		text = strings.Join(head, " ") + " … " + strings.Join(tail, " ")
	}
	return text
}
