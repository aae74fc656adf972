package live

import (
	"context"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/child"
	"jobwire/internal/evidence"
	"jobwire/internal/watch"
)

// folderWait is how long a capture folder may take to be read.
const folderWait = 30 * time.Second

// ReadApart reads this user's capture folder through another process. Its mount may hang, and on some file systems a process
// that waits cannot be killed, so `jobwire run` could never end.
func ReadApart(folder string) (reports []evidence.Report) {
	probe := exec.Command("/proc/self/exe", "probe", folder)
	probe.Dir, probe.SysProcAttr = "/", &syscall.SysProcAttr{Setpgid: true}
	out, _ := child.Output(context.Background(), probe, folderWait)
	_ = json.Unmarshal(out, &reports) // a probe that failed saw nothing
	return reports
}

// ProbeFolder is the other side of ReadApart.
func ProbeFolder(w io.Writer, folder string) error {
	reports, _ := watch.ReadRuns([]string{folder}, false, func() {})
	return json.NewEncoder(w).Encode(reports)
}
