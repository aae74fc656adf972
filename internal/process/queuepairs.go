package process

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/object"
)

// queuePairs finds the ports on which ranks have connected a reliable queue pair, as `rdma resource show qp` does. Libraries
// open every device, and make datagram queue pairs, only to see what there is.
type queuePairs struct {
	due time.Time
}

// From rdma/rdma_netlink.h and rdma/ib_verbs.h.
const (
	rdmaDevices    = 5<<10 | 1  // RDMA_NLDEV_CMD_GET
	rdmaQueuePairs = 5<<10 | 10 // RDMA_NLDEV_CMD_RES_QP_GET

	rdmaDeviceIndex = 1
	rdmaDeviceName  = 2
	rdmaPort        = 3
	rdmaTable       = 19
	rdmaType        = 26
	rdmaState       = 27
	rdmaPID         = 28

	reliableConnected = 2
	readyToSend       = 3
)

// update asks the kernel while a rank has opened a device and shown no queue pair. The list is of the whole node, so it asks
// ever more rarely. The kernel lists a queue pair under the thread that made it.
func (q *queuePairs) update(ranks []*Rank, buffer []byte) {
	if time.Now().Before(q.due) {
		return
	}
	before, unchanged := CPUTime(), time.Hour
	owners := map[int]*Rank{}
	for _, r := range ranks {
		if r.main != nil && len(r.deviceFiles) > 0 && (r.awaitsQueuePair() || time.Since(r.changed) < time.Minute) {
			for _, thread := range r.main.proc.threads(buffer) {
				owners[thread] = r
			}
			unchanged = min(unchanged, time.Since(r.changed))
		}
	}
	if len(owners) > 0 {
		listQueuePairs(owners, buffer)
		q.due = time.Now().Add(samplePause(unchanged, CPUTime()-before))
	}
}

func (r *Rank) awaitsQueuePair() bool {
	return len(r.ports) == 0 || len(r.proxyPorts) == 0 && len(r.main.collectives()) > 0
}

// queuePair is one of a rank's.
type queuePair struct {
	thread, kind, state int
	port                string
}

func listQueuePairs(owners map[int]*Rank, buffer []byte) {
	fd, err := openNetlink(unix.NETLINK_RDMA)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var requests [][]byte
	// What the kernel does not tell stays unknown.
	_ = ask(fd, rdmaDevices, nil, buffer, func(body []byte) {
		header := native.AppendUint16(native.AppendUint16(nil, unix.NLA_HDRLEN+4), rdmaDeviceIndex)
		requests = append(requests, append(header, attribute(body, rdmaDeviceIndex)...))
	})
	found := map[queuePair]bool{}
	for _, request := range requests {
		_ = ask(fd, rdmaQueuePairs, request, buffer, func(body []byte) { readQueuePairs(body, owners, found) })
	}
	addPorts(found, owners)
}

// addPorts tells a proxy thread's queue pairs from an MPI's, which are made by the main thread, by one that has datagram
// queue pairs too, or by one that a library below the MPI has named.
func addPorts(found map[queuePair]bool, owners map[int]*Rank) {
	ofMPI := map[int]bool{}
	for q := range found {
		ofMPI[q.thread] = ofMPI[q.thread] || q.kind != reliableConnected || q.thread == owners[q.thread].main.pid
	}
	for thread, known := range ofMPI {
		ofMPI[thread] = known || isTransportThread(owners[thread].main.pid, thread)
	}
	for q := range found {
		r := owners[q.thread]
		add := func(ports *[]string) {
			if i, listed := slices.BinarySearch(*ports, q.port); !listed {
				*ports = slices.Insert(slices.Clone(*ports), i, q.port)
				r.Version++
			}
		}
		connected := q.kind == reliableConnected && q.state == readyToSend
		if connected {
			add(&r.ports)
		}
		if connected && ofMPI[q.thread] {
			add(&r.mpiPorts)
		} else if connected {
			add(&r.proxyPorts)
		}
	}
}

func isTransportThread(pid, thread int) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/comm", pid, thread)) // it may have ended
	return slices.ContainsFunc(library.Profiles, func(p *profile.Profile) bool {
		return slices.Contains(p.Objects.Threads, strings.TrimSpace(string(name)))
	})
}

func readQueuePairs(body []byte, owners map[int]*Rank, found map[queuePair]bool) {
	for _, entry := range attributes(attribute(body, rdmaTable)) {
		number := func(kind uint16) int {
			switch value := attribute(entry, kind); len(value) {
			case 1:
				return int(value[0])
			case 4:
				return int(native.Uint32(value))
			}
			return -1
		}
		if owners[number(rdmaPID)] == nil {
			continue
		}
		port := string(object.CString(attribute(body, rdmaDeviceName)))
		if n := number(rdmaPort); n > 0 {
			port += ":" + strconv.Itoa(n)
		}
		found[queuePair{number(rdmaPID), number(rdmaType), number(rdmaState), port}] = true
	}
}
