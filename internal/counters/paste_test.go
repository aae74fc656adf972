package counters_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/counters"
	"jobwire/internal/counters/paste"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

func show(f record.Flow) string {
	figure := func(n *uint64) string {
		if n == nil {
			return "?"
		}
		return fmt.Sprint(*n)
	}
	words := []string{figure(f.TxBytes) + "/" + figure(f.RxBytes), string(f.Basis)}
	for _, c := range f.Caveats {
		words = append(words, string(c))
	}
	return strings.Join(words, " ")
}

func showAll(u counters.Usage) string {
	return fmt.Sprintf("rdma %s, ethernet %s, ipoib %s", show(u.Traffic.RDMA), show(u.Traffic.Ethernet), show(u.Traffic.IPoIB))
}

const noCounters = "no counters"

// pasted returns the traffic in a paste, or the error.
func pasted(text string) string {
	var p paste.Paste
	for line := range strings.Lines(text) {
		p.Line([]byte(line))
	}
	earlier, later, err := p.Pair()
	switch {
	case err != nil:
		return err.Error()
	case earlier == nil:
		return noCounters
	}
	return showAll(counters.Diff(earlier, later))
}

func prefixed(prefix string) func(string) string {
	return func(s string) string { return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix) }
}

// manglings are what mail, editors and launchers do to text.
var manglings = map[string]func(string) string{
	"clean":        func(s string) string { return s },
	"quoted":       prefixed("> > "),
	"indented":     prefixed("\t    "),
	"srun label":   prefixed(" 0: "),
	"pdsh label":   prefixed("n17: "),
	"mpirun tag":   prefixed("[1,0]<stdout>:"),
	"time stamp":   prefixed("[12:00:59] "),
	"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"double space": func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n") },
	"no-break":     func(s string) string { return strings.ReplaceAll(s, " ", "\u00a0") },
	"joined":       func(s string) string { return strings.ReplaceAll(s, "\n", " ") },
	"wrapped": func(s string) string {
		var out strings.Builder
		for line := range strings.Lines(s) {
			if i := strings.LastIndexByte(line[:min(len(line), 40)], ' '); i > 0 && len(line) > 40 {
				line = line[:i] + "\n" + line[i+1:]
			}
			out.WriteString(line)
		}
		return out.String()
	},
}

