package counters_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// plant writes one moment (0 or 1) of a tree. Each line is "PATH VALUE", "PATH BEFORE..AFTER" or "PATH -> TARGET". A value
// that is empty at that moment leaves the file out, and "hang" makes a file that never answers.
func plant(t testing.TB, text string, moment int) string {
	t.Helper()
	root := t.TempDir()
	expand := strings.NewReplacer("IB/", "class/infiniband/", "NET/", "class/net/", "/P/", "/ports/1/")
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		target, isLink := strings.CutPrefix(value, "-> ")
		if values := strings.Split(value, ".."); len(values) == 2 && !isLink {
			value = values[moment]
		}
		if name == "" || value == "" {
			continue
		}
		path := filepath.Join(root, expand.Replace(name))
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		switch {
		case err != nil:
		case isLink:
			err = os.Symlink(target, path)
		case value == "hang":
			err = unix.Mkfifo(path, 0o644)
		default:
			err = os.WriteFile(path, []byte(value+"\n"), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func usageOf(t *testing.T, text string, src counters.Source) counters.Usage {
	t.Helper()
	var snapshots [2]evidence.Snapshot
	for moment := range snapshots {
		src.Sysfs = plant(t, text, moment)
		src.Proc = src.Sysfs + "/proc"
		if src.Timeout == 0 {
			src.Timeout = time.Minute
		}
		snapshots[moment] = counters.Take(src)
	}
	return counters.Diff(&snapshots[0], &snapshots[1])
}

// port writes a port's standard byte counters, and netdev an interface's.
func port(device, sent, received string) string {
	return fmt.Sprintf("IB/%[1]s/counters/port_xmit_data %[2]s\nIB/%[1]s/counters/port_rcv_data %[3]s\n", device, sent, received)
}

func netdev(name, sent, received string, files ...string) string {
	files = append(files, "statistics/tx_bytes "+sent, "statistics/rx_bytes "+received)
	return "NET/" + name + "/" + strings.Join(files, "\nNET/"+name+"/") + "\n"
}

const hardware = "device/uevent DRIVER=igb"

func TestAReadThatHangsCostsOnlyItself(t *testing.T) {
	u := usageOf(t, port("mlx5_0/P", "0..hang", "0..1")+port("mlx5_1/P", "0..10", "0..20")+
		"IB/mlx5_1/P/counters/link_downed hang\n"+netdev("eth0", "0..5", "0..6"), counters.Source{Timeout: 500 * time.Millisecond})
	if got, want := showAll(u), "rdma 40/80 estimated devices_missing, ethernet 5/6 measured, ipoib 0/0 measured"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestExcludedDevicesAreNotRead(t *testing.T) {
	tree := port("mlx5_0/P", "hang", "hang") + port("mlx4_0/P", "0..1", "0..2") + port("mlx4_0/ports/2", "hang", "hang") +
		netdev("eth0", "0..5", "0..6")
	for exclude, want := range map[string]string{
		"mlx5_0 mlx4_0:2": "rdma 4/8 measured, ethernet 5/6 measured, ipoib 0/0 measured",
		"mlx* eth0":       "rdma ?/? unknown, ethernet ?/? unknown, ipoib 0/0 measured",
	} {
		if got := showAll(usageOf(t, tree, counters.Source{Exclude: strings.Fields(exclude)})); got != want {
			t.Errorf("without %s: got %s, want %s", exclude, got, want)
		}
	}
}

func TestAbsentHardwareIsZeroAndAnAbsentTreeUnknown(t *testing.T) {
	for tree, want := range map[string]string{
		"":                               "rdma ?/? unknown, ethernet ?/? unknown, ipoib ?/? unknown",
		netdev("lo", "0..9", "0..9"):     "rdma 0/0 measured, ethernet 0/0 measured, ipoib 0/0 measured",
		port("mlx5_0/P", "0..1", "0..1"): "rdma 4/4 measured, ethernet ?/? unknown, ipoib ?/? unknown",
	} {
		if got := showAll(usageOf(t, tree, counters.Source{})); got != want {
			t.Errorf("%q: got %s, want %s", tree, got, want)
		}
	}
}

func TestADeviceInTheRecord(t *testing.T) {
	u := usageOf(t, port("mlx5_0/P", "18446744073709551000..18446744073709551010", "7..7")+`
		IB/mlx5_0/P/state 4: ACTIVE
		IB/mlx5_0/P/link_layer InfiniBand
		IB/mlx5_0/P/counters/symbol_error 0..3
		IB/mlx5_0/P/counters/link_downed 2..2
		IB/mlx5_0/P/counters/port_xmit_wait 4294967295
		IB/mlx5_0/P/counters/port_rcv_errors 9..1
		IB/mlx5_0/P/hw_counters/lifespan 10..12
		IB/mlx5_0/P/hw_counters/out_of_sequence 5..12`, counters.Source{})
	want := []record.Device{{
		Name: "mlx5_0:1", Driver: new("mlx5_core"), Class: record.ClassRDMA, State: new("active"), LinkLayer: new(evidence.InfiniBand),
		Traffic: record.NewFlow(40, 0, record.Measured),
		Counters: []record.Counter{
			{Name: "port_xmit_data", UnitBytes: new(4), Before: new("18446744073709551000"), After: new("18446744073709551010")},
			{Name: "port_rcv_data", UnitBytes: new(4), Before: new("7"), After: new("7")},
		},
		Errors: []record.PortError{{Name: "symbol_error", Kind: record.LinkError, Count: 3}, {Name: "out_of_sequence", Kind: record.Loss, Count: 7}},
	}}
	if diff := cmp.Diff(want, u.Devices); diff != "" {
		t.Error(diff)
	}
}

func TestAnErrorCounterThatWasUnreadableDidNotRise(t *testing.T) {
	u := usageOf(t, "IB/mlx5_0/P/counters/symbol_error N/A (no PMA)..500\nIB/mlx5_0/P/counters/link_downed 0", counters.Source{})
	if errors := u.Devices[0].Errors; len(errors) != 0 {
		t.Errorf("got %v", errors)
	}
}

func TestSnapshotOfTheSecondRelease(t *testing.T) {
	s := mustRead(t, contents(t, "../../testdata/formats/v1-0.2.0/snapshot.json"))
	if s.Host != "head" || s.Devices[0].RateBits != 1e10 || s.Devices[0].Counters["rx_bytes"] == 0 {
		t.Errorf("got %+v", s)
	}
}

// Snapshots are stored in spools and node reports, so every later release must read this one.
func TestFormatVersion1(t *testing.T) {
	stored := mustRead(t, contents(t, "../../testdata/formats/v1/snapshot.json"))
	empty := mustRead(t, contents(t, "../../testdata/formats/v1/snapshot.json"))
	for i, d := range empty.Devices {
		empty.Devices[i].Errors = nil
		for name := range d.Counters {
			d.Counters[name] = 0
		}
	}
	empty.Storage[0] = record.Storage{Name: "lustre"}
	u := counters.Diff(empty, stored)
	if got, want := showAll(u), "rdma 3900/7800 estimated, ethernet 50/60 measured, ipoib 100/200 measured"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if stored.Host != "n1" || stored.BootID == "" || stored.Time.IsZero() || u.Storage[0].RxBytes != 8 || u.Devices[0].Errors[0].Count != 2 {
		t.Errorf("got %+v and %+v", stored, u)
	}
}

func BenchmarkTake(b *testing.B) {
	for b.Loop() {
		counters.Take(counters.Source{})
	}
}

func TestLossAndPausesAreShares(t *testing.T) {
	const mlx5 = "IB/mlx5_0/P/counters/port_xmit_data 0..1024000\nIB/mlx5_0/P/counters/port_rcv_data 0..1024\n" // 1,000 full packets
	const cxi = "class/cxi/cxi0/device/telemetry/"
	for tree, want := range map[string]string{
		mlx5 + "IB/mlx5_0/P/counters/port_xmit_discards 0":                                                                                       "? ?",
		mlx5 + "IB/mlx5_0/P/hw_counters/packet_seq_err 0":                                                                                        "0 ?",
		mlx5 + "IB/mlx5_0/P/hw_counters/packet_seq_err 5..35\nIB/mlx5_0/P/hw_counters/out_of_sequence 0..20":                                     "0.03 ?",
		mlx5 + "IB/mlx5_0/P/hw_counters/packet_seq_err 0..30\nIB/mlx5_0/P/counters/port_xmit_packets 0..60000":                                   "0.0005 ?",
		mlx5 + "IB/mlx5_0/P/hw_counters/packet_seq_err 0\nIB/mlx5_0/P/hw_counters/np_cnp_sent 0..900":                                            "0 ?",
		cxi + "hni_tx_paused_1 0@1.5..2000000000@9.5\n" + cxi + "hni_pkts_sent_by_tc_0 0@1.5..400@9.5\n" + cxi + "pct_spt_timeouts 0@1.5..4@9.5": "0.01 0.25",
	} {
		before, after := counters.Take(counters.Source{Sysfs: plant(t, tree, 0)}), counters.Take(counters.Source{Sysfs: plant(t, tree, 1)})
		after.Time = before.Time.Add(8 * time.Second)
		d := counters.Diff(&before, &after).Devices[0]
		if got := strings.ReplaceAll(fmt.Sprint(record.Or(d.LostShare, -1), record.Or(d.PausedShare, -1)), "-1", "?"); got != want {
			t.Errorf("%s\ngot %s, want %s", tree, got, want)
		}
	}
}

func TestABondedPortHasTheRateOfItsWorkingMembers(t *testing.T) {
	for _, c := range []struct {
		bond, second string
		want         uint64
	}{{"200000", "up", 200e9}, {"200000", "down", 100e9}, {"100000", "up", 100e9}} { // in the last, one member stands by
		member := func(name, state string) string {
			return netdev(name, "0", "0", hardware, "speed 100000", "operstate "+state, "master -> ../bond0")
		}
		u := usageOf(t, port("mlx5_bond_0/P", "0", "0")+member("p0", "up")+member("p1", c.second)+
			netdev("bond0", "0", "0", "bonding/mode 4", "lower_p0 -> ../p0", "lower_p1 -> ../p1", "speed "+c.bond)+`
			IB/mlx5_bond_0/P/state 4: ACTIVE
			IB/mlx5_bond_0/P/link_layer Ethernet
			IB/mlx5_bond_0/P/rate 100 Gb/sec (4X EDR)
			IB/mlx5_bond_0/P/gid_attrs/ndevs/0 bond0`, counters.Source{})
		if port := u.Devices[0]; *port.RateBits != c.want || record.Or(port.Bond, "") != "bond0" || record.Or(u.Devices[2].Bond, "") != "bond0" {
			t.Errorf("%+v: got %d bits a second on %v", c, *port.RateBits, port.Bond)
		}
	}
}

func TestAnUplinkThatRepeatsItsPortCountsOnce(t *testing.T) {
	const roce = "IB/mlx5_0/P/link_layer Ethernet\nIB/mlx5_0/P/gid_attrs/ndevs/0 p0\n"
	for bytes, want := range map[string]uint64{"0..8008000000": 8e6, "0..12000000000": 12e9, "0..7000000000": 7e9} {
		u := usageOf(t, roce+port("mlx5_0/P", "0..2000000000", "0..2000000000")+netdev("p0", bytes, bytes, hardware), counters.Source{})
		if got := *u.Traffic.Ethernet.TxBytes; got != want {
			t.Errorf("%s: Ethernet sent %d, want %d", bytes, got, want)
		}
	}
}
