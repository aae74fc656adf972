package program

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/library/scan"
)

// commandLines are the commands in a pasted script or terminal that set variables or launch a program.
var commandLines = []scan.Entry{
	{Pattern: "export %=", Fold: func(_ *scan.Process, m scan.Message) { assigns(m, true) }},
	{Pattern: "unset %", Fold: func(_ *scan.Process, m scan.Message) { assigns(m, false) }},
	{Pattern: "mpirun ", Fold: launches},
	{Pattern: "mpiexec ", Fold: launches},
	{Pattern: "mpiexec.hydra ", Fold: launches},
	{Pattern: "srun ", Fold: launches},
}

// arguments returns the words after a command's name. Wrapping may have put them on later lines.
func arguments(m scan.Message) (words []string) {
	const most = 200
	for rest := m.Text[bytes.IndexAny(m.Text, " \t\r\n\x00"):]; len(words) < most; {
		f, n := scan.Match(rest, " %")
		if n == 0 {
			break
		}
		if rest = rest[n:]; f.Word(0) != `\` {
			words = append(words, f.Word(0))
		}
	}
	return words
}

func isVariable(name string) bool {
	return name != "" && 'A' <= name[0] && name[0] <= 'Z' && strings.Contains(name, "_") && !strings.ContainsAny(name, `=$"'(:`)
}

// assignment reads NAME=VALUE.
func assignment(word string) (a scan.Assignment, ok bool) {
	name, value, assigns := strings.Cut(word, "=")
	return scan.Assignment{Name: name, Value: strings.Trim(value, `"';`)}, assigns && (isVariable(name) || name == "PATH")
}

// typed returns the assignments in front of a command, and whether it was typed: a sentence or a comment may name it too.
func typed(m scan.Message) (assignments []scan.Assignment, ok bool) {
	words := strings.Fields(string(bytes.TrimSuffix(m.Earlier, m.Before)))
	for _, word := range slices.Backward(words) {
		if a, assigns := assignment(word); assigns {
			assignments = append(assignments, a)
		} else if word != `\` && word != "time" && word != "env" {
			prompt := word != "#" && strings.ContainsAny(word[len(word)-1:], "$#%>+;")
			return assignments, prompt || assignments != nil || m.StartsLine
		}
	}
	return assignments, true
}

func assigns(m scan.Message, sets bool) {
	if _, ok := typed(m); !ok {
		return
	}
	var c scan.Command
	for _, word := range arguments(m) {
		a, assigns := assignment(word)
		if assigns != sets || !sets && !isVariable(word) {
			break
		}
		c.Assignments = append(c.Assignments, a)
	}
	m.Command(c)
}

// launches reads the options of mpirun, Hydra and srun up to the program. An option that is not known may have a value.
func launches(_ *scan.Process, m scan.Message) {
	if len(m.Before) > 0 && !bytes.ContainsAny(m.Before[len(m.Before)-1:], "/$#>") {
		return
	}
	words := arguments(m)
	if len(words) < 2 && !slices.ContainsFunc(words, isProgram) || words[0][0] != '-' && !isProgram(words[0]) {
		return
	}
	assignments, ok := typed(m)
	c := scan.Command{Assignments: assignments, Launches: true}
	for len(words) > 1 && words[0][0] == '-' {
		words = words[option(&c, words):]
	}
	if ok && len(words) > 0 && !strings.Contains(words[0], "version") {
		m.Command(c)
	}
}

func isProgram(word string) bool {
	return strings.HasPrefix(word, "./") || strings.HasPrefix(word, "/")
}

// option reads the option that starts some words, of which there are at least two, and returns how many it took.
func option(c *scan.Command, words []string) (taken int) {
	name, value, glued := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
	if count, short := strings.CutPrefix(name, "n"); short && strings.Trim(count, "0123456789") == "" && count != "" {
		name, value, glued = "n", count, true
	}
	if taken = 1; !glued && words[1][0] != '-' && !strings.HasPrefix(words[1], "./") {
		value, taken = words[1], 2
	}
	switch name {
	case "n", "np", "ntasks":
		size, _ := strconv.Atoi(value)
		c.Size += size
	case "x", "export", "env", "genv":
		if a, ok := assignment(strings.TrimPrefix(value, "ALL,")); ok {
			c.Assignments = append(c.Assignments, a)
		} else if strings.HasSuffix(name, "env") && taken < len(words) {
			c.Assignments = append(c.Assignments, scan.Assignment{Name: value, Value: strings.Trim(words[taken], `"'`)})
			taken++
		}
	case "mca", "gmca":
		if taken < len(words) {
			c.Assignments = append(c.Assignments, scan.Assignment{Name: "OMPI_MCA_" + value, Value: strings.Trim(words[taken], `"'`)})
			taken++
		}
	}
	return taken
}
