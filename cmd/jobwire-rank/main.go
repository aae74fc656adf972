// Command jobwire-rank runs in front of a rank, so that the watcher can take its verbose log. `jobwire run` and mpirun start it,
// and the TaskProlog asks it for mpirun's agent; see docs/reference/capture.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/capture/shim"
	"jobwire/internal/version"
)

// The shim gives its thread a table of descriptors of its own, and must exec from that thread.
func init() { runtime.LockOSThread() }

func main() {
	err := run(os.Args)
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, launcher.ShimName+":", err)
	if errors.Is(err, fs.ErrNotExist) {
		os.Exit(127) // as a shell does
	}
	os.Exit(126)
}

func run(args []string) error {
	var s launcher.Shim
	s.Path, _ = os.Executable() // without it, the agent falls back to the bare program
	if launcher.IsStandIn(args[0]) {
		return shim.StandIn(s.Path, args, os.Environ())
	}

	flags := flag.NewFlagSet(launcher.ShimName, flag.ExitOnError)
	flags.SetOutput(io.Discard) // stderr is a job's
	s.Options.Register(flags)
	printVariables := flags.Bool("env", false, "as a TaskProlog, print the variables that give mpirun its agent")
	probe := flags.Bool("probe", false, "fail unless the parent process, a shell, may go on to the shim")
	printVersion := flags.Bool("version", false, "print the version")
	_ = flags.Parse(args[1:]) // exits on an error
	switch {
	case *printVersion:
		fmt.Println(launcher.ShimName, "version", version.Version)
	case *probe:
		text, err := launcher.Probe(os.Environ())
		fmt.Println(text)
		return err
	case *printVariables:
		for _, variable := range s.Missing(os.Environ()) {
			fmt.Println(variable)
		}
	case flags.NArg() == 0:
		fmt.Fprintln(os.Stderr, "jobwire starts", launcher.ShimName, "itself: see `jobwire run --help`.")
		os.Exit(2)
	default:
		return shim.Exec(s.Options, flags.Args(), os.Environ())
	}
	return nil
}
