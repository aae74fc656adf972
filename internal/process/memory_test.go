package process

import (
	"bytes"
	"reflect"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/object"
	"jobwire/internal/record"
)

// fakeMemory is the memory of a made-up process.
type fakeMemory struct{ data []byte }

func newFakeMemory() *fakeMemory { return &fakeMemory{make([]byte, 4096)} }

func (m *fakeMemory) memory() memory {
	return memory{bytes.NewReader(append(m.data, make([]byte, 1024)...))}
}

// add places a structure of words, and returns its address.
func (m *fakeMemory) add(words ...uint64) uint64 {
	address := uint64(len(m.data))
	for _, w := range words {
		m.data = native.AppendUint64(m.data, w)
	}
	m.data = append(m.data, make([]byte, 512)...)
	return address
}

func (m *fakeMemory) text(s string) uint64 {
	address := m.add()
	copy(m.data[address:], s)
	return address
}

// ints is two C ints in a word, on a little-endian machine.
func ints(a, b uint64) uint64 { return a | b<<32 }

const api = 1<<16 | 18

func (m *fakeMemory) info(provider, domain string, version uint64) uint64 {
	fields := make([]uint64, 15) // next, caps, mode, addr_format, two lengths, two addresses, handle, tx, rx, ep, domain, fabric, nic
	fields[12], fields[13] = m.add(0, m.text(domain)), m.add(0, m.text("10.0.0.0/8"), m.text(provider), ints(0, version))
	return m.add(fields...)
}

func (m *fakeMemory) fabric(provider string, core uint64) uint64 {
	return m.add(1, 0, 0, 0, api, 0, 0, m.add(ints(1, api), 0, 0, 0, 0, m.text(provider)), core)
}

func TestProviders(t *testing.T) {
	m := newFakeMemory()
	garbage := []uint64{0, 1 << 32, ^uint64(0), m.text("tcp"), m.info("\x9a\x07\x55", "eth0", api), m.info("tcp", "eth0", 7)}
	info, tcp, layered, hollow := m.info("verbs;ofi_rxm", "mlx5_0", api), m.fabric("tcp", 0), m.fabric("ofi_rxm", m.fabric("verbs", 0)), m.fabric("ofi_rxm", 0)
	mem := m.memory()
	if provider, domain := chosenProvider(mem, append(garbage, info)); provider != "verbs;ofi_rxm" || domain != "mlx5_0" {
		t.Errorf("fi_info gave %q and %q", provider, domain)
	}
	if provider, _ := chosenProvider(mem, garbage); provider != "" {
		t.Errorf("garbage gave %q", provider)
	}
	for fid, want := range map[uint64]string{tcp: "tcp", layered: "verbs;ofi_rxm", hollow: "", info: ""} {
		if got := openedProvider(mem, append(garbage, fid)); got != want {
			t.Errorf("a fabric gave %q, want %q", got, want)
		}
	}
}

