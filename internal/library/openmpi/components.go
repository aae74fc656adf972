package openmpi

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/object"
)

// catalogued are the components whose verbose lines are all in verboseStarts, by framework.
var catalogued = map[string]string{
	"pml": "ob1 cm ucx v monitoring",
	"btl": "self vader sm smcuda tcp openib uct ofi usnic ugni portals4",
	"mtl": "ofi psm psm2 mxm portals4",
	"osc": "sm rdma pt2pt ucx monitoring portals4",
}

// Catalogued reports whether every verbose line of a version is known. Each of these was run.
func Catalogued(version string) bool {
	return slices.ContainsFunc([]string{"3.1", "4.0", "4.1", "5.0"},
		func(series string) bool { return strings.HasPrefix(version, series) })
}

// components returns the installation's PMLs, BTLs, MTLs and OSCs, such as "pml ob1": its plugins and those built in.
func (i Install) components() (all []string) {
	add := func(name, suffix string) {
		name, isMCA := strings.CutPrefix(name, "mca_")
		name, fits := strings.CutSuffix(name, suffix)
		if framework, component, _ := strings.Cut(name, "_"); isMCA && fits && catalogued[framework] != "" &&
			!strings.Contains(component, "_") {
			all = append(all, framework+" "+component)
		}
	}
	dir := filepath.Dir(i.Library)
	for _, plugins := range []string{"/openmpi", "/openmpi/lib/openmpi3"} { // the second is Debian's
		entries, _ := os.ReadDir(dir + plugins) // a build may have none
		for _, entry := range entries {
			add(entry.Name(), ".so")
		}
	}
	opal, _ := filepath.Glob(dir + "/libopen-pal.so.*.*") // the patterns are well-formed
	split, _ := filepath.Glob(dir + "/libopen_mpi.so.*.*")
	for _, library := range slices.Concat(opal, split, []string{i.Library}) {
		object.With(library, func(o object.File) {
			for name := range o.Symbols(".dynsym", elf.STT_OBJECT) {
				add(string(name), "_component")
			}
		})
	}
	return all
}

// UncataloguedComponent returns a component whose verbose lines are not known, such as a vendor's own, or "".
func (i Install) UncataloguedComponent() string {
	all := i.components()
	if !slices.Contains(all, "btl self") { // the plugins are elsewhere
		return "mca_base_component_path"
	}
	for _, name := range all {
		if framework, component, _ := strings.Cut(name, " "); !slices.Contains(strings.Fields(catalogued[framework]), component) {
			return name
		}
	}
	return ""
}

// Absent returns the components that matter and are not installed, as evidence.Facts names them. It is nil if that is not known.
func (i Install) Absent() (absent []string) {
	all := i.components()
	for _, w := range wanted {
		if name := w[0] + " " + w[1]; slices.Contains(all, "btl self") && !slices.Contains(all, name) {
			absent = append(absent, name)
		}
	}
	return absent
}
