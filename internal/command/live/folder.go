// Package live looks at a job while it runs: for `show --live`, and to tell of a launch on TCP or stop it.
// It gathers the same node reports as a finished job has, and annotate judges them.
package live

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// FolderPrefix starts the names of the capture folders that `jobwire run` makes in a job.
func FolderPrefix(rawID string) string { return ".jobwire-" + rawID + "-" }

// findRuns returns a job's capture folders in some directories, less those that an earlier attempt left behind.
func findRuns(rawID string, uid uint32, start time.Time, dirs ...string) (folders []string) {
	var found []os.FileInfo
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir + "/.") // What cannot be read holds no evidence, and in this form a FIFO cannot block.
		for _, entry := range entries {
			name := entry.Name()
			if !entry.IsDir() || !strings.HasPrefix(name, FolderPrefix(rawID)) {
				continue
			}
			info, err := os.Lstat(filepath.Join(dir, name))
			again := slices.ContainsFunc(found, func(other os.FileInfo) bool { return os.SameFile(other, info) })
			owned := err == nil && info.Sys().(*syscall.Stat_t).Uid == uid //nolint:forcetypeassert // Linux only
			if owned && !again && info.ModTime().After(start.Add(-clockSkew)) {
				found, folders = append(found, info), append(folders, filepath.Join(dir, name))
			}
		}
	}
	return folders
}

// clockSkew is how far the clocks of a file server and the controller may differ.
const clockSkew = time.Minute
