package main

import (
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestArrange(t *testing.T) {
	flags := []cli.Flag{&cli.BoolFlag{Name: "json"}, &cli.StringFlag{Name: "out", Aliases: []string{"o"}}}
	app := &cli.App{Commands: []*cli.Command{{Name: "show", Flags: flags}, {Name: "run", Flags: flags}}}
	for typed, want := range map[string]string{
		"show 42 --json":                 "show --json -- 42",
		"42 --out --json":                "show --out --json -- 42",
		"--out 7 42":                     "show --out 7 -- 42",
		"show - -ofile --out=x -out=y 7": "show -o file --out=x -out=y -- - 7",
		"show -- --json":                 "show -- --json",
		"run --json mpirun --out x -- y": "run --json -- mpirun --out x -- y",
		"run -o x -- a -h":               "run -o x -- a -h",
		"show 42 -h":                     "show --help",
		"--version":                      "--version",
		"shwo 42":                        "shwo 42",
	} {
		if got := strings.Join(arrange(app, strings.Fields("jobwire "+typed))[1:], " "); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
