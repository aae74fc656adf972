package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"jobwire/internal/config"
	"jobwire/internal/privilege"
)

// store_user can give a file neither to a user nor to admin_group, and a file server takes root for nobody. But it believes root
// about who is asking, so root makes a user's key as that user, and gives a file to admin_group as one of its members.

// Use opens the store and calls use, which must start no goroutine. Root does both as store_user.
func Use(cfg config.Config, use func(*Store) error) error {
	return asOwner(cfg, func() error {
		s, err := Open(cfg)
		if err != nil {
			return err
		}
		return use(s)
	})
}

// Create is Init as store_user.
func Create(cfg config.Config) error {
	return asOwner(cfg, func() error { _, err := Init(cfg); return err })
}

func asOwner(cfg config.Config, f func() error) error {
	if os.Geteuid() != 0 {
		return f()
	}
	owner, err := User(cfg)
	if err != nil {
		return err
	}
	return privilege.As(owner.Uid, owner.Gid, f)
}

// asRoot is Use if the caller is root, and otherwise does nothing.
func asRoot(cfg config.Config, use func(*Store) error) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return Use(cfg, use)
}

// Admit lets a user read their own jobs. It needs root, and costs one look once the user has a key.
func Admit(cfg config.Config, cluster string, uid uint32) error {
	return asRoot(cfg, func(s *Store) error {
		if uid == 0 || s.hasKey(uid) {
			return nil
		}
		return errors.Join(s.admitUser(uid), s.admitGroup(cluster))
	})
}

// AdmitAll admits admin_group, and every user who has a job in the last days of the store that hold any. It needs root.
func AdmitAll(cfg config.Config, lastDays int) error {
	return asRoot(cfg, func(s *Store) error {
		clusters, err := s.Clusters()
		errs, seen := []error{err}, map[uint32]bool{0: true}
		for _, cluster := range clusters {
			days, err := s.Days(cluster)
			errs = append(errs, err, s.admitGroup(cluster))
			for _, day := range days[max(0, len(days)-lastDays):] {
				uids, _ := s.Users(cluster, day) // the annotator reports what is wrong with a day
				for _, uid := range uids {
					if !seen[uid] && !s.hasKey(uid) {
						errs = append(errs, s.admitUser(uid))
					}
					seen[uid] = true
				}
			}
		}
		return cmp.Or(errs...)
	})
}

func (s *Store) admitUser(uid uint32) error {
	err := s.giveKey(uid, func(path, key string) error { return createFor(path, key, uid) })
	if err != nil {
		return fmt.Errorf("user %d cannot be given a key to their own jobs: %w", uid, err)
	}
	return nil
}

// createFor writes a key that only one user can read. An ACL comes first, since the owner of a file can also write to it.
func createFor(path, key string, uid uint32) error {
	if createWithACL(path, key, uid) == nil {
		return nil
	}
	_ = os.Remove(path) // or the next step fails
	return privilege.As(uid, uint32(os.Getegid()), func() error {
		return createKey(path, key, 0o400, func(f *os.File) error {
			var info unix.Stat_t
			err := unix.Fstat(int(f.Fd()), &info)
			if err == nil && (info.Uid != uid || info.Mode&0o077 != 0) {
				err = fmt.Errorf("the file system made a file of user %d with mode %o instead", info.Uid, info.Mode&0o777)
			}
			return err
		})
	})
}

// admitGroup opens the master key and a cluster's folder to admin_group, and to no other group.
func (s *Store) admitGroup(cluster string) error {
	if err := cmp.Or(CheckName("cluster", cluster), s.prepareKeys()); err != nil {
		return err
	}
	dir := s.clusterPath(cluster)
	err := s.makeDir(dir)
	for _, path := range []string{s.masterPath(), dir} {
		err = errors.Join(err, s.giveToAdmins(path))
	}
	if !s.Public(cluster) {
		err = errors.Join(err, s.Publish(cluster, false))
	}
	return errors.Join(err, s.setMode(s.masterPath(), 0o600, 0o040))
}

func (s *Store) giveToAdmins(path string) error {
	if s.cfg.AdminGroup == "" {
		return nil
	}
	gid, err := s.adminGroup()
	var info unix.Stat_t
	if err = cmp.Or(err, unix.Stat(path, &info)); err == nil && info.Gid != gid {
		err = privilege.As(uint32(os.Geteuid()), gid, func() error { return os.Chown(path, -1, int(gid)) })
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
	return asRoot(cfg, func(s *Store) error {
		if err := s.prepareKeys(); err != nil {
			return err
		}
		user, stranger := probeUsers(uint32(os.Geteuid()))
		errTried := errors.New("the probe is not to be kept")
		err := s.giveKey(user, func(path, _ string) error {
			reads := func(uid uint32, path string) bool {
				return privilege.As(uid, stranger, func() error { _, err := os.ReadFile(path); return err }) == nil
			}
			switch err := createFor(path, "a probe", user); {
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
		return errors.Join(err, s.giveToAdmins(s.masterPath()), s.setMode(s.masterPath(), 0o600, 0o040))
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
