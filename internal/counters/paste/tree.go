package paste

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// pastedTree is what a paste shows of a node's sysfs, so that pasted and live counters are read by the same code.
// The output of `ethtool -S` is in ethtool/INTERFACE.
type pastedTree struct {
	files   map[string]string
	folders map[string][]string
}

func (t pastedTree) Read(path string) string  { return t.files[path] }
func (t pastedTree) List(dir string) []string { return slices.Clone(t.folders[dir]) }
func (pastedTree) Link(string) string         { return "" }

func (t pastedTree) Ethtool(netdev string) map[string]uint64 {
	stats := map[string]uint64{}
	for _, name := range t.folders["ethtool/"+netdev] {
		n, _ := counters.Number(t.files["ethtool/"+netdev+"/"+name])
		stats[name] = n
	}
	return stats
}

// add keeps a file's first value.
func (t pastedTree) add(file, value string) {
	const longestPath = 256
	if _, exists := t.files[file]; exists || len(file) > longestPath {
		return
	}
	t.files[file] = value
	for listed := false; !listed && strings.Contains(file, "/"); {
		dir, name := path.Split(file)
		file = dir[:len(dir)-1]
		listed = t.folders[file] != nil
		t.folders[file] = append(t.folders[file], name)
	}
}

// snapshotOf reads entries as Take reads a node.
func snapshotOf(entries []entry) (*evidence.Snapshot, error) {
	t := pastedTree{map[string]string{}, map[string][]string{}}
	shown := map[string]bool{} // an interface without counters, as in `ip addr`, must not hide one that has them
	for _, e := range entries {
		if e.counter {
			shown[owner(e.path)] = true
		}
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.path, "class/net/") || shown[owner(e.path)] {
			t.add(e.path, e.value)
		}
	}
	t.addEthtoolInterfaces()
	s := counters.ReadPart(t)
	s.Devices = append(t.vportPorts(s.Devices), s.Devices...)
	return &s, checkSize(&s)
}

// owner returns the folder of the device that a path belongs to, such as class/net/eth0 or ethtool/eth0.
func owner(file string) string {
	depth := 3
	if strings.HasPrefix(file, "ethtool/") {
		depth = 2
	}
	parts := strings.SplitN(file, "/", depth+1)
	return strings.Join(parts[:min(depth, len(parts))], "/")
}

// addEthtoolInterfaces takes an interface's bytes from `ethtool -S` where no other tool shows them. Nameless output may be
// of any interface, so it is used only when there is no other.
func (t pastedTree) addEthtoolInterfaces() {
	others := slices.ContainsFunc(t.folders["class/net"], func(name string) bool { return name != "lo" })
	for _, netdev := range t.folders["ethtool"] {
		if others && strings.HasPrefix(netdev, counters.Unnamed) {
			continue
		}
		totals := withTotals(t.Ethtool(netdev))
		for _, name := range slices.Concat(fabric.NetBytes.Names[:]...) {
			if n, ok := totals[name]; ok {
				t.add("class/net/"+netdev+"/statistics/"+name, strconv.FormatUint(n, 10))
			}
		}
	}
}

// vportPorts returns a port for each interface whose `ethtool -S` has RDMA bytes, unless sysfs shows the same bytes.
func (t pastedTree) vportPorts(devices []evidence.Device) (ports []evidence.Device) {
	driver := fabric.Find(func(d *fabric.Driver) bool {
		return slices.ContainsFunc(d.Sources, func(s fabric.Source) bool { return s.Dir == fabric.VportBytes.Dir })
	}).Name
	if slices.ContainsFunc(devices, func(d evidence.Device) bool {
		return d.Class == record.ClassRDMA && (d.Driver == driver || d.Driver == "") && len(d.Counters) > 0
	}) {
		return nil
	}
	for _, netdev := range t.folders["ethtool"] {
		port := evidence.Device{Name: netdev, Class: record.ClassRDMA, Driver: driver, Counters: map[string]uint64{}}
		if !strings.HasPrefix(netdev, counters.Unnamed) {
			port.Netdevs = []string{netdev}
		}
		counters.ReadVport(port.Counters, t, []string{netdev})
		if len(port.Counters) > 0 {
			ports = append(ports, port)
		}
	}
	return ports
}
