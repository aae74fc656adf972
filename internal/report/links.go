package report

import (
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// linkNamesWidth is what a bar leaves for the names of its links.
const linkNamesWidth = 14

// describeLinks is "eth0, 1 Gb/s, 68% busy": the links that carried a class, or that stood by if it was idle.
func describeLinks(r *record.Record, c class) string {
	links, listed := []*record.Device(nil), false
	for i := range r.Nodes {
		devices := r.Nodes[i].Devices
		listed = listed || len(devices) > 0
		for j := range devices {
			if devices[j].Class == c.class {
				links = append(links, &devices[j])
			}
		}
	}
	if links == nil {
		if listed && c.TxBytes != nil && c.moved() == 0 {
			return "no adapter"
		}
		return ""
	}
	const polling = 64 << 20 // A port that is not the fabric is named only if it moved more.
	links = prefer(links, func(d *record.Device) bool { return !other(d) || moved(d.Traffic) >= polling })
	most := uint64(0)
	for _, d := range links {
		most = max(most, moved(d.Traffic))
	}
	if most >= idleBytes {
		links = prefer(links, func(d *record.Device) bool { return moved(d.Traffic) >= most/20 })
		return join(", ", linkNames(links), speeds(links), busy(r, links))
	}
	links = prefer(links, func(d *record.Device) bool { return !other(d) })
	links = prefer(links, up)
	switch {
	case other(links[0]):
		return linkNames(links) + ", not a fabric"
	case !up(links[0]):
		return linkNames(links) + ", " + *links[0].State
	}
	if c.class != record.ClassRDMA {
		links = prefer(links, func(d *record.Device) bool { return moved(d.Traffic) >= most/20 })
	}
	return join(", ", linkNames(links), speeds(links))
}

func up(d *record.Device) bool    { return record.Or(d.State, record.Active) == record.Active }
func other(d *record.Device) bool { return record.Or(d.Role, record.RoleFabric) == record.RoleOther }

// prefer returns the links that pass a test, or all of them if none does.
func prefer(links []*record.Device, wanted func(*record.Device) bool) []*record.Device {
	if !slices.ContainsFunc(links, wanted) {
		return links
	}
	return slices.DeleteFunc(links, func(d *record.Device) bool { return !wanted(d) })
}

// linkNames is "mlx5_0" or "mlx5_[0-7]". Only a port other than the first is worth its number.
func linkNames(links []*record.Device) string {
	var names []string
	for _, d := range links {
		names = append(names, strings.TrimSuffix(d.Name, ":1"))
	}
	names = distinct(names)
	if list := hostlist.Fold(names); len(list) <= linkNamesWidth || len(names) == 1 {
		return list
	}
	return fmt.Sprintf("%s +%d", names[0], len(names)-1)
}

// speeds is "200 Gb/s", or the range where links differ.
func speeds(links []*record.Device) string {
	var rates []uint64
	for _, d := range links {
		if rate := record.Or(d.RateBits, 0); rate > 0 {
			rates = append(rates, rate)
		}
	}
	if rates == nil {
		return ""
	}
	low, high := float64(slices.Min(rates))/1e9, float64(slices.Max(rates))/1e9
	if low == high {
		return fmt.Sprintf("%.4g Gb/s", low)
	}
	return fmt.Sprintf("%.4g-%.4g Gb/s", low, high)
}

// busy is how full the fullest link was on average, in its fuller direction: that link sets the job's pace. Where any link seems
// to have carried more than it can, the time is wrong or its speed only nominal, and nothing is said.
func busy(r *record.Record, links []*record.Device) string {
	seconds := record.Or(watched(r), 0)
	overfull := func(node record.Node) bool {
		return slices.ContainsFunc(node.Devices, func(d record.Device) bool { return load(&d, seconds) > 110 })
	}
	if seconds <= 0 || slices.ContainsFunc(r.Nodes, overfull) {
		return ""
	}
	fullest := 0.0
	for _, d := range links {
		fullest = max(fullest, load(d, seconds))
	}
	switch {
	case fullest == 0:
		return ""
	case fullest < 1:
		return "<1% busy"
	}
	return fmt.Sprintf("%.0f%% busy", min(fullest, 100))
}

// load is in percent of a link's speed, or 0 where that is unknown.
func load(d *record.Device, seconds float64) float64 {
	if record.Or(d.RateBits, 0) == 0 {
		return 0
	}
	return 100 * 8 * float64(moved(d.Traffic)) / float64(*d.RateBits) / seconds
}
