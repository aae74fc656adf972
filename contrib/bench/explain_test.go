//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"jobwire/contrib/lab"
)

// BenchmarkExplain compares `jobwire explain` on a 200 MB log with `grep -E` for the lines that name a choice. A log gets that
// large from many ranks, or from many peers.
func BenchmarkExplain(b *testing.B) {
	jobwire := filepath.Join(lab.Binaries(b), "jobwire")
	for name, peers := range map[string]int{"ranks": 0, "peers": 900} {
		b.Run(name, func(b *testing.B) {
			log := largeLog(b, peers)
			var ours, theirs time.Duration
			explain := new(exec.Cmd)
			for b.Loop() {
				for range 5 {
					explain = exec.Command(jobwire, "explain", log)
					ours += summaryTime(b, explain, "TCP:")
					// Into a pipe: grep stops at its first match when it writes to /dev/null.
					grep := `grep -E 'selected [a-z0-9]+ best priority|select: (init of )?component|Using [a-z]+ btl' "$0" | tail -n 1`
					theirs += summaryTime(b, exec.Command("sh", "-c", grep, log), "[node")
				}
			}
			b.ReportMetric(float64(ours)/float64(theirs), "ratio")
			b.ReportMetric(float64(explain.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "MB")
		})
	}
}

// largeLog repeats a real run of four ranks under other names. Each group then contacts further peers, in the lines of that run.
func largeLog(b *testing.B, peers int) string {
	run, err := os.ReadFile(lab.Repo("testdata/logs/3.1.4-default/stderr.log"))
	if err != nil {
		b.Fatal(err)
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "large.log"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out, size := bufio.NewWriter(file), 0
	names := regexp.MustCompile(`\[n(\d):|\],(\d)\]|node n(\d)`)
	contacts := regexp.MustCompile(`(?m)^.*(Using tcp btl|attempting to connect|now connected).*\n`).FindAll(run, -1)
	write := func(text []byte, group, peerGroup int) {
		n, _ := out.Write(names.ReplaceAllFunc(text, func(name []byte) []byte {
			digit, _ := strconv.Atoi(string(name[len(name)-1:]))
			switch name[0] {
			case '[':
				return fmt.Appendf(nil, "[node%05d:", 2*group+int(name[2]-'0'))
			case ']':
				return fmt.Appendf(nil, "],%d]", 4*peerGroup+int(name[2]-'0'))
			}
			return fmt.Appendf(nil, "node node%05d", 2*peerGroup+digit)
		}))
		size += n
	}
	for group := 0; size < 200e6; group++ {
		write(run, group, group)
		for other := range peers / 2 {
			for _, line := range contacts {
				write(line, group, other)
			}
		}
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}
