package advice

import (
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// Setup is what a remedy has to fit. Whatever is unknown stays zero, and the remedy then works either way.
type Setup struct {
	Library  *Guide   // of the library that carries the messages
	Version  string   // of that library
	Variant  string   // its title, where it is another maker's build
	Below    []*Guide // of the libraries that printed or caused an error, which have the last word on it
	Launcher evidence.Launcher
	Settings []record.Setting
	JobID    string

	Drivers    []*fabric.Driver // of the working RDMA ports
	Families   fabric.Family    // of the cabled ports, or else of the devices that a log names
	Ports      []string         // of the fabric
	Interface  string           // a better one for TCP, which is a PlainList
	OtherPorts bool             // there are active ones beside them
	CutOff     bool             // some node of the job has no working port, so no setting can move it to RDMA

	// What is known of the PML, BTL and OSC components.
	OneSided   bool     // the program creates windows
	NoUCX      bool     // there is no pml ucx that could serve the ports
	Lacks      []string // the components that are known not to be built, such as "mtl psm2"
	MTLsUnseen bool     // pml cm was not loaded, so nothing tells which MTLs are built
	BTLs       []string // those that initialised

	hosts string // those of the finding
}

// SetupOf returns what the ports of some nodes add to a set-up.
func SetupOf(ports fabric.Ports) (s Setup) {
	for _, p := range ports {
		if p.Cabled && p.Role == record.RoleFabric {
			s.Ports, s.Families = append(s.Ports, p.Name), s.Families|p.Driver.Family()
		}
		s.OtherPorts = s.OtherPorts || p.Cabled && p.Role == record.RoleOther
	}
	slices.Sort(s.Ports)
	s.Ports = slices.Compact(s.Ports)
	return s
}

// Serves reports whether the MTL of a fabric may be built.
func (s Setup) Serves(d *fabric.Driver) bool { return !slices.Contains(s.Lacks, "mtl "+d.MTL) }

// Setting returns the setting in force under any of a parameter's names, or nil.
func (s Setup) Setting(names ...string) *record.Setting {
	if i := slices.IndexFunc(s.Settings, func(x record.Setting) bool { return slices.Contains(names, x.Name) }); i >= 0 {
		return &s.Settings[i]
	}
	return nil
}

// Value returns the value of a setting, or "".
func (s Setup) Value(name string) string { return record.Or(s.Setting(name), record.Setting{}).Value }

// Excluding returns the setting that keeps a component out of a framework, or nil.
func (s Setup) Excluding(framework, component string) *record.Setting {
	if fabric.MCAAdmits(framework, s.Value(framework), component) {
		return nil
	}
	return s.Setting(framework)
}

// Major returns the first number of the library's version, or 0.
func (s Setup) Major() int { return numbers(s.Version)[0] }

// OlderThan reports whether the library is known to precede a version. One that is given as "4.1" may be any of that series.
func (s Setup) OlderThan(version string) bool {
	own, other := numbers(s.Version), numbers(version)
	return own[0] > 0 && slices.Compare(own, other[:min(len(own), len(other))]) < 0
}

func numbers(version string) (all []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(strings.TrimSuffix(part, strings.TrimLeft(part, "0123456789"))) // "7rc1" is 7, and "rc" is 0
		all = append(all, n)
	}
	return all
}

// Has reports whether the driver of a working port has any of some traits.
func (s Setup) Has(traits fabric.Traits) bool {
	return slices.ContainsFunc(s.Drivers, func(d *fabric.Driver) bool { return d.Is(traits) })
}

// Matching returns the driver of a fabric that wants pml cm, or nil where UCX serves it.
func (s Setup) Matching() *fabric.Driver {
	i := slices.IndexFunc(s.Drivers, func(d *fabric.Driver) bool { return d.MTL != "" })
	if i < 0 {
		return nil
	}
	return s.Drivers[i]
}

// PML returns the PML that suits the fabric.
func (s Setup) PML() string {
	if s.Matching() != nil {
		return "cm"
	}
	return "ucx"
}

// Provider returns libfabric's best provider for the ports, or "" if no port is known.
func (s Setup) Provider() string {
	if d := s.Matching(); d != nil && d.Providers == nil {
		return d.MTL
	}
	for _, d := range s.Drivers {
		if d.Providers != nil && !s.Has(fabric.Mellanox) {
			return d.Providers[0]
		}
	}
	if s.Drivers == nil {
		return ""
	}
	return fabric.Verbs
}
