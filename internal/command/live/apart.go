package live

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
	"jobwire/internal/watch"
)

// folderWait is how long a capture folder may take to be read.
const folderWait = 30 * time.Second

// ReadApart reads this user's capture folder through another process. Its mount may hang, and on some file systems a process
// that waits cannot be killed, so `jobwire run` could never end.
func ReadApart(folder string) (reports []evidence.Report) {
	self, err := os.Executable()
	var out bytes.Buffer
	probe := exec.Command(self, "probe", folder)
	probe.Dir, probe.Stdout, probe.SysProcAttr = "/", &out, &syscall.SysProcAttr{Setpgid: true}
	if err != nil || probe.Start() != nil {
		return nil
	}
	ended := make(chan error, 1)
	go func() { ended <- probe.Wait() }()
	select {
	case <-ended:
		_ = json.Unmarshal(out.Bytes(), &reports) // a probe that failed saw nothing
		return reports
	case <-time.After(folderWait):
		_ = probe.Process.Kill() // it may have just ended
		return nil
	}
}

// ProbeFolder is the other side of ReadApart.
func ProbeFolder(w io.Writer, folder string) error {
	reports, _ := watch.ReadRuns([]string{folder}, false, func() {})
	return json.NewEncoder(w).Encode(reports)
}
