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

// earlierGaps are those that only earlier releases stored. Most become a clause, as all were in the first:
// that is quoted as it is.
var earlierGaps = map[string]Gap{
	"jobs below min_nodes get no counters from the prolog": GapSmallJob,

	"descriptor-dropped": "a program in front of the rank, such as Python's subprocess, dropped capture's descriptor",
	"file-damaged":       "a capture file was damaged",
	"file-foreign":       "a capture file was not a plain file of the job's user",
	"file-large":         "a capture file was larger than 1 MiB",
	"file-newer":         "a capture file was written by a newer jobwire",
	"job-large":          "the job is too large for its report to be used",
	"many-facts":         "the capture folder held more than 64 MiB of facts",
	"many-files":         "the capture folder had more than 20000 files",
	"no-terminal":        "UCX's log was left off, since no pseudo-terminal was to be had",
	"nothing-saved":      "a launch's relays saved nothing: the folder may be full, or they were killed",
	"only-watched":       "Open MPI's log was not captured, which for srun takes the SPANK plugin or `jobwire run`",
	"own-ucx-log":        "UCX's log was left as the user set it",
	"ucx-silent":         "UCX logged no lanes: it may be older than 1.12, or run in a container",
}

// UnmarshalText reads a gap of any release.
func (g *Gap) UnmarshalText(text []byte) error {
	*g = cmp.Or(earlierGaps[string(text)], Gap(text))
	return nil
}
