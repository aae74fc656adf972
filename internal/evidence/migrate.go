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
	case UCXDeviceMissing:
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
