package main

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"jobwire/internal/store"
)

// A job id starts with its number or with a SLUID.
var startsLikeJobID = regexp.MustCompile(`^([0-9]|s[0-9A-Za-z]{13}\b)`)

// arrange rewrites a command line into the one order that urfave/cli reads: command, flags, "--", arguments.
// It also makes `jobwire JOB` mean `jobwire show JOB`.
func arrange(app *cli.App, argv []string) []string {
	app.Setup()
	if len(argv) < 2 || argv[1] == "help" {
		return argv
	}
	command, words := app.Command(argv[1]), argv[2:]
	implied := command == nil
	if implied {
		command, words = app.Command("show"), argv[1:]
	}
	if command == nil {
		return argv
	}
	flags, args, dangling := splitFlags(command, words)
	switch {
	case implied && !slices.ContainsFunc(flags, namesJobs) && (len(args) == 0 || !namesJobOrFile(args[0])):
		return argv
	case dangling: // the last flag lacks its value, and must not take the "--" for one
		return slices.Concat([]string{argv[0], command.Name}, flags)
	case slices.Contains(flags, "--help") || slices.Contains(flags, "-h"):
		return []string{argv[0], command.Name, "--help"} // an argument would be read as a help topic
	}
	return slices.Concat([]string{argv[0], command.Name}, flags, []string{"--"}, args)
}

func namesJobs(flag string) bool {
	name, _, _ := strings.Cut(flag, "=")
	return name == "-j" || name == "--jobs"
}

// listItem is one id of a list. A comma inside brackets, as in 42_[1,3], is part of the id.
var listItem = regexp.MustCompile(`(?:\[[^\]]*\]|[^,\s])+`)

// splitJobs takes a list of job ids apart as sacct does. The name of a file stays whole.
func splitJobs(word string) []string {
	if !startsLikeJobID.MatchString(word) || strings.Contains(word, "/") || exists(word) {
		return []string{word}
	}
	return listItem.FindAllString(word, -1)
}

func namesJobOrFile(word string) bool {
	return exists(word) || startsLikeJobID.MatchString(word) || word == "-" || strings.ContainsAny(word, "/.")
}

// splitFlags separates flags, with their values, from arguments. What follows "--" or the program of `run` is left alone.
func splitFlags(command *cli.Command, words []string) (flags, args []string, dangling bool) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		name := strings.TrimLeft(word, "-")
		switch {
		case word == "--":
			return flags, append(args, words[i+1:]...), false
		case word == "-" || name == word:
			if command.Name == "run" {
				return flags, words[i:], false
			}
			args = append(args, word)
		case takesValue(command, name):
			if i+1 == len(words) {
				return append(flags, word), args, true
			}
			flags = append(flags, word, words[i+1])
			i++
		case len(word) > 2 && word[2] != '=' && takesValue(command, word[1:2]) && findFlag(command, name) == nil:
			flags = append(flags, word[:2], word[2:]) // as sacct takes -ualice
		default:
			flags = append(flags, word)
		}
	}
	return flags, args, false
}

func findFlag(command *cli.Command, name string) cli.Flag {
	name, _, _ = strings.Cut(name, "=")
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(command *cli.Command, name string) bool {
	flag, ok := findFlag(command, name).(cli.DocGenerationFlag)
	return ok && flag.TakesValue() && !strings.Contains(name, "=")
}

// exists reports whether there is a file of that name. It may be on a mount that hangs.
func exists(name string) bool {
	store.DieOnSignals()
	_, err := os.Stat(name)
	return err == nil
}
