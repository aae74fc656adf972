//go:build lab

package lab

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

// variedJob is a piece of a job script as users write them, for two nodes with one rank each. $RUN is nothing or `jobwire run`.
type variedJob struct {
	captureCase
	lanes    int  // ranks whose UCX lanes the record must have
	hooked   int  // further ranks that only the site's hooks see
	emulated bool // quick enough for the production lab in CI
}

// variedChild is a job that uses UCX, and shows what it has inherited.
const variedChild = `cat >child <<'END'
#!/bin/sh
UCX_TLS=self ucx_info -e -u t | grep -v '^#'
env | grep -E '^(UCX|OPAL|OMPI_MCA_.*verbose|JOBWIRE_SRUN|PATH=/proc)'
echo child ended
END
chmod +x child
`

var variedJobs = []variedJob{
	{emulated: true, captureCase: captureCase{name: "no MPI", shows: "status 3", script: `
		$RUN bash -c 'srun hostname; srun -n1 -N1 sh -c "exit 3" || echo status $?; echo in | srun -n1 -N1 cat'`}},
	{lanes: 2, captureCase: captureCase{name: "UCX's warning", ranks: 2, shows: "UCX_TYPO", script: `
		UCX_TYPO=1 ` + captureUCX + ` $RUN srun --mpi=pmix xfer send 1`}},
	{captureCase: captureCase{name: "a fatal error behind subprocess", shows: "MPI_ERR_RANK", ranks: 1, script: `
		$RUN srun -N1 -n1 --mpi=pmix /usr/bin/python3 -c 'import subprocess; subprocess.run("xfer send 1 single 0 2".split())' 2>&1 |
			grep -F '***'`}},
	{captureCase: captureCase{name: "mpirun inside a step", shows: "run.err:", ranks: 1, script: `
		$RUN srun -N1 -n1 sh -c 'mpirun --bind-to none -n 1 --mca mpi_show_mca_params enviro xfer send 0 single 2 2>run.err'
		grep -H -c . run.err | tr 1-9 x`}},
	{captureCase: captureCase{name: "a program that redirects its stderr", shows: "own.err:", ranks: 1, script: `
		$RUN srun -N1 -n1 --mpi=pmix ../redirects || true; grep -H MPI_ERR own.err`}},
	{captureCase: captureCase{name: "Fortran behind a wrapper that redirects", ranks: 2, shows: "out.1:", script: `
		cat >wrapper <<'END'
#!/bin/bash
export UCX_NO_SUCH_SETTING=1
exec "$@" >out.$OMPI_COMM_WORLD_RANK 2>err.$OMPI_COMM_WORLD_RANK
END
		chmod +x wrapper; ` + captureUCX + ` $RUN $LAUNCH ./wrapper ../sum
		grep -q WARN out.1; grep . out.* err.*`}},
	{captureCase: captureCase{name: "wrapper that pipes", ranks: 2, shows: "piped", script: `
		UCX_TYPO=1 ` + captureUCX + ` $RUN srun --mpi=pmix sh -c 'xfer send 1 single 2 2>&1 | sed s/^/piped/'`}},
	{captureCase: captureCase{name: "Python", ranks: 2, shows: "2", script: captureUCX + ` $RUN srun --mpi=pmix \
		/usr/bin/python3 -c 'from mpi4py import MPI; import time; print(MPI.COMM_WORLD.allreduce(1)); time.sleep(2)'`}},
	{captureCase: captureCase{name: "valgrind", ranks: 1, shows: "xfer rank",
		script: `$RUN $LAUNCH -n 1 valgrind -q --tool=none xfer send 0 single 2 2>&1 | grep -v hwloc`}},
	{hooked: 2, captureCase: captureCase{name: "nested srun", gap: "left alone", shows: "err rank",
		script: `$RUN srun -N1 -n1 sh -c 'srun --overlap --mem=0 -N2 -n2 -w n1,n2 --mpi=pmix env HOLD=2 probe all'`}},
	{captureCase: captureCase{name: "child job", shows: "child ended", script: variedChild + `
		$RUN srun -N1 -n1 -w n1 sh -c 'sbatch -Q -N1 -n1 -w n2 -o child.out child'
		until grep -qs ended child.out; do sleep 0.2; done; cat child.out`}},
	{captureCase: captureCase{name: "environment carried off", shows: "ucx ran", script: `
		$RUN $LAUNCH -n 1 sh -c 'export -p >carried'
		sh -c '. ./carried; /usr/bin/ucx_info -e -u t | grep -v "^#"; /usr/bin/ucx_info -v >/dev/null && echo ucx ran'`}},
	{captureCase: captureCase{name: "odd variables and signals", shows: "a.b=2", script: `$RUN bash -c '
		late() { :; }; export -f late
		$0 -n 1 -x a.b=2 -x IFS=x env | grep -E "^(a.b|IFS|_|SHLVL|OLDPWD|BASH_FUNC_late..|JOBWIRE_PROBED)="
		trap "" USR1 PIPE; IFS=" "; set -f; $OMPI_MCA_orte_fork_agent grep SigIgn /proc/self/status | tr 0-9 a-j' "$LAUNCH"`}},
	{captureCase: captureCase{name: "tight limits", shows: "ran 780000", script: `$RUN bash -c '
		for kib in 600000 720000; do (ulimit -v $kib; srun -N1 -n1 echo ran); done
		IFS=" "; set -f
		for kib in 500000 700000 710000 720000 740000 780000 925000; do prlimit --as=${kib}000 $OMPI_MCA_orte_fork_agent echo ran $kib; done
		for n in 1 4 12 40; do prlimit --nproc=$n $OMPI_MCA_orte_fork_agent echo ran $n; done
		for mb in 20 135; do prlimit --data=${mb}000000 $OMPI_MCA_orte_fork_agent echo ran; done
		prlimit --nofile=20 $OMPI_MCA_orte_fork_agent echo ran'`}},
}

