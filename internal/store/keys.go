package store

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// What is private to a user lies in folders that nobody can list, under names that follow from the user's key. That needs no more
// of a file system than modes, and leaves one small file for each user to be opened to that user alone. All keys follow from the
// master key, which store_user and admin_group can read.

// keyLength is that of a key in hexadecimal digits.
const keyLength = 32

var (
	errNoKey   = errors.New("the caller has no key to this user's files")
	errExposed = errors.New("everyone can read the store's master key, so nothing more is written. If its file system keeps " +
		"modes, remove the folder keys and run `jobwire annotate --all`; otherwise choose another store_dir")
)

func (s *Store) masterPath() string        { return s.path("keys", "master") }
func (s *Store) keyPath(uid uint32) string { return s.path("keys", uidName(uid)) }

func uidName(uid uint32) string { return strconv.FormatUint(uint64(uid), 10) }

func derive(key, purpose string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil))[:keyLength]
}

// readKey returns errNoKey for a file that is absent or closed to the caller. It reads each file once.
func (s *Store) readKey(path string) (string, error) {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	if key, read := s.keys[path]; key != "" {
		return key, nil
	} else if read {
		return "", errNoKey
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		s.keys[path] = ""
		return "", errNoKey
	} else if err != nil {
		return "", cmp.Or(unlessAbsent(err), errNoKey)
	}
	defer f.Close()
	key := make([]byte, keyLength)
	if _, err := io.ReadFull(f, key); err != nil {
		if path != s.masterPath() { // Admit replaces it
			return "", errNoKey
		}
		return "", fmt.Errorf("the key %s is damaged; remove its folder and run `jobwire annotate --all`: %w", path, err)
	}
	s.keys[path] = string(key)
	return string(key), nil
}

func (s *Store) userKey(uid uint32) (string, error) {
	master, err := s.readKey(s.masterPath())
	if errors.Is(err, errNoKey) && int(uid) == os.Geteuid() {
		return s.readKey(s.keyPath(uid))
	} else if err != nil {
		return "", err
	}
	return derive(master, uidName(uid)), nil
}

// privateFolder returns a user's folder for one day, or for another purpose. Its name gives away no other folder's.
func (s *Store) privateFolder(cluster, purpose string, uid uint32) (string, error) {
	key, err := s.userKey(uid)
	return s.path("private", cluster, purpose, uidName(uid)+"-"+derive(key, purpose)), err
}

// prepareKeys makes the master key if there is none, and checks that it is a secret. Every writer of private files calls it.
func (s *Store) prepareKeys() error {
	if s.keysReady.Load() {
		return nil
	}
	info, err := os.Stat(s.masterPath())
	if errors.Is(err, fs.ErrNotExist) {
		made := s.makeKeys()
		if info, err = os.Stat(s.masterPath()); err != nil {
			return cmp.Or(made, err)
		}
	}
	if err == nil && info.Mode()&0o007 != 0 {
		err = errExposed
	}
	s.keysReady.Store(err == nil)
	return err
}

// makeKeys renames a whole folder into place, which fails if another host has been faster.
func (s *Store) makeKeys() error {
	dir, err := os.MkdirTemp(s.cfg.StoreDir, ".keys")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := createKey(filepath.Join(dir, "master"), derive(rand.Text(), "master"), closed, nil); err != nil {
		return err
	}
	return cmp.Or(os.Chmod(dir, 0o711), unix.Rename(dir, s.path("keys")))
}

// createKey writes a new file through to the disk. check may refuse the file while it is still empty.
func createKey(path, key string, mode uint32, check func(*os.File) error) error {
	f, err := openFile(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_SYNC, mode)
	if err != nil {
		return err
	}
	if check != nil {
		err = check(f)
	}
	if err == nil {
		_, err = io.WriteString(f, key)
	}
	return cmp.Or(err, f.Close())
}

// hasKey reports whether a user was given a key. One that its owner has written to no longer counts.
func (s *Store) hasKey(uid uint32) bool {
	info, err := os.Lstat(s.keyPath(uid))
	return err == nil && info.Size() == keyLength
}

// giveKey has create write a user's key into a folder that nobody else can find, and moves it into place.
func (s *Store) giveKey(uid uint32, create func(path, key string) error) error {
	if err := s.prepareKeys(); err != nil {
		return err
	}
	key, err := s.userKey(uid)
	dir := s.path("keys", "."+rand.Text())
	if err = cmp.Or(err, os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "key")
	if err := cmp.Or(os.Chmod(dir, 0o733), create(path, key)); err != nil {
		return err
	}
	return os.Rename(path, s.keyPath(uid))
}

// createWithACL writes a key that a POSIX ACL opens to a user. The layout is that of include/uapi/linux/posix_acl_xattr.h.
func createWithACL(path, key string, uid uint32) error {
	const version, owner, user, owningGroup, mask, other, read, noID = 2, 0x01, 0x02, 0x04, 0x10, 0x20, 4, 1<<32 - 1
	acl, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, version), binary.LittleEndian, []struct {
		Tag, Permissions uint16
		ID               uint32
	}{{owner, read, noID}, {user, read, uid}, {owningGroup, 0, noID}, {mask, read, noID}, {other, 0, noID}})
	return createKey(path, key, closed, func(f *os.File) error {
		return unix.Fsetxattr(int(f.Fd()), "system.posix_acl_access", acl, 0)
	})
}

// offerKey gives a user a key as far as store_user can. On a file system without POSIX ACLs that is left to Admit.
func (s *Store) offerKey(uid uint32) {
	if _, offered := s.offered.LoadOrStore(uid, true); !offered && !s.hasKey(uid) {
		_ = s.giveKey(uid, func(path, key string) error { return createWithACL(path, key, uid) })
	}
}

// Rekey renames the private folders of a day that were made under another master key.
func (s *Store) Rekey(cluster, day string) error {
	if err := s.prepareKeys(); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.path("private", cluster, day))
	errs := []error{unlessAbsent(err)}
	for _, e := range entries {
		digits, _, _ := strings.Cut(e.Name(), "-")
		uid, _ := strconv.ParseUint(digits, 10, 32)
		to, err := s.privateFolder(cluster, day, uint32(uid))
		if err == nil && filepath.Base(to) != e.Name() {
			err = mergeFolder(s.path("private", cluster, day, e.Name()), to)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// mergeFolder moves a folder to a name that new jobs may have taken already. Of two files with one name, theirs stays.
func mergeFolder(from, to string) error {
	info, err := os.Stat(to)
	if errors.Is(err, fs.ErrNotExist) {
		return os.Rename(from, to)
	} else if err != nil {
		return err
	}
	if info.IsDir() {
		entries, err := os.ReadDir(from)
		for _, e := range entries {
			err = errors.Join(err, mergeFolder(filepath.Join(from, e.Name()), filepath.Join(to, e.Name())))
		}
		if err != nil {
			return err
		}
	}
	return os.Remove(from)
}
