package site

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/config"
	"jobwire/internal/counters"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/store"
)

// sharedFileSystems are the statfs types of NFS, Lustre, GPFS, BeeGFS and Ceph.
var sharedFileSystems = []uint32{unix.NFS_SUPER_MAGIC, 0x0bd00bd0, 0x47504653, 0x19830326, unix.CEPH_SUPER_MAGIC}

func binDir() string {
	self, _ := os.Executable() // without /proc, the programs are reported missing
	return filepath.Dir(self)
}

func (r *Report) programs() {
	for _, name := range []string{"jobwire-prolog", "jobwire-epilog", "jobwire-rank"} {
		if _, err := exec.LookPath(filepath.Join(binDir(), name)); err != nil {
			r.add("programs", Warn, "%s is not beside jobwire, in %s.", name, binDir())
		}
	}
	for _, stage := range []string{"prolog", "epilog"} {
		if info, err := os.Stat(supervise.CrashFile(stage)); err == nil && info.Size() > 0 {
			r.add("crash", Warn, "The %s has crashed here; please report %s, and remove it.", stage, supervise.CrashFile(stage))
		}
	}
}

func (r *Report) spool(cfg config.Config) {
	var disk unix.Statfs_t
	info, err := os.Stat(cfg.SpoolDir)
	if err == nil {
		err = unix.Statfs(cfg.SpoolDir, &disk)
	}
	backlog := spool.New(cfg.SpoolDir, "/proc").Backlog()
	switch dir := cfg.SpoolDir; {
	case errors.Is(err, fs.ErrNotExist):
		r.add("spool", OK, "The first prolog on this host will make the spool, %s.", dir)
	case err != nil:
		r.add("spool", Fail, "The spool cannot be used: %v", err)
	case spool.Disabled(dir):
		r.add("spool", Warn, "jobwire is switched off on this host, until %s/disabled is removed.", dir)
	case slices.Contains(sharedFileSystems, uint32(disk.Type)):
		r.add("spool", Warn, "The spool, %s, is on a network file system. No two hosts may share it.", dir)
	case info.Mode().Perm() != 0o755 && info.Mode().Perm() != 0o711:
		r.add("spool", Warn, "Users must be able to enter the spool, and not to write it: chmod 755 %s", dir)
	case disk.Bavail == 0:
		r.add("spool", Warn, "The spool, %s, is full, so jobs get no baseline.", dir)
	case backlog > 0:
		r.add("spool", Warn, "Node reports waiting in %s/outbox: %d. The next hook tries the store again.", dir, backlog)
	default:
		r.add("spool", OK, "The spool, %s, is usable.", dir)
	}
}

func (r *Report) store(cfg config.Config) {
	owner, err := store.User(cfg)
	if err != nil {
		r.add("store", Fail, "%v", err)
		return
	}
	mayWrite := os.Geteuid() == 0 || os.Geteuid() == int(owner.Uid)
	done := make(chan error, 1)
	go func() {
		err := store.Use(cfg, func(s *store.Store) error {
			if !mayWrite {
				return nil
			}
			return s.CheckWritable()
		})
		if err == nil {
			err = store.CheckPrivacy(cfg)
		}
		done <- err
	}()
	select {
	case err = <-done:
	case <-time.After(max(cfg.Deadline, 5*time.Second)):
		err = errors.New(cfg.StoreDir + " does not answer")
	}
	switch {
	case err != nil:
		r.add("store", Fail, "The store cannot be used: %v", err)
	case mayWrite:
		r.add("store", OK, "%s can write the store, %s.", cfg.StoreUser, cfg.StoreDir)
	default:
		r.add("store", OK, "The store, %s, is readable. Only root can try writing it.", cfg.StoreDir)
	}
}

func (r *Report) counters(cfg config.Config) {
	var read, unread []string
	for _, d := range counters.Take(counters.Source{Sysfs: cfg.Sysfs, Exclude: cfg.ExcludeDevices}).Devices {
		if len(d.Counters) > 0 {
			read = append(read, d.Name)
		} else {
			unread = append(unread, d.Name)
		}
	}
	switch {
	case len(unread) > 0:
		r.add("counters", Warn, "No byte counter could be read for %s.", strings.Join(unread, ", "))
	case len(read) == 0:
		r.add("counters", Warn, "There is no network device under %s.", cfg.Sysfs)
	default:
		r.add("counters", OK, "Bytes are counted on %s.", strings.Join(read, ", "))
	}
}
