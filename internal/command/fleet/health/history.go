package health

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// History is what the index says of each node. It takes about 50 bytes for a job, and 2 more for each of its nodes.
type History struct {
	clusters map[string]map[string]*node
	jobs     [][]job // in chunks, so that growing copies nothing
	count    int32
	ids      map[string]int32 // numbers users, partitions and strata from 1
	strata   []stratum        // by such a number
	users    map[int32]bool
	profiles profiles
	ports    []string // the names of the ports with errors

	// Scratch space.
	key      []byte
	sortKeys []uint64
	unsorted []visit
}

const chunk = 1 << 12

// New returns an empty history.
func New() *History {
	return &History{
		clusters: map[string]map[string]*node{}, ids: map[string]int32{}, strata: make([]stratum, 1), users: map[int32]bool{},
		profiles: newProfiles(),
	}
}

type job struct {
	start, end      uint32 // Unix seconds
	rawID           uint32
	user, partition int32
	strata          [strataPerJob]int32
}

// node keeps its jobs as varints: the step from the last job's number with the outcome and a flag in its low bits, and
// if the flag is set a new profile.
type node struct {
	Node
	log                  []byte
	lastJob, lastProfile int32
	rises                []byte // see addErrors
	cutOff               bool   // in some job it had no active port while other nodes did

	ports      map[string]timeline
	errors     errorTallies
	partitions []int32
}

// visit is one job on one node.
type visit struct {
	*job
	number  int32
	profile int32
	outcome outcome
}

// Add takes a job, in any order.
func (h *History) Add(e *index.Entry) {
	nodes := h.clusters[e.Cluster]
	if nodes == nil {
		nodes = map[string]*node{}
		h.clusters[strings.Clone(e.Cluster)] = nodes
	}
	result, named := outcomeOf(e)
	number := h.addJob(e, result)
	usual, others := h.profiles.of(e)
	someFabric := others != nil && e.HasWarning("tcp-fallback")
	for _, name := range hostlist.Names(e.Nodes) {
		n := nodes[name]
		if n == nil {
			n = &node{Node: Node{Cluster: strings.Clone(e.Cluster), Name: strings.Clone(name), Faults: []Fault{}}}
			nodes[n.Name] = n
		}
		n.Jobs++
		if e.Fallback {
			n.Fallbacks++
		}
		own := result
		if named != nil && !named[name] {
			own = silent
		}
		profile := cmp.Or(others[name], usual)
		n.cutOff = n.cutOff || someFabric && h.profiles.all[profile].dead()
		n.append(number, profile, own)
	}
	h.addErrors(e, number, nodes)
}

func (h *History) addJob(e *index.Entry, result outcome) int32 {
	j := job{
		start: seconds(e.Ended()), end: seconds(e.Ended()), rawID: e.RawID,
		user: h.id("user", record.Or(e.User, "")), partition: h.id("partition", record.Or(e.Partition, "")),
	}
	if e.NodeHours != nil && e.Start != nil {
		j.start = seconds(*e.Start)
	}
	if result != silent {
		h.users[j.user] = true
		h.stratify(e, &j, result)
	}
	if h.count%chunk == 0 {
		h.jobs = append(h.jobs, make([]job, chunk))
	}
	*h.job(h.count) = j
	h.count++
	return h.count - 1
}

func (h *History) job(number int32) *job { return &h.jobs[number/chunk][number%chunk] }

func seconds(t time.Time) uint32 { return uint32(min(max(t.Unix(), 0), math.MaxUint32)) }

// id numbers a list of words.
func (h *History) id(words ...string) int32 {
	h.key = h.key[:0]
	for _, word := range words {
		h.key = append(append(h.key, word...), 0)
	}
	id := h.ids[string(h.key)]
	if id == 0 {
		id = int32(len(h.strata))
		h.ids[string(h.key)], h.strata = id, append(h.strata, stratum{})
	}
	return id
}

func (n *node) append(number, profile int32, result outcome) {
	word := uint64(number-n.lastJob)<<3 | uint64(result)<<1
	if profile == n.lastProfile {
		n.log = binary.AppendUvarint(n.log, word)
	} else {
		n.log = binary.AppendUvarint(binary.AppendUvarint(n.log, word|1), uint64(profile))
	}
	n.lastJob, n.lastProfile = number, profile
}

// visits returns a node's jobs in the order of their start, in the memory of reuse.
func (h *History) visits(n *node, reuse []visit) []visit {
	visits := reuse[:0]
	var v visit
	for log := varints(n.log); len(log) > 0; {
		word := log.next()
		if word&1 != 0 {
			v.profile = int32(log.next())
		}
		v.number += int32(word >> 3)
		v.job, v.outcome = h.job(v.number), outcome(word>>1&3)
		visits = append(visits, v)
	}
	h.sort(visits, func(j *job) uint32 { return j.start })
	return visits
}

// sort orders visits by a time. Sorting plain numbers is several times faster than calling a comparison.
func (h *History) sort(visits []visit, time func(*job) uint32) {
	h.sortKeys, h.unsorted = h.sortKeys[:0], append(h.unsorted[:0], visits...)
	for i, v := range visits {
		h.sortKeys = append(h.sortKeys, uint64(time(v.job))<<32|uint64(i))
	}
	slices.Sort(h.sortKeys)
	for i, key := range h.sortKeys {
		visits[i] = h.unsorted[uint32(key)]
	}
}

type varints []byte

func (v *varints) next() uint64 {
	value, size := binary.Uvarint(*v)
	*v = (*v)[size:]
	return value
}
