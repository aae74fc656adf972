//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
)

// fixIn returns the block of a report that a reader would paste.
func fixIn(t *testing.T, report string) string {
	t.Helper()
	fix := printedFix.FindStringSubmatch(report)
	if fix == nil {
		t.Fatalf("there is no fix in\n%s", report)
	}
	return fix[1] + "\n"
}

func warnings(r record.Record) (ids []string) {
	for _, f := range r.Findings {
		if f.Severity != record.Info {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// The lab's nodes have no fabric, so TCP is the best that they offer.
func TestAllClear(t *testing.T) {
	c := Start(t, Options{Nodes: 2, Hooks: true})
	const run, twoEach = "jobwire run -q -- ", "-N2 -n4 --ntasks-per-node 2"

	// Each job takes both nodes, so they run in turn while the annotator keeps up.
	jobs := []struct {
		name, script string
		path         record.Path
		warning      string
		id           string
	}{
		{name: "a healthy job among small steps", path: record.PathTCP, script: run + "srun hostname\n" + run + "srun mkdir -p /var/tmp/x\n" + run + "mpirun -n 2 --map-by node xfer send 8"},
		{name: "one node", path: record.PathLocal, script: run + "mpirun -n 2 xfer send 8"},
		{
			name: "one node without shared memory", path: record.PathLocal, warning: "shared-memory-unused",
			script: run + "mpirun -n 2 --mca btl tcp,self --mca btl_tcp_if_include lo xfer send 8",
		},
		{
			name: "bytes that no launch explains", path: record.PathUnknown, warning: "traffic-unexplained",
			script: run + "mpirun -n 2 xfer send 1\nsocat -u TCP-LISTEN:7001 /dev/null &\n" +
				"srun -N1 -n1 -w n2 socat -u -b1048576 /dev/zero,readbytes=268435456 TCP:n1:7001,retry=50,interval=0.1; wait",
		},
	}
	for i := range jobs {
		jobs[i].id = c.Submit(t, "alice", twoEach+" --exclusive", jobs[i].script)
	}
	for _, job := range jobs {
		t.Run(job.name, func(t *testing.T) {
			r, report := c.Record(t, job.id), c.Run(t, "alice@head", "jobwire "+job.id)
			healthy := job.warning == ""
			if r.Verdict.Path != job.path || strings.Join(warnings(r), " ") != job.warning || r.Verdict.AllClear != healthy ||
				strings.Contains(report, "not your problem") != healthy || printedFix.MatchString(report) == healthy {
				t.Errorf("got %+v and %v:\n%s", r.Verdict, warnings(r), report)
			}
		})
	}
}

// Each case provokes a finding, pastes the whole block that the report prints, and runs again.
func TestPrintedFixes(t *testing.T) {
	c := Start(t, Options{Nodes: 2, NoSlurm: true})
	const ucx = "export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "
	for _, tc := range []struct {
		finding, settings, program string
		explained                  bool // mpirun keeps its message from the capture
	}{
		{"shared-memory-unused", "export OMPI_MCA_btl=tcp,self", "send 1", false},
		{"shared-memory-unused", ucx + "UCX_TLS=tcp,self", "send 1", false},
		{"shared-memory-unused", "export OMPI_MCA_mtl=ofi OMPI_MCA_pml=cm OMPI_MCA_mtl_ofi_provider_include=tcp", "send 1", false},
		{"osc-none-available", "", "put 1", false},
		{"peer-unreachable", "export OMPI_MCA_btl=self,vader", "send 1", false},
		{"ucx-device-missing", ucx + "UCX_NET_DEVICES=mlx5_0:1", "send 1", true},
		{"component-missing", "export OMPI_MCA_btl=self,vader,tcp,absent", "send 1", true},
		{"osc-pt2pt", "export OMPI_MCA_osc=pt2pt,sm", "put 1 multiple", true},
	} {
		t.Run(tc.finding, func(t *testing.T) {
			if strings.HasPrefix(tc.finding, "osc-") {
				needsOpenMPI4(t)
			} else if strings.HasPrefix(tc.settings, ucx) {
				needsUCXWithinNode(t)
			}
			// ssh does not carry the environment, as Slurm does.
			launch := `timeout -k 5 60 $(command -v mpirun) $(env | sed -n 's/^\(UCX_[A-Z_]*\)=.*/-x \1/p') -H n1:2,n2:2 --map-by node xfer ` + tc.program
			run := func(script string) (record.Record, string) {
				dir := c.TempDir(t)
				if tc.explained && script == tc.settings {
					c.Try(t, "alice@n1", "cd "+dir+"\n"+script+"\n"+launch+" >log 2>&1 || :\njobwire explain --json log >r.json")
				} else {
					c.Try(t, "alice@n1", "cd "+dir+"\n"+script+"\njobwire run -q --out r.json -- "+launch)
				}
				return c.Record(t, dir+"/r.json"), c.Run(t, "alice@n1", "jobwire show "+dir+"/r.json")
			}
			r, report := run(tc.settings)
			checkFindings(t, r, tc.finding)
			r, after := run(tc.settings + "\n" + fixIn(t, report))
			// Now and then UCX over TCP reports an error as it closes an endpoint. That rightly costs the all-clear.
			closing := slices.Equal(warnings(r), []string{"unrecognised-error"}) && strings.Contains(after, "error during flush")
			// Open MPI 6 is only watched, and so brief a run earns no all-clear.
			mended := r.Verdict.AllClear != closing || onSid && len(warnings(r)) == 0
			if !mended || r.Verdict.Path != record.PathTCP {
				t.Errorf("got\n%s\nafter\n%s", after, report)
			}
		})
	}
}
