package evidence

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/goccy/go-json"
)

// Encode returns a report as it is stored.
func Encode(r Report) ([]byte, error) {
	r.Version = ReportVersion
	return json.Marshal(&r)
}

// Decode reads a stored report.
func Decode(data []byte) (Report, error) {
	var r Report
	err := json.Unmarshal(data, &r)
	return Checked(r, err)
}

// Read is Decode for a stream.
func Read(text io.Reader) (Report, error) {
	data, err := io.ReadAll(text)
	if err != nil {
		return Report{}, err
	}
	return Decode(data)
}

// Checked words the outcome of decoding a report.
func Checked(r Report, err error) (Report, error) {
	if err != nil {
		return Report{}, fmt.Errorf("damaged node report: %w", err)
	}
	if r.Version == 0 {
		return Report{}, errors.New(`not a node report: it lacks "version"`)
	}
	return r, nil
}

// logFile is the stored form of logs, before compression.
type logFile struct {
	Version int   `json:"version"`
	Logs    []Log `json:"logs"`
}

// maxLogFile bounds the unpacked size of a file of logs.
const maxLogFile = 2 << 30

// WriteLogs writes logs as gzipped JSON.
func WriteLogs(w io.Writer, logs []Log) error {
	z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an invalid level
	return errors.Join(json.NewEncoder(z).Encode(logFile{Version, logs}), z.Close())
}

// ReadLogs reads what WriteLogs wrote.
func ReadLogs(r io.Reader) ([]Log, error) { return SelectLogs(r, func(*Log) bool { return true }) }

// SelectLogs is ReadLogs, but holds only the logs that are wanted.
func SelectLogs(r io.Reader, wanted func(*Log) bool) (logs []Log, err error) {
	const maxKept, perLog = 256 << 20, 64
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("damaged logs: %w", err)
	}
	d, kept := json.NewDecoder(io.LimitReader(z, maxLogFile)), 0
	for token := json.Token(nil); err == nil && token != "logs"; {
		token, err = d.Token()
	}
	if err == nil {
		_, err = d.Token() // This is the list's bracket.
	}
	for err == nil && d.More() {
		var log Log
		if err = d.Decode(&log); err == nil && wanted(&log) {
			logs, kept = append(logs, log), kept+perLog+len(log.Launch)+len(log.Text)
		}
		if kept > maxKept {
			return nil, fmt.Errorf("the logs take more than %d MiB", maxKept>>20)
		}
	}
	if err == nil {
		_, err = io.Copy(io.Discard, z) // gzip's checksum comes last.
	}
	if err != nil {
		return nil, fmt.Errorf("damaged logs: %w", err)
	}
	return logs, nil
}
