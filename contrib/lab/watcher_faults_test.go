//go:build lab

package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// TestWatcherFaults gives each fault a node of its own, under capture = "all".
func TestWatcherFaults(t *testing.T) {
	faults := map[string]func(faultyNode){
		"reader killed":   watcherFault("KILL", "read"),
		"reader stopped":  watcherFault("STOP", "read"),
		"keeper killed":   watcherFault("KILL", "keep"),
		"keeper stopped":  watcherFault("STOP", "keep"),
		"hostile process": hostileProcess,
		"no privilege":    watcherIsOutOfReach,
		"no epilog":       noEpilog,
		"watch = false":   watchOff,
		"plugin order":    pluginOrder,
	}
	c := Start(t, Options{Hooks: true, Nodes: len(faults) + 1, Settings: `capture = "all"`, Setup: spankSetup()})
	var all together
	hosts := 1 // n1 is the second node of a job that needs one
	for name, fault := range faults {
		hosts++
		host := fmt.Sprint("n", hosts)
		all.run(t, name, func(t *testing.T) { fault(faultyNode{t, c, host}) })
	}
	all.Wait()
	c.CheckHealthy(t)
}

// watcherOf is a word for the shell: the pid of one of the two processes of a job's watcher, "keep" or "read".
func watcherOf(part, id string) string {
	return "$(pgrep -f -- '^/usr/bin/jobwire watch.* --" + part + " " + id + "$')"
}

func (n faultyNode) awaitNoWatcher(seconds int) {
	n.Helper()
	n.root(fmt.Sprintf("while pgrep -f '^/usr/bin/jobwire watch' >/dev/null; do ((SECONDS < %d)); sleep 0.2; done", seconds))
}

// watcherFault signals a part of the watcher while a captured launch runs. The job goes on to a launch that fails with a message.
func watcherFault(signal, part string) func(faultyNode) {
	return func(n faultyNode) {
		dir := n.c.TempDir(n)
		id := n.c.Submit(n, "alice", "-n2 -w "+n.host, captureLean+"cd "+dir+`
			mpirun --bind-to none xfer send 1 single 3 >first
			until [[ -e signalled ]]; do sleep 0.1; done
			mpirun --bind-to none -n 1 probe none | grep -c out
			`+n.c.UseMPI(n, "5.0")+`srun -n1 --mpi=none xfer send 1 2>&1 | grep -c MPI_ERR_RANK; cat first`)
		n.await("the ranks", "[[ $(grep -cs xfer "+dir+"/first) == 2 ]]")
		pid := n.root("echo " + watcherOf(part, id))
		n.root("kill -" + signal + " " + pid + "; touch " + dir + "/signalled")
		state, output := n.c.Wait(n, id), n.c.Output(n, id)
		if state != "COMPLETED" || strings.Count(output, "xfer rank") != 2 || !strings.HasPrefix(strings.TrimPrefix(output, "err rank 0\n"), "1\n1\n") {
			n.Errorf("job %s is %s:\n%s", id, state, output)
		}
		if r := n.expect(id, record.Complete, advice.Gap(evidence.GapWatcherLost)); r.Verdict.AllClear {
			n.Error("a job whose watcher was lost has the all-clear")
		}
		n.root("kill -CONT " + pid + " 2>/dev/null || true")
		n.awaitNoWatcher(60)
	}
}

// hostileProcess maps what only looks like an MPI, in every way that could stop a reader, beside a real launch.
func hostileProcess(n faultyNode) {
	dir := n.c.TempDir(n)
	id := n.c.Batch(n, "-n3 -w "+n.host, captureLean+"cd "+dir+`
		cat >hostile.py <<'END'
import ctypes, mmap, os, random, shutil, time
random.seed(1)
real = os.path.realpath(next(l.split()[-1] for l in os.popen("/sbin/ldconfig -p") if "libmpi.so" in l))
kept = []
def load(name):
    kept.append(mmap.mmap(os.open(name, os.O_RDONLY), 4096, mmap.MAP_PRIVATE, mmap.PROT_READ))
for i in range(100):
    data = bytearray(open(real, "rb").read())
    for _ in range(2000):
        data[random.choice([random.randrange(16, 64), -random.randrange(1, 2000), random.randrange(len(data))])] = random.randrange(256)
    open(f"libmpi.so.{i}", "wb").write(data); load(f"libmpi.so.{i}"); os.remove(f"libmpi.so.{i}")
    if i % 3 == 0: os.mkfifo(f"libmpi.so.{i}")
    if i % 3 == 1: os.symlink("/dev/zero", f"libmpi.so.{i}")
    if i % 3 == 2: open(f"libmpi.so.{i}", "wb").write(data); os.truncate(f"libmpi.so.{i}", 1 << 40)
mpi = ctypes.CDLL(real)
world = ctypes.addressof(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
for name in "ompi_mpi_comm_world", "ompi_mpi_windows", "mca_pml_base_selected_component":
    (ctypes.c_uint64 * 15).in_dll(mpi, name)[:] = [world] * 15
ctypes.c_int.in_dll(mpi, "ompi_mpi_state").value = 2
time.sleep(2); os._exit(0)
END
		mkdir -p home/.openmpi; mkfifo home/.openmpi/mca-params.conf
		HOME=$PWD/home /usr/bin/python3 hostile.py &
		TRUTH_DIR=$PWD HOLD=2 mpirun --bind-to none -n 2 probe ring; wait; rm -f libmpi*`)
	r := n.expect(id, record.Complete)
	CheckRanks(n.T, r, ReadTruth(n, dir))
	if strings.Contains(fmt.Sprint(r.Findings), advice.Gap(evidence.GapWatcherLost)) {
		n.Errorf("the watcher did not survive: %+v", r.Findings)
	}
	n.awaitNoWatcher(30)
}