func TestMPICH(t *testing.T) {
	type seen struct {
		phase  phase
		level  record.ThreadLevel
		size   int
		netmod string
	}
	for name, tc := range map[string]struct {
		process []uint64
		level   uint64
		want    seen
	}{
		"rank 2 of 3":              {[]uint64{ints(2, 0), ints(0, 2), ints(3, 1), ints(2, 2)}, 1, seen{running, record.Funneled, 3, record.UCX}},
		"before MPI_Init":          {nil, 0, seen{}},
		"the layout of MPICH 3.2":  {[]uint64{ints(2, 1), 0x7f56_0000_1000, 0x7f56_0000_1400, 0}, 3, seen{running, record.Multiple, 0, record.UCX}},
		"a level that is no level": {[]uint64{ints(2, 0)}, 9, seen{running, "", 0, record.UCX}},
	} {
		m := newFakeMemory()
		r := mpich{mpi: &mpi{}, process: m.add(tc.process...), threads: m.add(tc.level), ofi: m.add(), ucx: m.add(), ofiState: m.add(), ucxState: m.add()}
		if tc.process != nil {
			r.chosen = m.add(r.ucx)
		}
		r.mem = m.memory()
		r.read()
		if got := (seen{r.phase, r.threadLevel, r.worldSize, r.netmod}); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

// "No window" needs a trace that would have shown one, and a rank that can make no more.
func TestWindowTraces(t *testing.T) {
	const unbound, bound = 0x1111, 0x2222
	for name, tc := range map[string]struct {
		state                 uint64
		create, shared, other uint64 // slots
		attributes            uint64
		want                  string
	}{
		"none":                          {ompiFinalized, unbound, unbound, unbound, 0, "[]"},
		"none yet":                      {ompiInitCompleted, unbound, unbound, unbound, 7, "unknown"},
		"one of an unknown component":   {ompiFinalized, bound, unbound, unbound, 12, "unknown"},
		"a shared one":                  {ompiFinalized, unbound, bound, unbound, 0, "[sm]"},
		"bound at once":                 {ompiFinalized, bound, bound, bound, 0, "unknown"},
		"bound at once, few attributes": {ompiFinalized, bound, bound, bound, 7, "[]"},
		"bound at once, enough for one": {ompiFinalized, bound, bound, bound, 10, "unknown"},
		"an unknown state":              {17, unbound, unbound, unbound, 7, "unknown"},
	} {
		m := newFakeMemory()
		p := &mpi{member: &member{}, stateAt: m.add(tc.state)}
		library := calls{slots: map[string]object.Slot{}, others: []object.Slot{{Address: m.add(tc.other), Unbound: unbound}}}
		for _, maker := range makers {
			library.slots[maker] = object.Slot{Address: m.add(tc.create), Unbound: unbound}
		}
		library.slots["ompi_win_allocate_shared"] = object.Slot{Address: m.add(tc.shared), Unbound: unbound}
		r := openMPI{mpi: p, windows: windows{mpi: p, attributes: m.add(tc.attributes), images: []loadedImage{{image: &image{calls: library}}}}}
		r.mem, r.windows.mem = m.memory(), m.memory()
		r.read()
		got := "unknown"
		if p.windows != nil {
			got = "["
			for _, w := range p.windows {
				got += w.OSC
			}
			got += "]"
		}
		if got != tc.want {
			t.Errorf("%s: the windows are %s, want %s", name, got, tc.want)
		}
	}
}

// Python binds libmpi at once, but Open MPI loads its plugins lazily.
func TestPluginTraces(t *testing.T) {
	const unbound, bound, unloaded = 0x1111, 0x2222, 0
	for name, tc := range map[string]struct {
		sm, rdma uint64
		whole    bool
		want     []evidence.Window
	}{
		"neither served":          {unbound, unbound, true, []evidence.Window{}},
		"one served":              {bound, unbound, true, []evidence.Window{{OSC: "sm"}}},
		"one is already unloaded": {unloaded, unbound, true, nil},
		"there may be more":       {unbound, unbound, false, nil},
	} {
		m := newFakeMemory()
		w := windows{mpi: &mpi{member: &member{mappedWhileRunning: tc.whole}}, plugins: map[mapping]loadedImage{}}
		for osc, target := range map[string]uint64{"sm": tc.sm, "rdma": tc.rdma} {
			file := mapping{fileID: fileID{path: "/lib/mca_osc_" + osc + ".so"}}
			w.mpi.member.mappings.files = append(w.mpi.member.mappings.files, file)
			w.plugins[file] = loadedImage{image: &image{calls: calls{map[string]object.Slot{selected: {Address: m.add(target), Unbound: unbound}}, []object.Slot{{Address: m.add(unbound), Unbound: unbound}}}}}
		}
		w.mem = m.memory()
		w.readTraces(true)
		if !reflect.DeepEqual(w.mpi.windows, tc.want) {
			t.Errorf("%s: the windows are %#v, want %#v", name, w.mpi.windows, tc.want)
		}
	}
}
