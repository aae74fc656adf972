// Package show finds the records that a command's JOB or FILE argument names.
package show

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
)

// Target is one record, or one for each member of an array or a heterogeneous job.
type Target struct {
	Name string // as it was typed
	Step string // the step that the name ends in

	store *store.Store // nil for a file
	refs  []store.Ref
}

// Find resolves q.ID. A job id wins over a file of that name, which is ./42; "-" is standard input.
func Find(q store.Query) (*Target, error) {
	store.DieOnSignals()
	t := &Target{Name: q.ID}
	id, err := slurm.ParseJobID(q.ID)
	if err != nil {
		if _, missing := os.Stat(q.ID); missing != nil && q.ID != "-" {
			if strings.ContainsAny(q.ID, "/") || strings.HasSuffix(q.ID, ".json") {
				return nil, missing
			}
			return nil, fmt.Errorf("%w; nor is it a file", err)
		}
		return t, nil
	}
	if t.store, err = OpenStore(); err != nil {
		return nil, fmt.Errorf("%w\nWithout a store, `jobwire explain FILE` reads a job's output, "+
			"and `jobwire run -- COMMAND` watches a launch", err)
	}
	t.Step = id.Step
	t.refs, err = t.store.Find(q)
	return t, err
}

// OpenStore opens the store that the settings name. From here on, Ctrl-C ends the process even if the store hangs.
func OpenStore() (*store.Store, error) {
	store.DieOnSignals()
	cfg, err := config.Load()
	if err != nil {
		return nil, err
	}
	store.Await(cfg, func() {
		fmt.Fprintf(os.Stderr, "jobwire: the store, %s, does not answer; still waiting, Ctrl-C ends it\n", cfg.StoreDir)
	})
	return store.Open(cfg)
}

// Members returns how many records there are.
func (t *Target) Members() int { return max(len(t.refs), 1) }

// Record reads the one record, and says which to choose from if there are several.
func (t *Target) Record() (record.Record, error) {
	if n := len(t.refs); n > 1 {
		return record.Record{}, fmt.Errorf("job %s has %d members: name one, from %s to %s", t.Name, n, t.refs[0].ID, t.refs[n-1].ID)
	}
	return t.Member(0)
}

// Member reads one of the records.
func (t *Target) Member(i int) (record.Record, error) {
	debug.SetMemoryLimit(record.MaxSize) // or the garbage of a large record would double its memory
	if t.store != nil {
		return t.store.Read(t.refs[i])
	}
	file := os.Stdin
	if t.Name != "-" {
		var err error
		if file, err = os.Open(t.Name); err != nil {
			return record.Record{}, err
		}
		defer file.Close()
	}
	r, err := read(file)
	if err != nil {
		return r, fmt.Errorf("%s: %w", t.Name, err)
	}
	return r, nil
}

func read(file *os.File) (record.Record, error) {
	text := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	head, err := text.Peek(256)
	if err != nil && !errors.Is(err, io.EOF) {
		return record.Record{}, err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		return record.Record{}, errors.New("not a jobwire record, which is JSON; for a log or counters, use 'jobwire explain'")
	}
	return record.ReadFile(file, text)
}
