package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"jobwire/internal/config"
)

// store_user can give a file neither to a user nor to admin_group, and a file server takes root for nobody. But it believes root
// about who is asking, so root makes a user's key as that user, and gives a file to admin_group as one of its members.

// asUser runs f with another user's rights to files, on this thread alone. f must start no goroutine.
func asUser(uid, gid uint32, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	oldGID, _ := unix.SetfsgidRetGid(int(gid))
	oldUID, _ := unix.SetfsuidRetUid(int(uid))
	defer func() { _, _ = unix.Setfsuid(oldUID), unix.Setfsgid(oldGID) }()
	if now, _ := unix.SetfsuidRetUid(int(uid)); now != int(uid) { // the call reports no failure
		return fmt.Errorf("cannot act as user %d: %w", uid, fs.ErrPermission)
	}
	return f()
}

// asRoot opens the store and runs f as store_user, if the caller is root. Otherwise it does nothing.
func asRoot(cfg config.Config, f func(s *Store, owner *syscall.Credential) error) error {
	if os.Geteuid() != 0 {
		return nil
	}
	owner, err := User(cfg)
	if err != nil {
		return err
	}
	return asUser(owner.Uid, owner.Gid, func() error {
		s, err := Open(cfg)
		if err != nil {
			return err
		}
		return f(s, owner)
	})
}

// Admit lets a user read their own jobs. It needs root, and costs one look once the user has a key.
func Admit(cfg config.Config, cluster string, uid uint32) error {
	return asRoot(cfg, func(s *Store, owner *syscall.Credential) error {
		if uid == 0 || s.hasKey(uid) {
			return nil
		}
		return errors.Join(s.admitUser(uid, owner), s.admitGroup(cluster, owner))
	})
}

// AdmitAll admits admin_group, and every user who has a job in the last days of the store that hold any. It needs root.
func AdmitAll(cfg config.Config, lastDays int) error {
	return asRoot(cfg, func(s *Store, owner *syscall.Credential) error {
		clusters, err := s.Clusters()
		errs, seen := []error{err}, map[uint32]bool{0: true}
		for _, cluster := range clusters {
			days, err := s.Days(cluster)
			errs = append(errs, err, s.admitGroup(cluster, owner))
			for _, day := range days[max(0, len(days)-lastDays):] {
				uids, _ := s.Users(cluster, day) // the annotator reports what is wrong with a day
				for _, uid := range uids {
					if !seen[uid] && !s.hasKey(uid) {
						errs = append(errs, s.admitUser(uid, owner))
					}
					seen[uid] = true
				}
			}
		}
		return cmp.Or(errs...)
	})
}

func (s *Store) admitUser(uid uint32, owner *syscall.Credential) error {
	err := s.giveKey(uid, func(path, key string) error { return createFor(path, key, uid, owner.Gid) })
	if err != nil {
		return fmt.Errorf("user %d cannot be given a key to their own jobs: %w", uid, err)
	}
	return nil
}

// createFor writes a key that only one user can read. An ACL comes first, since the owner of a file can also write to it.
func createFor(path, key string, uid, gid uint32) error {
	if createWithACL(path, key, uid) == nil {
		return nil
	}
	_ = os.Remove(path) // or the next step fails
	return asUser(uid, gid, func() error {
		return createKey(path, key, 0o400, func(f *file) error {
			info, err := f.stat()
			if err == nil && (info.Uid != uid || info.Mode&0o077 != 0) {
				err = fmt.Errorf("the file system made a file of user %d with mode %o instead", info.Uid, info.Mode&0o777)
			}
			return err
		})
	})
}

// admitGroup opens the master key and a cluster's folder to admin_group, and to no other group.
func (s *Store) admitGroup(cluster string, owner *syscall.Credential) error {
	if err := cmp.Or(CheckName("cluster", cluster), s.prepareKeys()); err != nil {
		return err
	}
	dir := s.clusterPath(cluster)
	err := s.makeDir(dir)
	for _, path := range []string{s.masterPath(), dir} {
		err = errors.Join(err, s.giveToAdmins(path, owner))
	}
	if !s.Public(cluster) {
		err = errors.Join(err, s.Publish(cluster, false))
	}
	return errors.Join(err, s.setMode(s.masterPath(), 0o600, 0o040))
}

