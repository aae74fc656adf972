package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/record"
)

// alikeShares is how far apart the ranks' shares of time in MPI may lie, for all to be said to wait alike.
const alikeShares = 0.2

var boundWords = map[record.ShareBasis]string{record.UpperBound: "up to ", record.LowerBound: "at least "}

// cost says how long the ranks spent in MPI, and the most that a faster network could save.
func cost(r *record.Record) string {
	t := r.MPITime
	if t == nil || record.Or(r.Verdict.Failed, false) && record.Or(record.Or(r.Job, record.Job{}).State, "") != "TIMEOUT" {
		return ""
	}
	span := percent(t.MostShare)
	if least := percent(t.LeastShare); least != span {
		span = strings.TrimSuffix(least, "%") + "-" + span
	}
	text := "All ranks wait alike, " + boundWords[t.Basis] + span + " of their time in MPI."
	switch {
	case t.MostShare < alikeShares:
		text = "Ranks spent " + boundWords[t.Basis] + span + " of their time in MPI."
	case t.MostShare-t.LeastShare > alikeShares:
		text = "Ranks wait for each other, " + boundWords[t.Basis] + span + " of their time in MPI."
	}
	switch {
	case r.Verdict.Path == record.PathLocal:
		return text
	case t.Basis != record.LowerBound && t.LeastShare < 0.01:
		return text + " A faster network would save next to nothing."
	case t.Basis == record.LowerBound:
		return text + " They also slept, which may have been in MPI too."
	}
	return text + " A faster network can save at most " + duration(t.SavableSeconds) + "."
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// allClear is the sentence of the all-clear, which claims only what was checked.
func allClear(r *record.Record) string {
	if !r.Verdict.AllClear {
		return ""
	}
	opening := "The "
	if running(r) {
		opening = "So far, the "
	}
	if r.Verdict.Path == record.PathLocal {
		return opening + "transport is not your problem."
	}
	onSomeLink := func(known func(d record.Device) bool) bool {
		return slices.ContainsFunc(r.Nodes, func(n record.Node) bool {
			return slices.ContainsFunc(n.Devices, func(d record.Device) bool { return carries(r.Verdict.Path, &d) && known(d) })
		})
	}
	var checked, unchecked []string
	for _, check := range []struct {
		what string
		done bool
	}{
		{"link speed", onSomeLink(func(d record.Device) bool { return d.RateBits != nil })},
		{"packet loss", onSomeLink(func(d record.Device) bool { return d.LostShare != nil })},
		{"stalls", r.Timeline != nil},
		{"stragglers", r.MPITime != nil},
	} {
		if check.done {
			checked = append(checked, check.what)
		} else {
			unchecked = append(unchecked, check.what)
		}
	}
	switch {
	case checked == nil:
		return opening + "choice of transport is not your problem. Nothing here shows whether the network was well."
	case unchecked == nil:
		return opening + "transport is not your problem. Also checked: " + english.WordSeries(checked, "and") + "."
	}
	return opening + "choice of transport is not your problem. Not checked: " + english.WordSeries(unchecked, "and") + "."
}

// carries reports whether a device is of the class that a path takes.
func carries(path record.Path, d *record.Device) bool {
	if d.Class == record.ClassRDMA {
		return path == record.PathRDMA && !other(d)
	}
	return path == record.PathTCP
}
