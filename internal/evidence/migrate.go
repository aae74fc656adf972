package evidence

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
)

// UnmarshalJSON reads a clue of any release. Earlier ones stored "subject" and "detail", whose meaning depended on the kind.
func (c *Clue) UnmarshalJSON(text []byte) error {
	type current Clue
	var stored struct {
		current
		Subject string `json:"subject"`
		Detail  string `json:"detail"`
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*c = Clue(stored.current)
	switch c.Kind {
	case "link-failed":
		c.Kind = PeerTimeout
	case "nccl-network":
		c.Kind = NetworkChosen
	case "nccl-skipped":
		c.Kind = RDMASkipped
	}
	if stored.Subject != "" || stored.Detail != "" {
		c.migrate(stored.Subject, stored.Detail)
	}
	return nil
}

func (c *Clue) migrate(subject, detail string) {
	switch c.Kind {
	case PMLChosen, RemoteRoute, NetworkLane, NetworkChosen, OwnFabric, WindowServed, OpenibNoDevice:
		c.Component, c.Device = subject, detail
	case PMLMismatch, Unreachable:
		c.Component, c.Others = subject, strings.TrimPrefix(detail, "another")
	case ComponentMissing, LoadFailed:
		c.Component, c.Framework = subject, detail
	case NoCPC:
		c.Device, c.Others = subject, detail
	case CPCSkipped, DeviceFailed:
		c.Device, c.Reason = subject, Reason(detail)
	case UCXDeclined, Noise, Memlock:
		c.Reason = Reason(strings.Replace(subject, "transports", string(NoTransport), 1))
	case DeviceMissing:
		c.Reason, c.Device = NoDevice, subject
		if detail == "UCX_TLS" {
			c.Reason, c.Component, c.Device = NoTransport, subject, ""
		}
	case FabricFailed:
		c.Component = strings.TrimPrefix(detail, "libib")
	case ConnectFailed, CMADenied:
		c.Peer = cmp.Or(c.Peer, subject)
		if detail == "wrong peer" {
			c.Reason = WrongPeer
		} else {
			c.Library = cmp.Or(c.Library, detail)
		}
	case WindowFailed:
		if detail == "WIN" && (strings.HasPrefix(subject, "create") || strings.HasPrefix(subject, "allocate")) {
			c.Reason = NoOSC
		}
	case RunFailed:
		number, _ := strconv.Atoi(detail) // that of a bad call is a name, which the text has too
		if c.Ranks = subject; c.Reason == Signal {
			c.Signal = uint8(number)
		} else {
			c.ExitCode = uint8(number)
		}
	case Aftermath, OpenibThreads: // the text has all that these held
	default:
		c.Device = subject
	}
}

// clauses are how the first release stored its gaps.
var clauses = map[string]Gap{
	"jobs below min_nodes get no counters from the prolog":                                      GapSmallJob,
	`the site has set capture = "off"`:                                                          GapCaptureOff,
	"jobwire-rank is not installed beside jobwire":                                              GapNoShim,
	"no rank was captured: the launcher may be another MPI's, or its nodes may not share --dir": GapNoRanks,
	"the capture folder could not be read":                                                      GapFolderUnreadable,
	"a capture file could not be read":                                                          GapFileUnreadable,
	"a capture file was not a plain file of the job's user":                                     GapFileForeign,
	"a capture file was larger than 1 MiB":                                                      GapFileLarge,
	"a capture file was damaged":                                                                GapFileDamaged,
	"a capture file was written by a newer jobwire":                                             GapFileNewer,
	"the capture folder had more than 20000 files":                                              GapManyFiles,
	"the capture folder held more than 64 MiB of facts":                                         GapManyFacts,
	"a launch's relays saved nothing: the folder may be full, or they were killed":              GapNothingSaved,
	"Open MPI's output was already redirected":                                                  GapRedirected,
	"Open MPI is a debug build, whose verbose output cannot be kept from stderr":                GapDebugBuild,
	"its output came faster than the relay could read, so lines may be lost":                    GapOverflow,
	"its relay was killed before the rank ended":                                                GapRelayKilled,
	"UCX's log was left as the user set it":                                                     GapOwnUCXLog,
	"UCX's log was left off, since the rank may run in a container":                             GapUCXContainer,
	"UCX's log was left off, since no pseudo-terminal was to be had":                            GapNoTerminal,

	"a program between the launcher and the rank, such as Python's subprocess, " +
		"dropped the capture's descriptor": GapDescriptorDropped,
}

// UnmarshalText reads a gap of any release.
func (g *Gap) UnmarshalText(text []byte) error {
	*g = cmp.Or(clauses[string(text)], Gap(text))
	if setting, ok := strings.CutSuffix(string(text), " was set, so jobwire added no verbosity of its own"); ok {
		*g = GapOwnVerbosity.About(setting)
	}
	return nil
}
