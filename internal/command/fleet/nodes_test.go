package fleet

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/command/fleet/health"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

type (
	nodeFault = func(n *simNode, day float64)
	jobFault  = func(j *simJob, rng *rand.Rand)
	reasons   = map[health.Reason]string
)

// on plants a fault in some nodes, for some days.
func on(hosts string, from, to float64, fault func(n *simNode)) nodeFault {
	names := hostlist.Names(hosts)
	return func(n *simNode, day float64) {
		if from <= day && day < to && slices.Contains(names, nodeName(n.number)) {
			fault(n)
		}
	}
}

func and(faults ...nodeFault) nodeFault {
	return func(n *simNode, day float64) {
		for _, fault := range faults {
			fault(n, day)
		}
	}
}

func spoils(share float64) func(*simNode) { return func(n *simNode) { n.spoils = share } }
func runsAt(gbits uint64) func(*simNode)  { return func(n *simNode) { n.ports[0].rate = gbits * gbit } }
func counts(name string, perHour float64) func(*simNode) {
	return func(n *simNode) { n.ports[0].perHour = map[string]float64{name: perHour} }
}
func secondRail(state string) func(*simNode) {
	return func(n *simNode) { n.ports[1].state, n.ports[1].rate = state, 200*gbit }
}
func cutOff(n *simNode) { n.ports[0].state = "down" }

const (
	every  = "n[0001-0064]"
	always = 1000
)

func twoPartitions(last int) func(int) string {
	return func(node int) string { return map[bool]string{true: "old", false: "new"}[node <= last] }
}

// pin makes a share of the jobs those of some users on one node, and on whichever others are free.
func pin(share float64, node int, change func(*simJob), users ...string) jobFault {
	return func(j *simJob, rng *rand.Rand) {
		if rng.Float64() < share {
			j.user, j.pinned, j.size = users[rng.IntN(len(users))], []int{node}, max(j.size, 2)
			change(j)
		}
	}
}

func ownTCP(j *simJob) { j.ownTCP = true }

