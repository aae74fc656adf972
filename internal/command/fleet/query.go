// Package fleet answers questions about many jobs from the store's index, without opening a record.
package fleet

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store"
	"jobwire/internal/store/index"
)

// Index is the lines of the store's index.
type Index = iter.Seq2[[]byte, error]

// Query selects jobs as sacct does, and by their outcome. An empty list or a zero time selects all.
type Query struct {
	Users, Accounts, Partitions []string
	Names, States               []string
	Nodes                       map[string]bool
	IDs                         *IDs
	Start, End                  time.Time // the job ran at some moment between these

	Paths, Findings []string
}

// SetIDs selects jobs by id. A "-" adds none, but readies IDs for ReadSacct.
func (q *Query) SetIDs(ids []string) error {
	if len(ids) > 0 {
		q.IDs = newIDs()
	}
	for _, id := range ids {
		if err := q.IDs.add(id); err != nil && id != "-" {
			return err
		}
	}
	return nil
}

// SetNodes selects the jobs that ran on any node of the host lists.
func (q *Query) SetNodes(lists []string) error {
	if len(lists) > 0 {
		q.Nodes = map[string]bool{}
	}
	for _, list := range lists {
		names, err := hostlist.Expand(list)
		if err != nil {
			return err
		}
		for _, name := range names {
			q.Nodes[name] = true
		}
	}
	return nil
}

// SetPeriod takes sacct's -S and -E, either of which may be empty. With neither, and no ids, it is the last 7 days.
func (q *Query) SetPeriod(start, end string, now time.Time) (err error) {
	if start == "" && end == "" && q.IDs == nil {
		start = "now-7days"
	}
	if start != "" {
		q.Start, err = parseTime(start, now)
	}
	if end != "" && err == nil {
		q.End, err = parseTime(end, now)
		if err == nil && q.End.Before(q.Start) {
			err = fmt.Errorf("the period ends at %s, before it starts at %s", q.End.Format(minute), q.Start.Format(minute))
		}
	}
	return err
}

func (q *Query) inScope(e *index.Entry) bool {
	end := e.Ended()
	return (q.IDs == nil || q.IDs.has(e)) &&
		!end.Before(q.Start) && (q.End.IsZero() || !record.Or(e.Start, end).After(q.End)) &&
		(allows(q.Users, record.Or(e.User, "")) || e.UID != nil && allows(q.Users, strconv.FormatUint(uint64(*e.UID), 10))) &&
		allows(q.Accounts, record.Or(e.Account, "")) && allows(q.Partitions, record.Or(e.Partition, "")) &&
		allows(q.Names, record.Or(e.Name, "")) && q.hasState(e) &&
		(q.Nodes == nil || slices.ContainsFunc(hostlist.Names(e.Nodes), func(name string) bool { return q.Nodes[name] }))
}

func (q *Query) hasOutcome(e *index.Entry) bool {
	found := func(id string) bool { return hasFinding(e, id) }
	return allows(q.Paths, string(e.Path)) && (len(q.Findings) == 0 || slices.ContainsFunc(q.Findings, found))
}

func hasFinding(e *index.Entry, id string) bool {
	return e.HasWarning(id) || slices.Contains(e.Notes, id)
}

func allows(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }

// coverage is what an answer rests on.
type coverage struct {
	jobs, captured, damaged int
	private                 bool // other users' jobs could not be read
}

func (c *coverage) add(e *index.Entry) {
	c.jobs++
	if e.Captured {
		c.captured++
	}
}

// scan visits the entries in the query's scope. A damaged line costs only itself.
func (q *Query) scan(lines Index, c *coverage, visit func(*index.Entry) error) error {
	for line, err := range lines {
		var e index.Entry
		switch {
		case errors.Is(err, store.ErrPrivate):
			c.private = true
		case err != nil && !errors.Is(err, store.ErrDamagedLine):
			return err
		case err != nil || index.Decode(line, &e) != nil:
			c.damaged++
		case q.inScope(&e):
			if err := visit(&e); err != nil {
				return err
			}
		}
	}
	return nil
}

// matches visits the entries that have the outcome too.
func (q *Query) matches(lines Index, visit func(*index.Entry) error) (notes []string, err error) {
	var c coverage
	err = q.scan(lines, &c, func(e *index.Entry) error {
		if !q.hasOutcome(e) {
			return nil
		}
		c.add(e)
		return visit(e)
	})
	return q.notes(c), err
}

const minute = "2006-01-02T15:04"

// notes states the number of jobs, the period, and the share of them that was captured.
func (q *Query) notes(c coverage) []string {
	text := humanize.Comma(int64(c.jobs)) + " " + english.PluralWord(c.jobs, "job", "")
	if c.private {
		text += " of yours"
	}
	if !q.Start.IsZero() {
		text += " since " + q.Start.Format(minute)
	}
	if !q.End.IsZero() {
		text += " until " + q.End.Format(minute)
	}
	if c.jobs > 0 {
		text += fmt.Sprintf("; %s (%s) captured", humanize.Comma(int64(c.captured)), percent(c.captured, c.jobs))
	}
	notes := []string{text + "."}
	if q.IDs != nil {
		notes = append(notes, q.IDs.notes()...)
	}
	if c.private {
		notes = append(notes, "Other users' jobs are private at this site, and are left out.")
	}
	if c.damaged > 0 {
		notes = append(notes, c.damage())
	}
	return notes
}

func (c *coverage) damage() string {
	return "Left out " + english.Plural(c.damaged, "damaged line", "") + " of the index, so jobs may be missing. " +
		"An administrator can mend that with `jobwire annotate --all`."
}

// percent never rounds to none or to all.
func percent(part, whole int) string {
	if part > 0 && 100*part < whole {
		return "<1%"
	}
	return strconv.Itoa(100*part/max(whole, 1)) + "%"
}
