package report

import (
	"fmt"
	"strings"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

func TestRepeatedLaunchesFoldAndTheSlowOneShows(t *testing.T) {
	j := healthy(2, 2)
	for range 189 {
		j.again("lmp")
	}
	for i := range 10 {
		j.again(fmt.Sprint("post", i))
	}
	j.again("last").onTCP("n1", "n2").eachNode(func(node *evidence.Report) { node.After = counters(node.Closed, 600*gib, 600*gib) })
	expect(t, render(t, j.record(), Options{}), "self,vader,tcp", "launched 190 times", "post0", "!post1", "9 more launches")
}

func TestStepsWithoutMessagesShareALine(t *testing.T) {
	r := healthy(2, 2).then("hostname").then("mkdir").then("hostname").record()
	expect(t, render(t, r, Options{})+renderHTML(t, r), "Also ran: hostname (2 times), mkdir.", "!step 1")
	expect(t, render(t, r, Options{Ranks: true}), "mkdir, step 2")
}

func TestRowsAreCapped(t *testing.T) {
	r := healthy(20, 2).onTCP("n20").eachRank(func(_ *evidence.Launch, rank *evidence.Rank) {
		if *rank.Rank < 30 {
			rank.Facts.Windows = []evidence.Window{{OSC: fmt.Sprint("osc", *rank.Rank/3), Count: 1}}
		}
	}).record()
	expect(t, render(t, r, Options{}), "38-39 n20 tcp", "more ranks with other choices", "!osc9")
	expect(t, render(t, r, Options{Ranks: true}), "osc9", "39 n20 139 tcp ob1", "tcp(37)")
}

func TestTransportsUnderUCXAndCM(t *testing.T) {
	r := healthy(2, 1).eachRank(func(_ *evidence.Launch, rank *evidence.Rank) {
		rank.Facts = evidence.Facts{OpenMPI: true, PML: "cm", MTL: "psm2"}
		if *rank.Rank == 0 {
			rank.Facts = evidence.Facts{OpenMPI: true, PML: "ucx", Lanes: []evidence.Lane{
				{Library: evidence.UCX, Transport: "rc_mlx5", Use: evidence.Tag},
				{Library: evidence.UCX, Transport: "sysv", Use: evidence.Tag},
			}}
		}
	}).record()
	expect(t, render(t, r, Options{}), "PML Transport", "ucx rc_mlx5", "cm/psm2", "!sysv", "!?", "!OSC")
}

func TestAbridgedRanksAreNotCounted(t *testing.T) {
	r := healthy(4, 32).onTCP("n3").eachNode(func(node *evidence.Report) { node.Launches[0].Ranks = node.Launches[0].Ranks[:1] }).record()
	r.Omitted = []record.Omission{record.OmittedRanks, "from_a_later_release"}
	page := renderHTML(t, r)
	expect(t, render(t, r, Options{}), "like 0 n[1-2,4] rdma", "like 64 n3 tcp", "lists only one", "from_a_later_release")
	if expect(t, page, "lists only one"); strings.Contains(page, ": 3 ranks") {
		t.Error("the page counts the listed ranks")
	}
}

func TestOtherLibraries(t *testing.T) {
	using := func(lane evidence.Lane, libraries ...record.Library) *record.Record {
		return healthy(2, 2).eachRank(func(l *evidence.Launch, rank *evidence.Rank) {
			l.MPI, l.Libraries, l.Launcher = "", libraries, evidence.Hydra
			rank.Facts = evidence.Facts{Lanes: []evidence.Lane{lane}}
		}).record()
	}
	ucx := record.Library{Name: record.UCX, Version: new("1.17.0"), Prefix: new("/usr")}
	for name, printed := range map[string]string{
		record.MPICH: "MPICH", record.IntelMPI: "Intel MPI", record.MVAPICH: "MVAPICH", record.CrayMPICH: "Cray MPICH",
	} {
		lane := evidence.Lane{Library: evidence.UCX, Transport: "rc_mlx5", Use: evidence.Tag, Inferred: true}
		r := using(lane, ucx, record.Library{Name: name, Version: new("4.2"), Prefix: new("/opt/mpi")})
		checkShape(t, r)
		expect(t, render(t, r, Options{}), "lmp, "+printed+" 4.2 (/opt/mpi), UCX 1.17.0 Ranks Nodes Transport 0-3 n[1-2] ucx/rc_mlx5* * inferred")
		expect(t, render(t, r, Options{Ranks: true})+renderHTML(t, r), "UCX 1.17.0 (/usr)", "!PML", "!BTL", "!OSC", "!Open MPI")
	}
	r := using(evidence.Lane{Library: record.NCCL, Transport: "verbs", Use: evidence.Tag}, record.Library{Name: record.NCCL, Version: new("2.21")})
	expect(t, render(t, r, Options{}), "lmp, NCCL 2.21 Ranks Nodes Transport 0-3 n[1-2] nccl/verbs", "!inferred")
}

func TestAColumnThatIsLeftOutPartsNoRows(t *testing.T) {
	ranks := []record.Rank{{Rank: new(0), PML: new("ob1"), OSC: []record.OSC{}}, {Rank: new(1), PML: new("ob1")}}
	if groups := fold(ranks); len(groups) != 1 {
		t.Errorf("got %+v", groups)
	}
}

func TestLanesAreNamedAfterTheirBuild(t *testing.T) {
	rccl := &record.Launch{Libraries: []record.Library{{Name: record.NCCL, Variant: new("RCCL")}}}
	if got := withVariants("gloo/tcp,nccl/socket*", rccl); got != "gloo/tcp,rccl/socket*" {
		t.Errorf("got %s", got)
	}
}
