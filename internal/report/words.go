package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/slurm/hostlist"
)

// unknown stands for null in tables and in the sacct line.
const unknown = "?"

// join is strings.Join without the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// count is "1 node" or "4,096 nodes".
func count(n int, noun string) string {
	plural := ""
	if strings.HasSuffix(noun, "launch") { // which humanize takes for a word like monarch
		plural = noun + "es"
	}
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, plural)
}

func size(bytes *uint64) string {
	if bytes == nil {
		return "unknown"
	}
	return humanize.IBytesN(*bytes, 3)
}

func rate(bytesPerSecond float64) string { return size(new(uint64(bytesPerSecond))) + "/s" }

// distinct sorts names and drops repeats.
func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// hosts returns the names of the nodes or, where the record knows none, of the ranks' hosts.
func hosts(r *record.Record) []string {
	var names []string
	for _, node := range r.Nodes {
		if node.Name != nil {
			names = append(names, *node.Name)
		}
	}
	if names == nil {
		for _, launch := range r.Launches {
			for _, rank := range launch.Ranks {
				if rank.Host != nil {
					names = append(names, *rank.Host)
				}
			}
		}
	}
	return distinct(names)
}

// brief is a host list, or the number of hosts where the list is wider than width. A single host is always named.
func brief(names []string, width int) string {
	list := hostlist.Fold(names)
	if len(list) > width && len(names) > 1 {
		return count(len(names), "node")
	}
	return screen.Clip(list, 64)
}

// first returns at most n elements.
func first[T any](s []T, n int) []T { return s[:min(len(s), n)] }

// duration is a time to two places: "0.4 s", "35 s", "4 min 5 s", "2 h 10 min" or "3 d 4 h".
func duration(seconds float64) string {
	seconds = max(0, min(seconds, 1e12)) // A record may come from anywhere.
	whole := int(math.Round(seconds))
	if seconds < 9.95 {
		return humanize.FtoaWithDigits(math.Round(10*seconds)/10, 1) + " s"
	}
	units := []struct {
		name    string
		seconds int
	}{{"d", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}}
	for whole < units[0].seconds {
		units = units[1:]
	}
	var parts []string
	for _, unit := range first(units, 2) {
		if whole >= unit.seconds {
			parts = append(parts, fmt.Sprint(whole/unit.seconds, " ", unit.name))
		}
		whole %= unit.seconds
	}
	return strings.Join(parts, " ")
}
