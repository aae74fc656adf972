package slurm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// withSacct returns accounting whose sacct is a script, in which $d is the delimiter. The real one runs in the lab tests.
func withSacct(t *testing.T, script string) Accounting {
	t.Helper()
	dir := t.TempDir()
	script = "#!/bin/sh\nfor arg; do case $arg in --delimiter=*) d=${arg#*=};; esac; done\n" + script
	if err := os.WriteFile(filepath.Join(dir, "sacct"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return Accounting{Commands: Commands(dir), Cluster: "lab", Field: "SystemComment"}
}

func TestRowsCannotBeForgedByAName(t *testing.T) {
	const name = "a|b\n7|0|7|x|COMPLETED|0:0|1|2||"
	a := withSacct(t, `
		row() { for field; do printf '%s%s' "$field" "$d"; done; echo; }
		row 49 1000 42_7 '`+name+`' 'CANCELLED by 0' 0:15 100 200 'two
lines'
		row 49 1000 42_7 again PENDING 0:0 Unknown None ''`)
	got, err := a.Rows(t.Context(), []uint32{49})
	want := map[uint32][]Row{49: {
		{49, 1000, "42_7", name, "CANCELLED", "0:15", time.Unix(100, 0), time.Unix(200, 0), "two\nlines"},
		{RawID: 49, UID: 1000, ID: "42_7", Name: "again", State: "PENDING", ExitCode: "0:0"},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRowsTellAbsentFromDown(t *testing.T) {
	_, err := withSacct(t, "echo Slurm accounting storage is disabled >&2; exit 1").Rows(t.Context(), []uint32{1})
	if !errors.Is(err, ErrDisabled) {
		t.Errorf("disabled: %v", err)
	}
	_, err = (Accounting{Commands: Commands(t.TempDir())}).Rows(t.Context(), []uint32{1})
	if !errors.Is(err, ErrNotFound) {
		t.Errorf("not installed: %v", err)
	}
	_, err = withSacct(t, "echo sacct: error: Connection refused >&2; exit 1").Rows(t.Context(), []uint32{1})
	if err == nil || errors.Is(err, ErrDisabled) || !strings.Contains(err.Error(), "Connection refused") {
		t.Errorf("down: %v", err)
	}
}
