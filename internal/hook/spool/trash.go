package spool

import (
	"fmt"
	"os/exec"
	"slices"
)

// EmptyTrash removes the folders of finished jobs. One of an earlier release was its user's, who may have made it of any depth.
// rm needs a few descriptors for that, where os.RemoveAll holds one and a buffer for each level.
func (s *Spool) EmptyTrash() error {
	for entries := range slices.Chunk(s.list(trash), 1000) {
		rm := exec.Command("/bin/rm", "-rf", "--one-file-system", "--")
		for _, entry := range entries {
			rm.Args = append(rm.Args, s.path(trash, entry.Name()))
		}
		if err := rm.Run(); err != nil {
			return fmt.Errorf("cannot empty %s: %w", s.path(trash), err)
		}
	}
	return nil
}
