package evidence

import (
	"math"
	"strings"
	"syscall"
)

// Clue is a message that a finding can rest on. Each field means the same in every kind, and is zero where the message does not
// name it.
type Clue struct {
	Kind    Kind   `json:"kind"`
	Reason  Reason `json:"reason,omitempty"`
	Library string `json:"library,omitempty"` // whose catalogue has the message
	Text    string `json:"text,omitempty"`

	Host   string `json:"host,omitempty"`   // the node that a launcher's or a help message is about
	Ranks  string `json:"ranks,omitempty"`  // the ranks that it is about, such as "0,2-3"
	Device string `json:"device,omitempty"` // an adapter, a port or an interface
	Peer   string `json:"peer,omitempty"`   // the other end, as the message names it

	// Component is a part of a library, such as a PML, a transport or a shared object, or a library below the one that printed.
	Component string `json:"component,omitempty"`
	Framework string `json:"framework,omitempty"` // the MCA framework of Component
	Others    string `json:"others,omitempty"`    // the components that were tried, or that a peer chose

	Signal   uint8 `json:"signal,omitempty"` // that ended a process
	ExitCode uint8 `json:"exit_code,omitempty"`

	// FromOutput marks a clue of the job's output. Any node may have printed it, whichever report holds it.
	FromOutput bool `json:"-"`

	Megabytes uint32 `json:"megabytes,omitempty"` // that a benchmark moved in a second

	// Order places a failure among others: it is its number in a log, or the microsecond at which it was captured.
	Order int64 `json:"order,omitempty"`
}

// Last is the Order of a death that the launcher may have caused itself.
const Last = math.MaxInt64

// The numbers of signals on Linux for x86, Arm and POWER.
const (
	SIGABRT = 6
	SIGBUS  = 7
	SIGKILL = 9
	SIGPIPE = 13
	SIGTERM = 15
)

// SignalNamed returns the signal whose description by strsignal starts with the first word of a text, or 0.
func SignalNamed(text string) uint8 {
	word, _, _ := strings.Cut(strings.ToLower(text), " ")
	for signal := syscall.SIGHUP; signal <= syscall.SIGXFSZ; signal++ {
		if first, _, _ := strings.Cut(strings.ToLower(signal.String()), " "); first == word {
			return uint8(signal)
		}
	}
	return 0
}
