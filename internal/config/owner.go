package config

import (
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
)

var errUnknownName = errors.New("not known on this host")

// Owner returns the user and primary group of store_user.
func (c Config) Owner() (uid, gid uint32, err error) {
	var ids []uint32
	if u, lookupErr := user.Lookup(c.StoreUser); lookupErr == nil {
		ids, err = parseIDs(u.Uid, u.Gid)
	} else {
		ids, err = getent("passwd", c.StoreUser, 2)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("store_user %q: %w", c.StoreUser, err)
	}
	return ids[0], ids[1], nil
}

// LookupID returns the number of a name in the database "passwd" or "group".
func LookupID(database, name string) (uint32, error) {
	ids, err := getent(database, name, 1)
	if err != nil {
		return 0, fmt.Errorf("%s entry %q: %w", database, name, err)
	}
	return ids[0], nil
}

// getent returns the n numbers after an entry's name and password. A static binary reads only /etc/passwd and /etc/group by
// itself, and clusters keep their accounts in LDAP.
func getent(database, name string, n int) ([]uint32, error) {
	out, err := exec.Command("/usr/bin/getent", database, "--", name).Output()
	fields := strings.Split(string(out), ":")
	if err != nil || len(fields) < 2+n {
		return nil, errUnknownName
	}
	return parseIDs(fields[2 : 2+n]...)
}

func parseIDs(texts ...string) ([]uint32, error) {
	ids := make([]uint32, len(texts))
	for i, text := range texts {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids[i] = uint32(id)
	}
	return ids, nil
}
