//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/store"
)

// shape is a job that fell back to TCP.
type shape struct {
	nodes, ranks, launches int // ranks on each node
	edit                   func(l *evidence.Launch, launch int)
}

func (c controller) deliverShape(s shape) (bytes int) {
	sample, _ := sampleNode(c.B)
	for i := range s.nodes {
		r := scaledReport(c.B, sample, i, s.nodes, s.ranks)
		r.Launches = slices.Repeat(r.Launches, s.launches)
		for n := range r.Launches {
			l := &r.Launches[n]
			l.ID, l.Start, l.End = fmt.Sprint("launch", n), l.Start.Add(time.Duration(n)*time.Second), l.End.Add(time.Duration(n)*time.Second)
			if s.edit != nil {
				s.edit(l, n)
			}
		}
		bytes += len(c.deliver(1, r, nil))
	}
	c.end("1", 1, s.nodes, sample.Job.UID)
	return bytes
}

// deliverSmall hands over jobs of two nodes with counters only. id gives each the id that the controller's epilog saw, or none.
func (c controller) deliverSmall(first, count int, id func(rawID int) string) {
	sample, _ := sampleNode(c.B)
	sample.Job.Nodes = "node[00000-00001]"
	for rawID := first; rawID < first+count; rawID++ {
		for i := range 2 {
			r := scaledReport(c.B, sample, i, 2, 0)
			r.Launches = nil
			c.deliver(rawID, r, nil)
		}
		if id != nil {
			c.end(id(rawID), rawID, 2, sample.Job.UID)
		}
	}
	if id == nil { // they have waited long enough
		files, _ := filepath.Glob(c.cfg.StoreDir + "/clusters/lab/incoming/*")
		for _, file := range files {
			noError(c.B, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
		}
	}
}

func plainID(rawID int) string { return fmt.Sprint(rawID) }

// pending runs the annotator. "wait-s" is how long a small job that ends a second later waits for its record.
func (c controller) pending(latecomer bool) cost {
	const late = 9_000_000
	waited := make(chan time.Duration, 1)
	if latecomer {
		go func() {
			time.Sleep(time.Second)
			c.deliverSmall(late, 1, plainID)
			ended := time.Now()
			_ = exec.Command(c.jobwire, "annotate", "--pending").Run() // as the epilog does; Find shows a failure
			for ; time.Since(ended) < time.Minute; time.Sleep(20 * time.Millisecond) {
				if _, err := c.Find(store.Query{ID: plainID(late)}); err == nil {
					break
				}
			}
			waited <- time.Since(ended)
		}()
	}
	took := measure(c.B, exec.Command(c.jobwire, "annotate", "--pending"), "")
	if latecomer {
		c.ReportMetric((<-waited).Seconds(), "wait-s")
	}
	return took
}

// BenchmarkAnnotateShapes reports the annotator's memory for jobs that are large in each direction.
func BenchmarkAnnotateShapes(b *testing.B) {
	unlike := func(l *evidence.Launch, n int) { l.Memlock = new(uint64(1<<30 + n)) }
	overUCX := func(l *evidence.Launch, _ int) {
		var lanes []evidence.Lane
		for _, use := range []string{evidence.Tag, "rma", "amo"} {
			lanes = append(lanes, evidence.Lane{Library: evidence.UCX, Transport: "tcp", Device: "eth0", Use: use, Scope: "inter-node"})
		}
		for i := range l.Ranks {
			f := &l.Ranks[i].Facts
			f.PML, f.Routes, f.Lanes = "ucx", nil, lanes
			l.Ranks[i].Process = &evidence.Process{ThreadLevel: record.Single, TCP: &evidence.Bytes{Tx: 1<<30 + uint64(i), Rx: 1 << 30}}
		}
	}
	for _, s := range []struct {
		name string
		shape
		path record.Path
	}{
		{"200x128x50", shape{200, 128, 50, nil}, record.PathTCP},
		{"4096x64x1", shape{4096, 64, 1, nil}, record.PathTCP},
		{"4096x64x1-ucx", shape{4096, 64, 1, overUCX}, record.PathTCP},
		{"16384x1x1", shape{16384, 1, 1, nil}, record.PathTCP},
		{"64x1x3000", shape{64, 1, 3000, nil}, record.PathTCP},
		{"2x128x3000", shape{2, 128, 3000, nil}, record.PathTCP},
		{"2x1x20000", shape{2, 1, 20000, nil}, record.PathTCP},
		{"64x1x2000-unlike", shape{64, 1, 2000, unlike}, record.PathUnknown},
	} {
		b.Run(s.name, func(b *testing.B) {
			b.Setenv("TMPDIR", "/dev/shm")
			c := newController(b)
			b.ReportMetric(float64(c.deliverShape(s.shape))/1e6, "reports-MB")
			c.pending(true).report(b)
			r := c.record("1")
			b.ReportMetric(float64(len(r.Omitted)), "omissions")
			if r.Verdict.Path != s.path {
				b.Errorf("the verdict is %+v, without %v", r.Verdict, r.Omitted)
			}
		})
	}
}

// BenchmarkAnnotateGrowth reports the CPU time for one of many over that for one of a tenth as many: 1 is linear.
func BenchmarkAnnotateGrowth(b *testing.B) {
	for _, g := range []struct {
		name string
		many int
		fill func(c controller, n int)
	}{
		{"launches", 20000, func(c controller, n int) { c.deliverShape(shape{2, 1, n, nil}) }},
		{"backlog", 12000, func(c controller, n int) { c.deliverSmall(1, n, nil) }},
		{"array", 10000, func(c controller, n int) {
			c.deliverSmall(1, n, func(rawID int) string { return fmt.Sprint("1_", rawID) })
		}},
	} {
		b.Run(g.name, func(b *testing.B) {
			b.Setenv("TMPDIR", "/dev/shm")
			var took [2]cost
			for i, n := range []int{g.many / 10, g.many} {
				c := newController(b)
				g.fill(c, n)
				took[i] = c.pending(n == g.many)
				c.record(map[bool]string{true: "1_1", false: "1"}[g.name == "array"])
			}
			took[1].report(b)
			b.ReportMetric(float64(took[1].cpu)/float64(took[0].cpu)/10, "growth")
		})
	}
}

// BenchmarkStoreCalls counts the annotator's system calls that name a file or folder of the store, or a descriptor of one, for
// a job on two nodes: what each job adds, and what a run of the annotator for one job takes in all.
func BenchmarkStoreCalls(b *testing.B) {
	c := newController(b)
	trace := filepath.Join(b.TempDir(), "trace")
	named := regexp.MustCompile(`^\d+ +\w+\(.*` + regexp.QuoteMeta(c.cfg.StoreDir))
	next := 1
	calls := func(jobs int) (n float64) {
		c.deliverSmall(next, jobs, plainID)
		next += jobs
		measure(b, exec.Command("strace", "-f", "-y", "-o", trace, c.jobwire, "annotate", "--pending"), "")
		c.record(plainID(next - 1))
		text, err := os.ReadFile(trace)
		noError(b, err)
		for line := range strings.Lines(string(text)) {
			if named.MatchString(line) && !strings.Contains(line, "F_GETFL") { // which no file server is asked
				n++
			}
		}
		return n
	}
	calls(1) // the first job makes the folders
	alone := calls(1)
	b.ReportMetric((calls(101)-alone)/100, "calls/job")
	b.ReportMetric(alone, "calls/run")
	b.ReportMetric(0, "ns/op")
}
