package store

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"

	"jobwire/internal/evidence"
)

// Delivery is a node report that waits in the incoming folder. Its file name says enough to match it to an attempt.
type Delivery struct {
	Cluster  string
	RawID    uint32
	Attempt  int // without a prolog, one too high if the job was then requeued
	UID      uint32
	Opened   time.Time // by the node's clock; zero without a prolog
	Checksum uint32    // of the report, which tells a repeated hand-over from another job's
	Node     string
	Arrived  time.Time // by the file server's clock; set by Stat
}

const deliveryName = "%d_%d_%d_%d_%08x_%s"

func (s *Store) incoming(cluster string) string { return s.clusterPath(cluster, "incoming") }

func (s *Store) deliveryPath(d Delivery) string {
	name := fmt.Sprintf(deliveryName+".zip", d.RawID, d.Attempt, d.UID, max(d.Opened.Unix(), 0), d.Checksum, d.Node)
	return s.clusterPath(d.Cluster, "incoming", name)
}

// PutReport hands over one node's encoded report and its gzipped logs, which may be empty. Doing so twice is harmless.
// opened is when the prolog ran, and must be zero if it did not: only then is the attempt's number in doubt.
func (s *Store) PutReport(job evidence.Job, nodeName string, opened time.Time, report, logs []byte) error {
	if err := errors.Join(CheckName("cluster", job.Cluster), CheckName("node", nodeName)); err != nil {
		return err
	}
	packed, err := pack(nodeName, report, logs)
	if err != nil {
		return err
	}
	return s.replace(job.Cluster, s.deliveryPath(Delivery{
		Cluster: job.Cluster, RawID: job.RawID, Attempt: job.Attempt, UID: job.UID,
		Opened: opened, Checksum: crc32.ChecksumIEEE(report), Node: nodeName,
	}), packed, closed)
}

// pack compresses on the node, so that the annotator can copy the entries of thousands of nodes as they are.
func pack(nodeName string, report, logs []byte) ([]byte, error) {
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	z.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	err := addEntry(z, reportEntry(nodeName), zip.Deflate, report)
	if len(logs) > 0 {
		err = errors.Join(err, addEntry(z, logsEntry(nodeName), zip.Store, logs))
	}
	err = errors.Join(err, z.Close())
	return buf.Bytes(), err
}

// Incoming returns the node reports that are in no record yet, by raw job id. It costs one directory listing.
func (s *Store) Incoming(cluster string) (map[uint32][]Delivery, error) {
	entries, err := os.ReadDir(s.incoming(cluster))
	jobs := map[uint32][]Delivery{}
	for _, e := range entries {
		d := Delivery{Cluster: cluster}
		var opened int64
		name, isZip := strings.CutSuffix(e.Name(), ".zip")
		if _, err := fmt.Sscanf(name, deliveryName, &d.RawID, &d.Attempt, &d.UID, &opened, &d.Checksum, &d.Node); err != nil || !isZip {
			continue
		}
		if opened > 0 {
			d.Opened = time.Unix(opened, 0).UTC()
		}
		jobs[d.RawID] = append(jobs[d.RawID], d)
	}
	return jobs, unlessAbsent(err)
}

// Stat fills in when a delivery arrived.
func (s *Store) Stat(d *Delivery) error {
	info, err := os.Stat(s.deliveryPath(*d))
	if err == nil {
		d.Arrived = info.ModTime().UTC()
	}
	return err
}

// Peek decodes the report in a delivery.
func (s *Store) Peek(d Delivery, decode func(io.Reader) (evidence.Report, error)) (evidence.Report, error) {
	return (&node{name: d.Node, delivery: s.deliveryPath(d)}).decode(decode)
}

func (n *node) decode(decode func(io.Reader) (evidence.Report, error)) (r evidence.Report, err error) {
	err = (&Draft{nodes: []*node{n}}).Read(0, func(report io.Reader, _ int64) (err error) {
		r, err = decode(report)
		return err
	})
	return r, err
}

// Discard removes deliveries from the incoming folder. Each removal waits for the disk or the file server.
func (s *Store) Discard(deliveries []Delivery) error {
	removals := pool.New().WithErrors().WithFirstError().WithMaxGoroutines(16)
	for _, d := range deliveries {
		removals.Go(func() error { return unlessAbsent(os.Remove(s.deliveryPath(d))) })
	}
	return removals.Wait()
}
