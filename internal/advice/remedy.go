package advice

import (
	"strings"
	"unicode"

	"jobwire/internal/fabric"
)

// Remedy is lines to paste into a shell as they are. No text from a log or a setting goes into one.
type Remedy []Line

// Line is one line of a remedy.
type Line struct {
	Action Action
	Words  []string // NAME=VALUE to export, or names to unset
}

// Action is what a line does, spelled as the start of that line.
type Action string

const (
	export   Action = "export "
	unset    Action = "unset "
	run      Action = ""
	comment  Action = "# "
	forAdmin Action = "admin"
)

// Step is the part of a remedy that does one thing, fitted to a set-up.
type Step func(Setup) Remedy

func line(action Action, words ...string) Step {
	return func(Setup) Remedy { return Remedy{{action, words}} }
}

// Export sets variables, each given as NAME=VALUE.
func Export(assignments ...string) Step { return line(export, assignments...) }

// Unset removes variables.
func Unset(names ...string) Step { return line(unset, names...) }

// Run is a command.
func Run(command string) Step { return line(run, command) }

// Comment is advice that no command can carry out.
func Comment(text string) Step { return line(comment, text) }

// Admin is a sentence for the administrator, which is said apart.
func Admin(text string) Step { return line(forAdmin, text) }

// Steps joins steps. Without any, it takes a message's remedy away.
func Steps(all ...Step) Step { return func(s Setup) Remedy { return s.Remedy(all...) } }

// On keeps steps unless the job is known to be on another fabric.
func On(family fabric.Family, all ...Step) Step {
	return when(func(s Setup) bool { return s.Families == 0 || s.Families&family != 0 }, all)
}

// OnlyOn keeps steps if the job is known to be on a fabric.
func OnlyOn(family fabric.Family, all ...Step) Step {
	return when(func(s Setup) bool { return s.Families&family != 0 }, all)
}

// Since keeps steps unless the library is known to be older than a version.
func Since(version string, all ...Step) Step {
	return when(func(s Setup) bool { return !s.OlderThan(version) }, all)
}

// Before keeps steps unless the library is known to be of a version or later.
func Before(version string, all ...Step) Step {
	return when(func(s Setup) bool { return s.Major() == 0 || s.OlderThan(version) }, all)
}

func when(test func(Setup) bool, all []Step) Step {
	return func(s Setup) Remedy {
		if !test(s) {
			return nil
		}
		return s.Remedy(all...)
	}
}

// Remedy returns the lines of some steps.
func (s Setup) Remedy(steps ...Step) (lines Remedy) {
	for _, step := range steps {
		lines = append(lines, step(s)...)
	}
	return lines
}

// PlainList reports whether a list of names can stand in a command.
func PlainList(list string) bool {
	return list != "" && len(list) <= 200 && !strings.ContainsFunc(list, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:,", r)
	})
}

// String returns the lines that the user pastes.
func (r Remedy) String() string {
	var lines []string
	for _, l := range r {
		if l.Action != forAdmin {
			lines = append(lines, string(l.Action)+strings.ReplaceAll(strings.Join(l.Words, " "), "\n", "\n"+string(l.Action)))
		}
	}
	return strings.Join(lines, "\n")
}

// ForAdmin returns what only an administrator can do.
func (r Remedy) ForAdmin() (sentences []string) {
	for _, l := range r {
		if l.Action == forAdmin {
			sentences = append(sentences, l.Words...)
		}
	}
	return sentences
}
