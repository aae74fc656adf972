package evidence

import (
	"slices"
	"strings"
)

// Gap is a reason why evidence is missing. Gaps are stored and keep their spelling; advice words them.
type Gap string

// The gaps that the hooks report. They concern the node's counters; all others concern capture.
const (
	GapNoProlog      Gap = "no-prolog"
	GapWindowLost    Gap = "window-lost"
	GapRebooted      Gap = "rebooted"
	GapNoEpilog      Gap = "no-epilog"
	GapNoBefore      Gap = "no-before"
	GapNoAfter       Gap = "no-after"
	GapSmallJob      Gap = "small-job"
	GapNoJobCounters Gap = "no-job-counters"
	GapSameHost      Gap = "same-host"
)

// The gaps of the annotator.
const (
	GapReportDamaged Gap = "report-damaged" // its subject is the cause
	GapReportNewer   Gap = "report-newer"
)

// The gaps of `jobwire run`.
const (
	GapCaptureOff   Gap = "capture-off"
	GapNoShim       Gap = "no-shim"
	GapNoStandIn    Gap = "no-stand-in"
	GapNoRanks      Gap = "no-ranks"
	GapLaunchUnseen Gap = "launch-unseen"
	GapFolderHung   Gap = "folder-hung"
)

// The gaps of a node's capture folder.
const (
	GapFolderUnreadable Gap = "folder-unreadable"
	GapFileUnreadable   Gap = "file-unreadable"
	GapRankBare         Gap = "rank-bare"
	GapLogUnreadable    Gap = "log-unreadable"
)

// The gaps of a watcher.
const (
	GapWatcherLost  Gap = "watcher-lost"
	GapManyLaunches Gap = "many-launches"
	GapContainer    Gap = "container"
)

// The gaps of one rank.
const (
	GapUnread           Gap = "unread"
	GapSampled          Gap = "sampled"
	GapNotLinked        Gap = "not-linked"
	GapDriver           Gap = "driver"
	GapUnknownVersion   Gap = "unknown-version"
	GapUnknownComponent Gap = "unknown-component" // its subject is the component, or the setting that may bring any
	GapRedirected       Gap = "redirected"
	GapDebugBuild       Gap = "debug-build"
	GapOwnVerbosity     Gap = "own-verbosity" // its subject is the setting
	GapOverflow         Gap = "overflow"
	GapRelayKilled      Gap = "relay-killed"
	GapEndUnseen        Gap = "end-unseen"
)

// About returns the gap with a subject, such as a setting's name.
func (g Gap) About(subject string) Gap { return g + ":" + Gap(subject) }

// Split undoes About.
func (g Gap) Split() (id Gap, subject string) {
	before, after, _ := strings.Cut(string(g), ":")
	return Gap(before), after
}

// detailGaps hide no launch and no rank's path: they cost bytes, a raw log, or what came after a rank had chosen.
var detailGaps = []Gap{
	GapNoJobCounters, GapSameHost, GapNoBefore, GapNoAfter, GapSmallJob, GapLogUnreadable, GapEndUnseen,
	GapContainer,
}

// Hides reports whether a gap can hide a launch or a rank's path. Otherwise it costs only detail. A gap that this release does
// not know can hide anything. A rank's gap hides no more than that rank, whose other facts may still tell its path.
func (g Gap) Hides() bool { return !slices.Contains(detailGaps, g) }
