//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"jobwire/contrib/lab"
	"jobwire/internal/config"
	"jobwire/internal/store/storetest"
)

// BenchmarkShow compares `jobwire show` in a store of 100,000 jobs with the same in a store of 100, by the median of
// alternating runs.
func BenchmarkShow(b *testing.B) {
	jobwire := filepath.Join(lab.Binaries(b), "jobwire")
	b.Setenv("TMPDIR", "/dev/shm") // filling the store syncs 500,000 times; the timed runs read from memory either way
	sizes := []int{100, 100_000}
	stores := make([]config.Config, len(sizes))
	for i, jobs := range sizes {
		s, cfg := storetest.New(b)
		for n := range jobs {
			r := summaryRecord(n)
			r.Nodes = r.Nodes[:1]
			storetest.Put(b, s, r)
		}
		stores[i] = cfg
	}
	for b.Loop() {
		times := make([][]time.Duration, len(sizes))
		for run := range 300 {
			for i, jobs := range sizes {
				useStore(b, stores[i])
				id := fmt.Sprint(1 + run*7919%jobs)
				times[i] = append(times[i], summaryTime(b, exec.Command(jobwire, "show", id), "Job "+id))
			}
		}
		slices.Sort(times[0])
		slices.Sort(times[1])
		b.ReportMetric(float64(times[1][150])/float64(times[0][150]), "ratio")
	}
}
