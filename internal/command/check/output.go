package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// output is what a launch has printed so far.
type output struct {
	mutex   sync.Mutex
	hosts   []string // by rank; "" until it has left MPI_Init
	size    int      // as the ranks saw it
	pairs   []measurement
	planned int
	other   strings.Builder // the start of what MPI and its launcher said
	say     func(format string, args ...any)
	said    time.Time
}

type measurement struct {
	from, to int
	Speed
}

// maxOutput bounds a line, and what is kept of all that are not the program's.
const maxOutput = 64 << 10

func newOutput(nodes, pairs int, say func(string, ...any)) *output {
	return &output{hosts: make([]string, nodes), planned: pairs, say: say, said: time.Now()}
}

// stream returns a writer for one of the launch's two streams.
func (o *output) stream() io.Writer { return &lineWriter{take: o.line} }

type lineWriter struct {
	rest []byte
	take func(line string)
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		w.rest = append(w.rest, part...)
		if part[len(part)-1] == '\n' || len(w.rest) > maxOutput {
			w.take(string(w.rest))
			w.rest = w.rest[:0]
		}
	}
	return len(data), nil
}

// line looks for the program's words anywhere in a line, since a launcher may be set to put the rank or the time in front.
func (o *output) line(line string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	scan := func(marker string, values ...any) bool {
		_, rest, found := strings.Cut(line, marker)
		_, err := fmt.Sscan(rest, values...)
		return found && err == nil
	}
	isRank := func(n int) bool { return 0 <= n && n < len(o.hosts) }
	var a, b, stalls int
	var host string
	var latency, bandwidth float64
	switch {
	case scan("jobwire-rank ", &a, &b, &host) && isRank(a):
		o.hosts[a], o.size = host, b
	case scan("jobwire-pair ", &a, &b, &latency, &bandwidth, &stalls) && isRank(a) && isRank(b):
		m := measurement{from: a, to: b}
		if latency > 0 && bandwidth > 0 {
			m.Speed = Speed{&latency, &bandwidth, &stalls}
		}
		o.pairs = append(o.pairs, m)
		if time.Since(o.said) > 5*time.Second && len(o.pairs) < o.planned {
			o.said = time.Now()
			o.say("  %d of %d pairs", len(o.pairs), o.planned)
		}
	case o.other.Len() < maxOutput:
		o.other.WriteString(line)
	}
}

// failure says why a launch that has ended did not get through its plan, or is nil.
func (o *output) failure(timedOut bool, limit time.Duration) error {
	started := !slices.Contains(o.hosts, "")
	switch {
	case o.size != 0 && o.size != len(o.hosts):
		return fmt.Errorf("the ranks did not find each other: each saw %d of %d. The launcher does not suit this MPI; "+
			"for srun, choose a PMI with SLURM_MPI_TYPE", o.size, len(o.hosts))
	case started && len(slices.Compact(slices.Clone(o.hosts))) == 1:
		return fmt.Errorf("the launcher put every rank on %s: it may have been built without Slurm", o.hosts[0])
	case !started && timedOut:
		return fmt.Errorf("MPI hung while it started, and was stopped after %v", limit)
	case !started:
		return errors.New("MPI did not start")
	case len(o.pairs) < o.planned && timedOut:
		return fmt.Errorf("MPI hung after %d of %d pairs, and was stopped after %v", len(o.pairs), o.planned, limit)
	case len(o.pairs) < o.planned:
		return fmt.Errorf("MPI started, but failed with %d of %d pairs measured", len(o.pairs), o.planned)
	case !slices.ContainsFunc(o.pairs, measurement.measured):
		return errors.New("MPI started, but no node answered another")
	}
	return nil
}
