package jobcounters

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cilium/ebpf/asm"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// A cgroup_skb program drops the packet unless it returns 1. That it counts right is shown in the lab.
func TestEveryPacketPasses(t *testing.T) {
	code := program(3, 0)
	last := len(code) - 1
	if code[last-1].OpCode != asm.Mov.Imm(asm.R0, 1).OpCode || code[last-1].Dst != asm.R0 || code[last-1].Constant != 1 {
		t.Fatalf("the program ends in %v", code[last-1:])
	}
	for i, in := range code {
		isJump := in.OpCode.JumpOp() != asm.InvalidJumpOp && in.OpCode.JumpOp() != asm.Call
		target := slices.IndexFunc(code, func(to asm.Instruction) bool { return to.Symbol() != "" && to.Symbol() == in.Reference() })
		if i < last && isJump && (target <= i || target >= last) || i == last && in.OpCode.JumpOp() != asm.Exit {
			t.Errorf("instruction %d, %v, goes round the verdict", i, in)
		}
	}
}

func TestFindScope(t *testing.T) {
	const slice = "fs/cgroup/system.slice/"
	for _, c := range []struct{ want, other string }{
		{slice + "slurmstepd.scope", slice + "slurmd.service"},
		{slice + "n1_slurmstepd.scope", slice + "a1_slurmstepd.scope"},
		{"fs/cgroup/hpc.slice/slurmstepd.scope", slice + "slurmd.service"},
	} {
		sysfs := tree(t, map[string]string{c.want + "/cgroup.procs": "", c.other + "/cgroup.procs": ""})
		if got, err := findScope(sysfs, "n1"); got != filepath.Join(sysfs, c.want) {
			t.Errorf("got %q, %v; want %s", got, err, c.want)
		}
	}
	if got, err := findScope(tree(t, map[string]string{"fs/cgroup/freezer/slurm/tasks": ""}), "n1"); err == nil {
		t.Errorf("under cgroup v1 it found %s", got)
	}
}

func TestOnlyTasksMakeTheCounterLate(t *testing.T) {
	for usage, want := range map[string]bool{"0": false, "3": true} {
		job := tree(t, map[string]string{
			"step_0/slurm/cpu.stat": "usage_usec 900\n", "step_0/user/cpu.stat": "usage_usec " + usage + "\nuser_usec 0\n",
		})
		if tasksHaveRun(job) != want {
			t.Errorf("after %s µs: %v", usage, !want)
		}
	}
}
