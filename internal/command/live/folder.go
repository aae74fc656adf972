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

	"jobwire/internal/evidence"
)

// subfolders lists the folders in one. Through "NAME/." a FIFO cannot block.
func subfolders(folder string) (names []string) {
	entries, _ := os.ReadDir(folder + "/.") // what cannot be read holds no evidence
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// spanLaunches gives a node the earliest and the latest counters that its launches have.
func spanLaunches(node *evidence.Report) {
	slices.SortStableFunc(node.Launches, func(a, b evidence.Launch) int { return a.Start.Compare(b.Start) })
	for i := range node.Launches {
		l := &node.Launches[i]
		if l.Before != nil && node.Before == nil {
			node.Opened, node.Before = l.Before.Time, l.Before
		}
		if l.After != nil && !l.After.Time.Before(node.Closed) {
			node.Closed, node.After = l.After.Time, l.After
		}
	}
}

// FolderPrefix starts the names of the capture folders that `jobwire run` makes in a job.
func FolderPrefix(rawID string) string { return ".jobwire-" + rawID + "-" }

// findRuns returns a job's capture folders in some directories, less those that an earlier attempt left behind.
func findRuns(rawID string, uid uint32, start time.Time, dirs ...string) (folders []string) {
	var found []os.FileInfo
	for _, dir := range dirs {
		for _, name := range subfolders(dir) {
			if !strings.HasPrefix(name, FolderPrefix(rawID)) {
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
