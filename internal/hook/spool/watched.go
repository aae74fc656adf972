package spool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/capture/attach"
	"jobwire/internal/evidence"
)

// The files in a job's folder.
const (
	watchedFile  = "watched.json"
	epilogSocket = "epilog"
	// The TaskProlog looks for these: the job's launches are to be captured on request, or all of them.
	requestMarker = "on-request"
	allMarker     = "all"
)

// Watched is what a job's watcher has found. Root passes the report and the logs on as bytes, until the epilog.
type Watched struct {
	Version  int             `json:"watched"`
	Complete bool            `json:"complete"` // the watcher saw the job to its end
	Report   []byte          `json:"report,omitempty"`
	Logs     []byte          `json:"logs,omitempty"`
	OwnTCP   *evidence.Bytes `json:"own_tcp,omitempty"`
}

// Write encodes it.
func (w Watched) Write(to io.Writer) error {
	w.Version = version
	return json.NewEncoder(to).Encode(w)
}

// inFolder names a file in an open folder, which holds however long the spool's path is, and wherever the folder has been moved.
func inFolder(folder *os.File, name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name)
}

// Save replaces the copy in the job's folder, which outlasts the watcher.
func (w Watched) Save(folder *os.File) error {
	path := inFolder(folder, watchedFile)
	file, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(w.Write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path+".tmp"))
	}
	return os.Rename(path+".tmp", path)
}

// CaptureFolder returns the path of a running job's folder.
func (s *Spool) CaptureFolder(rawID uint32) string { return s.path(capture, name(rawID)) }

// OfferWatcher makes a job's folder, which only root can write or list, and the socket on which its epilog will call.
func (s *Spool) OfferWatcher(rawID uint32, capture, all bool) (folder, epilog *os.File, err error) {
	if err := os.Mkdir(s.CaptureFolder(rawID), 0o711); err != nil {
		return nil, nil, err
	}
	if folder, err = os.Open(s.CaptureFolder(rawID)); err != nil {
		return nil, nil, err
	}
	if epilog, err = attach.Listen(inFolder(folder, epilogSocket)); err != nil {
		return nil, nil, errors.Join(err, folder.Close())
	}
	for marker, wanted := range map[string]bool{requestMarker: capture, allMarker: capture && all} {
		if wanted {
			_ = syscall.Mknod(inFolder(folder, marker), syscall.S_IFREG|0o400, 0) // without it, the job is only watched
		}
	}
	return folder, epilog, nil
}

// Opened returns a job's window while that is open.
func (s *Spool) Opened(rawID uint32) (_ Window, open bool) {
	data, err := os.ReadFile(s.path(windows, name(rawID)+"."+s.bootID))
	w, _, _ := decode(data) // one that a full disk has left empty has no baseline
	return w, err == nil
}

// Holds reports whether an open folder is still that of a running job. The job's next attempt has another.
func (s *Spool) Holds(folder *os.File, rawID uint32) bool {
	ours, _ := folder.Stat() // it is open
	named, err := os.Stat(s.CaptureFolder(rawID))
	return err == nil && os.SameFile(ours, named)
}

// Watched asks the job's watcher to finish, and returns what it has found, or else what it last saved. The error is
// fs.ErrNotExist if the job had no watcher.
func (c *Closing) Watched(patience time.Duration) (w Watched, err error) {
	folder, err := os.Open(c.capturePath())
	if err != nil {
		return w, err
	}
	defer folder.Close()
	// The folder of a job that started under an earlier release is its user's.
	info, err := folder.Stat()
	socket, socketErr := os.Lstat(inFolder(folder, epilogSocket))
	if err != nil || socketErr != nil || socket.Mode().Type() != fs.ModeSocket ||
		int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() { //nolint:forcetypeassert // Linux only
		return w, fs.ErrNotExist
	}
	if watcher, err := attach.Dial(patience, inFolder(folder, epilogSocket)); err == nil {
		defer watcher.Close()
		if json.NewDecoder(watcher).Decode(&w) == nil {
			return w, nil
		}
	}
	data, _ := os.ReadFile(inFolder(folder, watchedFile)) // it may not have come that far
	if w = (Watched{}); json.Unmarshal(data, &w) != nil || w.Version > version {
		return Watched{}, nil
	}
	return w, nil
}