// TestNodes runs ten days of 64 nodes for each kind of fault, and for each coincidence that looks like one.
func TestNodes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		site
		want reasons
		over bool
	}{
		"a node that looks well":      {site: site{node: on("n0020", 0, always, spoils(1))}, want: reasons{health.Fallbacks: "n0020"}},
		"from the last days on":       {site: site{node: on("n0020", 7, always, spoils(1))}, want: reasons{health.Fallbacks: "n0020"}},
		"and was repaired":            {site: site{node: on("n0020", 1, 5, spoils(1))}, want: reasons{health.Fallbacks: "n0020"}, over: true},
		"in half of its jobs":         {site: site{node: on("n0020", 0, always, spoils(0.5)), days: 20}, want: reasons{health.Fallbacks: "n0020"}},
		"two around a healthy one":    {site: site{node: on("n[0020,0022]", 0, always, spoils(1)), days: 20}, want: reasons{health.Fallbacks: "n[0020,0022]"}},
		"one of four":                 {site: site{nodes: 4, days: 20, node: on("n0003", 0, always, spoils(1))}, want: reasons{health.Fallbacks: "n0003"}},
		"beside a dead one":           {site: site{node: and(on("n0020", 0, always, spoils(1)), on("n0021", 0, always, cutOff)), days: 20}, want: reasons{health.Fallbacks: "n0020", health.Down: "n0021"}},
		"a rack that was always down": {site: site{node: on("n[0009-0016]", 0, always, cutOff)}, want: reasons{health.Down: "n[0009-0016]"}},
		"the whole fabric for a time": {site: site{node: on(every, 3, 5, cutOff)}, want: reasons{health.Down: every}, over: true},
		"a rail that died":            {site: site{node: and(on(every, 0, always, secondRail(record.Active)), on("n0007", 4, always, secondRail("down")))}, want: reasons{health.Down: "n0007"}},
		"a rail that was never up":    {site: site{node: and(on(every, 0, always, secondRail(record.Active)), on("n0007", 0, always, secondRail("init")))}, want: reasons{health.Down: "n0007"}},
		"an adapter that vanished": {site: site{node: and(on(every, 0, always, secondRail(record.Active)),
			on("n0007", 4, always, func(n *simNode) { n.ports = n.ports[:1] }))}, want: reasons{health.Down: "n0007"}},
		"a rack that slowed down":     {site: site{node: on("n[0009-0016]", 5, always, runsAt(100))}, want: reasons{health.Slow: "n[0009-0016]"}},
		"a slow port among old nodes": {site: site{node: and(on("n[0001-0032]", 0, always, runsAt(100)), on("n0005", 0, always, runsAt(25))), partition: twoPartitions(32)}, want: reasons{health.Slow: "n0005"}},
		"and in one partition":        {site: site{node: and(on("n[0001-0032]", 0, always, runsAt(100)), on("n0005", 0, always, runsAt(25)))}, want: reasons{health.Slow: "n0005"}},
		"a cable that was replaced":   {site: site{node: on("n0005", 0, 4, runsAt(50))}, want: reasons{health.Slow: "n0005"}, over: true},
		"a link that flaps quietly":   {site: site{node: on("n0030", 0, always, counts("link_downed", 0.1))}, want: reasons{health.Errors: "n0030"}},
		"a bad cable in a noisy fabric": {site: site{node: and(on(every, 0, always, counts("symbol_error", 0.5)),
			on("n0030", 5, always, counts("symbol_error", 500)))}, want: reasons{health.Errors: "n0030"}},
		"a port that loses packets": {site: site{node: on("n0030", 0, always, counts("out_of_sequence", 500))}, want: reasons{health.Errors: "n0030"}},

		"nothing":                       {},
		"fallbacks at random":           {site: site{job: func(j *simJob, rng *rand.Rand) { j.ownTCP = rng.Float64() < 0.2 }}},
		"a bad hour or three":           {site: site{meanHours: 0.1, days: 1, job: func(j *simJob, _ *rand.Rand) { j.ownTCP = 0.4 < j.day && j.day < 0.5 }}},
		"large jobs always fall back":   {site: site{job: func(j *simJob, _ *rand.Rand) { j.ownTCP = j.size >= 8 }}},
		"a user's favourite node":       {site: site{job: pin(0.5, 20, func(j *simJob) { j.setting = userSetting }, "carol")}},
		"who runs well elsewhere":       {site: site{job: pin(0.5, 20, func(j *simJob) { j.ownTCP, j.captured = true, false }, "user01")}},
		"two who run well elsewhere":    {site: site{job: pin(0.5, 20, ownTCP, "user01", "user02")}},
		"a group with a bad script":     {site: site{job: pin(0.5, 20, ownTCP, "a", "b", "c", "d", "e")}},
		"a course with a bad variable":  {site: site{job: pin(0.5, 20, func(j *simJob) { j.setting, j.captured = userSetting, true }, "user01", "user02", "user03", "user04")}},
		"a program that causes losses":  {site: site{job: pin(0.5, 20, func(j *simJob) { j.losses = 90000 }, "carol")}},
		"a partition with a bad module": {site: site{partition: twoPartitions(6), node: on("n[0001-0006]", 0, always, spoils(1))}},
		"a partition without adapters":  {site: site{partition: twoPartitions(6), node: on("n[0001-0006]", 0, always, func(n *simNode) { n.ports = nil })}},
		"or without cables":             {site: site{partition: twoPartitions(6), node: on("n[0001-0006]", 0, always, cutOff)}},
		"a block of older nodes":        {site: site{node: on("n[0009-0014]", 0, always, runsAt(100))}},
		"two nodes of their own kind":   {site: site{partition: twoPartitions(2), node: on("n[0001-0002]", 0, always, runsAt(100))}},
		"a few with a second rail":      {site: site{node: on("n[0003,0017,0040]", 0, always, secondRail(record.Active))}},
		"a rail for a day's test":       {site: site{node: on("n[0003,0017]", 2, 3, secondRail(record.Active))}},
		"new switches":                  {site: site{node: on(every, 5, always, runsAt(400))}},
		"slower switches":               {site: site{node: on(every, 5, always, runsAt(100))}},
		"ports that were renamed":       {site: site{node: on("n[0001-0005]", 5, always, func(n *simNode) { n.ports[0].name = "ibp1s0:1" })}},
		"errors everywhere":             {site: site{node: and(on(every, 0, always, counts("symbol_error", 0.05)))}},
		"losses everywhere":             {site: site{node: and(on(every, 0, always, counts("roce_adp_retrans", 2000)))}},
	} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, 1, func(t *testing.T, seed uint64) {
				s := c.site
				s.seed, s.nodes, s.days, s.meanHours, s.captured = seed, cmp.Or(s.nodes, 64), cmp.Or(s.days, 10), cmp.Or(s.meanHours, 3), float64(seed%3)/2
				for name, n := range checkSuspects(t, linesOf(s.run()), c.want) {
					if n.Suspect && n.Current == c.over {
						t.Errorf("%s: current is %v: %+v", name, n.Current, n.Faults)
					}
				}
			})
		})
	}
}

