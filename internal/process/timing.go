package process

import (
	"bytes"
	"runtime"
	"sort"
	"strconv"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
	"jobwire/internal/object"
)

// timing measures how much of a rank's time is spent in MPI. A timer of the kernel's copies where the main thread is, with the
// top of its stack, into a ring. The thread gets no signal.
type timing struct {
	member   *member
	event    int // -1 where the kernel refused
	ring     []byte
	userOnly bool
	period   time.Duration
	due      time.Time
	stopped  bool

	// first and latest span the whole run. older and newer leapfrog, so that older to latest is always a recent span.
	first, older, newer, latest reading
}

// reading is a thread's running totals at one moment.
type reading struct {
	at              time.Time
	running, queued time.Duration // from /proc/PID/schedstat
	samples         int
	sampled, inMPI  time.Duration // the samples, each weighted by its period
}

// periods lengthen with a rank's age, since a share needs no more than some thousand samples. They are prime, so that they do
// not keep step with a program's loop.
var periods = []struct{ from, period time.Duration }{
	{0, 4001 * time.Microsecond}, {8 * time.Second, 20011 * time.Microsecond}, {time.Minute, 100003 * time.Microsecond},
}

const (
	sampledStack = 256 // bytes
	ringSize     = 32 << 10
	// samplesPerRead fills half of the ring.
	samplesPerRead = ringSize / (sampledStack + 64) / 2
)

// sampledRegisters returns the program counter and, on arm64, the link register before it (asm/perf_regs.h).
func sampledRegisters() uint64 {
	if runtime.GOARCH == "arm64" {
		return 1<<30 | 1<<32
	}
	return 1 << 8
}

func startTiming(m *member) *timing {
	p := &timing{member: m, event: -1, period: periods[0].period}
	event, err := m.node.open(m.pid, Samples)
	if err != nil {
		p.userOnly = true
		event, err = m.node.open(m.pid, UserSamples)
	}
	if err == nil {
		size := unix.Getpagesize() + max(ringSize, unix.Getpagesize())
		if p.ring, err = unix.Mmap(event, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			p.event = event
		} else {
			unix.Close(event)
		}
	}
	p.read()
	p.first, p.older, p.newer = p.latest, p.latest, p.latest
	return p
}

// stop takes the last samples. p may be nil.
func (p *timing) stop() {
	if p == nil || p.stopped {
		return
	}
	p.read()
	p.stopped = true
	if p.event >= 0 {
		_ = unix.Munmap(p.ring) // it is mapped
		unix.Close(p.event)
	}
}

// readIfDue returns the time until it should be called again.
func (p *timing) readIfDue() time.Duration {
	if p.stopped {
		return time.Hour
	}
	if !time.Now().Before(p.due) {
		p.read()
	}
	return time.Until(p.due)
}

func (p *timing) read() {
	now := p.latest
	now.at = time.Now()
	p.due = now.at.Truncate(samplesPerRead * p.period).Add(samplesPerRead * p.period) // the same for all ranks, to wake once
	fields := bytes.Fields(p.member.proc.read("schedstat", p.member.node.buffer))
	if len(fields) < 2 {
		return
	}
	running, _ := strconv.ParseInt(string(fields[0]), 10, 64)
	queued, _ := strconv.ParseInt(string(fields[1]), 10, 64)
	now.running, now.queued = time.Duration(running), time.Duration(queued)
	p.drain(&now)
	p.latest = now

	age := now.at.Sub(p.first.at)
	if now.at.Sub(p.newer.at) >= min(max(age/8, 5*time.Second), 25*time.Second) {
		p.older, p.newer = p.newer, now
	}
	for _, stage := range periods {
		period := uint64(stage.period)
		if p.event >= 0 && !p.first.at.IsZero() && age >= stage.from && stage.period > p.period {
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(p.event), unix.PERF_EVENT_IOC_PERIOD, uintptr(unsafe.Pointer(&period)))
			p.period = stage.period
		}
	}
}

// drain adds the samples in the ring (perf_event_open(2)).
func (p *timing) drain(to *reading) {
	if p.event < 0 {
		return
	}
	control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&p.ring[0])), object.Table[uint64](p.ring[unix.Getpagesize():])
	head := atomic.LoadUint64(&control.Data_head)
	var record []uint64
	for tail := control.Data_tail; tail < head; tail += uint64(len(record)) * word {
		at := func(i int) uint64 { return data[(int(tail/word)+i)%len(data)] }
		kind, words := uint32(at(0)), int(at(0)>>48)/word
		record = record[:0]
		for i := range max(words, 1) {
			record = append(record, at(i))
		}
		if kind != unix.PERF_RECORD_SAMPLE {
			continue
		}
		to.samples++
		to.sampled += p.period
		if p.member.mappings.code.inMPI(addresses(record)) {
			to.inMPI += p.period
		}
	}
	atomic.StoreUint64(&control.Data_tail, head)
}

// addresses returns a sample's program counter, and then whatever may be a return address. The record holds a header, the
// ABI, the registers, the size of the stack, the stack, and how much of it is valid.
func addresses(record []uint64) []uint64 {
	const stackWords = sampledStack / word
	registers := len(record) - stackWords - 4
	if registers < 1 {
		return nil
	}
	if registers == 2 {
		record[2], record[3] = record[3], record[2]
	}
	valid := int(min(record[len(record)-1]/word, stackWords))
	return append(record[2:2+registers], record[3+registers:][:valid]...)
}

// codeRange is the code of one file in a process.
type codeRange struct {
	from, to uint64
	kind     codeKind
}

type codeKind byte

const (
	programCode codeKind = iota
	systemCode           // works for whoever called it
	mpiCode
)

// code is in the order of the addresses.
type code []codeRange

// inMPI reports whether the first address that is neither data nor the system's code is in MPI.
func (c code) inMPI(addresses []uint64) bool {
	for _, address := range addresses {
		i := sort.Search(len(c), func(i int) bool { return c[i].to > address })
		if i < len(c) && c[i].from <= address && c[i].kind != systemCode {
			return c[i].kind == mpiCode
		}
	}
	return false
}

// times returns the whole run and its last seconds, or nil. p may be nil.
func (p *timing) times() (whole, recent *evidence.Time) {
	if p == nil || p.first.at.IsZero() || p.latest.at.Equal(p.first.at) {
		return nil, nil
	}
	return p.since(p.first), p.since(p.older)
}

func (p *timing) since(from reading) *evidence.Time {
	to := p.latest
	running, sampled, inMPI := to.running-from.running, to.sampled-from.sampled, to.inMPI-from.inMPI
	var unsampled time.Duration
	switch {
	case sampled == 0:
	case p.userOnly && sampled < running:
		unsampled = running - sampled
	default: // the kernel drops samples while the ring is full
		inMPI = time.Duration(float64(running) * float64(inMPI) / float64(sampled))
	}
	seconds := func(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
	t := &evidence.Time{
		Wall: seconds(to.at.Sub(from.at)), Running: seconds(running), Queued: seconds(to.queued - from.queued),
		InMPI: seconds(inMPI), Unsampled: seconds(unsampled),
	}
	if p.member.mpi.file != p.member.mappings.program { // in a static program, MPI's code cannot be told from its own
		t.Samples = to.samples - from.samples
	}
	return t
}
