//go:build bench

package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/contrib/lab"
	"jobwire/internal/config"
	"jobwire/internal/store"
)

// The counters that jobwire saves of an mlx5 port.
const (
	hooksPortCounters = "port_xmit_data,port_rcv_data,link_downed,link_error_recovery,symbol_error,local_link_integrity_errors," +
		"port_rcv_errors,port_rcv_remote_physical_errors,excessive_buffer_overrun_errors,port_xmit_discards,port_xmit_wait"
	hooksDriverCounters = "local_ack_timeout_err,roce_adp_retrans,out_of_sequence,packet_seq_err,rnr_nak_retry_err," +
		"req_transport_retries_exceeded,out_of_buffer,np_ecn_marked_roce_packets,np_cnp_sent,rp_cnp_handled"
)

// hooksNode makes the sysfs of a node with $1 RoCE adapters and two onboard ports, and a veth to answer ethtool for each.
const hooksNode = `
interface() { # NAME DRIVER
	mkdir -p sys/class/net/$1/{statistics,device/net/$1} && ln -s ../drivers/$2 sys/class/net/$1/device/driver
	(cd sys/class/net/$1; echo 1 >type; echo up >operstate; echo $RANDOM >ifindex; echo 81234567890 | tee statistics/{tx,rx}_bytes)
	ip link add $1 type veth peer name p$1
}
interface eno1 igb; interface eno2 igb
for ((i = 0; i < $1; i++)); do
	interface ens$i mlx5_core
	mkdir -p sys/class/infiniband/mlx5_$i/ports/1/{counters,hw_counters,gid_attrs/ndevs}
	(cd sys/class/infiniband/mlx5_$i; ln -s ../../net/ens$i/device; echo 0c42:a103:0065:000$i >node_guid; cd ports/1
	echo '4: ACTIVE' >state; echo Ethernet >link_layer; echo ens$i >gid_attrs/ndevs/0
	echo 0 | tee counters/{` + hooksPortCounters + `} hw_counters/{` + hooksDriverCounters + `}
	echo 912345678901 | tee counters/port_{xmit,rcv}_data)
done`

// hooksBash is as lean as such a hook gets: one grep, no other process but ethtool, one local file, no fsync.
const hooksBash = `#!/bin/bash
cd %s
{
	grep -H . sys/class/infiniband/*/ports/*/{state,counters/{` + hooksPortCounters + `},hw_counters/{` + hooksDriverCounters + `}} \
		sys/class/net/*/statistics/{tx,rx}_bytes
	for dev in sys/class/net/*; do %s -S "${dev##*/}"; done
} >"saved/$SLURM_JOB_ID.$SLURM_SCRIPT_CONTEXT"
`

// BenchmarkHooks compares the time that Slurm waits for each hook with that for a bash hook. cpu-ratio also counts what jobwire's
// detached child and its watcher do afterwards, which the bash hook has no part of. It needs root.
func BenchmarkHooks(b *testing.B) {
	bin := lab.Binaries(b)
	for _, adapters := range []int{1, 2, 8} {
		b.Run(fmt.Sprintf("adapters=%d", adapters), func(b *testing.B) {
			dir := hooksPrepare(b, adapters)
			bash := filepath.Join(dir, "hook")
			var wall, cpu [4][]time.Duration
			for job := range 100 * b.N {
				for i, program := range []string{bin + "/jobwire-prolog", bash, bin + "/jobwire-epilog", bash} {
					w, c := hooksTime(b, dir, program, []string{"prolog", "epilog"}[i/2], job+1, i == 2)
					wall[i], cpu[i] = append(wall[i], w), append(cpu[i], c)
				}
			}
			if reports, _ := filepath.Glob(dir + "/store/clusters/c/incoming/*"); len(reports) != len(wall[0]) {
				b.Fatalf("%d jobs left %d reports", len(wall[0]), len(reports))
			}
			median := func(d []time.Duration) float64 { slices.Sort(d); return d[len(d)/2].Seconds() }
			prolog, epilog := median(wall[0])/median(wall[1]), median(wall[2])/median(wall[3])
			b.ReportMetric(max(prolog, epilog), "ratio")
			b.ReportMetric(1000*median(wall[0]), "prolog-ms")
			b.ReportMetric(1000*median(wall[2]), "epilog-ms")
			b.ReportMetric(1000*median(wall[3]), "bash-ms")
			b.ReportMetric((median(cpu[0])+median(cpu[2]))/(median(cpu[1])+median(cpu[3])), "cpu-ratio")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// hooksPrepare moves the calling goroutine into a network namespace of its own, and builds the node there.
func hooksPrepare(b *testing.B, adapters int) (dir string) {
	b.Helper()
	runtime.LockOSThread()
	dir = b.TempDir()
	cfg := config.Default()
	cfg.StoreDir = dir + "/store"
	settings := fmt.Sprintf("spool_dir = %q\nstore_dir = %q\nstore_user = \"root\"\nsysfs = %q\n", dir+"/spool", cfg.StoreDir, dir+"/sys")
	ethtool, err := exec.LookPath("ethtool")
	err = errors.Join(err,
		unix.Unshare(unix.CLONE_NEWNET), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		os.Mkdir(dir+"/saved", 0o700), os.Mkdir(cfg.StoreDir, 0o700), os.WriteFile(dir+"/jobwire.toml", []byte(settings), 0o600),
		os.WriteFile(dir+"/hook", fmt.Appendf(nil, hooksBash, dir, ethtool), 0o700))
	b.Cleanup(func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) })
	if err == nil {
		_, err = store.Init(cfg)
	}
	if err != nil {
		b.Fatal(err)
	}
	if out, err := exec.Command("env", "-C", dir, "bash", "-ec", hooksNode, "node", fmt.Sprint(adapters)).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return dir
}

// hooksTime runs a hook, and then gives what it left running time to settle. After the last of a job, it waits for all of that.
func hooksTime(b *testing.B, dir, program, stage string, job int, last bool) (wall, cpu time.Duration) {
	b.Helper()
	cmd := exec.Command(program)
	cmd.Env = append(strings.Fields("SLURM_CLUSTER_NAME=c SLURMD_NODENAME=n1 SLURM_NODELIST=n[1-64] SLURM_JOB_UID=1000 SLURM_JOB_GID=1000"),
		fmt.Sprint("SLURM_JOB_ID=", job), "SLURM_SCRIPT_CONTEXT="+stage+"_slurmd",
		"JOBWIRE_CONFIG="+dir+"/jobwire.toml", "XDG_RUNTIME_DIR="+dir)
	start := time.Now()
	out, err := cmd.CombinedOutput()
	wall = time.Since(start)
	if err != nil || len(out) > 0 {
		b.Fatalf("%s: %v\n%s", program, err, out)
	}
	cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if !last {
		time.Sleep(50 * time.Millisecond)
		return wall, cpu
	}
	for usage := (syscall.Rusage{}); ; cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()) {
		if _, err := syscall.Wait4(-1, nil, 0, &usage); err != nil {
			return wall, cpu
		}
	}
}
