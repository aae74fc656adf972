package store

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"jobwire/internal/store/index"
)

// Draft is an attempt's files while they are being rewritten. Close must be called.
type Draft struct {
	store  *Store
	key    Key
	folder string     // its owner's private one
	nodes  []*node    // by name
	old    []*os.File // the archives so far

	// Stage fills in the rest.
	Public                                    index.Entry // what other users may know of the job
	line, publicLine                          []byte
	record, publicRecord, text, logs, reports *staged
}

// node is where a node's report and logs are.
type node struct {
	name     string
	delivery string  // the path of its delivery, if it has one that is not in memory
	entries  entries // otherwise
	once     bool    // it is one of a few, so that a short delivery can stay in memory
}

type entries struct{ report, logs *zip.File }

func (s *Store) newDraft(k Key, uid uint32) (*Draft, error) {
	if err := s.prepareKeys(); err != nil {
		return nil, err
	}
	folder, err := s.privateFolder(k.Cluster, k.day(), uid)
	return &Draft{store: s, key: k, folder: folder}, err
}

// Begin merges deliveries with what an attempt of a user's has archived already.
func (s *Store) Begin(k Key, uid uint32, deliveries []Delivery) (*Draft, error) {
	d, err := s.newDraft(k, uid)
	if err != nil {
		return nil, err
	}
	old, nodes := map[string]*zip.File{}, map[string]*node{}
	// Up to 0.2.0, the logs were beside the reports.
	for _, path := range []string{s.reportsPath(k), k.logs(s.dayOf(k)), k.logs(d.folder)} {
		f, z, err := openArchive(path)
		if errors.Is(err, fs.ErrNotExist) && d.old == nil {
			break
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			d.Close()
			return nil, err
		}
		d.old = append(d.old, f)
		for _, entry := range z.File {
			old[entry.Name] = entry
		}
	}
	for entry := range old {
		if name, ok := reportNode(entry); ok {
			nodes[name] = &node{name: name, entries: entries{old[entry], old[logsEntry(name)]}}
		}
	}
	const few = 1024
	for _, delivery := range deliveries {
		nodes[delivery.Node] = &node{name: delivery.Node, delivery: s.deliveryPath(delivery), once: len(deliveries) <= few}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		d.nodes = append(d.nodes, nodes[name])
	}
	return d, nil
}

// AddLive takes, for each wanted node that has not reported, the last report that it published while the job ran.
func (d *Draft) AddLive(uid uint32, wanted map[string]bool) error {
	folder, err := d.store.liveFolder(d.key.Cluster, d.key.RawID, d.key.Attempt, uid)
	if err != nil {
		return err
	}
	nodes, err := liveNodes(folder)
	for _, n := range nodes {
		at, reported := slices.BinarySearchFunc(d.nodes, n, func(a, b *node) int { return strings.Compare(a.name, b.name) })
		if !reported && wanted[n.name] {
			d.nodes = slices.Insert(d.nodes, at, n)
		}
	}
	return err
}

// Nodes returns the names of the nodes that have reported, sorted.
func (d *Draft) Nodes() []string {
	names := make([]string, len(d.nodes))
	for i, n := range d.nodes {
		names[i] = n.name
	}
	return names
}

// Read gives read the report of one of Nodes, which fails if its entry is damaged, and the size of the report and the gzipped
// logs together. Different nodes can be read at once.
func (d *Draft) Read(i int, read func(report io.Reader, size int64) error) error {
	return d.nodes[i].use(func(e entries) error {
		report, size := &entryReader{entry: e.report}, int64(e.report.UncompressedSize64)
		defer report.close()
		if e.logs != nil {
			size += int64(e.logs.UncompressedSize64)
		}
		return read(report, size)
	})
}

// short is the size of a delivery that one call reads.
const short = 64 << 10

var shortBuffers = sync.Pool{New: func() any { return new([short]byte) }}

func (n *node) use(use func(entries) error) error {
	if n.delivery == "" {
		return use(n.entries)
	}
	f, err := openFile(n.delivery, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	buffer, _ := shortBuffers.Get().(*[short]byte)
	defer shortBuffers.Put(buffer)
	size, err := f.Read(buffer[:])
	if FromSystem(err) {
		return err
	}
	data := buffer[:size]
	if n.once {
		data = bytes.Clone(data)
	}
	// An archive ends with its list of entries, so one that has that was read whole.
	if e, err := n.unpack(bytes.NewReader(data), int64(size)); err == nil && size < short {
		if n.once {
			n.delivery, n.entries = "", e
		}
		return use(e)
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	e, err := n.unpack(f, info.Size())
	if err != nil && !FromSystem(err) {
		e, err = n.wrap(io.NewSectionReader(f, 0, info.Size()))
	}
	if err != nil {
		return err
	}
	return use(e)
}

func (n *node) unpack(r io.ReaderAt, size int64) (entries, error) {
	z, err := zip.NewReader(r, size)
	if err != nil {
		return entries{}, err
	}
	e := entries{entryNamed(z, reportEntry(n.name)), entryNamed(z, logsEntry(n.name))}
	if e.report == nil {
		return e, errNoEntry
	}
	return e, nil
}

// wrap takes a delivery that is no archive for the report, so that nothing is lost.
func (n *node) wrap(delivery io.Reader) (entries, error) {
	var wrapped bytes.Buffer
	z := zip.NewWriter(&wrapped)
	w, err := createEntry(z, reportEntry(n.name), zip.Store)
	if err == nil {
		_, err = io.Copy(w, delivery)
	}
	if err := errors.Join(err, z.Close()); err != nil {
		return entries{}, err
	}
	return n.unpack(bytes.NewReader(wrapped.Bytes()), int64(wrapped.Len()))
}

// Close removes what was not published.
func (d *Draft) Close() {
	for _, f := range d.old {
		_ = f.Close()
	}
	for _, f := range []*staged{d.record, d.publicRecord, d.text, d.logs, d.reports} {
		f.discard()
	}
}
