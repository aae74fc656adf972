//go:build lab

package lab

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

// TestWatcher runs unchanged job scripts under the hooks alone, with no plugin.
func TestWatcher(t *testing.T) {
	c := Start(t, Options{Hooks: true, Nodes: 4})
	t.Run("components", func(t *testing.T) { checkWatchedComponents(t, c) })
	t.Run("launches", func(t *testing.T) { checkWatchedLaunches(t, c) })
	t.Run("slow loader", func(t *testing.T) { checkSlowLoader(t, c) })
	t.Run("container", func(t *testing.T) { checkWatchedContainer(t, c) })
	c.CheckHealthy(t)
}

// together runs subtests at once. t.Parallel would run only one for each CPU, and these mostly wait.
type together struct{ sync.WaitGroup }

func (all *together) run(t *testing.T, name string, test func(*testing.T)) {
	all.Go(func() { t.Run(name, test) })
}

// rankChoices returns what each rank of a record's one launch chose.
func rankChoices(t *testing.T, r record.Record) (all []string) {
	t.Helper()
	if len(r.Launches) != 1 {
		t.Fatalf("%d launches, want 1", len(r.Launches))
	}
	for _, rank := range r.Launches[0].Ranks {
		text := fmt.Sprint(*rank.Rank, " ", record.Or(rank.PML, "?"), " ", record.Or(rank.MTL, "-"), " ", rank.Path)
		var routes, windows []string
		for _, btl := range rank.BTL {
			routes = append(routes, btl.Name+":"+*btl.Peers)
		}
		for _, osc := range rank.OSC {
			windows = append(windows, osc.Name)
		}
		all = append(all, fmt.Sprint(text, routes, slices.Sorted(slices.Values(windows))))
	}
	return all
}

// checkWatchedComponents compares what the watcher reads from memory with the verbose log of a second run.
func checkWatchedComponents(t *testing.T, c *Cluster) {
	var all together
	defer all.Wait()
	for row, cell := range []struct{ series, name, settings, windows string }{
		{"3.1 4.0 4.1", "ob1", captureLean + "export OMPI_MCA_osc=pt2pt,sm", "win=create win=shared"},
		{"5.0 6.0", "ob1", captureLean + "export OMPI_MCA_osc=rdma,sm", "win=create win=shared"},
		{"4.1 5.0 6.0", "ucx", "export " + captureUCX + " OMPI_MCA_osc=ucx", "win=create"},
		{"4.1 5.0 6.0", "cm", "export " + captureOFI, ""},
	} {
		for layer, series := range captureSeries() {
			for column, launch := range []string{"mpirun --bind-to none", "srun --mpi=pmix"} {
				if !strings.Contains(cell.series, series) || !sampled(row, layer, column) || column == 1 && !HasPMIx {
					continue
				}
				setup := captureMPI(t, c, series) + cell.settings + "\n"
				all.run(t, series+"/"+cell.name+"/"+launch[:strings.IndexByte(launch, ' ')], func(t *testing.T) {
					const flags = "-N2 --ntasks-per-node=2"
					dir, program := c.TempDir(t), " probe ring "+cell.windows
					watched := c.Record(t, c.Batch(t, flags, setup+"TRUTH_DIR="+dir+" HOLD=4 "+launch+program))
					CheckRanks(t, watched, ReadTruth(t, dir))
					if watched.Verdict.Path != record.PathTCP || slices.Contains(Findings(watched), "capture-incomplete") {
						t.Errorf("the verdict is %+v, with %v", watched.Verdict, Findings(watched))
					}
					if series >= "6" { // it is only ever watched
						return
					}
					c.Batch(t, flags, setup+"cd "+dir+"\n"+captureRun+launch+program)
					logged := c.Record(t, dir+"/r.json")
					if log := c.Run(t, "head", "jobwire show --log 3 "+dir+"/r.json"); !strings.Contains(log, "best priority") {
						t.Fatalf("the second run has no verbose log:\n%s", log)
					}
					if diff := cmp.Diff(rankChoices(t, logged), rankChoices(t, watched)); diff != "" {
						t.Errorf("(-log +watcher):\n%s", diff)
					}
				})
			}
		}
	}
}

// checkWatchedLaunches starts two ranks on two nodes in every way that there is. Each prints its number and pid.
func checkWatchedLaunches(t *testing.T, c *Cluster) {
	const xfer = " xfer send 4 single 3"
	cases := []struct{ name, script, library string }{
		{"behind a wrapper", captureLean + "mpirun --bind-to none sh -c '" + xfer + "; true'", record.OpenMPI},
		{"over a remote shell", captureLean + `hosts=$(scontrol show hostnames | paste -sd,)
			env -u SLURM_JOBID -u SLURM_NODELIST mpirun --mca plm ^slurm --mca ras ^slurm --bind-to none -H $hosts` + xfer, record.OpenMPI},
		{"mpi4py", captureLean + `mpirun --bind-to none /usr/bin/python3 -c 'import os, time
from mpi4py import MPI
print("xfer rank=%d pid=%d provided=3" % (MPI.COMM_WORLD.rank, os.getpid()), MPI.COMM_WORLD.allreduce(1)); time.sleep(3)'`, record.OpenMPI},
		{"MPICH by mpiexec", c.UseLibrary(t, record.MPICH) + "mpiexec" + xfer, record.MPICH},
		{"MPICH by srun", c.UseLibrary(t, record.MPICH) + libraryOFI + "tcp srun --mpi=pmi2" + xfer, record.MPICH},
	}
	if everything {
		cases = append(cases, struct{ name, script, library string }{
			"Intel MPI", c.UseLibrary(t, record.IntelMPI) + "FI_PROVIDER=tcp mpiexec" + xfer, record.IntelMPI,
		})
	}
	var all together
	defer all.Wait()
	for _, test := range cases {
		all.run(t, test.name, func(t *testing.T) {
			// A daemon that comes by a remote shell is taken for the job's only if its user has no other on the node.
			id := c.Batch(t, "-N2 -n2"+map[bool]string{true: " --exclusive"}[strings.Contains(test.script, "^slurm")], test.script)
			r, lines := c.Record(t, id), libraryRankLine.FindAllStringSubmatch(c.Output(t, id), -1)
			if len(lines) != 2 || len(r.Launches) != 1 || len(r.Launches[0].Ranks) != 2 || r.Launches[0].MPI.Name != test.library {
				t.Fatalf("the job printed %q, and has the launches %+v", lines, r.Launches)
			}
			for _, line := range lines {
				if rank := r.Launches[0].Ranks[libraryNumber(t, line[1])]; *rank.PID != libraryNumber(t, line[2]) || rank.Path != record.PathTCP {
					t.Errorf("the rank that printed %q is %+v", line[0], rank)
				}
			}
		})
	}
}

