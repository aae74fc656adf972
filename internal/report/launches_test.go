package report

import (
	"fmt"
	"slices"
	"testing"

	"jobwire/internal/record"
)

func TestRepeatedLaunchesFoldAndTheSlowOneShows(t *testing.T) {
	r := healthy(2, 2)
	r.Launches = slices.Repeat(r.Launches, 200)
	for i := range 10 {
		r.Launches[190+i].Program = new(fmt.Sprint("post", i))
	}
	r.Launches = append(r.Launches, loseRDMA(healthy(2, 2), "n[1-2]", "n1", "n2").Launches...)
	expect(t, render(t, r, Options{}), "self,vader,tcp", "launched 190 times", "post0", "!post1", "9 more launches")
}

func TestRowsAreCapped(t *testing.T) {
	r := loseRDMA(healthy(20, 2), "n20", "n20")
	for i := range 30 {
		r.Launches[0].Ranks[i].OSC = []record.OSC{{Name: fmt.Sprint("osc", i/3)}}
	}
	expect(t, render(t, r, Options{}), "38-39 n20 tcp", "more ranks with other choices", "!osc9")
	expect(t, render(t, r, Options{Ranks: true}), "osc9", "39 n20 ? tcp ob1 self(39) vader(40) tcp(41) openib")
}

func TestTransportsUnderUCXAndCM(t *testing.T) {
	r := healthy(2, 1)
	ucx, cm := &r.Launches[0].Ranks[0], &r.Launches[0].Ranks[1]
	ucx.PML, ucx.BTL, ucx.Path = new("ucx"), []record.BTL{}, record.PathRDMA
	ucx.Lanes = []record.Lane{{Transport: "rc_mlx5", Path: record.PathRDMA}, {Transport: "sysv", Path: record.PathLocal}}
	ucx.OSC = []record.OSC{{Name: "rdma", Path: record.PathTCP}}
	cm.PML, cm.MTL, cm.BTL, cm.OSC = new("cm"), new("psm2"), []record.BTL{}, []record.OSC{}
	expect(t, render(t, r, Options{}), "PML Transport OSC", "ucx rc_mlx5 rdma/tcp", "cm/psm2 none", "!sysv", "!?")
}
