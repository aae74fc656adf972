// Package counters reads a node's RDMA and Ethernet counters, and turns two readings into bytes.
//
// It runs in front of every rank, so it does no work at start-up.
package counters

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// Source says where and what to read. The zero value reads all of this node.
type Source struct {
	Sysfs   string        // default /sys
	Proc    string        // default /proc
	Exclude []string      // devices, ports (mlx5_0:1) and interfaces that must not be read; shell patterns
	Timeout time.Duration // after which a read is given up; default two seconds
}

// Take reads the counters. It never fails as a whole: what cannot be read, or not in time, is absent from the snapshot.
func Take(src Source) evidence.Snapshot {
	root, proc := sysfs(cmp.Or(src.Sysfs, "/sys")), sysfs(cmp.Or(src.Proc, "/proc"))
	host, _ := os.Hostname()
	r := newReading(root, src.Exclude)
	r.snapshot.Host, r.snapshot.Time = host, time.Now().UTC().Truncate(time.Millisecond)
	r.tasks.Go(func() {
		bootID := proc.Read("sys/kernel/random/boot_id")
		r.update(func() { r.snapshot.BootID = bootID })
		storage := readStorage(root, proc)
		r.update(func() { r.snapshot.Storage = storage })
	})
	r.tasks.Go(r.ports)
	r.tasks.Go(r.netdevs)

	done := make(chan struct{})
	go func() {
		r.tasks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(cmp.Or(src.Timeout, 2*time.Second)):
	}
	return r.result()
}

// ReadPart reads a tree that shows only part of a node, so that no absence proves anything.
func ReadPart(t Tree) evidence.Snapshot {
	r := newReading(t, nil)
	r.ports()
	r.netdevs()
	r.tasks.Wait()
	clear(r.seen)
	return r.result()
}

// reading is a snapshot in the making. Each device is read by a task of its own, which can be abandoned.
type reading struct {
	tree    Tree
	exclude []string
	tasks   sync.WaitGroup

	mu       sync.Mutex
	snapshot evidence.Snapshot
	devices  map[deviceKey]evidence.Device
	seen     map[record.Class]bool
}

type deviceKey struct {
	class record.Class
	name  string
}

func newReading(t Tree, exclude []string) *reading {
	return &reading{
		tree: t, exclude: exclude, snapshot: evidence.Snapshot{Version: evidence.Version},
		devices: map[deviceKey]evidence.Device{}, seen: map[record.Class]bool{},
	}
}

func (r *reading) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *reading) publish(d evidence.Device) {
	r.update(func() { r.devices[deviceKey{d.Class, d.Name}] = d })
}

func (r *reading) excluded(name string) bool {
	return slices.ContainsFunc(r.exclude, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (r *reading) ports() {
	t := r.tree
	complete := len(t.List("class")) > 0
	wanted := func(name string) bool {
		excluded := r.excluded(name)
		complete = complete && !excluded
		return !excluded
	}
	for _, device := range t.List("class/infiniband") {
		if !wanted(device) {
			continue
		}
		numbers := t.List("class/infiniband/" + device + "/ports")
		complete = complete && len(numbers) > 0
		for _, number := range numbers {
			if name := device + ":" + number; wanted(name) && !repeatsAnother(t, device, number) {
				r.publish(evidence.Device{Name: name, Class: record.ClassRDMA})
				r.tasks.Go(func() { readPort(t, device, number, r.publish) })
			}
		}
	}
	for _, driver := range fabric.Drivers {
		if !driver.Is(fabric.NoVerbs) {
			continue
		}
		for _, device := range t.List("class/" + driver.Name) {
			if wanted(device) {
				r.publish(evidence.Device{Name: device, Class: record.ClassRDMA, Driver: driver.Name})
				r.tasks.Go(func() { readAdapter(t, driver.Name, device, r.publish) })
			}
		}
	}
	r.update(func() { r.seen[record.ClassRDMA] = complete })
}

func (r *reading) netdevs() {
	names := r.tree.List("class/net")
	seen := map[record.Class]bool{record.ClassEthernet: len(names) > 0, record.ClassIPoIB: len(names) > 0}
	for _, netdev := range bottomLevel(r.tree, names) {
		if r.excluded(netdev.Name) {
			seen[netdev.Class] = false
			continue
		}
		r.publish(netdev)
		r.tasks.Go(func() {
			netdev = readNetdev(r.tree, netdev)
			r.publish(netdev)
			if netdev.State == record.Active { // asks the driver, which may hang
				netdev.RateBits = netdevRate(r.tree, netdev.Name)
				if netdev.Class == record.ClassEthernet {
					netdev.PCIe = readPCIe(r.tree, "class/net/"+netdev.Name)
				}
				r.publish(netdev)
			}
		})
	}
	r.update(func() { maps.Copy(r.seen, seen) })
}

// classes is in the order of a snapshot's devices.
var classes = []record.Class{record.ClassRDMA, record.ClassEthernet, record.ClassIPoIB}

// result returns what has been read so far.
func (r *reading) result() evidence.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.snapshot
	s.Devices = slices.AppendSeq([]evidence.Device{}, maps.Values(r.devices))
	slices.SortFunc(s.Devices, func(a, b evidence.Device) int {
		return cmp.Or(slices.Index(classes, a.Class)-slices.Index(classes, b.Class), strings.Compare(a.Name, b.Name))
	})
	for _, class := range classes {
		if !r.seen[class] {
			s.Unseen = append(s.Unseen, class)
		}
	}
	return s
}

// Unnamed stands for an interface or adapter that a paste does not name.
const Unnamed = "unnamed"

// The directions, as indexes.
const (
	tx = iota
	rx
)
