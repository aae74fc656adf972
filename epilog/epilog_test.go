package epilog_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/epilog"
	"jobwire/internal/config"
	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/record"
	"jobwire/internal/store"
	"jobwire/internal/store/storetest"
	"jobwire/prolog"
)

// testNode is a node with one interface, on which job 42 runs alone.
type testNode struct {
	*testing.T
	cfg   config.Config
	env   map[string]string
	store *store.Store
}

func newNode(t *testing.T) *testNode {
	t.Helper()
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	s, cfg := storetest.New(t)
	cfg.SpoolDir, cfg.Sysfs, cfg.StoreUser = t.TempDir(), t.TempDir(), "root"
	return &testNode{t, cfg, map[string]string{
		"SLURM_CLUSTER_NAME": "lab", "SLURM_JOB_ID": "42", "SLURM_JOB_UID": strconv.Itoa(os.Getuid()),
		"SLURM_JOB_PARTITION": "main", "SLURM_NODELIST": "n[1-2]", "SLURMD_NODENAME": "n1",
	}, s}
}

func (n *testNode) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// run runs a hook and its follow-up, with the interface's counters at a value.
func (n *testNode) run(work supervise.Work, bytes string) error {
	n.Helper()
	dir := filepath.Join(n.cfg.Sysfs, "class/net/eth0/statistics")
	n.must(errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(dir+"/tx_bytes", []byte(bytes), 0o600), os.WriteFile(dir+"/rx_bytes", []byte(bytes), 0o600)))
	getenv := func(name string) string { return n.env[name] }
	followUp, err := work(supervise.Call{Config: n.cfg, Getenv: getenv, Due: time.Now().Add(time.Minute)})
	if followUp != nil {
		err = errors.Join(err, followUp())
	}
	return err
}

// watch leaves what the job's watcher would, if the job has one.
func (n *testNode) watch(launches int) {
	n.Helper()
	folder, err := os.Open(n.cfg.SpoolDir + "/capture/42")
	if err != nil {
		return
	}
	defer folder.Close()
	report, err := evidence.Encode(evidence.Report{Launches: make([]evidence.Launch, launches), Gaps: []evidence.Gap{evidence.GapNoEpilog}})
	n.must(errors.Join(err, spool.Watched{Complete: true, Report: report}.Save(folder)))
}

type summary struct {
	Sent     uint64 // 0 if unknown
	Launches int
	Gaps     []evidence.Gap
}

func (n *testNode) expect(want ...summary) {
	n.Helper()
	incoming, err := n.store.Incoming("lab")
	n.must(err)
	var got []summary
	for _, delivery := range incoming[42] {
		r, err := n.store.Peek(delivery, evidence.Read)
		n.must(err)
		got = append(got, summary{record.Or(counters.Diff(r.Before, r.After).Traffic.Ethernet.TxBytes, 0), len(r.Launches), r.Gaps})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		n.Errorf("reports in the store (-want +got):\n%s", diff)
	}
}

