package counters

import (
	"slices"
	"strings"
)

// identify names the driver of the RDMA device in dir. Devices get renamed (rocep33s0f1, ibp129s0f0), so the name is the
// last resort. An unknown driver goes by its module's name, if any.
func identify(t tree, dir, name, firstPort string) string {
	// Software devices come first, because older kernels link them to the hardware of the interface below.
	description := t.read(dir + "/node_desc")
	switch {
	case strings.HasPrefix(description, "Software iWARP"):
		return siw
	case description == rxe:
		return rxe
	case t.read(dir+"/parent") != "":
		if isIWARP(t, dir) || strings.HasPrefix(name, siw) {
			return siw
		}
		return rxe
	}

	bound := module(t, dir)
	if i := slices.IndexFunc(drivers, func(d driver) bool { return d.name == bound || slices.Contains(d.modules, bound) }); i >= 0 {
		return drivers[i].name
	}
	if bound != "" {
		return bound
	}

	model := t.read(dir + "/hca_type")
	described := description[strings.LastIndexByte(description, ' ')+1:] // by default "HOST DEVICE", and kept over a rename
	kernelName := ueventValue(t.read(dir+"/uevent"), "NAME")
	for _, matches := range []func(driver) bool{
		func(d driver) bool {
			return slices.ContainsFunc(d.marks, func(mark string) bool { return t.read(firstPort+"/"+mark) != "" })
		},
		func(d driver) bool { return hasAnyPrefix(model, d.models) },
		func(d driver) bool {
			return hasAnyPrefix(described, d.prefixes) || hasAnyPrefix(kernelName, d.prefixes)
		},
		func(d driver) bool { return hasAnyPrefix(name, d.prefixes) },
	} {
		if i := slices.IndexFunc(drivers, matches); i >= 0 {
			return drivers[i].name
		}
	}
	return ""
}

func isIWARP(t tree, dir string) bool { return strings.HasSuffix(t.read(dir+"/node_type"), "RNIC") }
