// Package horovod knows Horovod's warning that ranks are stalled.
package horovod

import (
	"regexp"
	"strconv"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/ranges"
)

// Profile is Horovod.
var Profile = profile.Profile{
	Name: "horovod", Title: "Horovod", Lines: [][]scan.Entry{lines}, Advice: &advice.Guide{Wording: wording},
}

// lines are from horovod/common/stall_inspector.cc and common.h.
var lines = []scan.Entry{
	{Pattern: "will cause deadlock. Stalled ranks:", Fold: stalled},
	{Pattern: "will cause deadlock. Missing ranks:", Fold: stalled},
	{Pattern: "[missing ranks: *]", Fold: func(_ *scan.Process, m scan.Message) { // up to 0.16
		m.Report(evidence.Clue{Kind: evidence.Awaited, Ranks: strings.ReplaceAll(m.Word(0), " ", ""), Text: m.Quote()})
	}},
	{Pattern: "Horovod has been shut down. This was caused by", Kind: evidence.RunFailed, Reported: true},
}

// row is a rank and the tensors that it owes. It looks like srun's label, so it is not read by words. A launcher's tag in
// brackets, which may follow a label too, has no letter or ends in a digit.
var row = regexp.MustCompile(`(\d+)!?:\s[^\[\d]{0,8}\[[^\]]*[A-Za-z_][^\]]*\](?:[^:<]|$)`)

func stalled(_ *scan.Process, m scan.Message) {
	const longestRow, longestMargin = 2048, 64
	var ranks []int
	for rest := m.Text[m.N:]; len(ranks) < scan.MaxNames; {
		at := row.FindSubmatchIndex(rest[:min(len(rest), longestRow)])
		if at == nil || at[0] > longestMargin {
			break
		}
		rank, _ := strconv.Atoi(string(rest[at[2]:at[3]]))
		ranks, rest = append(ranks, rank), rest[at[1]:]
	}
	awaited := ranges.Of(ranks...).String()
	m.Report(evidence.Clue{Kind: evidence.Awaited, Ranks: awaited, Text: m.Quote() + " " + awaited})
}

var wording = []advice.Message{
	advice.Case("straggler", advice.Awaited, "Horovod's other ranks have waited a long time for {subject}.",
		"It is slow or stuck, as in loading data or writing a checkpoint, or it runs other steps than the rest. "+
			"Nothing here points at the network.", advice.Comment("read what that rank printed last, or look at it with py-spy dump")),
}
