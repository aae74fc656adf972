package library

import (
	"bytes"
	"cmp"
	"io"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// Log folds output in which many ranks, and the program's own text, are mixed. The zero value is ready.
type Log struct {
	scanner   scan.Scanner
	byName    map[processName]*logged
	processes []*logged
	last      *logged
	runs      []Run
	exported  []record.Setting
	err       error
}

type processName struct {
	host, world string
	pid, rank   int // the rank and world only where the prefix has no pid
	run         int32
	help        bool
}

type logged struct {
	scan.Process
	name   processName
	tagged *int // the rank in its tags, or nil if they differ
	tags   int
	alike  int
}

// Process is a writer with the settings that it printed.
type Process struct {
	evidence.Writer
	Settings scan.Settings
	Size     int // how many ranks it knew of, or 0
	Run      int // its place in Log.Runs
	Alike    int // so many others were folded into it
}

// Read folds one more file. Its memory is bounded, whatever the length of the file or its lines.
func (l *Log) Read(r io.Reader) error {
	l.scanner.Catalogue = catalogue()
	return cmp.Or(l.scanner.Read(untilFailed{r, l}, l), l.err)
}

// untilFailed ends the reading of a log that cannot be held.
type untilFailed struct {
	io.Reader
	log *Log
}

func (r untilFailed) Read(p []byte) (int, error) {
	if r.log.err != nil {
		return 0, r.log.err
	}
	return r.Reader.Read(p)
}

// Process returns the process that a prefix or tag names.
func (l *Log) Process(o *scan.Origin) *scan.Process {
	host := o.Host
	if dot := bytes.IndexByte(host, '.'); dot > 0 && host[0] > '9' { // Open MPI prints the domain, and UCX does not
		host = host[:dot]
	}
	p := l.last
	if p == nil || o.PID == 0 || p.name.pid != o.PID || p.name.host != string(host) {
		p = l.byName[processName{host: string(host), pid: o.PID, run: l.run()}] // this form allocates nothing
	}
	if p == nil || o.PID == 0 && o.Ranked {
		name := processName{host: string(host), pid: o.PID}
		if o.PID == 0 && o.Ranked {
			name.world, name.rank = string(o.World), o.Rank
		}
		p = l.named(name)
	}
	if p.Host == "" {
		p.Host = string(o.Host)
	}
	if o.Ranked {
		if p.tags++; p.tags == 1 {
			p.tagged = new(o.Rank)
		} else if p.tagged != nil && *p.tagged != o.Rank { // line numbers look like srun's labels
			p.tagged = nil
		}
	}
	l.last = p
	return &p.Process
}

func (l *Log) run() int32 { return int32(max(len(l.runs), 1) - 1) }

func (l *Log) named(name processName) *logged {
	name.run = l.run()
	p := l.byName[name]
	if p == nil {
		if len(l.processes) >= maxProcesses && l.err == nil {
			l.foldAlike()
		}
		if l.byName == nil {
			l.byName = map[processName]*logged{}
		}
		p = &logged{name: name, Process: scan.Process{Facts: evidence.Facts{World: name.world}}}
		l.byName[name], l.processes = p, append(l.processes, p)
	}
	return p
}

// Unsigned returns what holds the help messages that name a host.
func (l *Log) Unsigned(host string) *scan.Process {
	return &l.named(processName{host: host, help: true}).Process
}

// Processes returns the processes that showed anything, in the order of their first message, and drops them from the log.
func (l *Log) Processes() []Process {
	processes := l.processes
	all := make([]Process, 0, len(processes))
	*l = Log{runs: l.runs, scanner: l.scanner} // the processes still ask the scanner how the run went
	for i, p := range processes {
		f := p.Result()
		processes[i] = nil // both forms of a large log would not fit its memory
		if f.OpenMPI || len(f.Clues)+len(f.Lanes)+len(f.Libraries)+len(p.Settings) > 0 {
			rank := p.Rank
			if rank == nil {
				rank = p.tagged
			}
			all = append(all, Process{evidence.Writer{
				Host: cmp.Or(p.Host, p.name.host), PID: p.name.pid, Rank: rank, Unsigned: p.name.help, Facts: f,
			}, p.Settings, p.Size, int(p.name.run), p.alike})
		}
	}
	return all
}
