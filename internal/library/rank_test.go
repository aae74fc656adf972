package library

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

func fold(lines ...string) evidence.Facts {
	var r Rank
	for _, line := range lines {
		if !strings.HasPrefix(line, " ") {
			line = "[n1:00007] " + line
		}
		r.Line([]byte(line + "\n"))
	}
	return r.Facts()
}

func entries() (all []scan.Entry) {
	for _, l := range catalogue().Libraries {
		all = append(all, slices.Concat(l.Lines...)...)
	}
	return all
}

func TestSelectedIsResolvedByContext(t *testing.T) {
	for _, c := range []struct {
		lines []string
		want  string
	}{
		{[]string{"selected ucx best priority 51", "select: component ucx selected"}, "ucx false  []"},
		{[]string{"selected ucx best priority 51", "select: component ucx selected", "select: component ucx selected"}, "ucx false  [{ucx 1 []}]"},
		{[]string{"select: component ofi selected", "selected cm best priority 25", "select: component cm selected"}, "cm false ofi []"},
		{[]string{"mca: base: components_open: opening osc components", "select: component ucx selected"}, " false  [{ucx 1 []}]"},
		{[]string{"select: component ucx selected"}, "ucx true  []"},
		{[]string{"select: component ob1 not selected / finalized"}, " false  []"},
		{[]string{"mca:base:select:(  mtl) Selected component [ofi]"}, " false  []"},
	} {
		f := fold(c.lines...)
		if got := fmt.Sprint(f.PML, " ", f.PMLInferred, " ", f.MTL, " ", f.Windows); got != c.want {
			t.Errorf("%q: got %q, want %q", c.lines, got, c.want)
		}
	}
}

func TestLanes(t *testing.T) {
	for text, want := range map[string]string{
		"UCX INFO ep_cfg[1]: tag(rc_mlx5/mlx5_0:1); rma(rc_mlx5/mlx5_0:1); ":  "ucx tag rc_mlx5 mlx5_0:1",
		"UCX INFO ep_cfg[0]: tag(self/memory tcp/eth0)":                       "ucx tag self memory self; ucx tag tcp eth0 self",
		"UCX INFO ucp_context_0 inter-node cfg#2 rma(dc/a:1) ka(ud/a:1)":      "ucx rma dc a:1 inter-node",
		"x.c:1: mtl:ofi:prov: verbs;ofi_rxm\nx.c:2: mtl:ofi:provider: mlx5_0": "libfabric tag verbs;ofi_rxm mlx5_0",
		"mtl:ofi:provider: efa\nmtl:ofi:provider:domain: rdmap0":              "libfabric tag efa rdmap0",
		"mtl:ofi:provider: rxe0": "",
	} {
		if got := strings.Join(describe(&evidence.Facts{Lanes: fold(strings.Split(text, "\n")...).Lanes}), "; "); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestTCPBesideRDMAIsNotSole(t *testing.T) {
	for lanes, want := range map[string]bool{"tag(tcp/eth0) rma(rc/a:1)": true, "tag(tcp/eth0 rc/a:1)": false, "tag(tcp/eth0 sysv/memory)": false} {
		if f := fold("UCX INFO ep_cfg[1]: " + lanes); f.Lanes[0].Sole != want {
			t.Errorf("%s: got %+v", lanes, f.Lanes)
		}
	}
}

func TestIPoIBLane(t *testing.T) {
	for lanes, want := range map[string]bool{"tcp/ib0": true, "tcp/eth0 tcp/ibp65s0": true, "tcp/eth0": false, "rc_verbs/ibp65s0:1": false} {
		if f := fold("UCX INFO ep_cfg[1]: tag(" + lanes + ")"); f.Has(evidence.IPoIBLane) != want {
			t.Errorf("%s: got %+v", lanes, f.Clues)
		}
	}
}

func TestProviderFromSettings(t *testing.T) {
	f := fold("select: component ofi selected", "selected cm best priority 25")
	for value, want := range map[string]string{"cxi": "[{libfabric cxi  tag  true false}]", "tcp;ofi_rxm,verbs": "[]", "^tcp": "[]"} {
		if got := fmt.Sprint(Given(f, []record.Setting{{Name: "FI_PROVIDER", Value: value}}).Lanes); got != want {
			t.Errorf("FI_PROVIDER=%s: got %s, want %s", value, got, want)
		}
	}
}

// Slurm's name for a node need not be its host name, and the self route may come last.
func TestTCPWithinANodeIsNotRemote(t *testing.T) {
	local := []string{"mca: bml: Using tcp btl for send to [[5,1],1] on node alias", "mca: bml: Using self btl for send to [[5,1],0] on node alias"}
	if fold(local...).Routes[0].Remote {
		t.Error("a peer on the same node counts as remote")
	}
	if !fold(append(local, "mca: bml: Using tcp btl for send to [[5,1],2] on node (null)")...).Routes[0].Remote {
		t.Error("a peer on an unnamed node counts as local")
	}
}

func TestHelpMessagesArriveLineByLine(t *testing.T) {
	f := fold(" No OpenFabrics connection schemes reported that they were able to be", "   Local device: qedr0", "   Local port: 1")
	if len(f.Clues) != 1 || f.Clues[0].Kind != evidence.NoCPC || f.Clues[0].Device != "qedr0:1" {
		t.Errorf("got %+v", f.Clues)
	}
}

func TestFactsStaySmall(t *testing.T) {
	var lines []string
	for i := range 10000 {
		lines = append(lines, fmt.Sprintf("mca: bml: Using tcp btl for send to [[5,1],%d] on node m%d", i*7%10000, i),
			"pt2pt component destroying window with id 3", fmt.Sprintf("connect() to 10.0.0.1:%d failed: x", i))
	}
	f := fold(lines...)
	text, _ := json.Marshal(f)
	if f.Routes[0].Peers.String() != "0-9999" || f.Windows[0].Count != 10000 || len(text) > 8<<10 {
		t.Errorf("%d bytes: %.500s", len(text), text)
	}
}

func FuzzRank(f *testing.F) {
	for _, e := range entries() {
		f.Add([]byte("[n1:7] " + strings.NewReplacer("%", "1/a", "*", "x ").Replace(e.Pattern)))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var r Rank
		r.Line(line)
		if text, err := json.Marshal(r.Facts()); err != nil || !json.Valid(text) {
			t.Errorf("%s: %v", text, err)
		}
	})
}
