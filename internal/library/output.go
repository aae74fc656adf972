package library

import (
	"cmp"
	"io"
	"slices"

	"jobwire/internal/evidence"
)

// maxWriters bounds what a node report holds of a job's output.
const maxWriters = 512

// ReadOutput folds a job's output and error files. Of many writers it keeps the launcher's messages and the earliest failures.
func ReadOutput(files ...io.Reader) (*evidence.Output, error) {
	var log Log
	for _, file := range files {
		if err := log.Read(file); err != nil {
			return nil, err
		}
	}
	output := &evidence.Output{Writers: []evidence.Writer{}}
	for _, p := range log.Processes() {
		for i := range p.Facts.Clues {
			p.Facts.Clues[i].Text = TextWithoutSecrets(p.Facts.Clues[i].Text)
		}
		output.Writers = append(output.Writers, p.Writer)
	}
	if len(output.Writers) > maxWriters {
		slices.SortStableFunc(output.Writers, func(a, b evidence.Writer) int { return cmp.Compare(urgency(&a), urgency(&b)) })
		output.Writers = slices.Clone(output.Writers[:maxWriters])
	}
	return output, nil
}

// urgency is lowest for the writer whose clues say most about a failure. Echoes, of which there can be thousands, come late.
func urgency(w *evidence.Writer) int64 {
	const echoes = 1 << 32
	least := int64(evidence.Last)
	for _, c := range w.Facts.Clues {
		switch {
		case c.Reason == evidence.OutOfRAM, c.Reason == evidence.TimeLimit, c.Kind.Is(evidence.SetupFailure):
			return 0
		case c.Kind == evidence.Echo, c.Kind == evidence.Aftermath:
			least = min(least, echoes+c.Order)
		case c.Order != 0:
			least = min(least, c.Order)
		}
	}
	return least
}
