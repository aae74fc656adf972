package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sys/unix"
)

const (
	wholeDay = 24 * time.Hour
	// probation is for how long the controller must have run with its clock set differently before retention believes it.
	probation = 7 * wholeDay
	// slack is how far from its day a record may arrive and still count as that day's. Everything is kept that much longer.
	slack = time.Hour
)

// Reading is one look at a host's clocks. Setting the time changes only Wall.
type Reading struct {
	Wall   time.Time     `json:"wall"`
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
}

// ReadClocks reads this host's.
func ReadClocks() Reading {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)       // every kernel that Go supports has it
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, a reboot shows as an uptime that fell
	return Reading{time.Now().UTC(), string(bytes.TrimSpace(boot)), time.Duration(uptime.Nano())}
}

// clock is the time that retention goes by. It advances with the controller's uptime, and follows the wall clock only by as much
// as that has differed from it throughout a probation. So a jump removes nothing, and a site that was switched off catches up.
type clock struct {
	Version int           `json:"version"`
	Last    Reading       `json:"last"`
	Time    time.Time     `json:"time"`
	Run     time.Duration `json:"run"` // all the uptime that has been seen

	// Trial is the value of Run when this probation began. Least and Most bound by how much the wall clock has been ahead since.
	Trial time.Duration `json:"trial"`
	Least time.Duration `json:"least"`
	Most  time.Duration `json:"most"`

	// Misdated holds the days that got a record on another day by this clock, with the value of Run at their last. They age by Run.
	Misdated map[string]time.Duration `json:"misdated"`
	// Unfinished holds the temporary files by name and time, with the value of Run when each was first seen.
	Unfinished map[string]time.Duration `json:"unfinished"`
}

func (c *clock) advance(now Reading) {
	if now.Boot == c.Last.Boot { // another boot may be another controller's, whose uptime says nothing
		elapsed := max(0, now.Uptime-c.Last.Uptime)
		c.Run, c.Time = c.Run+elapsed, c.Time.Add(elapsed)
	}
	c.Last = now
	ahead := now.Wall.Sub(c.Time)
	c.Least, c.Most = min(c.Least, ahead), max(c.Most, ahead)
	if c.Run-c.Trial >= probation {
		step := max(c.Least, 0) + min(c.Most, 0)
		c.Time, c.Trial, c.Least, c.Most = c.Time.Add(step), c.Run, ahead-step, ahead-step
	}
}

// age returns the whole days since a day began, by the more cautious of the clocks.
func (c *clock) age(day time.Time) int64 {
	if last, misdated := c.Misdated[day.Format(time.DateOnly)]; misdated {
		return int64((c.Run - last - slack) / wholeDay)
	}
	return (min(c.Time.Unix(), c.Last.Wall.Unix()) - day.Add(slack).Unix()) / int64(wholeDay/time.Second)
}

// filed notes that a day gets a new record, and reports whether that changes what must be saved.
func (c *clock) filed(k Key) bool {
	start := k.Filed.Truncate(wholeDay)
	onTime := c.Time.After(start.Add(-slack)) && c.Time.Before(start.Add(wholeDay+slack))
	last, misdated := c.Misdated[k.day()]
	if misdated && c.Run-last < slack || !misdated && onTime {
		return false
	}
	c.Misdated[k.day()] = c.Run
	return true
}

func (s *Store) clockPath(cluster string) string { return s.clusterPath(cluster, "clock.json") }

// loadClock returns a cluster's clock as of now, and whether it had to be started anew.
func (s *Store) loadClock(cluster string, now Reading) (c *clock, started bool, err error) {
	data, err := os.ReadFile(s.clockPath(cluster))
	absent := errors.Is(err, fs.ErrNotExist)
	if err != nil && !absent {
		return nil, false, err
	}
	c = new(clock)
	if json.Unmarshal(data, c) != nil || c.Version == 0 || c.Misdated == nil {
		c, err = s.startClock(cluster, now, !absent)
		return c, true, err
	} else if c.Version > version {
		return nil, false, fmt.Errorf("%s has format %d, and needs a newer jobwire", s.clockPath(cluster), c.Version)
	}
	c.advance(now)
	return c, false, nil
}

// startClock starts at the last time that the store was seen to be written, since the wall clock may be wrong just now. If the
// clock was lost, so is which days were misdated, and all count as new.
func (s *Store) startClock(cluster string, now Reading, lost bool) (*clock, error) {
	c := &clock{Version: version, Last: now, Misdated: map[string]time.Duration{}}
	days, err := s.Days(cluster)
	if len(days) == 0 {
		c.Time = now.Wall
	}
	written := []string{s.path(markerName)}
	for _, day := range days {
		written = append(written, s.dayPath(cluster, day), s.dayPath(cluster, day, "index"))
		if lost {
			c.Misdated[day.Format(time.DateOnly)] = 0
		}
	}
	for _, path := range written {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(c.Time) {
			c.Time = info.ModTime().UTC()
		}
	}
	c.Least, c.Most = now.Wall.Sub(c.Time), now.Wall.Sub(c.Time)
	return c, err
}

func (s *Store) saveClock(cluster string, c *clock) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return s.replace(cluster, s.clockPath(cluster), data, closed)
}

// noteFiled tells the clock of a new record, before that is written.
func (w *Writer) noteFiled(k Key) (err error) {
	c, started := w.clocks[k.Cluster], false
	if c == nil {
		if c, started, err = w.loadClock(k.Cluster, w.Now()); err != nil {
			return err
		}
	}
	if c.filed(k) || started {
		delete(w.clocks, k.Cluster)
		if err := w.saveClock(k.Cluster, c); err != nil {
			return err
		}
	}
	w.clocks[k.Cluster] = c
	return nil
}
