// Package jobcounters counts a job's own TCP payload to and from other hosts, by eBPF on the job's cgroup.
//
// Nothing is pinned, and only the job's watcher holds the programs. However that ends, the kernel detaches and frees everything.
package jobcounters

import (
	"fmt"
	"os"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"jobwire/internal/evidence"
)

// directions are where the programs attach, and the field of evidence.Bytes that each adds to.
var directions = [...]struct {
	attachType ebpf.AttachType
	field      uintptr
}{
	{ebpf.AttachCGroupInetEgress, unsafe.Offsetof(evidence.Bytes{}.Tx)},
	{ebpf.AttachCGroupInetIngress, unsafe.Offsetof(evidence.Bytes{}.Rx)},
}

// objectName is what bpftool shows.
const objectName = "jobwire"

// counter is a map with one evidence.Bytes for each CPU, and a program and a link for each direction.
type counter struct {
	totals   *ebpf.Map
	programs [len(directions)]*ebpf.Program
	links    []link.Link
}

func newCounter() (c *counter, err error) {
	c = &counter{}
	c.totals, err = ebpf.NewMap(&ebpf.MapSpec{
		Name: objectName, Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: uint32(unsafe.Sizeof(evidence.Bytes{})), MaxEntries: 1,
	})
	for i := 0; i < len(directions) && err == nil; i++ {
		c.programs[i], err = ebpf.NewProgram(&ebpf.ProgramSpec{
			Name: objectName, Type: ebpf.CGroupSKB, Instructions: program(c.totals.FD(), int32(directions[i].field)),
		})
	}
	if err != nil {
		return nil, fmt.Errorf("the kernel refused the eBPF counter: %w", err)
	}
	return c, nil
}

// attach moves the counter to a cgroup. A link runs beside other programs, and never in their place.
func (c *counter) attach(cgroup *os.File) error {
	earlier := c.links
	c.links = nil
	for i, direction := range directions {
		options := link.RawLinkOptions{Target: int(cgroup.Fd()), Program: c.programs[i], Attach: direction.attachType}
		l, err := link.AttachRawLink(options)
		if err != nil {
			return fmt.Errorf("the kernel refused to attach the eBPF counter: %w", err)
		}
		c.links = append(c.links, l)
	}
	for _, l := range earlier {
		_ = l.Close()
	}
	return nil
}

func (c *counter) read() (sum evidence.Bytes, err error) {
	var counts []evidence.Bytes
	err = c.totals.Lookup(uint32(0), &counts)
	for _, count := range counts {
		sum = sum.Plus(count)
	}
	return sum, err
}
