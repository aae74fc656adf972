package advice

import (
	"maps"
	"slices"
	"strings"

	"jobwire/internal/record"
)

// Fix merges the remedies of a job's errors and warnings, the most severe first, into one block. It leaves out the remedy of an
// effect whose cause has one, and any that conflicts with an earlier one.
func Fix(findings []Finding) record.Fix {
	var merged Remedy
	values := map[string]string{}
	for _, f := range findings {
		if f.Severity == record.Info || causeHasRemedy(f, findings) {
			continue
		}
		wanted := f.Lines.values()
		if conflict(wanted, values) {
			continue
		}
		for _, l := range f.Lines {
			l.Words = slices.DeleteFunc(slices.Clone(l.Words), func(word string) bool { return merged.has(l.Action, word) })
			if len(l.Words) > 0 {
				merged = append(merged, l)
			}
		}
		maps.Copy(values, wanted)
	}
	return record.Fix{User: record.Known(merged.String()), Admin: append([]string{}, merged.ForAdmin()...)}
}

func causeHasRemedy(effect Finding, all []Finding) bool {
	return slices.ContainsFunc(all, func(cause Finding) bool {
		together := len(effect.Launches) == 0 || slices.Contains(cause.Launches, effect.Launches[0])
		return together && slices.Contains(effect.CausedBy, cause.ID) && (cause.Lines != nil || causeHasRemedy(cause, all))
	})
}

// values returns what a remedy makes of each variable: "=VALUE", or "" for one that it unsets.
func (r Remedy) values() map[string]string {
	values := map[string]string{}
	for _, l := range r {
		for _, word := range l.Words {
			if name, _, _ := strings.Cut(word, "="); l.Action == export || l.Action == unset {
				values[name] = word[len(name):]
			}
		}
	}
	return values
}

func conflict(a, b map[string]string) bool {
	for name, value := range a {
		if other, set := b[name]; set && other != value {
			return true
		}
	}
	return false
}

func (r Remedy) has(action Action, word string) bool {
	return slices.ContainsFunc(r, func(l Line) bool { return l.Action == action && slices.Contains(l.Words, word) })
}
