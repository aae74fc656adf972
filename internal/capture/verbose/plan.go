// Package verbose is the verbose log of Open MPI and UCX. The libraries send their errors the same way, so the log is asked for
// only where it is certain that each of those can be passed on to where it would have gone. Elsewhere capture stands back.
package verbose

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/library/openmpi"
)

// Plan is how far capture goes into a rank.
type Plan struct {
	Need      attach.Need
	Variables []string
	Gap       evidence.Gap    // why capture stands back
	Linked    bool            // the program links an MPI
	Install   openmpi.Install // the Open MPI that it will load, if any
}

// installation is what was read of an Open MPI.
type installation struct {
	version string
	gap     evidence.Gap // why its log cannot be captured
}

func readInstallation(library string) installation {
	install := openmpi.Install{Library: library}
	i := installation{version: install.Version()}
	switch unknown := install.UncataloguedComponent(); {
	case !openmpi.Catalogued(i.version):
		i.gap = evidence.GapUnknownVersion
	case unknown != "":
		i.gap = evidence.GapUnknownComponent.About(unknown)
	case install.Debug():
		i.gap = evidence.GapDebugBuild
	}
	return i
}

// Plan decides about a task, which has the given pid here.
func (l *Logs) Plan(r attach.Request, pid int) Plan {
	if r.Root != attach.RootID() || r.PID != pid || launcher.EntersContainer(r.Env) {
		return Plan{Gap: evidence.GapContainer}
	}
	env := openmpi.WithoutCapture(r.Env)
	program := l.programs.get(which(r), readProgram)
	p := Plan{Linked: program.MPI()}
	if program.OpenMPI {
		p.Install = openmpi.Find(program.Program, env)
	}
	switch {
	case !program.MPI():
		p.Gap = evidence.GapNotLinked
	case program.drives:
		p.Gap = evidence.GapDriver
	case !r.Room || !l.hasRoom():
		p.Gap = evidence.GapRankBare
	case program.OpenMPI:
		p.Variables, p.Gap = l.openMPI(p.Install, env, r.Via, pid)
	}
	if p.Gap != "" {
		return p
	}
	if program.OpenMPI {
		p.Need = attach.Pipe
	}
	if _, err := os.Stat(l.ucxDir); err == nil && !openmpi.OwnUCXLog(env, r.Cwd, program.Program, p.Install) {
		p.Variables = append(p.Variables, openmpi.UCXLogFrom(l.ucxDir, env, program.namesUCX)...)
		p.Need = max(p.Need, attach.Outputs)
	}
	return p
}

// which finds a task's program as launcher.Which would in the task's working directory.
func which(r attach.Request) string {
	inCwd := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return r.Cwd + "/" + path
	}
	if strings.Contains(r.Command[0], "/") {
		return inCwd(r.Command[0])
	}
	dirs := launcher.SearchPath(r.Env)
	for i := range dirs {
		dirs[i] = inCwd(dirs[i])
	}
	return environ.Which(r.Command[0], dirs)
}

func (l *Logs) openMPI(install openmpi.Install, env environ.Env, via launcher.Via, pid int) ([]string, evidence.Gap) {
	known := l.installations.get(install.Library, readInstallation)
	params := openmpi.Resolve(env, install.Sysconfdir(env))
	switch own := params.OwnVerbosity(); {
	case known.version == "":
		return nil, evidence.GapUnknownVersion
	case known.gap != "":
		return nil, known.gap
	case params.OwnComponents() != "":
		return nil, evidence.GapUnknownComponent.About(params.OwnComponents())
	case openmpi.Redirected(env):
		return nil, evidence.GapRedirected
	case own != "":
		return nil, evidence.GapOwnVerbosity.About(own)
	}
	// From 5.0.3, the verbosity that names libfabric's provider makes a rank that mpirun did not bind send the user a help
	// message (common_ofi.c), by a way that does not pass the watcher.
	provider := known.version < "5" || via == launcher.PRRTE && bound(pid)
	return append(openmpi.Verbosity(provider), openmpi.OutputTo(attach.Descriptor)), ""
}

// bound reports whether a rank may run on fewer processors than its daemon.
func bound(pid int) bool {
	var own, daemon unix.CPUSet
	return unix.SchedGetaffinity(pid, &own) == nil && unix.SchedGetaffinity(environ.Parent(pid), &daemon) == nil &&
		own.Count() < daemon.Count()
}
