// Package lab drives real clusters for jobwire's tests: Slurm and Open MPI on hosts that are namespaces of this machine or,
// for RDMA and systemd, QEMU guests. It needs root and what `contrib/lab/install.sh` installs.
// A lab that cannot start fails the test.
package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience bounds every command and every wait. It is generous, because only a failing test uses it up, and a guest's first
// job takes over a minute while other labs run.
const patience = 6 * time.Minute

// Options describe a cluster. The zero value is Slurm with accounting on head and n1 to n3, with jobwire's programs in /usr/bin.
type Options struct {
	Nodes      int    // 3, or 2 guests
	Production bool   // the head and the nodes are guests with systemd, cgroups and NFS; see production.sh
	RDMA       bool   // the nodes are guests joined by Soft-RoCE
	NoSlurm    bool   // only hosts; mpirun reaches them through node-sh
	NoJobwire  bool   // leave jobwire's programs out
	Hooks      bool   // run `jobwire init`, and add contrib/slurm/slurm.conf to slurm.conf
	Settings   string // /etc/jobwire.toml, which is absent if this is empty
	SlurmConf  string // further lines for slurm.conf; of two lines with one key, the last wins
	Plugstack  string // plugstack.conf
	Setup      string // a script that root runs in the lab's file system before any host starts
}

// Cluster is a running lab. Its methods take the test, so that subtests can share it.
type Cluster struct {
	Dir  string // holds log/, with the logs of Slurm's daemons
	Home string // every user's home and working directory, at the same path on every host and on this machine

	// Login is the host from which jobs are submitted and watched: "head" or, where that is a slow guest, "login".
	Login string

	preamble string // of every script
}

// Start boots a cluster that lasts until the test ends. With JOBWIRE_LAB_KEEP set, its folder stays.
func Start(t testing.TB, o Options) *Cluster {
	t.Helper()
	// Not t.TempDir, which the lab's users could not enter.
	dir, err := os.MkdirTemp("/tmp", "jobwire-lab-")
	must(t, err)
	must(t, os.Chmod(dir, 0o755))
	c := &Cluster{Dir: dir, Home: filepath.Join(dir, "home"), Login: "head"}
	if o.Production {
		c.Login = "login"
	}
	if o.Production || o.RDMA {
		c.preamble = "export JOBWIRE_START_WAIT=60; " // the default is meant for real processors
	}
	t.Cleanup(func() { c.stop(t) })

	up := c.script(context.Background(), "up")
	up.Env = append(os.Environ(), o.environment(t)...)
	if out, err := up.CombinedOutput(); err != nil {
		t.Fatalf("starting the lab: %v\n%s", err, out)
	}
	if o.Hooks {
		c.Run(t, "head", "jobwire init") // not in the setup: the controller's spool is the head's own
	}
	return c
}

func (o Options) environment(t testing.TB) []string {
	t.Helper()
	setup := []string{fmt.Sprintf("cp %s/* /usr/local/bin/", Quote(programs(t, SystemMPI)))}
	if !o.NoJobwire {
		setup = append(setup, fmt.Sprintf("cp %s/jobwire* /usr/bin/", Quote(Binaries(t))))
	}
	if o.Settings != "" {
		setup = append(setup, fmt.Sprintf("printf '%%s\\n' %s >/etc/jobwire.toml", Quote(o.Settings)))
	}
	if o.Hooks {
		hooks, err := os.ReadFile(Repo("contrib/slurm/slurm.conf"))
		must(t, err)
		o.SlurmConf = string(hooks) + o.SlurmConf
	}
	nodes, kernel, slurm, production := 3, "", "on", "off"
	if o.Production {
		production = "on"
	}
	if o.RDMA || o.Production {
		nodes, kernel = 2, installed(t, "kernel")
	}
	if o.NoSlurm {
		slurm = "off"
	}
	return []string{
		"OWNER=" + strconv.Itoa(os.Getpid()), "NODES=" + strconv.Itoa(cmp.Or(o.Nodes, nodes)), "KERNEL=" + kernel, "SLURM=" + slurm,
		"PRODUCTION=" + production,
		"SLURM_EXTRA=" + o.SlurmConf, "PLUGSTACK_EXTRA=" + o.Plugstack, "SETUP=" + strings.Join(append(setup, o.Setup), "\n"),
	}
}

func (c *Cluster) stop(t testing.TB) {
	t.Helper()
	c.power(t, "down")
	if os.Getenv("JOBWIRE_LAB_KEEP") != "" {
		t.Log("kept", c.Dir)
		return
	}
	Eventually(t, "the lab's last process to leave its folder", func() bool { return os.RemoveAll(c.Dir) == nil })
}

func (c *Cluster) script(ctx context.Context, verb string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, Repo("contrib/lab/lab.sh"), append([]string{verb, c.Dir}, args...)...)
	cmd.WaitDelay = time.Second // a daemon that the command started may hold its pipes
	return cmd
}

func (c *Cluster) power(t testing.TB, verb string, args ...string) {
	t.Helper()
	if out, err := c.script(context.Background(), verb, args...).CombinedOutput(); err != nil {
		t.Fatalf("lab.sh %s %s: %v\n%s", verb, args, err, out)
	}
}

// PowerOff kills every process of a host at once.
func (c *Cluster) PowerOff(t testing.TB, host string) {
	t.Helper()
	c.power(t, "down", host)
}

// PowerOn boots a node again, with a new boot id, new counters and its old /var/spool.
func (c *Cluster) PowerOn(t testing.TB, host string) {
	t.Helper()
	c.power(t, "boot", host)
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Command prepares a script for `bash -e` as "[USER@]HOST": root, alice or bob, on head, n1, n2 and so on.
// It has a process group of its own.
func (c *Cluster) Command(ctx context.Context, who, script string) *exec.Cmd {
	cmd := c.script(ctx, "exec", who, "bash", "-ec", c.preamble+script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Try runs a script as Command does, and lets it fail.
func (c *Cluster) Try(t testing.TB, who, script string) Result {
	t.Helper()
	skipUnlessPossible(t, script)
	ctx, cancel := context.WithTimeout(context.Background(), patience) // not t.Context, which ends before cleanups run
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := c.Command(ctx, who, script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s$ %s\n%v\n%s%s", who, script, errors.Join(err, ctx.Err()), &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a script that must succeed, and returns its output without the space around it.
func (c *Cluster) Run(t testing.TB, who, script string) string {
	t.Helper()
	r := c.Try(t, who, script)
	if r.Status != 0 {
		t.Fatalf("%s$ %s\nexit status %d\n%s%s", who, script, r.Status, r.Stdout, r.Stderr)
	}
	return strings.TrimSpace(r.Stdout)
}

// Path returns the name by which this process reaches a file as a host sees it. It does not reach into a guest.
func (c *Cluster) Path(t testing.TB, host, path string) string {
	t.Helper()
	entry, err := os.ReadFile(filepath.Join(c.Dir, "pids", host))
	must(t, err)
	pid, _, _ := strings.Cut(string(entry), " ")
	return filepath.Join("/proc", pid, "root", path)
}

// TempDir returns a new folder under Home that every user can write.
func (c *Cluster) TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(c.Home, "")
	must(t, err)
	must(t, os.Chmod(dir, 0o777))
	return dir
}

// Eventually polls until done reports true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); {
		waited := time.Since(start)
		if waited > patience {
			t.Fatalf("waited %v for %s", patience, what)
		}
		time.Sleep(min(250*time.Millisecond+waited/8, 3*time.Second)) // each question takes time from the job, most of all on a guest
	}
}

// Quote makes text one word for the shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
