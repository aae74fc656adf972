// Package hook is what the prolog and the epilog share on a node: the job as Slurm describes it, a snapshot that cannot hang
// them, and the hand-over to the store. Node hooks call no Slurm command.
package hook

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
)

const proc = "/proc"

// Hook is one run of a node's prolog or epilog.
type Hook struct {
	supervise.Call
	Spool  *spool.Spool
	Window spool.Window // the job, the node and the scope
}

// New reads the job from the environment that slurmd gives its hooks.
func New(call supervise.Call) (*Hook, error) {
	cfg, getenv := call.Config, call.Getenv
	var errs []error
	number := func(name, absent string) uint32 {
		n, err := strconv.ParseUint(cmp.Or(getenv(name), absent), 10, 32)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s is %q, not a number", name, getenv(name)))
		}
		return uint32(n)
	}
	required := func(name string) string {
		if getenv(name) == "" {
			errs = append(errs, fmt.Errorf("%s is not set; it is set for Slurm's Prolog and Epilog", name))
		}
		return getenv(name)
	}
	job := evidence.Job{
		Cluster:   required("SLURM_CLUSTER_NAME"),
		RawID:     number("SLURM_JOB_ID", ""),
		Attempt:   int(number("SLURM_JOB_RESTART_COUNT", "0")),
		UID:       number("SLURM_JOB_UID", ""),
		User:      getenv("SLURM_JOB_USER"),
		Account:   getenv("SLURM_JOB_ACCOUNT"),
		Partition: getenv("SLURM_JOB_PARTITION"),
		Nodes:     cmp.Or(getenv("SLURM_JOB_NODELIST"), getenv("SLURM_NODELIST")), // the first exists from Slurm 23.02
	}
	if job.Account == "(null)" {
		job.Account = ""
	}
	window := spool.Window{Job: job, Node: required("SLURMD_NODENAME"), Scope: cfg.Scope(job.Partition, job.Nodes, getenv)}
	return &Hook{Call: call, Spool: spool.New(cfg.SpoolDir, proc), Window: window}, errors.Join(errs...)
}

// Snapshot reads the counters in half the time that is left, or returns nil. A reading that came after Slurm had
// gone on would miss some of the job's traffic, or hold some of the next job's.
func (h *Hook) Snapshot() *evidence.Snapshot {
	leave, err := supervise.Counters.Enter(time.Until(h.Due) / 2)
	if err != nil {
		h.Log.Warn("no snapshot", supervise.Cause(err))
		return nil
	}
	start, timeout := time.Now(), time.Until(h.Due)/2
	if timeout <= 0 {
		leave()
		return nil
	}
	snapshot := counters.Take(counters.Source{Sysfs: h.Config.Sysfs, Proc: proc, Exclude: h.Config.ExcludeDevices, Timeout: timeout})
	if time.Since(start) < timeout {
		leave()
	} else { // a thread is stuck, and keeps the slot
		h.Log.Warn("a counter did not answer; exclude_devices skips an adapter that hangs", supervise.Value("after", timeout.String()))
	}
	return &snapshot
}

// Encode returns a snapshot as the spool keeps it, or nil if there is none.
func Encode(snapshot *evidence.Snapshot) (encoded json.RawMessage) {
	if snapshot != nil {
		encoded, _ = json.Marshal(snapshot) // numbers and strings; nil says enough
	}
	return encoded
}

// Decode undoes Encode.
func Decode(encoded json.RawMessage) *evidence.Snapshot {
	var s evidence.Snapshot
	if json.Unmarshal(encoded, &s) != nil {
		return nil
	}
	return &s
}
