package process

import (
	"strings"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

func listed(lanes []evidence.Lane) string {
	var words []string
	for _, l := range lanes {
		words = append(words, strings.TrimSpace(l.Library+" "+l.Transport+" "+l.Device))
	}
	return strings.Join(words, ", ")
}

func TestLanes(t *testing.T) {
	sockets := kernel{onlyTCP: true, interfaces: []string{"eth0"}}
	opened := kernel{interfaces: []string{"eth0"}}
	connected := kernel{interfaces: []string{"eth0"}, ports: []string{"mlx5_0:1"}}
	bulk := evidence.Bytes{Tx: 1 << 30}
	hidden := kernel{interfaces: []string{"eth0"}, hidesQueuePairs: true}
	onSockets, downloading, amongPeers := opened, hidden, hidden
	onSockets.tcp.all, downloading.tcp.all, amongPeers.tcp = bulk, bulk, totals{all: bulk, accepted: bulk}
	pmlUCX := &mpi{library: record.Library{Name: record.OpenMPI}, netmod: record.UCX}
	mpich := func(m mpi) *mpi {
		m.library.Name = record.MPICH
		return &m
	}
	for name, tc := range map[string]struct {
		kernel kernel
		mpi    *mpi
		want   string
	}{
		"no device":                     {sockets, mpich(mpi{netmod: record.UCX}), "ucx tcp eth0"},
		"an open device proves nothing": {opened, mpich(mpi{netmod: record.UCX}), ""},
		"a queue pair":                  {connected, mpich(mpi{netmod: record.UCX}), "ucx verbs mlx5_0:1"},
		"a stripped library":            {sockets, mpich(mpi{}), "mpich tcp eth0"},
		"before MPI_Init":               {sockets, mpich(mpi{idle: true}), ""},
		"one node":                      {sockets, mpich(mpi{nodes: 1, nodeSize: 2}), "mpich shm"},
		"TCP beside an open device":     {connected, mpich(mpi{provider: "tcp", domain: "ib0"}), "libfabric tcp ib0"},
		"a provider without a domain":   {connected, mpich(mpi{provider: "mlx"}), "libfabric mlx mlx5_0:1"},
		"PSM3 without a device":         {sockets, mpich(mpi{provider: "psm3"}), "libfabric tcp;psm3 eth0"},
		"ob1 is left to its BTLs":       {sockets, &mpi{library: record.Library{Name: record.OpenMPI}}, ""},
		"pml ucx without a device":      {sockets, pmlUCX, "ucx tcp eth0"},
		"pml ucx on its sockets":        {onSockets, pmlUCX, "ucx tcp eth0"},
		"pml ucx through DEVX":          {hidden, pmlUCX, "ucx verbs"},
		"DEVX, or sockets of its own":   {downloading, pmlUCX, ""},
		"sockets to peers, ports busy":  {amongPeers, pmlUCX, "ucx tcp eth0"},
		"a program without either":      {sockets, nil, ""},
	} {
		if got := listed(tc.kernel.lanes(tc.mpi, true, nil)); got != tc.want {
			t.Errorf("%s: the lanes are %q, want %q", name, got, tc.want)
		}
	}
}

func TestAddTo(t *testing.T) {
	logged := []evidence.Lane{{Library: evidence.UCX, Transport: "rc_mlx5", Use: evidence.Tag}}
	loaded := []record.Library{{Name: record.Libfabric}, {Name: record.NCCL}, {Name: record.UCX}}
	for name, tc := range map[string]struct {
		seen             evidence.Lane
		facts            evidence.Facts
		libraries, lanes string
	}{
		"the log stands":         {lane(record.UCX, "verbs", ""), evidence.Facts{Lanes: logged}, "ucx", "ucx rc_mlx5"},
		"under a stripped MPICH": {lane(record.MPICH, "verbs", ""), evidence.Facts{Lanes: logged}, "ucx", "ucx rc_mlx5"},
		"no log":                 {lane(record.MPICH, "tcp", ""), evidence.Facts{}, "", "mpich tcp"},
		"an MTL that lost":       {evidence.Lane{}, evidence.Facts{PML: "ob1", MTL: "ofi"}, "", ""},
		"a setting gives way":    {lane(record.Libfabric, "cxi", ""), evidence.Facts{PML: "cm", MTL: "ofi", Lanes: []evidence.Lane{lane(record.Libfabric, "tcp", "")}}, "libfabric", "libfabric cxi"},
	} {
		r := Result{PID: 1, unused: loaded}
		if tc.seen.Library != "" {
			r.Facts.Lanes = []evidence.Lane{tc.seen}
		}
		launch, rank := evidence.Launch{}, evidence.Rank{Facts: tc.facts}
		r.AddTo(&launch, &rank)
		var names []string
		for _, l := range launch.Libraries {
			names = append(names, l.Name)
		}
		if libraries, lanes := strings.Join(names, " "), listed(rank.Facts.Lanes); libraries != tc.libraries || lanes != tc.lanes {
			t.Errorf("%s: got %q and %q, want %q and %q", name, libraries, lanes, tc.libraries, tc.lanes)
		}
	}
	rank := evidence.Rank{Facts: evidence.Facts{OpenMPI: true}}
	Result{Process: evidence.Process{TCP: &evidence.Bytes{}, OpenedRDMA: new(false)}}.AddTo(&evidence.Launch{}, &rank)
	if rank.Process.TCP != nil || rank.Process.OpenedRDMA != nil {
		t.Errorf("no sample met the process that wrote the log, yet it has %+v", rank.Process)
	}
}

func TestTotalTCP(t *testing.T) {
	type bytes = evidence.Bytes
	sent, received := bytes{Tx: 1000, Rx: 10}, bytes{Tx: 10, Rx: 1000}
	brief := &evidence.Process{TCP: &received, Accepted: received, Brief: received}
	for name, tc := range map[string]struct {
		ranks []*evidence.Process
		want  *bytes
	}{
		"both saw it":               {[]*evidence.Process{{TCP: &sent}, brief}, &bytes{Tx: 1010, Rx: 1010}},
		"only the one who accepted": {[]*evidence.Process{{TCP: &bytes{}}, brief}, &bytes{Tx: 1010, Rx: 1010}},
		"a client from outside":     {[]*evidence.Process{{TCP: &bytes{}}, {TCP: &received, Accepted: received}}, &received},
		"a rank without a figure":   {[]*evidence.Process{{}, brief}, nil},
		"a rank that was not seen":  {[]*evidence.Process{nil, brief}, nil},
		"no rank":                   {nil, nil},
	} {
		if got := TotalTCP(tc.ranks); (got == nil) != (tc.want == nil) || got != nil && *got != *tc.want {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
