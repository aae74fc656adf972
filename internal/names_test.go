package internal

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// common are names that are also words of the record, or components that findings are named after.
var common = []string{"tcp", "udp", "net", "self", "sm", "shm", "openib", "ib", "infiniband", "socket", "sockets"}

func TestOnlyFabricAndLibrariesNameDriversAndTransports(t *testing.T) {
	for _, top := range []string{".", "../annotate", "../prolog", "../epilog", "../cmd"} {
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
				name := strings.Trim(text, "\"`")
				known := fabric.Named(name).Name != "" || fabric.PathOf(name) != record.PathUnknown
				if kind == token.STRING && known && !slices.Contains(common, name) {
					t.Errorf("%s names %s", path, text)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
