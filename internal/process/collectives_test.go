package process

import (
	"slices"
	"testing"
	"time"

	"jobwire/internal/record"
)

func TestLanesOfCollectives(t *testing.T) {
	const gloo = "gloo"
	nccl, port := []string{record.NCCL}, []string{"hca:1"}
	setUp, bulk := amongRanks{"eth0": 9000}, amongRanks{"eth0": 9000, "ib0": 1 << 30}
	ucx := &mpi{library: record.Library{Name: record.OpenMPI}, netmod: record.UCX}
	overTCP := &mpi{library: record.Library{Name: record.OpenMPI}}
	for name, tc := range map[string]struct {
		kernel    kernel
		mpi       *mpi
		libraries []string
		want      string
	}{
		"no device":                        {kernel{onlyTCP: true, among: setUp}, nil, nccl, "nccl socket eth0"},
		"the interface with the payload":   {kernel{onlyTCP: true, among: bulk}, nil, []string{gloo}, "gloo tcp ib0"},
		"a queue pair beside set-up":       {kernel{ports: port, proxyPorts: port, among: setUp}, nil, nccl, "nccl verbs hca:1"},
		"an open device beside set-up":     {kernel{among: setUp, portsMoved: true}, nil, nccl, ""},
		"a device that it only probed":     {kernel{among: bulk, payload: true, portsMoved: true}, nil, nccl, "nccl socket ib0"},
		"a plugin's device":                {kernel{among: setUp, provider: "cxi"}, nil, nccl, "nccl cxi"},
		"a device that may be the MPI's":   {kernel{among: setUp, provider: "cxi"}, overTCP, nccl, ""},
		"MPI over TCP starts it":           {kernel{ports: port, proxyPorts: port, among: setUp}, overTCP, nccl, "nccl verbs hca:1"},
		"MPI has the queue pairs":          {kernel{ports: port, mpiPorts: port, among: bulk, payload: true, portsMoved: true}, ucx, nccl, "ucx verbs hca:1, nccl socket ib0"},
		"both, beside an MPI on RDMA":      {kernel{ports: port, mpiPorts: port, proxyPorts: port, among: bulk, payload: true}, ucx, nccl, "ucx verbs hca:1"},
		"sockets that may be the MPI's":    {kernel{among: bulk, payload: true, portsMoved: true}, overTCP, nccl, ""},
		"Gloo beside NCCL on RDMA":         {kernel{ports: port, among: bulk, payload: true}, nil, []string{record.NCCL, gloo}, "nccl verbs hca:1, gloo tcp ib0"},
		"sockets go to the first of those": {kernel{onlyTCP: true, among: bulk}, nil, []string{record.NCCL, gloo}, "nccl socket ib0"},
	} {
		if got := listed(tc.kernel.lanes(tc.mpi, false, tc.libraries)); got != tc.want {
			t.Errorf("%s: the lanes are %q, want %q", name, got, tc.want)
		}
	}
}

func TestKeepAlivesAreNoPayload(t *testing.T) {
	if sent := (amongRanks{"eth0": 100 << 20}); sent.isPayload(24*time.Hour) || !sent.isPayload(time.Minute) {
		t.Error("100 MiB are payload in a minute, and not in a day")
	}
}

func TestWhoseQueuePairs(t *testing.T) {
	const main, background, proxy, datagram = 10, 11, 12, 4
	r := &Rank{main: &member{pid: main}}
	addPorts(map[queuePair]bool{
		{main, reliableConnected, readyToSend, "a:1"}:       true,
		{background, datagram, readyToSend, "b:1"}:          true,
		{background, reliableConnected, readyToSend, "b:1"}: true,
		{proxy, reliableConnected, readyToSend, "c:1"}:      true,
		{proxy, reliableConnected, 0, "d:1"}:                true,
	}, map[int]*Rank{main: r, background: r, proxy: r})
	if !slices.Equal(r.mpiPorts, []string{"a:1", "b:1"}) || !slices.Equal(r.proxyPorts, []string{"c:1"}) || len(r.ports) != 3 {
		t.Errorf("of %v, the MPI has %v and the proxy %v", r.ports, r.mpiPorts, r.proxyPorts)
	}
}
