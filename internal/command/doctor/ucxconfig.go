package doctor

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/fabric"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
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
		inRange := func(name string) bool { return release >= ucxRanges && slices.Contains(hostlist.Names(item), name) }
		return slices.Contains(names, item) || slices.ContainsFunc(names, inRange)
	})
}
