package output

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"jobwire/internal/evidence"
)

func job(t *testing.T, files map[string]string) Request {
	t.Helper()
	r := Request{Job: evidence.Job{RawID: 42, UID: uint32(os.Getuid()), User: "alice"}, Node: "n1", Opened: time.Now(), WorkDir: t.TempDir() + "/[50%j]"}
	must(t, os.Mkdir(r.WorkDir, 0o755))
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(r.WorkDir, name), []byte(text), 0o600))
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func textOf(r Request) string {
	text, _ := io.ReadAll(io.MultiReader(r.read()...))
	return string(text)
}

func TestPatterns(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"slurm-42.out", "slurm-142.out", "melt.42", "alice-n1-00042", "melt.log", "a-42.two", "b-42.two", "100%", "slurm-42_3.out"} {
		files[name] = name
	}
	r := job(t, files)
	for pattern, want := range map[string]string{
		"slurm-%j.out": "slurm-42.out", "%x.%j": "melt.42", "%u-%N-%5j": "alice-n1-00042", "melt.log": "melt.log", "100%%": "100%",
		"%x.log": "", "%x-%j.two": "", "slurm-%A_%a.out": "", "*.log": "", "/dev/null": "",
	} {
		if r.Patterns = []string{pattern, pattern}; textOf(r) != want {
			t.Errorf("%s gives %q, want %q", pattern, textOf(r), want)
		}
	}
	if r.Patterns, r.Paths = []string{"melt.log"}, []string{r.WorkDir + "/melt.42"}; textOf(r) != "melt.42" {
		t.Errorf("beside the path that was seen: %q", textOf(r))
	}
}

func TestWhatIsNotTheJobsOutput(t *testing.T) {
	r := job(t, map[string]string{"old": "x", "own": "x"})
	must(t, os.Chtimes(r.WorkDir+"/old", time.Time{}, r.Opened.Add(-time.Hour)))
	must(t, syscall.Mkfifo(r.WorkDir+"/pipe", 0o600))
	if r.Patterns = []string{"old", "pipe", ".", "absent", "/dev/zero"}; len(r.read()) > 0 {
		t.Errorf("read %q", textOf(r))
	}
	if r.Patterns, r.Job.UID = []string{"own"}, r.Job.UID+1; len(r.read()) > 0 {
		t.Error("read another user's file")
	}
}

func TestALongFileLosesItsMiddleBetweenLines(t *testing.T) {
	const line = "twelve bytes\n"
	r := job(t, map[string]string{"out": "first\n" + strings.Repeat(line, 1<<20) + "last\n"})
	r.Patterns = []string{"out"}
	text := textOf(r)
	if rest := strings.ReplaceAll(text, line, ""); rest != "first\nlast\n" || len(text) > 4<<20 || len(text) < 4<<20-2*len(line) {
		t.Errorf("%d bytes, with %.100q", len(text), rest)
	}
}

func TestAnEarlierAttemptsOutputIsLeftOut(t *testing.T) {
	r := Request{Opened: time.Date(2026, 3, 10, 12, 0, 0, 5, time.Local)}
	earlier := "old\nslurmstepd: error: *** JOB 42 ON n1 CANCELLED AT 2026-03-10T11:58:00 DUE TO JOB REQUEUE ***\nsrun: error: n1: task 0: Terminated\n"
	own := "new\nslurmstepd: error: *** STEP 42.0 ON n1 CANCELLED AT 2026-03-10T12:00:00 DUE TO TIME LIMIT ***\n"
	if got := r.sinceEarlierRuns([]byte(earlier + own)); !bytes.Equal(got, []byte(own)) {
		t.Errorf("got %q", got)
	}
}
