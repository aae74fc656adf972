package fleet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-json"

	"jobwire/internal/report/screen"
)

// Formats are the values of Output.Format.
var Formats = []string{"table", "json", "csv"}

// Output is where and how an answer is written.
type Output struct {
	Format string
	Rows   io.Writer
	Notes  io.Writer // takes what the answer rests on, where that would spoil JSON or CSV
}

// column is a column of the table or of CSV.
type column[T any] struct {
	name   string
	number bool
	cell   func(*T) string
}

func text[T any](name string, cell func(*T) string) column[T] { return column[T]{name, false, cell} }

func number[T any, N int | uint64](name string, value func(*T) N) column[T] {
	return column[T]{name, true, func(row *T) string { return strconv.FormatUint(uint64(value(row)), 10) }}
}

// sheet takes rows. JSON and CSV stream; a table waits for its widths.
type sheet[T any] struct {
	out     Output
	columns []column[T]
	rows    *bufio.Writer
	json    *json.Encoder
	csv     *csv.Writer
	table   screen.Table
}

// newSheet takes the columns of the table, and the keys of JSON that CSV has.
func newSheet[T any](out Output, table []column[T], keys string) *sheet[T] {
	s := &sheet[T]{out: out, columns: table, rows: bufio.NewWriter(out.Rows)}
	switch out.Format {
	case "json":
		s.json = json.NewEncoder(s.rows)
		return s
	case "csv":
		s.csv, s.columns = csv.NewWriter(s.rows), csvColumns[T](keys)
	}
	var heading []string
	for i, c := range s.columns {
		heading = append(heading, c.name)
		if c.number {
			s.table.Right = append(s.table.Right, i)
		}
	}
	_ = s.put(heading) // a failed write also fails close
	return s
}

func (s *sheet[T]) add(row *T) error {
	if s.json != nil {
		return s.json.Encode(row)
	}
	cells := make([]string, len(s.columns))
	for i, c := range s.columns {
		cells[i] = c.cell(row)
	}
	return s.put(cells)
}

func (s *sheet[T]) put(cells []string) error {
	if s.csv == nil {
		s.table.Add(cells...)
		return nil
	}
	for i, cell := range cells {
		cells[i] = screen.Line(cell)
		// A spreadsheet runs a cell that begins so, even in quotes.
		if strings.IndexAny(strings.TrimSpace(cells[i]), "=+-@") == 0 {
			cells[i] = "'" + cells[i]
		}
	}
	return s.csv.Write(cells)
}

func (s *sheet[T]) close(notes []string) error {
	notesTo := s.out.Notes
	switch {
	case s.csv != nil:
		s.csv.Flush()
	case s.json == nil:
		notesTo = s.rows
		if len(s.table.Rows) > 1 {
			fmt.Fprint(s.rows, strings.Join(s.table.Lines(), "\n"), "\n\n")
		}
	}
	err := s.rows.Flush()
	writeNotes(notesTo, notes)
	return errors.Join(err, s.rows.Flush())
}

func writeNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(w, strings.Join(screen.Wrap(note, screen.Width), "\n"))
	}
}

func writeSheet[T any](out Output, table []column[T], keys string, rows []*T, notes []string) error {
	s := newSheet(out, table, keys)
	for _, row := range rows {
		if err := s.add(row); err != nil {
			return err
		}
	}
	return s.close(notes)
}

const unknown = "?"

func size(bytes *uint64) string {
	if bytes == nil {
		return unknown
	}
	return humanize.IBytes(*bytes)
}

// hours is for people: whole numbers from 10 on, and never 0 for some time.
func hours(h *float64) string {
	switch {
	case h == nil:
		return unknown
	case *h == 0 || *h >= 9.95:
		return humanize.Comma(int64(math.Round(*h)))
	case *h < 0.05:
		return "<0.1"
	}
	return strconv.FormatFloat(*h, 'f', 1, 64)
}
