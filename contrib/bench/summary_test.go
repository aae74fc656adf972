//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"jobwire/contrib/lab"
	"jobwire/internal/record"
	"jobwire/internal/store/index"
	"jobwire/internal/store/storetest"
)

const summaryJobs, summaryDays, summaryUsers, summaryNodes = 1_000_000, 5, 50, 4096

// BenchmarkSummary compares the commands that read the index of a million jobs with `jq empty` over the same files.
// It does so for today's lines, and for the shorter ones of the first release.
func BenchmarkSummary(b *testing.B) {
	jobwire := filepath.Join(lab.Binaries(b), "jobwire")
	const counted = "1,000,000 jobs"
	commands := [][2]string{
		{"summary", counted}, {"nodes", "node0007: down"}, {"metrics", `jobwire_captured_jobs{cluster="big"} 1000000`},
		{"list", counted}, {"summary --html", counted}, {"summary --by user", counted},
	}
	for i, release := range []string{"today", "first"} {
		b.Run(release, func(b *testing.B) {
			files := summaryIndex(b, release == "first")
			jq := measure(b, exec.Command("jq", append([]string{"empty"}, files...)...), "")
			for _, command := range commands[:len(commands)-3*i] {
				b.Run(command[0], func(b *testing.B) {
					for b.Loop() {
						ours := measure(b, exec.Command(jobwire, strings.Fields(command[0])...), command[1])
						b.ReportMetric(float64(ours.wall)/float64(jq.wall), "ratio")
						b.ReportMetric(float64(ours.cpu)/float64(jq.cpu), "cpu-ratio")
						b.ReportMetric(ours.megabytes, "MB")
					}
				})
			}
		})
	}
}

// summaryIndex makes a store with one real record for each day and user, and fills up the index files that those create.
func summaryIndex(b *testing.B, firstRelease bool) (files []string) {
	s, cfg := storetest.New(b)
	settings := filepath.Join(b.TempDir(), "jobwire.toml")
	b.Setenv("JOBWIRE_CONFIG", settings)
	if err := os.WriteFile(settings, fmt.Appendf(nil, "store_dir = %q\n", cfg.StoreDir), 0o600); err != nil {
		b.Fatal(err)
	}
	midnight := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -summaryDays)
	for i := range summaryDays * summaryUsers {
		r := summaryRecord(i)
		r.Job.UID, r.Job.End = new(uint32(1000+i%summaryUsers)), new(midnight.AddDate(0, 0, i/summaryUsers))
		storetest.Put(b, s, r)
	}
	shapes := make([]index.Entry, 2*summaryNodes)
	for i := range shapes {
		shapes[i] = index.NewEntry(summaryRecord(i))
	}
	rng := rand.New(rand.NewPCG(1, 1))
	files, _ = filepath.Glob(filepath.Join(cfg.StoreDir, "clusters/*/days/*/index/*"))
	private, _ := filepath.Glob(filepath.Join(cfg.StoreDir, "private/*/*/*/index.jsonl"))
	for i, name := range files {
		file, err := os.Create(name)
		if err = errors.Join(err, os.Remove(private[i])); err == nil && !firstRelease {
			err = os.Link(name, private[i]) // An administrator reads both.
		}
		if err != nil {
			b.Fatal(err)
		}
		w := bufio.NewWriter(file)
		for n := i; n < summaryJobs; n += len(files) {
			e := shapes[rng.IntN(len(shapes))]
			end := midnight.AddDate(0, 0, i/summaryUsers).Add(time.Duration(rng.IntN(86400)) * time.Second)
			e.ID, e.RawID, e.User = strconv.Itoa(n+1), uint32(n+1), new(fmt.Sprint("user", i%summaryUsers))
			e.Start, e.End, e.Generated = new(end.Add(-time.Hour)), &end, end
			e.RDMABytes, e.EthernetBytes = new(rng.Uint64()>>(24+rng.IntN(16))), new(rng.Uint64()>>(34+rng.IntN(16)))
			line, _ := json.Marshal(&e)
			line = line[1 : len(line)-1]
			if firstRelease {
				line, _, _ = bytes.Cut(line, []byte(`,"node_hours":`))
			}
			fmt.Fprintf(w, `{"record":"days/2026-01-01/jobs/000/%d.json",%s}`+"\n", n, line)
		}
		if err := errors.Join(w.Flush(), file.Close()); err != nil {
			b.Fatal(err)
		}
	}
	return files
}

// summaryRecord is a captured job on 1 to 64 nodes. One in eleven fell back to TCP, as did all on the dead node0007.
func summaryRecord(n int) *record.Record {
	flow, end := record.NewFlow(1<<30, 1<<30, record.Measured), time.Now()
	traffic := record.Traffic{RDMA: flow, Ethernet: flow, IPoIB: flow}
	r := &record.Record{
		Schema: record.Version, Generated: end, Final: true, Traffic: traffic,
		Job: &record.Job{
			Cluster: "big", ID: fmt.Sprint(n + 1), RawID: uint32(n + 1), Name: new("solve"), UID: new(uint32(1000)), Account: new("physics"),
			Partition: new("batch"), State: new("COMPLETED"), ExitCode: new("0:0"), Start: new(end.Add(-time.Hour)), End: &end,
		},
		Verdict: record.Verdict{Path: record.PathRDMA, Witnesses: record.Agree, Confidence: record.Certain},
		Launches: []record.Launch{{
			Program: new("xhpl"), MPI: &record.MPI{Version: new("4.1.4")}, Ranks: []record.Rank{{PML: new("ucx")}},
			Libraries: []record.Library{{Name: record.OpenMPI, Version: new("4.1.4")}},
		}},
	}
	if n%11 == 0 {
		r.Findings = []record.Finding{{ID: "tcp-fallback", Severity: record.Warning, Summary: "Messages went over TCP."}}
	}
	for i := range 1 << (n % 7) {
		name, state := fmt.Sprintf("node%04d", (n*37+i)%summaryNodes), record.Active
		if name == "node0007" {
			state, r.Findings = "down", []record.Finding{{ID: "port-down", Severity: record.Warning, Hosts: &name}}
		}
		port := record.Device{Name: "mlx5_0:1", Class: record.ClassRDMA, State: &state, Role: new(record.RoleFabric), RateBits: new(uint64(2e11))}
		r.Nodes = append(r.Nodes, record.Node{Name: &name, Status: record.Complete, Traffic: traffic, Devices: []record.Device{port}})
	}
	if r.Findings != nil {
		r.Verdict.Path = record.PathTCP
	}
	return r
}
