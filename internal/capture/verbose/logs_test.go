package verbose

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/process"
)

const (
	chosen  = "[n1:00042] selected ob1 best priority 20\n"
	failure = "[n1:00042] *** An error occurred in MPI_Send\n"
)

// followed runs a script as a rank whose descriptor 3 is Open MPI's output. It returns the log once the rank has ended, and what
// has reached the rank's stderr.
func followed(t *testing.T, script, input string) (log *Log, stderr string) {
	t.Helper()
	dir := t.TempDir()
	read, write, pipeErr := os.Pipe()
	file, fileErr := os.Create(dir + "/stderr")
	logs, logsErr := NewLogs(nil, "", process.Open, func() {})
	rank := exec.Command("sh", "-c", script)
	rank.Dir, rank.Stdin, rank.Stderr, rank.ExtraFiles = dir, strings.NewReader(input), file, []*os.File{write}
	if err := errors.Join(pipeErr, fileErr, logsErr, rank.Start()); err != nil {
		t.Fatal(err)
	}
	exit, err := unix.PidfdOpen(rank.Process.Pid, 0)
	if err != nil {
		t.Skip("no pidfd:", err)
	}
	var fds []int
	for _, f := range []*os.File{file, file, read} {
		fd, _ := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		fds = append(fds, fd)
	}
	_ = errors.Join(read.Close(), write.Close(), file.Close())
	log = logs.Follow(rank.Process.Pid, exit, fds, 0)
	_ = rank.Wait() // some are meant to fail
	for ended := false; !ended; time.Sleep(time.Millisecond) {
		_, _, ended = log.News()
	}
	text, _ := os.ReadFile(dir + "/stderr")
	return log, string(text)
}

func TestAllIsPassedOnThatCaptureDidNotCause(t *testing.T) {
	long := strings.Repeat("x", 100_000) + "\n"
	for name, test := range map[string]struct{ script, input, want string }{
		"errors":        {"cat >&3", chosen + failure, failure},
		"long and open": {"cat >&3", long + chosen + "unfinished", long + "unfinished"},
		"killed":        {"cat >&3; kill -KILL $$", chosen + failure, failure},
		"a child stays": {"cat >&3; sleep 2 </dev/null >/dev/null 2>&1 &", failure + chosen, failure},
	} {
		log, stderr := followed(t, test.script, test.input)
		if facts, _, _ := log.Read(); stderr != test.want || facts.PML != "ob1" {
			t.Errorf("%s: the PML is %q, and stderr %.200q", name, facts.PML, stderr)
		}
	}
}

func TestSecretsStayOutOfTheLog(t *testing.T) {
	const listed = "[n1:00042] mca_base_env_list=PASS=hunter2 (environment)\n"
	log, stderr := followed(t, "cat >&3", chosen+listed)
	if facts, _, raw := log.Read(); stderr != listed || !strings.HasPrefix(raw, chosen) || strings.Contains(fmt.Sprint(facts, raw), "hunter2") {
		t.Errorf("stderr is %q, and the log %q", stderr, raw)
	}
}

func TestManyPeersAndWindowsStaySmall(t *testing.T) {
	var input strings.Builder
	for peer := range 10_000 {
		fmt.Fprintf(&input, "[n1:00042] mca: bml: Using tcp btl for send to [[22274,1],%d] on node n%d\n", peer+1, 2+peer/64)
	}
	log, stderr := followed(t, "cat >&3", chosen+input.String()+strings.Repeat("[n1:00042] pt2pt component destroying window with id 3\n", 100_000))
	facts, _, raw := log.Read()
	if stderr != "" || len(raw) > maxRaw || facts.Routes[0].Peers.String() != "1-10000" || facts.Windows[0].Count != 100_000 {
		t.Errorf("%d bytes, stderr %.200q, facts %+v", len(raw), stderr, facts)
	}
}
