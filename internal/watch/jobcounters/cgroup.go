package jobcounters

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// findScope returns the cgroup in which Slurm's cgroup/v2 plugin makes those of jobs. A Slurm that was built for several
// slurmd on one host, as Debian's is, puts the node's name in front.
func findScope(sysfs, node string) (string, error) {
	root := filepath.Join(sysfs, "fs/cgroup")
	for _, name := range []string{node + "_slurmstepd.scope", "slurmstepd.scope"} {
		if found, _ := filepath.Glob(filepath.Join(root, "*.slice", name)); len(found) > 0 {
			return found[0], nil
		}
	}
	return "", fmt.Errorf("%s has no slurmstepd.scope; job_counters needs Slurm's cgroup/v2 plugin", root)
}

// tasksHaveRun reports whether the user's processes in a job's cgroup have had any CPU time.
func tasksHaveRun(job string) bool {
	files, _ := filepath.Glob(filepath.Join(job, "step_*/user/cpu.stat"))
	return slices.ContainsFunc(files, func(file string) bool {
		stat, _ := os.ReadFile(file) // a step that has just gone has run too
		return !bytes.HasPrefix(stat, []byte("usage_usec 0\n"))
	})
}

// checkAncestors refuses where the counter would take the place of a site's own program, such as a firewall. That happens to
// one that is attached above with BPF_F_ALLOW_OVERRIDE.
func checkAncestors(scope string) error {
	slice := filepath.Dir(scope)
	for _, path := range []string{scope, slice, filepath.Dir(slice)} {
		flags, err := attachFlags(path)
		if err != nil {
			return err
		}
		if flags&unix.BPF_F_ALLOW_OVERRIDE != 0 {
			return fmt.Errorf("the counter would override an eBPF program on %s", path)
		}
	}
	return nil
}

// attachFlags returns the flags with which programs are attached to a cgroup, in either direction. Package link drops them.
func attachFlags(path string) (flags uint32, err error) {
	cgroup, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer cgroup.Close()
	for _, attachType := range []uint32{unix.BPF_CGROUP_INET_EGRESS, unix.BPF_CGROUP_INET_INGRESS} {
		query := struct {
			target, attachType, _, flags uint32
			_                            [16]uint64 // the kernel writes its further answers whatever size it is told
		}{target: uint32(cgroup.Fd()), attachType: attachType}
		_, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_PROG_QUERY, uintptr(unsafe.Pointer(&query)), unsafe.Sizeof(query))
		if errno != 0 {
			return 0, fmt.Errorf("the kernel refused to list eBPF programs: %w", errno)
		}
		flags |= query.flags
	}
	return flags, nil
}
