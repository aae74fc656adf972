package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// ucxValue returns what UCX takes for a variable. ucx_info knows the sections of ucx.conf that hold only for some hardware.
func (s *selection) ucxValue(name string) string {
	return cmp.Or(s.setup.Value(name), record.Or(s.UCX, UCX{}).settings[name])
}

// The releases of UCX 1 from which UCX_NET_DEVICES takes more than whole names (src/ucp/core/ucp_context.c).
const (
	ucxAdapterNames = 21 // "mlx5_0" for all its ports, and "^" to exclude
	ucxRanges       = 22 // "mlx5_[0-3]:1"
)

// ucxTakes reports whether a value of UCX_NET_DEVICES lets UCX use a device. It is nil where that depends on an unknown version.
func (s *selection) ucxTakes(list, device string) *bool {
	if s.UCX != nil && s.UCX.release > 0 {
		return new(deviceListed(s.UCX.release, list, device))
	}
	if old := deviceListed(0, list, device); old == deviceListed(ucxRanges, list, device) {
		return &old
	}
	return nil
}

func deviceListed(release int, list, device string) bool {
	names, negated := []string{device}, false
	if release >= ucxAdapterNames {
		adapter, _, _ := strings.Cut(device, ":")
		names = append(names, adapter)
		list, negated = strings.CutPrefix(list, "^")
	}
	items := fabric.Split(list)
	if len(items) == 0 || slices.Contains(items, "all") {
		return true
	}
	return negated != slices.ContainsFunc(items, func(item string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return item == name || release >= ucxRanges && inRange(item, name) })
	})
}

var deviceRange = regexp.MustCompile(`^([^][]*)\[(\d+)-(\d+)\]([^][]*)$`)

// inRange reports whether a pattern such as "mlx5_[0-3]:1" stands for a name.
func inRange(pattern, name string) bool {
	m := deviceRange.FindStringSubmatch(pattern)
	if m == nil {
		return false
	}
	first, _ := strconv.Atoi(m[2])
	last, _ := strconv.Atoi(m[3])
	n, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, m[1]), m[4]))
	return first <= n && n <= last && name == m[1]+strconv.Itoa(n)+m[4]
}