// TestNodesThatAlwaysRunTogether holds that neither of two nodes is blamed for what only one can have done.
func TestNodesThatAlwaysRunTogether(t *testing.T) {
	s := site{seed: 1, nodes: 64, days: 10, meanHours: 3, node: on("n0021", 0, always, spoils(1)), job: func(j *simJob, rng *rand.Rand) {
		first := 1 + 2*rng.IntN(32)
		j.size, j.pinned = 2, []int{first, first + 1}
	}}
	lines := linesOf(s.run())
	checkSuspects(t, lines, nil)
	var table strings.Builder
	if err := Nodes(Output{Format: "table", Rows: &table}, lines, &Query{}, NodesOptions{}); err != nil || !strings.Contains(table.String(), "n[0021-0022]") {
		t.Errorf("%v\n%s", err, &table)
	}
}

// TestRandomSites draws a site, its habits and a mixture of faults from the seed. No healthy node may be blamed.
func TestRandomSites(t *testing.T) {
	t.Parallel()
	planted, found := 0, 0
	eachSeed(t, 3, func(t *testing.T, seed uint64) {
		rng := rand.New(rand.NewPCG(seed, 3))
		s := site{seed: seed, nodes: 8 << rng.IntN(5), days: 7 + rng.IntN(8), meanHours: 2 + 4*rng.Float64(), captured: rng.Float64(), scattered: rng.IntN(3) == 0}
		noise := counts("symbol_error", 0.3*math.Pow(rng.Float64(), 4))
		faults, sick := []nodeFault{func(n *simNode, _ float64) { noise(n) }}, map[string]int{}
		kinds := []func(*simNode){spoils(1), spoils(0.7), cutOff, runsAt(100), counts("symbol_error", 300), counts("link_downed", 1)}
		for range rng.IntN(2 + s.nodes/24) {
			name, from, kind := nodeName(1+rng.IntN(s.nodes)), float64(rng.IntN(s.days-4)), rng.IntN(len(kinds))
			faults, sick[name] = append(faults, on(name, from, from+4+20*rng.Float64(), kinds[kind])), kind
		}
		badDay, badHours, careless, stray := float64(s.days)*rng.Float64(), 30*rng.Float64(), rng.IntN(10), 0.1*math.Pow(rng.Float64(), 3)
		habit := pin(0.3*rng.Float64(), 1+rng.IntN(s.nodes), ownTCP, "user02", "carol", "dave")
		s.node, s.job = and(faults...), func(j *simJob, rng *rand.Rand) {
			j.ownTCP = rng.Float64() < stray || j.user == fmt.Sprintf("user%02d", careless) && j.day > badDay/2
			if badDay < j.day && j.day < badDay+badHours/24 {
				j.setting = siteSetting
			}
			habit(j, rng)
		}
		lines := linesOf(s.run())
		for _, n := range rowsOf[nodeRow](t, func(out Output) error { return Nodes(out, lines, &Query{}, NodesOptions{}) }) {
			kind, is := sick[n.Name]
			switch {
			case n.Suspect && !is:
				t.Errorf("%s is healthy, unlike %v: %s", n.Name, sick, *n.Evidence)
			case n.Suspect:
				found++
			case is:
				t.Logf("missed kind %d on %s of %d, in %d jobs with %d fallbacks", kind, n.Name, s.nodes, n.Jobs, n.Fallbacks)
			}
		}
		planted += len(sick)
	})
	t.Logf("found %d of %d planted nodes", found, planted)
	if 2*found < planted {
		t.Error("that is too few")
	}
}