// forms show a node at a moment when it has sent [1] and received [2] bytes or counts.
var forms = map[string]struct{ text, want string }{
	"ethtool": {`$ ethtool -S ens1
NIC statistics:
     rx_bytes: %[2]d
     tx_bytes: %[1]d
     tx0_bytes: %[1]d
     rx_vport_rdma_unicast_bytes: %[2]d0
     tx_vport_rdma_unicast_bytes: %[1]d0
     rx_vport_rdma_multicast_bytes: %[2]d
     tx_vport_rdma_multicast_bytes: 0
     tx_bytes_phy: %[1]d00
`, "rdma 7000/3300 measured, ethernet 700/300 measured, ipoib ?/? unknown"},
	"ethtool of two nameless adapters": {`rx_vport_rdma_unicast_bytes: %[2]d
tx_vport_rdma_unicast_bytes: %[1]d
rx_vport_rdma_unicast_bytes: %[2]d0
tx_vport_rdma_unicast_bytes: %[1]d0
`, "rdma 7700/3300 measured, ethernet ?/? unknown, ipoib ?/? unknown"},
	"ethtool with queues only": {`queue_0_tx_bytes: %[1]d
queue_0_rx_bytes: %[2]d
queue_1_tx_bytes: %[1]d
queue_1_rx_bytes: 5
`, "rdma ?/? unknown, ethernet 1400/300 measured, ipoib ?/? unknown"},
	"ethtool and ifconfig of one interface": {`[alice@n1 ~]$ ethtool -S fabric | grep bytes
     rx_bytes: %[2]d
     tx_bytes: %[1]d
[alice@n1 ~]$ ifconfig fabric
fabric: flags=4163<UP,BROADCAST,RUNNING,MULTICAST>  mtu 1500
        RX packets 9  bytes %[2]d (1.0 KiB)
        TX packets 9  bytes %[1]d (1.0 KiB)
`, "rdma ?/? unknown, ethernet 700/300 measured, ipoib ?/? unknown"},
	"ifconfig": {`uplink: flags=5187<UP,BROADCAST,RUNNING,MASTER,MULTICAST>  mtu 1500
        RX packets 9  bytes %[2]d (1.0 KiB)
        TX packets 9  bytes %[1]d (1.0 KiB)

eth0: flags=6211<UP,BROADCAST,RUNNING,SLAVE,MULTICAST>  mtu 1500
        ether 02:00:00:00:00:01  txqueuelen 1000  (Ethernet)
        RX packets 9  bytes %[2]d (1.0 KiB)
        RX errors 0  dropped 0  overruns 0  frame 0
        TX packets 9  bytes %[1]d (1.0 KiB)
        TX errors 0  dropped 0 overruns 0  carrier 0  collisions 0

fast0: flags=4163<UP,BROADCAST,RUNNING,MULTICAST>  mtu 2044
        infiniband 00:00:10:87:FE:80:00:00:00:00:00:00:00:00:00:00:00:00:00:00  txqueuelen 256  (InfiniBand)
        RX packets 9  bytes %[2]d0 (1.0 KiB)
        TX packets 9  bytes %[1]d0 (1.0 KiB)

lo: flags=73<UP,LOOPBACK,RUNNING>  mtu 65536
        RX packets 9  bytes %[1]d (1.0 KiB)
        TX packets 9  bytes %[1]d (1.0 KiB)
`, "rdma ?/? unknown, ethernet 700/300 measured, ipoib 7000/3000 measured"},
	"old ifconfig": {`eth0      Link encap:Ethernet  HWaddr 02:00:00:00:00:01
          inet6 addr: fe80::1/64 Scope:Link
          RX packets:9 errors:0 dropped:0 overruns:0 frame:0
          TX packets:9 errors:0 dropped:0 overruns:0 carrier:0
          RX bytes:%[2]d (1.0 KiB)  TX bytes:%[1]d (1.0 KiB)

fast0     Link encap:InfiniBand  HWaddr 80:00:00:48:FE:80
          RX bytes:%[2]d0 (1.0 KiB)  TX bytes:%[1]d0 (1.0 KiB)

lo        Link encap:Local Loopback
          RX bytes:%[1]d (1.0 KiB)  TX bytes:%[1]d (1.0 KiB)
`, "rdma ?/? unknown, ethernet 700/300 measured, ipoib 7000/3000 measured"},
	"ip -s -s link": {`2: eno1: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc mq master lan state UP qlen 1000
    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff
    altname enp3s0
    RX:  bytes packets errors dropped  missed   mcast
         %[2]d       9      0       0       0       0
    RX errors:  length    crc   frame    fifo overrun
                     1      2       3       4       5
    TX:  bytes packets errors dropped carrier collsns
         %[1]d       9      0       0       0       0
    TX errors: aborted   fifo  window heartbt transns
                     0      0       0       0       2
3: lan: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500
    RX: bytes  packets  errors  dropped overrun mcast
    %[2]d      9        0       0       0       0
    TX: bytes  packets  errors  dropped carrier collsns
    %[1]d      9        0       0       0       0
4: storage@eno1: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500
    RX: bytes  packets  errors  dropped overrun mcast
    %[2]d      9        0       0       0       0
    TX: bytes  packets  errors  dropped carrier collsns
    %[1]d      9        0       0       0       0
`, "rdma ?/? unknown, ethernet 700/300 measured, ipoib ?/? unknown"},
	"paths": {`/sys/class/infiniband/hfi1_0/ports/1/state:4: ACTIVE
/sys/class/infiniband/hfi1_0/ports/1/counters/port_xmit_data:%[1]d
/sys/class/infiniband/hfi1_0/ports/1/counters/port_rcv_data: %[2]d
/sys/devices/pci0000:00/0000:00:02.0/net/ib0/statistics/tx_bytes:%[1]d
/sys/class/net/ib0/statistics/rx_bytes:%[2]d
`, "rdma 4900/2100 estimated, ethernet ?/? unknown, ipoib 700/300 measured"},
	"relative paths": {`mlx5_0/ports/1/counters/port_xmit_data:%[1]d
./mlx5_0/ports/1/counters/port_rcv_data:%[2]d
`, "rdma 2800/1200 measured, ethernet ?/? unknown, ipoib ?/? unknown"},
	"file names after cd": {`$ cd /sys/class/infiniband/hfi1_0/ports/1/counters; grep . *data
port_rcv_data:%[2]d
port_xmit_data:%[1]d
`, "rdma 5600/2400 measured, ethernet ?/? unknown, ipoib ?/? unknown"},
	"cat": {`$ cat /sys/class/infiniband/qib0/ports/1/counters/port_xmit_data /sys/class/infiniband/qib0/ports/1/counters/port_rcv_data
%[1]d
%[2]d
`, "rdma 2800/1200 measured, ethernet ?/? unknown, ipoib ?/? unknown"},
	"one direction": {"/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data:%[1]d\n",
		"rdma 2800/? unknown, ethernet ?/? unknown, ipoib ?/? unknown"},
	"jobwire snapshot": {`{
  "snapshot": 1,
  "devices": [
    {
      "name": "efa_0:1", "class": "rdma", "driver": "efa",
      "counters": {
        "rx_bytes": %[2]d,
        "tx_bytes": %[1]d
      }
    }
  ]
}
`, "rdma 700/300 measured, ethernet 0/0 measured, ipoib 0/0 measured"},
}