func (s *Store) giveToAdmins(path string, owner *syscall.Credential) error {
	if s.cfg.AdminGroup == "" {
		return nil
	}
	gid, err := s.adminGroup()
	var info unix.Stat_t
	if err = cmp.Or(err, unix.Stat(path, &info)); err == nil && info.Gid != gid {
		err = asUser(owner.Uid, gid, func() error { return os.Chown(path, -1, int(gid)) })
	}
	if err != nil {
		return fmt.Errorf("admin_group: %w", err)
	}
	return nil
}

// setMode gives a file a mode, and further bits if its group is admin_group.
func (s *Store) setMode(path string, mode, forAdmins uint32) error {
	var info unix.Stat_t
	if err := call("stat", path, func() error { return unix.Stat(path, &info) }); err != nil {
		return err
	}
	if s.cfg.AdminGroup != "" {
		if gid, err := s.adminGroup(); err == nil && gid == info.Gid {
			mode |= forAdmins
		}
	}
	if info.Mode&0o777 == mode {
		return nil
	}
	return call("chmod", path, func() error { return unix.Chmod(path, mode) })
}

// Publish opens the public part of a cluster's jobs to everyone, or closes it. That is the mode of one folder, so it applies to
// all jobs at once.
func (s *Store) Publish(cluster string, open bool) error {
	dir, mode := s.clusterPath(cluster), uint32(0o700)
	if open {
		mode = 0o755
	}
	return s.inFolder(dir, func() error { return s.setMode(dir, mode, 0o050) })
}

// Public reports whether everyone may see a cluster's jobs.
func (s *Store) Public(cluster string) bool {
	info, err := os.Stat(s.clusterPath(cluster))
	return err == nil && info.Mode()&0o005 != 0
}

// CheckPrivacy tries, with two system users, that a user can read their own key and no other. It needs root.
func CheckPrivacy(cfg config.Config) error {
	return asRoot(cfg, func(s *Store, owner *syscall.Credential) error {
		if err := s.prepareKeys(); err != nil {
			return err
		}
		user, stranger := probeUsers(owner.Uid)
		errTried := errors.New("the probe is not to be kept")
		err := s.giveKey(user, func(path, _ string) error {
			reads := func(uid uint32, path string) bool {
				return asUser(uid, stranger, func() error { _, err := os.ReadFile(path); return err }) == nil
			}
			switch err := createFor(path, "a probe", user, owner.Gid); {
			case reads(stranger, path) || reads(stranger, s.masterPath()):
				return ErrNoPrivacy
			case err != nil:
				return fmt.Errorf("%w: %w", ErrOwnersLockedOut, err)
			case reads(user, s.path(markerName)) && !reads(user, path):
				return ErrOwnersLockedOut
			}
			return errTried
		})
		if errors.Is(err, errTried) {
			err = nil
		}
		return errors.Join(err, s.giveToAdmins(s.masterPath(), owner), s.setMode(s.masterPath(), 0o600, 0o040))
	})
}

// probeUsers returns daemon and bin, or sys in place of one that is store_user. A file server that looks users up knows those.
func probeUsers(storeUser uint32) (user, stranger uint32) {
	switch storeUser {
	case 1:
		return 3, 2
	case 2:
		return 1, 3
	}
	return 1, 2
}

// What CheckPrivacy can find.
var (
	ErrNoPrivacy       = errors.New("the store's file system lets one user read another's files; choose another store_dir")
	ErrOwnersLockedOut = errors.New("the store's file system has no POSIX ACLs and does not let root act as a user, so users " +
		"cannot read the private part of their own jobs")
)

// Create is Init as store_user.
func Create(cfg config.Config) error {
	create := func() error { _, err := Init(cfg); return err }
	if os.Geteuid() != 0 {
		return create()
	}
	owner, err := User(cfg)
	if err != nil {
		return err
	}
	return asUser(owner.Uid, owner.Gid, create)
}
