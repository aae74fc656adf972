//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"
)

func TestOutputFiles(t *testing.T) {
	t.Parallel()
	c := Start(t, Options{Hooks: true, Nodes: 2, Settings: `deadline = "10s"`, Setup: `echo project:x:62000:alice >>/etc/group
		install -d -g project -m 770 project; chown bob project`})
	// The line is UCX's own, and the script ends before a watcher can see it.
	const line = "[1700000000.000000] [n1:4711 :0]  ud_ep.c:278  Fatal: UD endpoint 0x5f4e to <no debug data>: unhandled timeout error"
	fails := "echo " + Quote(line) + " >&2; exit 1"
	c.Run(t, "alice@head", "echo "+Quote(line+"\nsrun: error: n1: task 0: Segmentation fault")+" >kept.out; touch -d '1 minute ago' kept.out; cp kept.out reused.out")
	c.Run(t, "bob@head", "echo "+Quote(line)+" >bobs; chmod 600 bobs")

	jobs := map[string]*struct {
		flags, script string
		read          bool
		id            string
	}{
		"the default file":              {"-N2", fails, true, ""},
		"a pattern with the job's name": {"-J melt -o /dev/null -e %x-%j.err", fails, true, ""},
		"a folder of another group":     {"-o project/%j.out", fails, true, ""},
		"a task of an array":            {"-a 7", "sleep 2; " + fails, true, ""},
		"the end of a long file":        {"", "seq 3000000; " + fails, true, ""},
		"a file that is written anew":   {"-o reused.out", "sleep 2; " + fails, true, ""},
		"an earlier job's lines":        {"-o kept.out --open-mode=append", "sleep 2; echo done", false, ""},
		"a link to another user's file": {"-o link.out", "ln -sf bobs link.out; exit 1", false, ""},
		"a pipe in the file's place":    {"-o pipe.out", "rm pipe.out; mkfifo pipe.out; exit 1", false, ""},
	}
	for _, job := range jobs {
		job.id = c.Submit(t, "alice", job.flags, job.script)
	}
	for name, job := range jobs {
		t.Run(name, func(t *testing.T) {
			r := c.Record(t, job.id)
			if quoted := strings.Contains(c.Run(t, "alice@head", "jobwire show --findings "+job.id), "unhandled"); quoted != job.read ||
				slices.Contains(Findings(r), "peer-timeout") != job.read {
				t.Errorf("the line is quoted: %v; the findings are %v", quoted, Findings(r))
			}
		})
	}
	c.CheckHealthy(t)
}
