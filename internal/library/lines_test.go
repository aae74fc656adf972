package library

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// example is a piece of output from a library's testdata/*.txt. There, "# " gives the origin of what follows, and "= " ends
// an example with what it means, in the notation of meaning.
type example struct{ place, text, want string }

func examples(t testing.TB) (all []example) {
	paths, _ := filepath.Glob("*/testdata/*.txt")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil || !strings.HasPrefix(string(content), "# ") {
			t.Fatalf("%s must start with an origin: %v", path, err)
		}
		text := ""
		for i, line := range strings.Split(string(content), "\n") {
			if want, ok := strings.CutPrefix(line, "= "); ok {
				all, text = append(all, example{fmt.Sprint(path, ":", i+1), text, want}), ""
			} else if !strings.HasPrefix(line, "# ") && text+line != "" {
				text += line + "\n"
			}
		}
		if text != "" {
			t.Fatalf("%s ends in lines without a meaning", path)
		}
	}
	return all
}

// meaning writes the facts of each process, with " / " between processes. A clue is kind:reason(what it is about)>peer@host.
func meaning(t *testing.T, text string) string {
	var l Log
	if err := l.Read(strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	var processes []string
	for _, p := range l.Processes() {
		parts := describe(&p.Facts)
		for s := range p.Settings.All {
			parts = append(parts, fmt.Sprintf("%s=%s from %s", s.Name, s.Value, s.Source))
		}
		processes = append(processes, strings.Join(parts, "; "))
	}
	if processes == nil {
		return "nothing"
	}
	return strings.Join(processes, " / ")
}

func describe(f *evidence.Facts) (parts []string) {
	add := func(name string, values ...string) {
		if value := strings.Join(slices.DeleteFunc(values, func(v string) bool { return v == "" }), " "); value != "" {
			parts = append(parts, name+" "+value)
		}
	}
	if f.OpenMPI {
		parts = append(parts, "Open MPI")
	}
	for _, l := range f.Libraries {
		add("uses", l.Name, record.Or(l.Version, ""))
	}
	add("pml", f.PML, map[bool]string{true: "inferred"}[f.PMLInferred])
	add("mtl", f.MTL)
	add("absent", f.Absent...)
	add("available", f.BTLAvailable...)
	add("failed", f.BTLFailed...)
	for _, r := range f.Routes {
		add("btl", r.BTL, "to", r.Peers.String())
	}
	for _, l := range f.Lanes {
		add(l.Library, l.Use, l.Transport, l.Device, l.Scope)
	}
	for _, w := range f.Windows {
		add("osc", append([]string{w.OSC, fmt.Sprint(w.Count)}, w.Via...)...)
	}
	for _, c := range f.Clues {
		fields := []string{
			c.Device, c.Framework, c.Component, with("rank ", c.Ranks), with("others ", c.Others), strings.TrimPrefix(fmt.Sprint(c.Megabytes, " MB/s"), "0 MB/s"),
			with("signal ", strings.TrimPrefix(fmt.Sprint(c.Signal), "0")), with("code ", strings.TrimPrefix(fmt.Sprint(c.ExitCode), "0")),
		}
		about := strings.TrimSuffix("("+strings.Join(slices.DeleteFunc(fields, func(f string) bool { return f == "" }), " ")+")", "()")
		parts = append(parts, string(c.Kind)+with(":", string(c.Reason))+about+with(">", c.Peer)+with("@", c.Host))
	}
	return parts
}

func with(mark, value string) string {
	if value == "" {
		return ""
	}
	return mark + value
}

func TestLinesMeanWhatTheyShould(t *testing.T) {
	for _, e := range examples(t) {
		if got := meaning(t, e.text); got != e.want {
			t.Errorf("%s:\n got %s\nwant %s", e.place, got, e.want)
		}
	}
}

// An entry that an earlier one shadows, or that the index cannot find, fails here too.
func TestEveryPatternHasALine(t *testing.T) {
	found := map[*scan.Entry]bool{} // by the original, since several marks can share their errors
	var mark func([]scan.Entry) []scan.Entry
	mark = func(entries []scan.Entry) []scan.Entry {
		marked := slices.Clone(entries)
		for i := range entries {
			found[&entries[i]] = false
			marked[i].Help, marked[i].Errors = false, mark(entries[i].Errors)
			marked[i].Fold = func(*scan.Process, scan.Message) { found[&entries[i]] = true }
			marked[i].Field, marked[i].If = nil, nil
		}
		return marked
	}
	marking := scan.Catalogue{Libraries: []*scan.Library{{Lines: [][]scan.Entry{mark(entries())}}}}
	for _, e := range examples(t) {
		s := scan.Scanner{Catalogue: &marking}
		if err := s.Read(strings.NewReader(e.text), new(Log)); err != nil {
			t.Fatal(err)
		}
	}
	for e, ok := range found {
		if !ok {
			t.Errorf("no line in testdata fits %q", e.Pattern)
		}
	}
}
