package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// aclEntry and the constants are those of the kernel's include/uapi/linux/posix_acl{,_xattr}.h.
type aclEntry struct {
	Tag, Permissions uint16
	ID               uint32
}

const (
	aclVersion = 2

	aclOwner, aclUser, aclOwningGroup, aclGroup, aclMask, aclOther = 0x01, 0x02, 0x04, 0x08, 0x10, 0x20

	aclRead, aclWrite = 4, 2
	aclNoID           = 1<<32 - 1
)

// ErrClosed is wrapped by the error for files that were written, but that only store_user can read.
var ErrClosed = errors.New(`privacy = "owner" cannot be applied, so only store_user can read the files`)

// readers returns what opens a file about one user's job to those who may read it. A failure closes the file.
// That must not cost the record, and goes to *closed instead.
func (s *Store) readers(uid uint32, closed *error) func(*os.File) error {
	if s.cfg.Privacy == "open" {
		return everyone
	}
	var mu sync.Mutex
	return func(f *os.File) error {
		mu.Lock()
		defer mu.Unlock()
		if err := s.setACL(f, uid); err != nil {
			*closed = fmt.Errorf("%w: %w", ErrClosed, err)
			return f.Chmod(0o600)
		}
		return nil
	}
}

func (s *Store) setACL(f *os.File, uid uint32) error {
	if s.cfg.AdminGroup != "" && s.adminGroup == nil {
		gid, err := lookupGroup(s.cfg.AdminGroup)
		if err != nil {
			return fmt.Errorf("admin_group: %w", err)
		}
		s.adminGroup = &gid
	}
	entries := []aclEntry{{aclOwner, aclRead | aclWrite, aclNoID}, {aclUser, aclRead, uid}, {aclOwningGroup, 0, aclNoID}}
	if s.adminGroup != nil {
		entries = append(entries, aclEntry{aclGroup, aclRead, *s.adminGroup})
	}
	entries = append(entries, aclEntry{aclMask, aclRead, aclNoID}, aclEntry{aclOther, 0, aclNoID})
	acl, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, aclVersion), binary.LittleEndian, entries)
	if err := unix.Fsetxattr(int(f.Fd()), "system.posix_acl_access", acl, 0); err != nil {
		return fmt.Errorf("setting a POSIX ACL in %s: %w", s.cfg.StoreDir, err)
	}
	return nil
}

// CheckPrivacy tries the privacy setting on a scratch file. The caller must be able to write to the store.
func (s *Store) CheckPrivacy() error {
	f, err := os.CreateTemp(s.cfg.StoreDir, ".probe")
	if err != nil {
		return err
	}
	var closed error
	err = s.readers(uint32(os.Getuid()), &closed)(f)
	return errors.Join(err, closed, f.Close(), os.Remove(f.Name()))
}
