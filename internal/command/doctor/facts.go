package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/child"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/profile"
	"jobwire/internal/object"
	"jobwire/internal/record"
)

// Facts is all that the prediction for one library rests on.
type Facts struct {
	Library       string // one of Libraries
	Settings      []record.Setting
	Node          *evidence.Snapshot
	FabricDevices []string // the setting

	// Live says that Node is the one that this runs on. Only then are these known, and are UCX's devices its own.
	Live       bool
	Memlock    *uint64 // in bytes; nil when it is unlimited or does not apply
	Stack      Stack
	Interfaces []Interface

	Build     Build  // of Open MPI
	MPICH     *MPICH // nil for Open MPI
	UCX       *UCX   // nil without ucx_info
	Libfabric string // the library's file name, which tells its release

	Object        string       // the path of NCCL or of PyTorch's libraries; "" if it was not found
	Plugin        string       // the path of NCCL's network plugin
	HostAddresses []netip.Addr // of the host's name; nil if unknown
}

// MPI stands for whichever is on PATH.
const MPI = "mpi"

// Libraries are those that can be examined.
var Libraries = []string{MPI, record.NCCL, gloo}

// ErrNoMPI is the error of Examine where PATH leads to none.
var ErrNoMPI = errors.New("no ompi_info on PATH; load the MPI that you want to ask about, or name another library with --library")

// Installed returns the libraries beside MPI that an environment has, or has settings for: a program may bring its own copy.
func Installed(env environ.Env) (libraries []string) {
	sets := func(prefix string) bool {
		return slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
	}
	if findNCCL(env) != "" || sets("NCCL_") {
		libraries = append(libraries, record.NCCL)
	}
	if findGloo(env) != "" || sets("GLOO_") {
		libraries = append(libraries, gloo)
	}
	return libraries
}

// Examine asks a library's installation in an environment about itself.
func Examine(ctx context.Context, env environ.Env, name string, node *evidence.Snapshot, live bool) (*Facts, error) {
	f := &Facts{Library: name, Node: node, Live: live}
	var limit unix.Rlimit
	if live && os.Geteuid() != 0 && unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		f.Memlock = &limit.Cur
	}
	if live && name != MPI {
		f.Interfaces, f.HostAddresses = examineInterfaces(), examineHostName(ctx, env)
	}
	switch {
	case name == record.NCCL:
		f.Object = findNCCL(env)
		f.examineNCCL(env, f.Object)
	case name == gloo:
		f.Object = findGloo(env)
		f.Settings = glooSettings(env)
	case !f.examineMPICH(ctx, env):
		return f, f.examineOpenMPI(ctx, env)
	}
	return f, nil
}

func (f *Facts) examineOpenMPI(ctx context.Context, env environ.Env) error {
	ompiInfo := environ.Which("ompi_info", env.Dirs("PATH"))
	if ompiInfo == "" {
		return ErrNoMPI
	}
	text, err := output(ctx, env, ompiInfo, "--all", "--parsable")
	if err != nil {
		return err
	}
	if f.Build, err = parseBuild(text); err != nil {
		return err
	}
	f.Settings = slices.Collect(maps.Values(openmpi.Resolve(env, f.Build.paths["sysconfdir"])))
	libdir := f.Build.paths["libdir"] // Distributions keep libfabric in the folders above.
	dirs := append(env.Dirs("LD_LIBRARY_PATH"), libdir, libdir+"/../..", "/usr/lib64")
	_, f.Libfabric = filepath.Split(object.Find(dirs, "libfabric.so.1"))
	f.examineBelow(ctx, env, filepath.Dir(ompiInfo), f.Build.has("pml", "ucx"))
	return nil
}

// examineBelow adds the libraries under an MPI. A UCX that was installed with it, in bin, is more likely its own than the
// system's is.
func (f *Facts) examineBelow(ctx context.Context, env environ.Env, bin string, withUCX bool) {
	ucxInfo := environ.Which("ucx_info", slices.Concat([]string{bin}, env.Dirs("PATH")))
	libdir := filepath.Join(cmp.Or(ucxInfo, bin+"/ucx_info"), "../../lib")
	below := library.Settings(env, profile.ReadFile, map[string]string{record.UCX: libdir + "/libucp.so"})
	f.Settings = library.Tidy(slices.Concat(f.Settings, below))
	if f.Live {
		f.Stack = examineStack(env, f.Node, newLoader(env, bin+"/../lib", libdir))
	}
	if ucxInfo == "" || !withUCX {
		return
	}
	flags := []string{"-v", "-b", "-c"}
	if f.Live {
		flags = append(flags, "-d")
	}
	if text, err := output(ctx, env, ucxInfo, flags...); err == nil { // without it, the ports say what UCX would find
		f.UCX = parseUCX(text)
	}
}

// output runs one of the tools. They open adapters, and a sick one can hang them. But ompi_info loads a hundred files, which
// can take a minute from a busy file system.
func output(ctx context.Context, env environ.Env, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env = env
	out, err := child.Output(ctx, cmd, 2*time.Minute)
	return string(out), err
}
