package internal

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/record"
)

// common are names that are also words of the record, or components that findings are named after.
var common = []string{"tcp", "udp", "net", "self", "sm", "shm", "openib", "ib", "infiniband", "socket", "sockets"}

// tokens yields the identifiers and strings in the source under some folders, each after its file.
func tokens(t *testing.T, tops ...string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, top := range tops {
			err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
				if path == "fabric" || path == "library" {
					return fs.SkipDir
				}
				if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
					return err
				}
				source, err := os.ReadFile(path)
				var s scanner.Scanner
				s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
				for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
					if kind == token.STRING || kind == token.IDENT {
						yield(path, text)
					}
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestOnlyFabricAndLibrariesNameDriversAndTransports(t *testing.T) {
	for path, text := range tokens(t, ".", "../annotate", "../prolog", "../epilog", "../cmd") {
		name := strings.Trim(text, "\"`")
		known := fabric.Named(name).Name != "" || fabric.PathOf(name) != record.PathUnknown
		if name != text && known && !slices.Contains(common, name) {
			t.Errorf("%s names %s", path, text)
		}
	}
}

// Open MPI's PML, BTL and OSC are keys of the record, so annotate knows that library, and a component that is called ucx.
func TestAnnotateNamesNoOtherLibrary(t *testing.T) {
	for path, text := range tokens(t, "../annotate") {
		word := strings.ToLower(strings.Trim(text, "\"`"))
		for _, p := range library.Profiles {
			if !p.Listed() || p.Name == record.OpenMPI || text == `"ucx"` {
				continue
			}
			isVariable := func(prefix string) bool { return strings.HasPrefix(text, `"`+prefix) }
			if word == p.Name || word == strings.ToLower(strings.ReplaceAll(p.Title, " ", "")) ||
				slices.ContainsFunc(p.Settings.Prefixes, isVariable) {
				t.Errorf("%s names %s", path, text)
			}
		}
	}
}
