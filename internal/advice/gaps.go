package advice

import (
	"cmp"
	"strings"

	"jobwire/internal/evidence"
)

var gaps = map[evidence.Gap]string{
	evidence.GapNoProlog:      "the prolog did not run",
	evidence.GapWindowLost:    "the spool could not keep what the prolog read",
	evidence.GapRebooted:      "the node rebooted during the job",
	evidence.GapNoEpilog:      "the epilog did not finish",
	evidence.GapNoBefore:      "the counters could not be read in time at the job's start",
	evidence.GapNoAfter:       "the counters could not be read in time at the job's end",
	evidence.GapSmallJob:      "jobs below min_nodes get no counters from the prolog",
	evidence.GapNoJobCounters: "job_counters could not count the job's own TCP bytes; the node's log says why",
	evidence.GapSameHost:      "its counters are those of another of the job's nodes on the same host",

	evidence.GapReportDamaged: "its report cannot be read: %s",
	evidence.GapReportNewer:   "a node has a newer jobwire than the controller, which may have misread its report",

	evidence.GapWatcherLost:      "the job's watcher was killed or stuck, so it may have missed ranks",
	evidence.GapManyLaunches:     "the job had more kinds of launch than a watcher keeps",
	evidence.GapContainer:        "ranks in a container were watched, and their verbose log was left off",
	evidence.GapUnread:           "it ended before its choice was seen, or its memory could not be read",
	evidence.GapSampled:          "it may have reached further peers after the last look at it",
	evidence.GapNotLinked:        "its verbose log was left off, since the launcher did not start an MPI program itself",
	evidence.GapDriver:           "its verbose log was left off, since its program may redirect its output or start a launcher",
	evidence.GapUnknownVersion:   "its verbose log was left off, since that of this version of Open MPI is not known",
	evidence.GapUnknownComponent: "its verbose log was left off because of %s, whose lines are not known",

	evidence.GapCaptureOff:       `the site has set capture = "off"`,
	evidence.GapNoShim:           "jobwire-rank is not installed beside jobwire",
	evidence.GapNoRanks:          "no rank was captured: the launcher may be an unknown one, or its nodes may not share --dir",
	evidence.GapFolderUnreadable: "the capture folder could not be read",
	evidence.GapFileUnreadable:   "a capture file could not be read",
	evidence.GapRedirected:       "Open MPI's output was already redirected",
	evidence.GapDebugBuild:       "Open MPI is a debug build, whose verbose output cannot be kept from stderr",
	evidence.GapOverflow:         "its output came faster than it could be read, so lines may be lost",
	evidence.GapRelayKilled:      "its relay was killed before the rank ended",
	evidence.GapNoStandIn:        "the launches of a script were left alone, since no stand-in for srun could be made",
	evidence.GapLaunchUnseen:     "a launch was left alone: it was made inside a rank or for an image, or had an unknown option",
	evidence.GapFolderHung:       "the capture folder was on a mount that did not answer",
	evidence.GapRankBare:         "a rank ran without capture: its limits were too tight, or jobwire-rank did not start in time",
	evidence.GapLogUnreadable:    "the raw log of a rank could not be read",
	evidence.GapOwnVerbosity:     "%s was set, so jobwire added no verbosity of its own",
	evidence.GapEndUnseen:        "its relay was killed after the rank had chosen its transport",
}

// Gap words a gap as a clause. One that another release wrote is quoted as it is.
func Gap(g evidence.Gap) string {
	id, subject := g.Split()
	return cmp.Or(strings.Replace(gaps[id], "%s", subject, 1), string(g))
}
