package watch

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/capture/verbose"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/profile"
	"jobwire/internal/process"
	"jobwire/internal/record"
)

// rank is a process that may be a rank, with its descendants.
type rank struct {
	*process.Rank
	pid      int
	program  string
	place    launcher.Place
	start    time.Time
	dir      string // of its `jobwire run`
	required string // the value of JOBWIRE_REQUIRE
	baseline *evidence.Snapshot

	placed     bool // a launcher started it
	announced  bool
	relaunched bool // it has turned out to be a launcher
	superseded bool // it has announced itself since, and is another rank now

	plan        verbose.Plan
	log         *verbose.Log
	logVersion  int
	logEnded    bool
	description description
	describedAt int // the Version
}

// longLived is the age from which a task is a rank even if it shows no library. Shorter ones are left out alike, so that no
// launch has those few of its ranks that happened to be seen.
const longLived = 10 * time.Second

// listed reports whether the rank belongs in a report.
func (r *rank) listed() bool {
	switch {
	case r.superseded:
		return false
	case r.announced && r.plan.Gap != evidence.GapContainer, r.Communicates():
		return true
	}
	return r.placed && !r.relaunched && (r.HasMPI() || cmp.Or(r.Ended, time.Now()).Sub(r.start) >= longLived)
}

func (r *rank) ended() bool { return !r.Ended.IsZero() && (r.log == nil || r.logEnded) }

// description is what is read once from the process that uses a library.
type description struct {
	pid      int
	objects  map[string]string // the libraries that it had then
	program  string
	version  string // of Open MPI
	settings []record.Setting
	absent   []string // components that its Open MPI does not have
	memlock  *uint64
	required string
}

// predict describes a rank that is yet to exec.
func predict(r attach.Request, pid int, plan verbose.Plan) description {
	d := description{memlock: memlock(pid), required: launcher.Required(r.Env)}
	if !plan.Linked {
		return d
	}
	objects := map[string]string{}
	if plan.Install.Library != "" {
		objects[openmpi.Profile.Name], d.version = plan.Install.Library, plan.Install.Version()
	}
	d.settings = library.Settings(openmpi.WithoutCapture(r.Env), func(path string) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.Cwd, path)
		}
		return profile.ReadFile(path)
	}, objects)
	return d
}

// describe reads the description if the rank has a library that it did not have before.
func (r *rank) describe(installs *installations) {
	if r.describedAt == r.Version {
		return
	}
	r.describedAt = r.Version
	pid, objects := r.Objects()
	if pid == 0 || pid == r.description.pid && maps.Equal(objects, r.description.objects) {
		return
	}
	// The process's own root, held open, keeps a container's files readable even if it ends meanwhile.
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/root", pid), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	root := "/proc/self/fd/" + strconv.Itoa(fd)
	cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)) // the environment tells whether it is still there
	d := description{pid: pid, objects: objects, program: launcher.Program(environ.Command(pid)), memlock: memlock(pid)}
	env := environ.Of(pid)
	if env == nil {
		return
	}
	d.settings = library.Settings(openmpi.WithoutCapture(env), func(path string) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(cwd, path)
		}
		inside, _ := securejoin.SecureJoin(root, path) // a link in a container leads to the container's file; "" is no file
		return profile.ReadFile(inside)
	}, objects)
	if object := objects[openmpi.Profile.Name]; object != "" && env.Get(openmpi.Prefix+"mca_base_component_path") == "" {
		d.absent = installs.absent(root, object)
	}
	d.version, d.required = r.description.version, r.description.required
	r.description = d
}

// installations remembers which components each Open MPI lacks.
type installations map[[2]uint64][]string

func (known *installations) absent(root, object string) []string {
	const most = 64
	var stat unix.Stat_t
	if unix.Stat(root+object, &stat) != nil {
		return nil
	}
	if *known == nil || len(*known) >= most {
		*known = installations{}
	}
	key := [2]uint64{stat.Dev, stat.Ino}
	if _, read := (*known)[key]; !read {
		(*known)[key] = openmpi.Install{Library: root + object}.Absent()
	}
	return (*known)[key]
}

// memlock returns a process's soft limit, or nil if it has none. prlimit(2) would need the user's real id.
func memlock(pid int) *uint64 {
	limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid)) // it may have ended
	_, line, _ := strings.Cut(string(limits), "Max locked memory")
	soft, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	if bytes, err := strconv.ParseUint(soft, 10, 64); err == nil {
		return &bytes
	}
	return nil
}

// report returns the rank as a launch of its own, and its raw log.
func (r *rank) report() (l evidence.Launch, raw string) {
	d, result := &r.description, r.Result()
	l = evidence.Launch{
		ID: r.place.Launch, Step: r.place.Step, Parent: r.place.Parent, Size: r.place.Size, Launcher: r.place.Launcher,
		Program: cmp.Or(d.program, r.program), Start: r.start.UTC(), MPI: d.version, Memlock: d.memlock, Settings: d.settings,
	}
	if r.plan.Linked {
		l.Program = r.program
	}
	self := evidence.Rank{Rank: new(r.place.Rank), PID: cmp.Or(result.PID, r.pid)}
	if r.log != nil {
		self.Facts, self.Gaps, raw = r.log.Read()
	}
	logged := self.Facts.PML != ""
	result.AddTo(&l, &self)
	self.Facts = library.Given(self.Facts, l.Settings)
	if !logged && self.Facts.OpenMPI {
		self.Facts.Absent = d.absent
	}
	// Why a log is missing matters only where the process could not stand in for it.
	isOpenMPI := r.plan.Install.Library != "" || d.objects[openmpi.Profile.Name] != ""
	unknown := isOpenMPI && self.Facts.PML == "" && self.Facts.Lanes == nil
	if unknown && r.plan.Gap != "" {
		self.Gaps = append(self.Gaps, r.plan.Gap)
	}
	if unknown && (r.log == nil || raw == "") || !logged && result.RoutesOpen {
		self.Gaps = append(self.Gaps, map[bool]evidence.Gap{true: evidence.GapUnread, false: evidence.GapSampled}[unknown])
	}
	l.End = result.Finalized.UTC()
	if result.Finalized.IsZero() {
		l.End = r.Ended.UTC()
	}
	l.Ranks = []evidence.Rank{self}
	return l, raw
}
