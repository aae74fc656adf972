package store_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/store"
	"jobwire/internal/store/storetest"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// controller is a store whose true time, uptime and wall clock a test moves.
type controller struct {
	*testing.T
	*store.Store
	cfg           config.Config
	now           time.Time
	wrong, uptime time.Duration
	boots         int
	ended         []time.Time // by raw id, in true time
	removed       []string
}

func newController(t *testing.T, keepRecords, keepLogs config.Days) *controller {
	t.Helper()
	c := &controller{T: t, now: noon}
	_, c.cfg = storetest.New(t)
	c.cfg.KeepRecords, c.cfg.KeepLogs = keepRecords, keepLogs
	check(t, os.Chtimes(filepath.Join(c.cfg.StoreDir, "jobwire-store.json"), noon, noon))
	var err error
	c.Store, err = store.Open(c.cfg)
	check(t, err)
	c.Now = func() store.Reading {
		return store.Reading{Wall: c.now.Add(c.wrong), Boot: strconv.Itoa(c.boots), Uptime: c.uptime}
	}
	return c
}

// end files a job by the wall clock.
func (c *controller) end() {
	c.ended = append(c.ended, c.now)
	id := uint32(len(c.ended))
	deliveries := deliver(c.T, c.Store, id, "n1")
	storetest.Put(c.T, c.Store, newRecord(strconv.Itoa(int(id)), id, 0, c.now.Add(c.wrong).Truncate(time.Second)), deliveries...)
	check(c.T, c.Discard(deliveries))
}

// run lets time pass, and applies retention at its start and after each half day.
func (c *controller) run(d time.Duration) {
	for {
		check(c.T, c.Expire("lab", store.Retention{
			Locked:   func(f func() error) error { return f() },
			Removing: func(what, which string) { c.removed = append(c.removed, what+" "+which) },
			Doubting: func(_, _ time.Time) {},
		}))
		if d == 0 {
			return
		}
		step := min(d, day/2)
		c.now, c.uptime, d = c.now.Add(step), c.uptime+step, d-step
	}
}

func (c *controller) switchOff(d time.Duration) {
	c.now, c.uptime, c.boots = c.now.Add(d), 0, c.boots+1
}

// has says what is left of a job: "logs", "record" or "nothing".
func (c *controller) has(id int) string {
	if strings.HasPrefix(find(c.Store, store.Query{ID: strconv.Itoa(id)}), "no record") {
		return "nothing"
	} else if _, err := c.Logs(record.Job{Cluster: "lab", RawID: uint32(id), UID: new(uint32(1000))}, "n1"); err != nil {
		return "record"
	}
	return "logs"
}

func (c *controller) expect(when string, want ...string) {
	c.Helper()
	for i := range want {
		if got := c.has(i + 1); got != want[i] {
			c.Errorf("%s, job %d has %s, want %s", when, i+1, got, want[i])
		}
	}
}

func TestRetentionRemovesWhatIsOldAndSaysSo(t *testing.T) {
	c := newController(t, 20, 14)
	c.end()
	deliver(t, c.Store, 99, "n1")
	check(t, os.WriteFile(filepath.Join(c.cfg.StoreDir, "clusters/lab/incoming/.abandoned"), nil, 0o600))
	c.run(day)
	c.end()
	c.run(14 * day)
	c.expect("after 15 days", "record", "logs")
	c.run(6 * day)
	c.expect("after 21 days", "nothing", "record")
	c.run(day)
	want := []string{"an unfinished file .abandoned", "logs 2026-03-10", "logs 2026-03-11", "records 2026-03-10", "records 2026-03-11"}
	if !slices.Equal(c.removed, want) {
		t.Errorf("the log has %q", c.removed)
	}
	for path, mode := range files(t, c.cfg) {
		kept := func(part string) bool { return strings.Contains(path, part) }
		if !mode.IsDir() && !slices.ContainsFunc([]string{"incoming/99_", "keys/", "clock.json", "jobwire-store.json"}, kept) {
			t.Errorf("%s is left", path)
		}
	}
}

func TestRetentionRemovesAnArrayFromItsParentsIDs(t *testing.T) {
	c := newController(t, 1, 1)
	storetest.Put(t, c.Store, newRecord("7_1", 5007, 0, noon))
	c.run(2 * day)
	if got := find(c.Store, store.Query{ID: "7"}); !strings.HasPrefix(got, "no record") {
		t.Error(got)
	}
}

func TestNoJumpRemovesWhatARightClockWouldKeep(t *testing.T) {
	const keepRecords, keepLogs = 9, 3
	scenario := rapid.Custom(func(r *rapid.T) []time.Duration {
		jump := rapid.SampledFrom([]time.Duration{2 * time.Hour, 20 * time.Hour, 2 * day, 5 * day, year, 40 * year})
		return []time.Duration{
			jump.Draw(r, "jump") * time.Duration(rapid.SampledFrom([]int{-1, 1}).Draw(r, "sign")),
			rapid.SampledFrom([]time.Duration{0, day}).Draw(r, "lasts"),
			time.Duration(rapid.IntRange(0, 8*24).Draw(r, "hours")) * time.Hour,
		}
	})
	for seed := range 6 {
		c := newController(t, keepRecords, keepLogs)
		c.end()
		verify := func() {
			for i, end := range c.ended {
				got, age := c.has(i+1), c.now.Sub(end)
				if got == "nothing" && age < keepRecords*day || got == "record" && age < keepLogs*day {
					t.Fatalf("seed %d: job %d has %s at the age of %v; removed: %q", seed, i+1, got, age, c.removed)
				}
			}
		}
		for round := range 4 {
			s := scenario.Example(10*seed + round)
			if round == 2 {
				c.switchOff(time.Minute)
			}
			c.wrong = s[0]
			c.end()
			c.run(s[1])
			verify()
			c.wrong = 0
			c.end()
			c.run(s[2])
			verify()
		}
		c.run((keepRecords + 2) * day)
		c.expect("in the end", slices.Repeat([]string{"nothing"}, len(c.ended))...)
	}
}

func TestASiteThatWasOffGetsItsSpaceBack(t *testing.T) {
	c := newController(t, 180, 14)
	c.end()
	c.run(day)
	c.switchOff(year)
	c.end()
	c.run(6 * day)
	c.expect("after six days", "logs", "logs")
	c.run(7*day + time.Hour)
	c.expect("within two weeks", "nothing", "logs")
}

func TestTheFirstLookAtTheClockIsNotBelieved(t *testing.T) {
	for name, clock := range map[string][]byte{"a store of 0.2.0": nil, "a damaged clock": []byte("{")} {
		c := newController(t, 180, 14)
		c.now = time.Now()
		c.end()
		path := filepath.Join(c.cfg.StoreDir, "clusters/lab/clock.json")
		if check(t, os.Remove(path)); clock != nil {
			check(t, os.WriteFile(path, clock, 0o600))
		}
		c.wrong = year
		c.run(day)
		c.expect(name, "logs")
	}
}
