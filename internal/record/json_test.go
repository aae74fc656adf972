package record

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/goccy/go-json"
)

func TestEncodeEqualsPlainJSON(t *testing.T) {
	tricky := new(`"launches":null "ranks":null %s`)
	for _, launches := range [][]Launch{nil, {}, {{Ranks: []Rank{}}, {}}, {{Program: tricky, Ranks: make([]Rank, 600)}, {Ranks: make([]Rank, 256)}}} {
		r := Record{Job: &Job{Name: tricky}, Launches: launches, Findings: []Finding{{Cause: tricky}}}
		want, _ := json.Marshal(r)
		var got bytes.Buffer
		if err := Encode(&got, &r); err != nil || got.String() != string(want)+"\n" {
			t.Errorf("%v:\n%.400s\nwant\n%.400s", err, &got, want)
		}
	}
}

func TestRead(t *testing.T) {
	later := `{"schema":2,"novel":{"a":[1]},"verdict":{"path":"photonic"},"traffic":{"rdma":{"tx_bytes":18446744073709551615}}}`
	if r, err := Read(strings.NewReader(later)); err != nil || r.Verdict.Path != "photonic" || *r.Traffic.RDMA.TxBytes != 1<<64-1 {
		t.Errorf("a later release's record: %+v, %v", r, err)
	}
	for text, want := range map[string]string{later[:40]: "damaged record", "": "damaged record", `{"snapshot":1}`: "not a jobwire record"} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// endless is a text that repeats for ever, and counts how much of it was read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.read+i)%len(e.text)]
	}
	e.read += len(p)
	return len(p), nil
}

func TestReadRefusesEarlyWhatWouldFillTheMemory(t *testing.T) {
	for _, c := range []struct{ start, item string }{
		{`"launches":[{"ranks":[`, `{},`},
		{`"launches":[{"ranks":[`, `{"rank":1},`},
		{`"launches":[`, `{},`},
		{`"nodes":[`, `{},`},
		{`"findings":[`, `{},`},
		{`"nodes":[{"devices":[`, `{},`},
		{`"nodes":[`, `{"devices":[` + strings.Repeat("null,", 9000) + `null]},`},
	} {
		rest := &endless{text: c.item}
		if _, err := Read(io.MultiReader(strings.NewReader(`{"schema":1,`+c.start), rest)); !errors.Is(err, ErrTooLarge) || rest.read > 100<<20 {
			t.Errorf("%s%.30s: %v after %d bytes", c.start, c.item, err, rest.read)
		}
	}
}
