package main

import (
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"jobwire/internal/command/fleet"
)

// summaryMiB is the soft limit on the memory of summary, nodes and metrics.
const summaryMiB = 160

func summaryCommand() *cli.Command {
	return &cli.Command{
		Name:      "summary",
		Usage:     "rank node-hours by user, cause, day and more",
		ArgsUsage: "[JOB...|-]",
		Description: "Without --by, says what the jobs that used TCP have in common, or those\n" +
			"that --path and --finding name. A KEY is one of:\n" + strings.Join(fleet.Groupings(), ", ") + ".\n\n" + selectionHelp,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "by", Usage: "give a row to each value of `KEY`"},
			&cli.BoolFlag{Name: "html", Usage: "print one web page for a meeting"},
		}, selectionFlags()...),
		Action: summary,
	}
}

func summary(c *cli.Context) error {
	by, html := c.String("by"), c.Bool("html")
	if html && (c.IsSet("format") || !slices.Contains([]string{"", "day", "week"}, by)) {
		return usageError(c, "--html takes no --format, and --by only with day or week")
	}
	softMemoryLimit()
	return withSelection(c, func(out fleet.Output, index fleet.Index, q *fleet.Query) error {
		if html {
			return fleet.Page(out.Rows, index, q, by, selectionInWords(c), time.Now())
		}
		return fleet.Summary(out, index, q, by)
	})
}

// selectionInWords repeats the flags that narrow the jobs, so that a page cannot be taken for the whole cluster's.
func selectionInWords(c *cli.Context) string {
	var words []string
	for _, flag := range selectionFlags() {
		name := flag.Names()[0]
		if _, list := flag.(*cli.StringSliceFlag); list && c.IsSet(name) {
			words = append(words, "--"+name, strings.Join(c.StringSlice(name), ","))
		}
	}
	if c.Bool("me") {
		words = append(words, "--me")
	}
	if c.Args().Present() {
		words = append(words, "--jobs", strings.Join(c.Args().Slice(), ","))
	}
	return strings.Join(words, " ")
}