func TestSettingsDecideWhatIsReported(t *testing.T) {
	small := func(cfg *config.Config) { cfg.MinNodes = 3 }
	for name, c := range map[string]struct {
		set      func(*config.Config)
		option   string
		captures bool
		want     []summary
	}{
		"the defaults":        {func(*config.Config) {}, "", true, []summary{{600, 1, nil}}},
		"watch off":           {func(cfg *config.Config) { cfg.Watch = false }, "on", true, []summary{{600, 0, nil}}},
		"capture off":         {func(cfg *config.Config) { cfg.Capture = "off" }, "on", false, []summary{{600, 0, nil}}},
		"another partition":   {func(cfg *config.Config) { cfg.Partitions = []string{"gpu"} }, "on", false, nil},
		"this partition":      {func(cfg *config.Config) { cfg.Partitions = []string{"gpu", "main"} }, "", false, []summary{{600, 0, nil}}},
		"just large enough":   {func(cfg *config.Config) { cfg.MinNodes = 2 }, "", false, []summary{{600, 0, nil}}},
		"small":               {small, "", false, nil},
		"small, --jobwire":    {small, "on", false, []summary{{600, 0, nil}}},
		"small, jobwire run":  {small, "", true, []summary{{0, 1, []evidence.Gap{evidence.GapSmallJob}}}},
		"small, all, no MPI":  {func(cfg *config.Config) { small(cfg); cfg.Capture = "all" }, "", false, nil},
		"small, all, and MPI": {func(cfg *config.Config) { small(cfg); cfg.Capture = "all" }, "", true, []summary{{600, 1, nil}}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			c.set(&n.cfg)
			n.env["SPANK_JOBWIRE"] = c.option
			n.must(n.run(prolog.Run, "100"))
			if occupied, _ := filepath.Glob(n.cfg.SpoolDir + "/windows/42.*"); len(occupied) != 1 {
				t.Error("the job does not mark the node as occupied")
			}
			n.watch(map[bool]int{true: 1}[c.captures])
			n.must(n.run(epilog.Run, "700"))
			n.expect(c.want...)
			if left, _ := filepath.Glob(n.cfg.SpoolDir + "/*/*42*"); len(left) > 0 {
				t.Errorf("left %q", left)
			}
		})
	}
}

// No program stands beside the test, so the prolog's watcher never starts.
func TestALostWatcherCostsOnlyTheRanks(t *testing.T) {
	n := newNode(t)
	n.must(n.run(prolog.Run, "100"))
	n.must(n.run(epilog.Run, "700"))
	n.expect(summary{600, 0, []evidence.Gap{evidence.GapWatcherLost}})
}

func TestAJobFromBeforeTheUpgradeKeepsItsRanks(t *testing.T) {
	n := newNode(t)
	n.cfg.Watch = false
	n.must(n.run(prolog.Run, "100"))
	n.must(os.CopyFS(n.cfg.SpoolDir+"/capture/42", os.DirFS("../testdata/formats/v1/capture")))
	n.cfg.Watch = true
	n.must(n.run(epilog.Run, "700"))
	n.expect(summary{600, 1, nil})
}

func TestALaterPrologHandsOver(t *testing.T) {
	n := newNode(t)
	mounted := n.cfg.StoreDir
	n.cfg.StoreDir = t.TempDir()
	n.must(n.run(prolog.Run, "100"))
	n.watch(0)
	if n.run(epilog.Run, "700") == nil {
		t.Error("an absent store went unnoticed")
	}
	n.cfg.StoreDir, n.env["SLURM_JOB_ID"] = mounted, "43"
	n.must(n.run(prolog.Run, "900"))
	n.expect(summary{600, 0, nil})
}

func TestAnUnusableSpoolIsReported(t *testing.T) {
	n := newNode(t)
	n.cfg.SpoolDir = "/dev/null/spool"
	if n.run(prolog.Run, "100") == nil || n.run(epilog.Run, "700") == nil {
		t.Error("a hook had nothing to log")
	}
	n.expect(summary{0, 0, []evidence.Gap{evidence.GapWindowLost}})
}

func TestTheSwitchStopsRunningJobsAndTheController(t *testing.T) {
	n := newNode(t)
	n.must(n.run(prolog.Run, "100"))
	n.must(os.WriteFile(n.cfg.SpoolDir+"/disabled", nil, 0o600))
	n.must(n.run(epilog.Run, "700"))
	n.env["SLURM_SCRIPT_CONTEXT"] = "epilog_slurmctld"
	n.must(n.run(epilog.Run, "700"))
	n.expect()
	if left, _ := filepath.Glob(n.cfg.SpoolDir + "/[aw]*/[^t]*"); len(left) > 0 { // but for the tally
		t.Errorf("a window or a queue is left: %q", left)
	}
}
