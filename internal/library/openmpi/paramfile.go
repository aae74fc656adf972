package openmpi

import (
	"strings"

	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// ReadParamFile returns the parameters that a file sets, in order.
func ReadParamFile(path string) []record.Setting { return parseParams(profile.ReadFile(path), path) }

// parseParams follows opal/util/keyval/keyval_lex.l. A value is the rest of its line, quotes and "#" included.
func parseParams(text, path string) []record.Setting {
	var settings []record.Setting
	number, inComment := 0, false
	add := func(name, value string) {
		settings = append(settings, record.Setting{Name: name, Value: value, Source: record.FromFile, File: &path, Line: new(number)})
	}
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSpace(line); inComment || strings.HasPrefix(line, "/*") {
			var closed bool
			_, line, closed = strings.Cut(line, "*/")
			line, inComment = strings.TrimSpace(line), !closed
		}
		name, value, assigns := strings.Cut(line, "=")
		switch {
		case strings.HasPrefix(line, "-"): // the form of --tune files: -mca NAME VALUE -x NAME=VALUE ...
			for words := strings.Fields(line); len(words) >= 3; words = words[1:] {
				if words[0] == "-mca" || words[0] == "--mca" {
					add(words[1], strings.Trim(words[2], `'"`))
				}
			}
		case assigns && !strings.ContainsAny(name, "#/"):
			add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return settings
}
