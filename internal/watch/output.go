package watch

import (
	"time"

	"golang.org/x/sys/unix"
)

// writtenBefore returns how much a script's output file held when the job began, as under --open-mode=append. The script may have
// printed its first lines by now, so a short file that has just been written counts as the job's own. No file server is asked.
func writtenBefore(path string, start time.Time) int64 {
	const firstLines = 4096
	var file unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_SIZE|unix.STATX_MTIME|unix.STATX_BTIME, &file) != nil {
		return 0
	}
	before := func(t unix.StatxTimestamp) bool { return t.Sec < start.Unix()-1 }
	born := file.Mask&unix.STATX_BTIME != 0 && !before(file.Btime)
	if before(file.Mtime) || !born && file.Size > firstLines {
		return int64(file.Size)
	}
	return 0
}
