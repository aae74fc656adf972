package main

import (
	"regexp"

	"github.com/urfave/cli/v2"
)

// shortenFlagHelp drops what makes urfave/cli's help too wide for a terminal: it repeats the names of a flag that may be
// given twice, and says of every switch that it is off by default.
func shortenFlagHelp() {
	long := cli.FlagStringer
	cli.FlagStringer = func(f cli.Flag) string {
		return regexp.MustCompile(` \[ -[^\t]* \](\t)| \(default: false\)`).ReplaceAllString(long(f), "$1")
	}
}
