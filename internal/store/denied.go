package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// ErrPrivate says that some jobs were left out, as the site wants it.
var ErrPrivate = errors.New("other users' jobs are private")

// isPrivate reports whether an error comes of a cluster's jobs being closed to the caller on purpose.
func (s *Store) isPrivate(cluster string, err error) bool {
	return errors.Is(err, fs.ErrPermission) && s.hides(cluster)
}

// hides reports whether the caller is meant to see only their own jobs of a cluster.
func (s *Store) hides(cluster string) bool {
	return !s.maySeeAll() && (s.cfg.Privacy == "owner" || !s.Public(cluster))
}

func (s *Store) maySeeAll() bool {
	s.caller.Do(func() {
		owner, err := User(s.cfg)
		s.administrator = os.Geteuid() == 0 || err == nil && int(owner.Uid) == os.Geteuid()
		if groups, _ := os.Getgroups(); s.cfg.AdminGroup != "" {
			gid, err := s.adminGroup()
			s.administrator = s.administrator || err == nil && slices.Contains(append(groups, os.Getegid()), int(gid))
		}
	})
	return s.administrator
}

// unreadable words an error of reading. It takes nil, and its own errors.
func (s *Store) unreadable(err error) error {
	if !errors.Is(err, fs.ErrPermission) || errors.Is(err, errUnreadable) {
		return err
	}
	return fmt.Errorf("%w: %w", errUnreadable, s.hint(err))
}

var errUnreadable = errors.New("cannot read the store")

func (s *Store) hint(err error) error {
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() == 0 {
		return fmt.Errorf("%w; under root_squash root is nobody, so run this as store_user, %s", err, s.cfg.StoreUser)
	}
	return err
}
