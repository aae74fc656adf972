//go:build lab

package lab

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/store/queue"
	"jobwire/internal/store/storetest"
)

// killSite is a controller without Slurm, where an array task has ended and a report for an earlier job has come late.
type killSite struct {
	dir, store, program string
	env                 []string
}

func newKillSite(t *testing.T) killSite {
	t.Helper()
	s, cfg := storetest.New(t)
	site := killSite{dir: cfg.SpoolDir, store: cfg.StoreDir, program: filepath.Join(Binaries(t), "jobwire")}
	settings, notify := filepath.Join(site.dir, "jobwire.toml"), filepath.Join(site.dir, "notify")
	site.env = []string{"JOBWIRE_CONFIG=" + settings, "GOMAXPROCS=1"}
	must(t, os.WriteFile(notify, []byte("#!/bin/sh\necho $JOBWIRE_JOB_ID >>\"$0.runs\"\n"), 0o755))
	must(t, os.WriteFile(settings, fmt.Appendf(nil,
		"store_dir = %q\nspool_dir = %q\nslurm_bin_dir = %[2]q\nreport_command = %q\nstore_user = 'root'", site.store, site.dir, notify), 0o644))

	end := time.Now().UTC().Truncate(24 * time.Hour).Add(-time.Hour)
	var logs bytes.Buffer
	must(t, evidence.WriteLogs(&logs, []evidence.Log{{Text: "a line"}}))
	report := func(rawID uint32, name string) {
		data, err := evidence.Encode(evidence.Report{Version: evidence.Version, Name: name, SharedJobs: new(0)})
		must(t, err)
		must(t, s.PutReport(evidence.Job{Cluster: "lab", RawID: rawID}, name, end.Add(-time.Minute), data, logs.Bytes()))
	}
	ended := func(id string, rawID uint32) {
		e := queue.Ending{Job: record.Job{Cluster: "lab", ID: id, RawID: rawID, UID: new(uint32(0)), End: &end}, Nodes: "n[1-2]", Queued: end}
		must(t, queue.Endings(cfg, "lab").Put(e.Name(), e))
		report(rawID, "n1")
	}
	ended("1", 1)
	must(t, site.annotate())
	report(1, "n2")
	ended("2_5", 1002)
	report(1002, "n2")
	return site
}

func (k killSite) annotate(before ...string) error {
	args := slices.Concat(before, []string{k.program, "annotate", "--pending"})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = k.env
	return cmd.Run()
}

// state returns what readers can see, without the time of writing. It fails the test if any of it is half-written.
func (k killSite) state(t *testing.T) map[string]string {
	t.Helper()
	generated := regexp.MustCompile(`"generated":"[^"]*"`)
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(k.store), "clusters", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || d.Name()[0] == '.' || d.Name() == "clock.json" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(k.store, path))
		must(t, err)
		switch filepath.Ext(path) {
		case ".json":
			_, err = record.Read(bytes.NewReader(data))
		case ".zip":
			data, err = unzipAll(data)
		case ".jsonl": // a repeat may add a line that replaces its like
			lines := map[string]string{}
			for line := range strings.Lines(string(data)) {
				lines[line[:strings.IndexByte(line, ',')]] = line
			}
			data = fmt.Append(nil, lines)
		}
		files[path] = generated.ReplaceAllString(string(data), "")
		return err
	}))
	return files
}

func unzipAll(data []byte) (content []byte, err error) {
	z, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	for i := 0; err == nil && i < len(z.File); i++ {
		data, err = fs.ReadFile(z, z.File[i].Name)
		content = append(content, data...)
	}
	return content, err
}

// strace kills the annotator as it is about to change each file that it ever changes, and at each write in between.
func TestAnnotatorKilledAtEveryStep(t *testing.T) {
	whole := newKillSite(t)
	before := whole.state(t)
	must(t, whole.annotate())
	want := whole.state(t)

	kill := func(site killSite, calls, when string, filter ...string) (killed bool) {
		strace := []string{"strace", "-f", "-b", "execve", "-o", "/dev/null", "-e", "inject=" + calls + ":signal=KILL:when=" + when}
		killed = site.annotate(append(strace, filter...)...) != nil
		site.state(t)
		must(t, site.annotate())
		if diff := cmp.Diff(want, site.state(t)); diff != "" {
			t.Fatalf("killed at %s number %s %s:\n%s", calls, when, filter, diff)
		}
		if runs, _ := os.ReadFile(filepath.Join(site.dir, "notify.runs")); string(runs) != "1\n2_5\n" {
			t.Fatalf("killed at %s number %s %s, report_command ran for %q", calls, when, filter, runs)
		}
		return killed
	}
	const changes = "/^(write|renameat2?|unlinkat)$"
	all := maps.Clone(before)
	maps.Copy(all, want)
	for path := range all {
		if before[path] == want[path] {
			continue
		}
		if site := newKillSite(t); !kill(site, changes, "1", "-P", filepath.Join(site.store, path)) {
			t.Errorf("it was not killed at %s", path)
		}
	}
	site := newKillSite(t)
	if queued, _ := filepath.Glob(site.dir + "/annotator/lab/ended/*"); !kill(site, changes, "1", "-P", queued[0]) {
		t.Error("it was not killed at the queue")
	}
	writes := 1
	for kill(newKillSite(t), "write", fmt.Sprint(writes), "-e", "trace=write") && writes < 100 {
		writes++
	}
	if writes == 1 || writes == 100 {
		t.Errorf("it was killed at %d writes", writes-1)
	}
}