const logLines = "[n1:4711] select: init of component openib returned failure\nresidual after 10 steps: 3\n"

func TestEveryFormInEveryShape(t *testing.T) {
	for name, form := range forms {
		early, late := fmt.Sprintf(form.text, 1000, 2000), fmt.Sprintf(form.text, 1700, 2300)
		for layout, text := range map[string]string{
			"banners":     "=== BEFORE ===\n" + early + logLines + "===AFTER===\n" + late,
			"after first": "The counters before and after:\n# After the run\n" + late + "\n# Before the run\n" + early + logLines,
			"one heading": early + "and afterwards, or after:\n" + late,
			"files":       "$ cat n1.before.txt\n" + early + "$ cat n1.after.txt\n" + late,
		} {
			for mangling, change := range manglings {
				if got := pasted(change(text)); got != form.want {
					t.Errorf("%s, %s, %s:\n got %s\nwant %s", name, layout, mangling, got, form.want)
				}
			}
		}
		if got := showAll(counters.Diff(mustRead(t, early), mustRead(t, late))); got != form.want {
			t.Errorf("%s in two files:\n got %s\nwant %s", name, got, form.want)
		}
	}
}

func eth(name string, sent int) string {
	return fmt.Sprintf("%s\nRX packets 1 bytes 5 (5 B)\nTX packets 1 bytes %d (1 KiB)\n", name, sent)
}

