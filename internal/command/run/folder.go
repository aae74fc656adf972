package run

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/child"
	"jobwire/internal/command/live"
	"jobwire/internal/evidence"
)

// How long the capture folder's file system may take to answer at all, and to give up the files of one node.
const (
	answerWait = 5 * time.Second
	nodeWait   = 30 * time.Second
)

var errHung = errors.New("its file system does not answer")

// answers reports whether a file system makes a folder, or refuses to, in time. Another process asks: on some file systems one
// that waits cannot be killed, and this one could then never end.
func answers(dir string) bool {
	_, err := child.Output(context.Background(), exec.Command("/bin/mkdir", "-p", "--", dir), answerWait)
	return !errors.Is(err, child.ErrStuck)
}

// makeFolder makes the capture folder. `show --live` finds it by the job's id.
func (s *session) makeFolder(parent string) error {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return err
	}
	// The parent may be known from a cache, but a new name takes the server.
	folder := filepath.Join(parent, fmt.Sprintf("%s%x", live.FolderPrefix(s.env.Get("SLURM_JOB_ID")), rand.Uint64()))
	if !answers(folder) {
		return errHung
	}
	if err := os.MkdirAll(folder, 0o777); err != nil { // to learn why mkdir failed
		return err
	}
	_ = os.Chmod(folder, 0o700) // not every file system has modes, and nothing is in it yet
	s.folder = folder
	return nil
}

// emptyFolder returns what the ranks saved, and removes it.
func (s *session) emptyFolder() ([]evidence.Report, []evidence.Log) {
	unseen := s.private != nil && launcher.LeftUnseen(s.private.Path)
	s.private.Remove()
	s.leaveWatcher()
	if s.folder == "" {
		return nil, nil
	}
	var reports []evidence.Report
	var logs []evidence.Log
	var left error
	if !answers(filepath.Join(s.folder, standInDir)) || !progresses(func(progress func()) {
		unseen = unseen || launcher.LeftUnseen(filepath.Join(s.folder, standInDir))
		reports, logs = collect(s.folder, s.direct, progress)
		left = remove(s.folder, progress)
	}) {
		s.warn("%s is left behind: %v", s.folder, errHung)
		s.gaps = append(s.gaps, evidence.GapFolderHung)
		return nil, nil
	}
	if unseen {
		s.gaps = append(s.gaps, evidence.GapLaunchUnseen)
	}
	if left != nil {
		s.warn("%v", left)
	}
	return reports, logs
}

// progresses runs work, and gives up on it once it has told of no progress for nodeWait.
func progresses(work func(progress func())) bool {
	done, stalled := make(chan struct{}), time.NewTimer(nodeWait)
	go func() {
		defer close(done)
		work(func() { stalled.Reset(nodeWait) })
	}()
	select {
	case <-done:
		return true
	case <-stalled.C:
		return false
	}
}

// remove tries more than once, since a watcher may be adding a last file.
func remove(folder string, progress func()) (err error) {
	nodes, _ := os.ReadDir(folder) // whatever is left fails below
	for _, node := range nodes {
		progress()
		_ = os.RemoveAll(filepath.Join(folder, node.Name()))
	}
	for range 10 {
		if err = os.RemoveAll(folder); err == nil {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}
