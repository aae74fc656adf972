// Package hostlist expands and folds Slurm host lists such as "n[01-03,7],gpu[1-2]-[0-3]".
package hostlist

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits of Expand. Slurm's own limit on one range is 65,536 hosts.
const (
	MaxHosts = 65536
	maxName  = 255
)

// Expand returns the names in a host list, in order.
func Expand(list string) ([]string, error) {
	var names []string
	for rest := list; rest != ""; {
		var err error
		var group []string
		if group, rest, err = expandFirst(rest, MaxHosts-len(names)); err != nil {
			return nil, fmt.Errorf("host list %.60q: %w", list, err)
		}
		names = append(names, group...)
	}
	return names, nil
}

var errTooMany = fmt.Errorf("more than %d hosts", MaxHosts)

// expandFirst expands a list up to its first comma outside brackets.
func expandFirst(list string, room int) (names []string, rest string, err error) {
	names = []string{""}
	for list != "" && list[0] != ',' {
		var parts []string
		if list[0] == '[' {
			inside, after, closed := strings.Cut(list[1:], "]")
			if !closed {
				return nil, "", fmt.Errorf("%q is not closed", '[')
			}
			if parts, err = numbers(inside, room/len(names)); err != nil {
				return nil, "", err
			}
			list = after
		} else {
			end := strings.IndexAny(list, "[,")
			if end < 0 {
				end = len(list)
			}
			parts, list = []string{list[:end]}, list[end:]
		}
		if len(names)*len(parts) > room {
			return nil, "", errTooMany
		}
		if len(names[0])+len(parts[0]) > maxName {
			return nil, "", fmt.Errorf("a name is longer than %d bytes", maxName)
		}
		product := make([]string, 0, len(names)*len(parts))
		for _, name := range names {
			for _, part := range parts {
				product = append(product, name+part)
			}
		}
		names = product
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), strings.TrimPrefix(list, ","), nil
}

// numbers expands "01-03,7". A range has the width of its first number.
func numbers(inside string, room int) ([]string, error) {
	var all []string
	for part := range strings.SplitSeq(inside, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 62)
		last, err2 := strconv.ParseUint(to, 10, 62)
		if err1 != nil || err2 != nil || last < first || len(from) > maxDigits {
			return nil, fmt.Errorf("%.30q is not a range of numbers", part)
		}
		if int64(last-first) >= int64(room-len(all)) {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			all = append(all, padded(n, len(from)))
		}
	}
	return all, nil
}

const maxDigits = 18

func padded(n uint64, width int) string {
	digits := strconv.FormatUint(n, 10)
	return strings.Repeat("0", max(0, width-len(digits))) + digits
}

// host is a name cut at the last number of its first label.
type host struct {
	prefix, digits, suffix string
	number                 uint64
}

func split(name string) host {
	label, _, _ := strings.Cut(name, ".")
	end := strings.LastIndexAny(label, "0123456789") + 1
	start := len(strings.TrimRight(name[:end], "0123456789"))
	if start == end || end-start > maxDigits {
		return host{prefix: name}
	}
	number, _ := strconv.ParseUint(name[start:end], 10, 64)
	return host{name[:start], name[start:end], name[end:], number}
}

func compare(a, b host) int {
	return cmp.Or(strings.Compare(a.prefix, b.prefix), strings.Compare(a.suffix, b.suffix),
		len(a.digits)-len(b.digits), cmp.Compare(a.number, b.number))
}

// Compare orders names as people do: n2 before n10.
func Compare(a, b string) int { return compare(split(a), split(b)) }

// Fold returns the shortest usual host list for a set of names.
func Fold(names []string) string {
	hosts := make([]host, len(names))
	for i, name := range names {
		hosts[i] = split(name)
	}
	slices.SortFunc(hosts, compare)
	hosts = slices.Compact(hosts)

	var groups []string
	for len(hosts) > 0 {
		first, n := hosts[0], 1
		for n < len(hosts) && first.digits != "" && hosts[n].prefix == first.prefix && hosts[n].suffix == first.suffix {
			n++
		}
		middle := first.digits
		if n > 1 {
			middle = "[" + foldNumbers(hosts[:n]) + "]"
		}
		groups, hosts = append(groups, first.prefix+middle+first.suffix), hosts[n:]
	}
	return strings.Join(groups, ",")
}

func foldNumbers(hosts []host) string {
	var runs []string
	for len(hosts) > 0 {
		run, n := hosts[0].digits, 1
		for n < len(hosts) && hosts[n].digits == padded(hosts[n-1].number+1, len(run)) {
			n++
		}
		if n > 1 {
			run += "-" + hosts[n-1].digits
		}
		runs, hosts = append(runs, run), hosts[n:]
	}
	return strings.Join(runs, ",")
}
