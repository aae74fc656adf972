package epilog

import (
	"cmp"
	"os"
	"strconv"

	"jobwire/internal/evidence"
	"jobwire/internal/hook"
	"jobwire/internal/hook/output"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/slurm/hostlist"
)

// addOutput adds what the job's output and error files show, on the node that ran its batch script.
func addOutput(h *hook.Hook, c *spool.Closing, report *evidence.Report) {
	gid, err := strconv.Atoi(h.Getenv("SLURM_JOB_GID"))
	if err != nil || !h.Config.Watch || c.Job.RawID != h.Window.Job.RawID || c.Closed.IsZero() {
		return // The environment describes only the job that this epilog was started for.
	}
	r := output.Request{
		Job: c.Job, GID: gid, Node: c.Node, Opened: cmp.Or(c.Opened, c.Closed), WorkDir: h.Getenv("SLURM_JOB_WORK_DIR"),
	}
	if report.Watch != nil {
		r.Paths, r.Earlier = report.Watch.Output, report.Watch.OutputBefore
	}
	// A script that ends within milliseconds is not seen. Slurm runs it on the job's first node.
	if nodes := hostlist.Names(c.Job.Nodes); len(nodes) > 0 && nodes[0] == c.Node && r.WorkDir != "" {
		r.Patterns = []string{cmp.Or(h.Getenv("SLURM_JOB_STDOUT"), "slurm-%j.out")}
		if pattern := h.Getenv("SLURM_JOB_STDERR"); pattern != "" {
			r.Patterns = append(r.Patterns, pattern)
		}
	}
	self, err := os.Executable()
	if err == nil && len(r.Paths)+len(r.Patterns) > 0 {
		err = supervise.Output.Run(func() (err error) {
			report.Output, err = output.Ask(hook.Beside(self, "jobwire"), r, h.Config.Deadline)
			return err
		})
	}
	if err != nil {
		h.Log.Warn("the job's output was not read", supervise.Cause(err))
	}
}
