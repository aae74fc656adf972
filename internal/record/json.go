package record

import (
	"errors"
	"fmt"
	"io"

	"github.com/goccy/go-json"
)

// Encode writes a record as one line of JSON.
func Encode(w io.Writer, r *Record) error { return json.NewEncoder(w).Encode(r) }

// Decode reads a record of this or any other release. Keys that it does not know are ignored.
func Decode(data []byte) (Record, error) {
	var r Record
	if err := json.Unmarshal(data, &r); err != nil {
		return Record{}, fmt.Errorf("damaged record: %w", err)
	}
	if r.Schema == 0 || r.Verdict.Path == "" {
		return Record{}, errors.New(`not a jobwire record: it lacks "schema" or "verdict"`)
	}
	return r, nil
}