// checkWatchedContainer gives an image settings of its own, behind a link that on the host would lead to the host's.
func checkWatchedContainer(t *testing.T, c *Cluster) {
	const file = "/etc/openmpi/openmpi-mca-params.conf"
	inside := c.Container(t, `printf '# the image\npml = ob1\nbtl = self,tcp\n' >etc/hostname; ln -sf /etc/hostname .`+file)
	dir := c.TempDir(t)
	r := c.Record(t, c.Batch(t, "-N2 -n2", "TRUTH_DIR="+dir+" HOLD=3 mpirun --bind-to none "+inside+"probe ring"))
	CheckRanks(t, r, ReadTruth(t, dir))
	var got []string
	for _, s := range r.Launches[0].Settings {
		if s.File != nil {
			got = append(got, fmt.Sprint(s.Name, "=", s.Value, " ", *s.File, ":", *s.Line))
		}
	}
	if want := []string{"btl=self,tcp " + file + ":3", "pml=ob1 " + file + ":2"}; !slices.Equal(got, want) {
		t.Errorf("the settings from files are %q, want %q", got, want)
	}
}

// checkSlowLoader has the watcher meet a rank whose MPI is only partly mapped, as on a slow file system.
func checkSlowLoader(t *testing.T, c *Cluster) {
	dir := c.TempDir(t)
	c.Run(t, "alice@head", "cd "+dir+`; gcc -shared -fPIC -o slow.so -xc - <<'END'
#include <string.h>
#include <unistd.h>
unsigned la_version(unsigned version) { return version; }
char *la_objsearch(char *name, void *cookie, unsigned flag) { if (!strncmp(name, "libopen", 7)) usleep(400000); return name; }
END`)
	r := c.Record(t, c.Batch(t, "-N2 -n2", captureLean+"mpirun --bind-to none env LD_AUDIT="+dir+"/slow.so xfer send 1 single 3"))
	ranks := captureRanks(r)
	if len(ranks) != 2 || r.Verdict.Path != record.PathTCP {
		t.Fatalf("%d ranks have a PML, and the path is %s", len(ranks), r.Verdict.Path)
	}
	for _, rank := range ranks {
		if !slices.Contains(rank.BTLAvailable, "tcp") { // which is in the library below libmpi
			t.Errorf("a rank has the BTLs %v", rank.BTLAvailable)
		}
	}
}

var workLine = regexp.MustCompile(`work rank=(\d) mpi_share=\S+ cpu_share=(\S+)`)

// mpi_share is compared with what each rank measured around its own calls. On a busy machine a rank gets too few samples in
// seven seconds, so run.sh runs this alone.
func TestTimeInMPI(t *testing.T) {
	c := Start(t, Options{Nodes: 2, Hooks: true})
	const even, lopsided, writing = " work 7 150000 1000000 1", " work 7 150000 1000 3", " work 7 400 1000 1 /var/tmp/work.$SLURM_JOB_ID"
	mpich, mpirun := c.UseLibrary(t, record.MPICH), "mpirun --bind-to none"
	for i, test := range []struct{ name, flags, script string }{
		{"Open MPI over TCP", "-N2", captureLean + mpirun + even},
		{"Open MPI in shared memory", "-N1", captureLean + mpirun + lopsided},
		{"a program that writes files", "-N2", captureLean + mpirun + writing},
		{"MPICH over UCX", "-N2", mpich + "mpiexec" + even},
		{"Open MPI over UCX", "-N2", captureUCX + " " + mpirun + even},
		{"MPICH over TCP", "-N2", mpich + libraryOFI + "tcp mpiexec" + lopsided},
		{"MPICH in shared memory", "-N1", mpich + "mpiexec" + even},
	} {
		if !everything && (i > 3 || !sampled(i)) {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			id := c.Batch(t, "-n2 "+test.flags, test.script)
			r, lines := c.Record(t, id), workLine.FindAllStringSubmatch(c.Output(t, id), -1)
			if len(lines) != 2 || len(r.Launches) != 1 {
				t.Fatalf("%d launches, and the output:\n%s", len(r.Launches), c.Output(t, id))
			}
			for _, line := range lines {
				want, _ := strconv.ParseFloat(line[2], 64)
				got := record.Or(r.Launches[0].Ranks[libraryNumber(t, line[1])].MPIShare, -1)
				if t.Logf("rank %s: %.3f, by its own clock %.3f", line[1], got, want); math.Abs(got-want) > 0.05 {
					t.Errorf("rank %s has mpi_share %.3f, and measured %.3f itself", line[1], got, want)
				}
			}
		})
	}
}
