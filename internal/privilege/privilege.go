// Package privilege gives up root's rights: for a while on one thread, or for good.
package privilege

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Nobody is the id of the user and of the group that own nothing.
const Nobody = 65534

// As runs f with a user's rights to files, if this process is root's. Calls may be nested, and f must start no goroutine.
//
// Only this thread changes its ids: syscall.Setuid would wait for every thread, even one that is stuck in a counter.
func As(uid, gid uint32, f func() error) error {
	if os.Getuid() != 0 {
		return f()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	groups, err := os.Getgroups()
	if err != nil {
		return err
	}
	defer setThread(uint32(os.Geteuid()), uint32(os.Getegid()), groups) //nolint:errcheck // the real id is still root's
	if err := setThread(uid, gid, nil); err != nil {
		return fmt.Errorf("cannot act as user %d: %w", uid, err)
	}
	return f()
}

func setThread(uid, gid uint32, groups []int) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, 0, unchanged); errno != 0 {
		return errno
	}
	if err := unix.Setgroups(groups); err != nil { // unlike syscall's, this is for one thread
		return err
	}
	for _, call := range [][2]uintptr{{unix.SYS_SETRESGID, uintptr(gid)}, {unix.SYS_SETRESUID, uintptr(uid)}} {
		if _, _, errno := unix.RawSyscall(call[0], unchanged, call[1], unchanged); errno != 0 {
			return errno
		}
	}
	return nil
}

// Drop makes a user's ids the effective ones of this process, which is what reading their processes and files takes. With other
// real ids, the user can neither signal nor trace it, and it counts against none of their limits.
func Drop(uid uint32, gid int, groupList string) error {
	const memory = 1 << 30
	var groups []int
	for word := range strings.FieldsSeq(groupList) {
		if group, err := strconv.Atoi(word); err == nil {
			groups = append(groups, group)
		}
	}
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // a node that is short of memory ends this first
	_ = unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: memory, Max: memory})
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: memory, Max: memory}) // for the rings of samples
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	return errors.Join(syscall.Setgroups(groups), syscall.Setresgid(Nobody, gid, Nobody),
		syscall.Setresuid(Nobody, int(uid), Nobody), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}
