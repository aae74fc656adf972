package library

import (
	"strings"

	"jobwire/internal/library/openmpi"
)

// withheld stands in a text where a value was.
const withheld = "..."

// TextWithoutSecrets does for a log or a quoted line what WithoutSecrets does for settings. Nothing marks where a value ends,
// so the rest of its line goes with it.
func TextWithoutSecrets(text string) string {
	var kept strings.Builder
	copied, at := 0, 0
	for line := range strings.Lines(text) {
		if start := secretAt(line); start >= 0 {
			kept.WriteString(text[copied:at+start] + withheld)
			copied = at + len(strings.TrimRight(line, "\r\n"))
		}
		at += len(line)
	}
	if copied == 0 {
		return text
	}
	return kept.String() + text[copied:]
}

// assignments are how the libraries print a setting: Cray MPICH, most others, NCCL, and Open MPI's help texts.
var assignments = []string{"= ", "=", "set by environment to ", ": "}

// secretAt returns where in a line the first value starts that is not known to be harmless, or -1.
func secretAt(line string) int {
	if !strings.Contains(line, "=") && !strings.Contains(line, "env") { // which is far quicker than a look at each word
		return -1
	}
	// mpi_show_mca_params prints names without their prefix, and after the value its source.
	listed := strings.Contains(line, " (environment") || strings.Contains(line, " (file")
	for end := 0; end < len(line); end++ {
		start := end
		for end < len(line) && inName(line[end]) {
			end++
		}
		name := line[start:end]
		if name == "" {
			continue
		}
		list := strings.Contains(name, "mca_base_env_list")
		if !list && !listed && !strings.HasPrefix(name, openmpi.Prefix) && !IsVariable(name) {
			continue
		}
		rest := strings.TrimLeft(line[end:], " ")
		for _, assignment := range assignments {
			value, found := strings.CutPrefix(rest, assignment)
			if found && (list || assignment != ": ") && strings.TrimSpace(value) != "" &&
				!harmless(strings.TrimPrefix(name, openmpi.Prefix)) {
				return len(line) - len(value)
			}
		}
	}
	return -1
}

func inName(c byte) bool {
	return c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
