package fleet

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/command/fleet/health"
	"jobwire/internal/slurm/hostlist"
)

// eachSeed runs the seeds from 1 to JOBWIRE_SEEDS, or to n.
func eachSeed(t *testing.T, n int, test func(t *testing.T, seed uint64)) {
	first := 1
	if seeds := os.Getenv("JOBWIRE_SEEDS"); strings.Contains(seeds, "-") {
		_, _ = fmt.Sscanf(seeds, "%d-%d", &first, &n)
	} else if more, err := strconv.Atoi(seeds); err == nil {
		n = more
	}
	for seed := first; seed <= n; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { test(t, uint64(seed)) })
	}
}

func rowsOf[T any](t *testing.T, answer func(Output) error) (rows []T) {
	t.Helper()
	var out, notes bytes.Buffer
	if err := answer(Output{"json", &out, &notes}); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var row T
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func tallies(t *testing.T, lines Index, q Query, by string) []tally {
	t.Helper()
	return rowsOf[tally](t, func(out Output) error { return Summary(out, lines, &q, by) })
}

// checkSuspects takes a host list for each reason, and allows no other fault.
func checkSuspects(t *testing.T, lines Index, want map[health.Reason]string) map[string]health.Node {
	t.Helper()
	nodes, got := map[string]health.Node{}, map[health.Reason][]string{}
	for _, n := range rowsOf[health.Node](t, func(out Output) error { return Nodes(out, lines, &Query{}, NodesOptions{}) }) {
		nodes[n.Name] = n
		for _, f := range n.Faults {
			got[f.Reason] = append(got[f.Reason], n.Name)
		}
	}
	for _, reason := range health.Reasons {
		if hostlist.Fold(got[reason]) != hostlist.Fold(hostlist.Names(want[reason])) {
			var table strings.Builder
			err := Nodes(Output{Format: "table", Rows: &table}, lines, &Query{}, NodesOptions{})
			t.Errorf("%s: got %q, want %q (%v)\n%s", reason, hostlist.Fold(got[reason]), want[reason], err, &table)
		}
	}
	return nodes
}

var laterKeys = regexp.MustCompile(`,"(downed|remote)":\d+`)

// asFirstRelease cuts the lines down to the keys that the first release wrote.
func asFirstRelease(jobs []simulated) Index {
	old := slices.Clone(jobs)
	for i := range old {
		line, _, _ := bytes.Cut(old[i].line, []byte(`,"node_hours":`))
		old[i].line = append(laterKeys.ReplaceAll(line, nil), '}')
	}
	return linesOf(old)
}

// TestMonth plants five faults in a month of 1,000 nodes. JOBWIRE_PAGE names a file for its web page.
func TestMonth(t *testing.T) {
	t.Parallel()
	eachSeed(t, 1, func(t *testing.T, seed uint64) {
		const rackDay, settingDay, careless = 17, 8, "user13"
		place := rand.New(rand.NewPCG(seed, 2))
		slow, flapping, rack := 1+place.IntN(300), 301+place.IntN(300), 641+40*place.IntN(9)
		inRack := func(n int) bool { return rack <= n && n < rack+40 }
		jobs := site{
			seed: seed, nodes: 1000, days: 30, meanHours: 4, captured: 0.7,
			node: func(n *simNode, day float64) {
				switch {
				case n.number == slow:
					n.ports[0].rate = 50 * gbit
				case n.number == flapping && day > 21:
					n.ports[0].perHour = map[string]float64{"link_downed": 0.2, "symbol_error": 30}
				case inRack(n.number) && int(day) == rackDay:
					n.ports[0].state = "init"
				}
			},
			job: func(j *simJob, _ *rand.Rand) {
				if int(j.day) == settingDay {
					j.setting = siteSetting
				} else if j.user == careless {
					j.setting = userSetting
				}
			},
		}.run()
		lines := linesOf(jobs)

		// The simulation's own account. Only a captured job can show a setting.
		var racked []string
		var all, onTCP float64
		planted := map[string]float64{}
		for _, j := range jobs {
			spent := j.end.Sub(j.start).Hours() * float64(j.size)
			all += spent
			for _, n := range j.nodes {
				if n.cutOff() {
					racked = append(racked, nodeName(n.number))
				}
			}
			switch {
			case !j.tcp:
				continue
			case !j.captured && slices.ContainsFunc(j.nodes, simNode.cutOff) && bytes.Contains(j.line, []byte(`"path":"unknown"`)):
				continue // counters alone need not settle a job whose nodes differ
			case slices.ContainsFunc(j.nodes, simNode.cutOff):
				planted["port-down"] += spent
			case !j.captured:
				planted["tcp-fallback"] += spent
			case j.setting == siteSetting:
				planted["component-excluded"] += spent
			default:
				planted["ucx-over-tcp"] += spent
			}
			onTCP += spent
		}

		want := map[health.Reason]string{health.Down: hostlist.Fold(racked), health.Slow: nodeName(slow), health.Errors: nodeName(flapping)}
		nodes := checkSuspects(t, lines, want)
		if len(nodes) != 1000 || len(hostlist.Names(want[health.Down])) < 38 {
			t.Errorf("%d nodes, of which %s ran a job while they were down", len(nodes), want[health.Down])
		}
		for name, day := range map[string]float64{nodeName(slow): 0, nodeName(flapping): 21, racked[0]: rackDay} {
			for _, f := range nodes[name].Faults {
				if late := f.Since.Sub(firstDay).Hours()/24 - day; late < -0.5 || late > 2 || (f.Until != nil) != (day == rackDay) {
					t.Errorf("%s: since %v until %v, planted on day %v", name, f.Since, f.Until, day)
				}
			}
		}

		for release, lines := range map[string]Index{"today": lines, "first": asFirstRelease(jobs)} {
			causes := tallies(t, lines, Query{}, "cause")
			for i, row := range causes {
				if math.Abs(*row.FallbackHours-planted[*row.Value]) > 0.005*onTCP || (i < len(planted)) != (planted[*row.Value] > 0) {
					t.Errorf("%s: cause %d is %s with %v hours; planted %v", release, i, *row.Value, *row.FallbackHours, planted)
				}
			}
			if user := *tallies(t, lines, Query{}, "user")[0].Value; user != careless {
				t.Errorf("%s: the costliest user is %s", release, user)
			}
			sum, trend := 0.0, tallies(t, lines, Query{}, "day")
			for _, row := range trend {
				sum += *row.NodeHours
			}
			peak := slices.MaxFunc(trend, func(a, b tally) int { return int(*a.FallbackHours - *b.FallbackHours) })
			if math.Abs(sum-all) > 0.01 || *peak.Value != firstDay.AddDate(0, 0, settingDay).Format(time.DateOnly) {
				t.Errorf("%s: the days have %v of %v hours, and the worst is %s", release, sum, all, *peak.Value)
			}
			if release == "first" { // it has no rates, and names the nodes of a job only if they are at most half
				rows := rowsOf[health.Node](t, func(out Output) error { return Nodes(out, lines, &Query{}, NodesOptions{}) })
				rows = slices.DeleteFunc(rows, func(n health.Node) bool { return !n.Suspect })
				if len(rows) < 15 || slices.ContainsFunc(rows, func(n health.Node) bool { return !nodes[n.Name].Suspect }) {
					t.Errorf("first: the suspects are %v", rows)
				}
				t.Log(len(jobs), "jobs;", len(rows), "suspects by the first release's keys")
			}
		}

		var page bytes.Buffer
		end := firstDay.AddDate(0, 0, 30)
		if err := Page(&page, lines, &Query{Start: firstDay, End: end}, "", "", end); err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{"Most on 10 Mar", careless, "OMPI_MCA_pml=ucx", "openmpi-mca-params.conf:69", nodeName(slow), "50 Gb/s", nodeName(flapping)} {
			if !strings.Contains(page.String(), text) {
				t.Errorf("the page lacks %q", text)
			}
		}
		if file := os.Getenv("JOBWIRE_PAGE"); file != "" {
			if err := os.WriteFile(file, page.Bytes(), 0o644); err != nil {
				t.Error(err)
			}
		}
	})
}