func TestHeadingsAndMistakes(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a heading per interface": {
			eth("eth0 counters before:", 1) + eth("eth0 counters after:", 8) + eth("Before (eth2):", 10) + eth("After (eth2):", 30),
			"ethernet 27/0 measured",
		},
		"named once":      {eth("eth0:\nbefore", 1) + eth("after", 8), "ethernet 7/0 measured"},
		"no headings":     {eth("$ ifconfig eth0", 1) + logLines[:60] + eth("$ ifconfig eth0", 8), "ethernet 7/0 measured"},
		"quoted again":    {strings.Repeat(eth("eth0 before", 1)+eth("eth0 after", 8), 2), "ethernet 7/0 measured"},
		"only a log":      {logLines + "eth0: <BROADCAST,UP> mtu 1500\n" + `{"snapshot": "daily"}`, noCounters},
		"swapped":         {eth("eth0 before", 8) + eth("eth0 after", 1), "swapped: no counter rises, and tx_bytes of eth0 falls from 8 to 1"},
		"a simulation":    {`{"snapshot": 1, "time": 0.5}` + "\n" + `{"snapshot": 2, "cut`, noCounters},
		"one snapshot":    {eth("eth0 before", 8), "shown only once"},
		"one JSON":        {`{"snapshot":1,"devices":[]}`, "shown only once"},
		"other devices":   {eth("eth0 before", 1) + eth("eth1 after", 8), "no device in common"},
		"two nodes":       {eth("eth0 before", 1) + eth("eth0 before", 2) + eth("eth0 after", 8), "tx_bytes of eth0 is there twice"},
		"rounded":         {"2: eth0: <UP> mtu 1\nRX: bytes packets\n 493M 12.7k 0 0 0 0\n", "without -h"},
		"JSON cut short":  {`{"snapshot":1,"devices":[{"name":`, "cut short"},
		"a later format":  {`{"snapshot":2,"devices":[]}`, "has format 2"},
		"different hosts": {`{"snapshot":1,"host":"a","devices":[]} {"snapshot":1,"host":"b","devices":[]}`, "different nodes, a and b"},
		"swapped in time": {
			`{"snapshot":1,"time":"2026-01-01T00:01:00Z","devices":[]}` + "\n" + `{"snapshot":1,"time":"2026-01-01T00:00:00Z","devices":[]}`,
			"swapped: \"after\" was taken 1m0s earlier",
		},
		"too many": {strings.Repeat("rx_bytes: 1\n", 200_000+1), "more than 200000 counters"},
	} {
		if got := pasted(c.text); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestOnlyCountersAreTaken(t *testing.T) {
	for line, want := range map[string]bool{
		"  rx_bytes: 12": true,
		"/sys/class/net/eth0/statistics/tx_bytes:1":        true,
		"[n1:4711] mca: base: close: rx_bytes: 12":         false,
		"  Local device: mlx5_0":                           false,
		"cannot open /sys/class/infiniband/mlx5_0: denied": false,
	} {
		if _, err := paste.Read(strings.NewReader(line)); (err == nil) != want {
			t.Errorf("%q: %v", line, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":              "no counters found",
		logLines:        "no counters found",
		`{"schema": 1}`: "no counters found",
		eth("eth0 before", 1) + eth("eth0 after", 2): "both before and after",
		strings.Repeat(" ", (16<<20)+1):              "more than 16 MiB",
	} {
		if _, err := paste.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

// FuzzPaste checks that any text gives an error or two snapshots, and that those mean the same once stored.
func FuzzPaste(f *testing.F) {
	for _, form := range forms {
		f.Add("before\n" + fmt.Sprintf(form.text, 1, 2) + "after\n" + fmt.Sprintf(form.text, 3, 4))
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = paste.Read(strings.NewReader(text))
		var p paste.Paste
		for line := range strings.Lines(text) {
			p.Line([]byte(line))
		}
		earlier, later, err := p.Pair()
		if (earlier == nil) != (later == nil) || err != nil && earlier != nil {
			t.Fatalf("got %v, %v, %v", earlier, later, err)
		}
		var stored [2]*evidence.Snapshot
		if data, err := json.Marshal([2]*evidence.Snapshot{earlier, later}); err != nil || json.Unmarshal(data, &stored) != nil {
			t.Fatalf("cannot store %s: %v", data, err)
		}
		if got, want := showAll(counters.Diff(stored[0], stored[1])), showAll(counters.Diff(earlier, later)); got != want {
			t.Errorf("stored: %s; fresh: %s", got, want)
		}
	})
}

func BenchmarkPasteLine(b *testing.B) {
	for name, line := range map[string]string{
		"log":     "[node57.cluster:118902] mca: base: components_register: found loaded component openib",
		"program": "Step 120 of 4000: residual 1.25e-07, energy -1234.5678, wall time 12.5 s in solver_main",
	} {
		b.Run(name, func(b *testing.B) {
			var p paste.Paste
			for text := []byte(line); b.Loop(); {
				p.Line(text)
			}
		})
	}
}

func TestTheQueuesInEthtoolsOutputCountOnce(t *testing.T) {
	for name, output := range map[string]string{
		"queues and a total": "[0]: rx_bytes: @\n[0]: tx_bytes: @\n[1]: rx_bytes: @\n[1]: tx_bytes: @\nrx_bytes: $\ntx_bytes: $\n",
		"queues alone":       "rxq0: rx_bytes: @\nrxq1: rx_bytes: @\ntxq0: tx_bytes: @\ntxq1: tx_bytes: @\n",
		"octets":             "rx_octets: $\ntx_octets: $\n",
		"names with blanks":  "[hw] rx bytes: $\n[hw] rx mcast bytes: @\n[hw] tx bytes: $\n[drv] tx conf bytes: $\n",
		"headed queues": "Tx Queue#: 0\nTSO bytes tx: @\nucast bytes tx: @\nTx Queue#: 1\nucast bytes tx: @\n" +
			"Rx Queue#: 0\nucast bytes rx: @\nmcast bytes rx: @\n",
	} {
		reading := func(queue, total string) string { return strings.NewReplacer("@", queue, "$", total).Replace(output) }
		if got := pasted(reading("10", "20") + reading("60", "120")); !strings.Contains(got, "ethernet 100/100 measured") {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
