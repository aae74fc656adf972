package process

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"jobwire/internal/object"
	"jobwire/internal/record"
)

func (m *fakeMemory) class(name string) uint64 { return m.add(m.text(name)) }

func (m *fakeMemory) component(framework, name string) uint64 {
	address := m.add()
	copy(m.data[address+componentFramework:], framework)
	copy(m.data[address+componentName:], name)
	return address
}

// proc is an ompi_proc_t whose messages go by a BTL. Its eager array names another, which must not be read.
func (m *fakeMemory) proc(flags uint64, btl string) uint64 {
	array := func(name string) []uint64 {
		return []uint64{m.class("mca_bml_base_btl_array_t"), 1, 1, 1, 0, m.add(0, m.add(m.component("btl", name)), 0)}
	}
	endpoint := append([]uint64{m.class("mca_bml_base_endpoint_t"), 1, 0, 0}, append(array("eager"), array(btl)...)...)
	return m.add(m.class("ompi_proc_t"), 1, 0, 0, 0, 0, ints(0, flags), 0, m.add(endpoint...))
}

// world is a running Open MPI with the given peers.
func (m *fakeMemory) world(size uint64, procs ...uint64) *openMPI {
	group := m.add(m.class("ompi_group_t"), 1, ints(size, 0), 0, m.add(procs...))
	r := &openMPI{
		mpi: &mpi{member: &member{}, stateAt: m.add(ompiInitCompleted), library: record.Library{Name: record.OpenMPI}},
		pml: m.component("pml", "ob1"), comm: m.add(m.class("ompi_communicator_t"), 1, group, group), classNames: map[uint64]string{},
	}
	r.windows.mpi = r.mpi
	return r
}

func TestRoutes(t *testing.T) {
	const onNode, offNode, neverContacted = 0x0fff, 0, 0x1235
	m := newFakeMemory()
	r := m.world(5, m.proc(onNode, "self"), m.proc(onNode, "tcp"), neverContacted, m.proc(offNode, "openib"), m.proc(offNode, "openib"))
	r.mem, r.windows.mem = m.memory(), m.memory()
	r.read()
	if got, want := fmt.Sprint(r.components.pml, r.components.routes), "ob1[{self  0 false} {tcp  1 false} {openib  3-4 true}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A process can hold anything. Damage may cost facts, but must end soon and name no component that was not there.
func TestHostileMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		m := newFakeMemory()
		r := m.world(2, m.proc(0x0fff, "self"), m.proc(0, "tcp"))
		r.btls, r.windows.array, r.ofi = r.comm, r.comm, r.comm
		words := object.Table[uint64](m.data)
		for range 200 {
			at := random.IntN(len(words))
			words[at] = []uint64{uint64(at) * word, uint64(random.IntN(len(m.data))), 1<<31 - 1, ^uint64(0), maxWorld}[random.IntN(5)]
		}
		r.mem, r.windows.mem = m.memory(), m.memory()
		r.read()
		for _, route := range r.components.routes {
			if !slices.Contains([]string{"self", "tcp", "eager"}, route.BTL) {
				t.Fatalf("the BTL %q was never there", route.BTL)
			}
		}
	}
}
