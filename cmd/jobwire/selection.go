package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"jobwire/internal/advice"
	"jobwire/internal/command/fleet"
	"jobwire/internal/command/show"
)

const selectionHelp = "Selects every user's jobs of the last 7 days, unless -S, -E or ids are given.\n" +
	"With -, takes the ids from sacct's output on standard input.\n" +
	"A LIST has commas. A TIME is as in sacct: 2026-03-01, 14:30, now-2days."

func selectionFlags() []cli.Flag {
	list := func(name, letter, usage string) cli.Flag {
		return &cli.StringSliceFlag{Name: name, Aliases: strings.Fields(letter), Usage: usage}
	}
	return []cli.Flag{
		list("user", "u", "a `LIST` of user names or ids"),
		&cli.BoolFlag{Name: "me", Usage: "your own jobs"},
		list("accounts", "A", "a `LIST` of accounts"),
		list("partition", "r", "a `LIST` of partitions"),
		list("nodelist", "N", "a `LIST` of nodes, such as n[1-4]"),
		list("jobs", "j", "a `LIST` of job ids"),
		list("name", "", "a `LIST` of job names"),
		list("state", "s", "a `LIST` of states, such as FAILED,TO"),
		&cli.StringFlag{Name: "starttime", Aliases: []string{"S"}, Usage: "jobs that ran after `TIME`"},
		&cli.StringFlag{Name: "endtime", Aliases: []string{"E"}, Usage: "jobs that ran before `TIME`"},
		clusterFlag(),
		list("path", "", "a `LIST` of paths, such as tcp,mixed"),
		list("finding", "", "a `LIST` of finding ids"),
		&cli.StringFlag{Name: "format", Value: "table", Usage: "a `FORMAT`: table, json or csv"},
	}
}

// someSelectionFlags is for the commands that only some of the flags suit.
func someSelectionFlags(names ...string) []cli.Flag {
	return slices.DeleteFunc(selectionFlags(), func(f cli.Flag) bool { return !slices.Contains(names, f.Names()[0]) })
}

// softMemoryLimit lets garbage pile up to summaryMiB. Little stays in use during a pass over the index, so by default
// the collector would run every few hundred jobs. What does stay in use may outgrow it.
func softMemoryLimit() {
	debug.SetGCPercent(800)
	debug.SetMemoryLimit(summaryMiB << 20)
}

// flagChoices holds the flags of list and summary that take only certain words.
var flagChoices = map[string][]string{
	"by":      fleet.Groupings(),
	"finding": advice.IDs(),
	"format":  fleet.Formats,
	"state":   fleet.States(),
	"path":    {"rdma", "tcp", "mixed", "local", "nvlink", "unknown"},
}

// withSelection answers from the part of the index that the flags select.
func withSelection(c *cli.Context, answer func(fleet.Output, fleet.Index, *fleet.Query) error) error {
	q, err := parseSelection(c)
	if err != nil {
		return usageError(c, "%v", err)
	}
	if slices.Contains(c.Args().Slice(), "-") {
		if err := q.IDs.ReadSacct(c.App.Reader); err != nil {
			return err
		}
	}
	s, err := show.OpenStore()
	if err != nil {
		return err
	}
	// The index is filed by end time, and a job that ran before -E may have ended at any time since.
	index := s.Index(c.String("cluster"), q.Start, time.Time{})
	return answer(fleet.Output{Format: c.String("format"), Rows: c.App.Writer, Notes: c.App.ErrWriter}, index, q)
}

func parseSelection(c *cli.Context) (*fleet.Query, error) {
	q := &fleet.Query{
		Users: commas(c.StringSlice("user")), Accounts: commas(c.StringSlice("accounts")),
		Partitions: commas(c.StringSlice("partition")), Names: commas(c.StringSlice("name")),
		Paths: commas(c.StringSlice("path")), Findings: commas(c.StringSlice("finding")),
	}
	if c.Bool("me") {
		q.Users = append(q.Users, strconv.Itoa(os.Getuid()))
	}
	given := map[string][]string{
		"path": q.Paths, "finding": q.Findings, "format": {cmp.Or(c.String("format"), "table")},
	}
	if c.String("by") != "" {
		given["by"] = []string{c.String("by")}
	}
	for flag, words := range given {
		for _, word := range words {
			if !slices.Contains(flagChoices[flag], word) {
				return nil, fmt.Errorf("--%s takes %s, not %q", flag, english.WordSeries(flagChoices[flag], "or"), word)
			}
		}
	}
	ids := commas(append(c.Args().Slice(), c.StringSlice("jobs")...))
	for i, id := range ids {
		job, err := jobQuery(c, id)
		if err != nil {
			return nil, err
		}
		ids[i] = job.ID
	}
	return q, errors.Join(q.SetIDs(ids), q.SetNodes(c.StringSlice("nodelist")), q.SetStates(commas(c.StringSlice("state"))),
		q.SetPeriod(c.String("starttime"), c.String("endtime"), time.Now()))
}

func commas(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
}