// watcherIsOutOfReach has a job try what its user could do to a process of their own.
func watcherIsOutOfReach(n faultyNode) {
	id := n.c.Batch(n, "-w "+n.host, `until reader=$(pgrep -f -- "^/usr/bin/jobwire watch --read $SLURM_JOB_ID$"); do sleep 0.1; done
		until [[ $(ps -o user= -p $reader) == alice ]]; do sleep 0.1; done
		for try in "kill -STOP $reader" "timeout 1 strace -o /dev/null -p $reader" "head -c1 /proc/$reader/environ" "ls /proc/$reader/fd" \
			"prlimit --pid $reader --nofile=1" "ls `+faultSpool+`/capture/$SLURM_JOB_ID" "touch `+faultSpool+`/capture/$SLURM_JOB_ID/own"; do
			status=0; $try &>/dev/null || status=$?
			((status != 0 && status != 124)) || echo "could: $try"
		done
		grep CapEff /proc/$reader/status; grep CapPrm /proc/$reader/status`)
	if got := strings.Fields(n.c.Output(n, id)); !slices.Equal(got, []string{"CapEff:", "0000000000000000", "CapPrm:", "0000000000000000"}) {
		n.Errorf("the job printed %q", got)
	}
}

// noEpilog ends jobs whose epilog does nothing on this node: one whose script ran here, and one that had no step here at its end.
func noEpilog(n faultyNode) {
	n.root("mount --bind /usr/bin/true /usr/bin/jobwire-epilog")
	for _, flags := range []string{"-w " + n.host, "-N2 -w n1," + n.host} {
		n.c.Batch(n, flags, "srun pgrep -f '^/usr/bin/jobwire watch'; sleep 3")
		n.awaitNoWatcher(30)
	}
}

func watchOff(n faultyNode) {
	n.root(`printf 'watch = false\ncapture = "all"\n' >/run/jobwire.toml; mount --bind /run/jobwire.toml /etc/jobwire.toml`)
	id := n.c.Batch(n, "-n2 -w "+n.host, captureLean+"HOLD=1 mpirun --bind-to none probe ring; ! pgrep ^jobwire$")
	if r := n.expect(id, record.Complete); len(r.Launches) > 0 || len(r.Findings) > 0 {
		n.Errorf("the launches are %+v, and the findings %v", r.Launches, Findings(r))
	}
}

// pluginOrder lists a plugin that takes a task into a file system of its own, as pyxis does, above ours and then below it.
func pluginOrder(n faultyNode) {
	n.root(`cat >/run/image.c <<'END'
#define _GNU_SOURCE
#include <sched.h>
#include <sys/mount.h>
#include <slurm/spank.h>
SPANK_PLUGIN(image, 1)
int slurm_spank_task_init_privileged(spank_t sp, int ac, char **av)
{
	return unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_SLAVE, "") || mount("none", "/var/spool/jobwire", "tmpfs", 0, "");
}
END
		cc -shared -fPIC -o /run/image.so /run/image.c; cp /etc/slurm/plugstack.conf /run/ours; touch /run/plugstack.conf
		mount --bind /run/plugstack.conf /etc/slurm/plugstack.conf`)
	for _, order := range []string{"echo optional /run/image.so; cat /run/ours", "cat /run/ours; echo optional /run/image.so"} {
		n.root("{ " + order + "; } >/run/plugstack.conf")
		id := n.c.Batch(n, "-w "+n.host, n.c.UseMPI(n, "5.0")+captureLean+"srun --mpi=none probe none; ! ls /var/spool/jobwire/*")
		n.expect(id, record.Complete)
		if log := n.c.Run(n, "head", "jobwire show --log 0 "+id); !strings.Contains(log, "best priority") {
			n.Errorf("with %q, the log is:\n%s", order, log)
		}
	}
	// A task that is to enter an image is only watched, and the record says so.
	id := n.c.Batch(n, "-w "+n.host, n.c.UseMPI(n, "5.0")+captureLean+"HOLD=2 srun --mpi=none --export=ALL,SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image=x probe none")
	if r := n.expect(id, record.Complete, advice.Gap(evidence.GapContainer)); len(captureRanks(r)) != 1 {
		n.Errorf("the launches are %+v", r.Launches)
	}
}
