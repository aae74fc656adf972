package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// Facts is all that a prediction rests on.
type Facts struct {
	Build         Build  // of Open MPI
	MPICH         *MPICH // nil for Open MPI
	Settings      []record.Setting
	Node          *evidence.Snapshot
	FabricDevices []string         // the setting
	Live          bool             // Node is the one that this runs on, so UCX's devices and the limits here are its own
	UCX           *UCX             // nil without ucx_info
	UCXFiles      []record.Setting // what its ucx.conf files set
	Libfabric     string           // the library's file name, which tells its release
	Memlock       *uint64          // in bytes; nil when it is unlimited or does not apply
}

// Examine asks the MPI on env's PATH about itself.
func Examine(ctx context.Context, env environ.Env, node *evidence.Snapshot, live bool) (*Facts, error) {
	f := &Facts{Node: node, Live: live}
	var limit unix.Rlimit
	if live && os.Geteuid() != 0 && unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		f.Memlock = &limit.Cur
	}
	if f.examineMPICH(ctx, env) {
		return f, nil
	}
	ompiInfo := environ.Which("ompi_info", env.Dirs("PATH"))
	if ompiInfo == "" {
		return nil, errors.New("no ompi_info on PATH; load the Open MPI that you want to ask about")
	}
	text, err := output(ctx, env, ompiInfo, "--all", "--parsable")
	if err != nil {
		return nil, err
	}
	build, err := parseBuild(text)
	if err != nil {
		return nil, err
	}
	f.Build, f.Settings = build, openmpi.Resolve(env, build.paths["sysconfdir"]).Settings()
	f.Libfabric = findLibfabric(env, build.paths["libdir"])
	if build.has("pml", "ucx") {
		f.examineUCX(ctx, env, filepath.Dir(ompiInfo))
	}
	return f, nil
}

// examineUCX prefers a UCX that was installed with the MPI, in bin, which is more likely its own than the system's is.
func (f *Facts) examineUCX(ctx context.Context, env environ.Env, bin string) {
	ucxInfo := environ.Which("ucx_info", slices.Concat([]string{bin}, env.Dirs("PATH")))
	if ucxInfo == "" {
		f.UCXFiles = ucxFiles(env, filepath.Dir(bin))
		return
	}
	f.UCXFiles = ucxFiles(env, filepath.Dir(filepath.Dir(ucxInfo)))
	flags := []string{"-v", "-b", "-c"}
	if f.Live {
		flags = append(flags, "-d")
	}
	if text, err := output(ctx, env, ucxInfo, flags...); err == nil { // without it, the ports say what UCX would find
		f.UCX = parseUCX(text)
	}
}

// output runs one of the tools. They open adapters, and a sick one can hang them.
func output(ctx context.Context, env environ.Env, program string, args ...string) (string, error) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = env, time.Second
	out, err := cmd.Output()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s gave no answer in %v", program, patience)
	case exited:
		return "", fmt.Errorf("%s: %w\n%s", program, err, strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

// findLibfabric looks beside Open MPI's libraries and in the folders above, which is where distributions keep it.
func findLibfabric(env environ.Env, libdir string) string {
	for _, dir := range append(env.Dirs("LD_LIBRARY_PATH"), libdir, libdir+"/../..", "/usr/lib64") {
		if path, err := filepath.EvalSymlinks(filepath.Join(dir, "libfabric.so.1")); err == nil {
			return filepath.Base(path)
		}
	}
	return ""
}