// buildPrograms makes ./sum, which links only Open MPI's Fortran libraries, and ./redirects, which fails into a file of its own.
const buildPrograms = `printf '%s\n' 'use mpi' 'call MPI_Init(i)' \
	'call MPI_Allreduce(1, n, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, i)' 'print *, "sum", n' 'call sleep(2)' 'call MPI_Finalize(i)' end |
	mpifort -ffree-form -x f95 -Wl,--as-needed -o sum -
	echo 'int main() { MPI_Init(0, 0); sleep(2); freopen("own.err", "w", stderr); setbuf(stderr, 0); MPI_Send(0, 0, MPI_INT, 9, 0, MPI_COMM_WORLD); }' |
	mpicc -include mpi.h -include stdio.h -include unistd.h -x c -o redirects -`

// ranksWithLanes counts the ranks with a lane of UCX that its log named.
func ranksWithLanes(r record.Record) int {
	return len(slices.DeleteFunc(captureRanks(r), func(rank record.Rank) bool {
		return len(rank.Lanes) == 0 || slices.Contains(rank.Inferred, "lanes")
	}))
}

// compareUnderRun runs each of variedJobs with and without `jobwire run`, on a cluster without hooks.
func compareUnderRun(t *testing.T, c *Cluster) {
	c.Run(t, "alice@n1", buildPrograms)
	for _, job := range variedJobs {
		t.Run("varied/"+job.name, func(t *testing.T) {
			if job.name == "valgrind" || job.lanes > 0 {
				needsOpenMPI4(t)
			}
			t.Parallel()
			if got := ranksWithLanes(job.compare(t, c, captureMpirun, captureLean)); got != job.lanes {
				t.Errorf("%d ranks have lanes, want %d", got, job.lanes)
			}
		})
	}
}

var _ = inProduction("varied jobs", func(t *testing.T, c *Cluster) {
	compareUnderSpank(t, c, c.Login, slices.DeleteFunc(slices.Clone(variedJobs), func(job variedJob) bool {
		return !job.emulated && !everything
	}))
})

// compareUnderSpank runs jobs as one script under capture = "all", and as another with capture off, and compares their output,
// status and choice of components. login is a host that compiles.
func compareUnderSpank(t *testing.T, c *Cluster, login string, jobs []variedJob) {
	var dirs, ids [2]string
	for side, flag := range []string{"--jobwire=off", ""} {
		dirs[side] = c.TempDir(t)
		c.Run(t, "alice@"+login, "cd "+dirs[side]+"; "+buildPrograms)
		script := []string{captureLean + `export RUN= LAUNCH="mpirun --bind-to none"`}
		for i, job := range jobs {
			script = append(script, fmt.Sprintf("mkdir -p %s/%d/truth; cd %[1]s/%[2]d; status=0\n"+
				"TRUTH_DIR=$PWD/truth timeout -k 5 150 bash -ec %[3]s >stdout 2>stderr || status=$?; echo -n $status >status",
				dirs[side], i, Quote(job.script)))
		}
		ids[side] = c.Submit(t, "alice", "-w n1,n2 --ntasks-per-node=1 "+flag, strings.Join(script, "\n"))
	}
	for i, job := range jobs { // On guests all of them together take longer than one wait may.
		Eventually(t, job.name, func() bool {
			_, err := os.Stat(fmt.Sprintf("%s/%d/status", dirs[1], i))
			return err == nil
		})
	}
	c.Wait(t, ids[0])
	c.Wait(t, ids[1])
	var ranks, lanes int
	for i, job := range jobs {
		plain, plainDir := variedResult(t, dirs[0], i)
		captured, dir := variedResult(t, dirs[1], i)
		if plain.Status != 0 || !strings.Contains(plain.Stdout+plain.Stderr, job.shows) {
			t.Errorf("%s: the plain run does not show %q: %+v", job.name, job.shows, plain)
		} else if diff := cmp.Diff(captureSeen(t, plain, plainDir), captureSeen(t, captured, dir)); diff != "" {
			t.Errorf("%s (-plain +captured):\n%s", job.name, diff)
		}
		ranks, lanes = ranks+job.ranks+job.hooked, lanes+job.lanes
	}
	r := c.Record(t, ids[1])
	if len(captureRanks(r)) != ranks || ranksWithLanes(r) != lanes {
		t.Errorf("%d ranks have a PML and %d lanes, want %d and %d", len(captureRanks(r)), ranksWithLanes(r), ranks, lanes)
	}
	for _, finding := range r.Findings {
		for _, e := range finding.Evidence {
			if finding.ID == "capture-incomplete" {
				t.Errorf("nothing was lost, but the record says %q:\n%s", e.Text, c.Run(t, "alice@"+login, "jobwire --ranks "+ids[1]))
			}
		}
	}
}

func variedResult(t *testing.T, parent string, number int) (r Result, dir string) {
	t.Helper()
	dir = parent + "/" + strconv.Itoa(number)
	read := func(name string) string {
		text, err := os.ReadFile(dir + "/" + name)
		must(t, err)
		return string(text)
	}
	status, err := strconv.Atoi(read("status"))
	must(t, err)
	return Result{read("stdout"), read("stderr"), status}, dir
}
