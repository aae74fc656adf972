//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"jobwire/contrib/lab"
)

// BenchmarkStorage runs real jobs and reports what each adds to the store: files, folders, their bytes, and the bytes that
// those take on a file system with blocks of 4 KiB.
func BenchmarkStorage(b *testing.B) {
	const jobs = 5
	c := lab.Start(b, lab.Options{Nodes: 4, Hooks: true})
	c.Record(b, c.Batch(b, "", "true")) // the first job also makes the folders that all jobs share

	for _, kind := range []struct{ name, flags, script string }{
		{"counters/nodes=1", "-N1", "true"},
		{"counters/nodes=4", "-N4", "mpirun probe all"},
		{"captured/nodes=4/ranks=4", "-N4", "jobwire run -- mpirun probe all"},
		{"captured/nodes=4/ranks=16", "-N4 -n16", "jobwire run -- mpirun probe all"},
	} {
		b.Run(kind.name, func(b *testing.B) {
			before := storeSize(b, c)
			for range jobs {
				c.Record(b, c.Batch(b, kind.flags, kind.script))
			}
			b.ReportMetric(0, "ns/op")
			for unit, after := range storeSize(b, c) {
				b.ReportMetric(float64(after-before[unit])/jobs, unit+"/job")
			}
		})
	}
}

func storeSize(b *testing.B, c *lab.Cluster) map[string]int {
	b.Helper()
	const block = 4096
	lab.Eventually(b, "the annotator to end", func() bool { return c.Try(b, "head", "pgrep -x jobwire -r R,S,D").Status == 1 })
	size := map[string]int{}
	for line := range strings.Lines(c.Run(b, "head", `find /var/lib/jobwire -printf '%y %s\n'`)) {
		var kind string
		var bytes int
		if _, err := fmt.Sscan(line, &kind, &bytes); err != nil {
			b.Fatal(err)
		}
		if kind == "d" {
			size["folders"]++
			size["disk-B"] += block
			continue
		}
		size["files"]++
		size["B"] += bytes
		size["disk-B"] += (bytes + block - 1) / block * block
	}
	return size
}
