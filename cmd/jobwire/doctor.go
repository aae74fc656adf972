package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"jobwire/internal/command/doctor"
	"jobwire/internal/command/site"
	"jobwire/internal/config"
	"jobwire/internal/counters/paste"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// The answers to --expect, beside 0 for yes.
const (
	statusNo         = 3
	statusCannotTell = 4
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "predict which network MPI, NCCL and Gloo will choose, without running a job",
		Description: "Asks ompi_info or mpichversion, and reads the parameter files, the environment and this node's ports.\n" +
			"To try an option of mpirun, set its variable: OMPI_MCA_pml=ucx jobwire doctor.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "snapshot", Usage: "predict for the node whose snapshot is in `FILE`; - is stdin", TakesFile: true},
			&cli.StringFlag{Name: "library", Usage: "predict only for `NAME`: mpi, nccl, rccl or gloo", DefaultText: "all that are here"},
			&cli.StringFlag{Name: "thread-level", Usage: "as MPI_Init_thread with `LEVEL`: single, funneled, serialized or multiple"},
			&cli.StringFlag{Name: "expect", Usage: "exit 0 if the `PATH` will be rdma, 3 if not, and 4 if that cannot be told"},
			&cli.BoolFlag{Name: "settings", Usage: "list every setting that is not a default, with its source"},
			&cli.BoolFlag{Name: "site", Usage: "check the installation of the hooks on this host instead"},
			&cli.BoolFlag{Name: "json", Usage: "print JSON"},
		},
		Action: runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
	level, ok := threadLevel(c)
	switch {
	case c.Args().Present():
		return usageError(c, "doctor takes no arguments")
	case !ok:
		return usageError(c, "--thread-level is single, funneled, serialized or multiple, not %q", c.String("thread-level"))
	case c.IsSet("library") && !slices.Contains(doctor.Libraries, doctorLibrary(c)):
		return usageError(c, "--library is mpi, nccl, rccl or gloo, not %q", c.String("library"))
	case c.IsSet("expect") && c.String("expect") != "rdma":
		return usageError(c, "--expect takes only rdma, not %q", c.String("expect"))
	case c.Bool("site") && slices.ContainsFunc([]string{"snapshot", "library", "thread-level", "expect", "settings"}, c.IsSet):
		return usageError(c, "--site goes only with --json")
	case c.Bool("site"):
		return checkSite(c)
	}
	node, live, err := doctorNode(c)
	if err != nil {
		return err
	}
	prediction, err := predict(c, node, live, level)
	if err != nil && c.IsSet("expect") {
		return exitError{statusCannotTell, "cannot tell: " + err.Error()}
	} else if err != nil {
		return err
	}

	if c.Bool("json") {
		err = writeJSON(c.App.Writer, prediction)
	} else {
		err = prediction.WriteText(c.App.Writer, c.Bool("settings"))
	}
	switch {
	case err != nil || !c.IsSet("expect"):
		return err
	case prediction.RDMA == nil:
		return exitStatus(statusCannotTell)
	case !*prediction.RDMA:
		return exitStatus(statusNo)
	}
	return nil
}

func doctorLibrary(c *cli.Context) string {
	return strings.Replace(strings.ToLower(cmp.Or(c.String("library"), doctor.MPI)), "rccl", record.NCCL, 1)
}

// predict answers for the library that is asked for, or else for MPI and whichever others are installed. --expect is about
// one library, so it never passes from a missing MPI to another.
func predict(c *cli.Context, node *evidence.Snapshot, live bool, level record.ThreadLevel) (doctor.Prediction, error) {
	libraries := []string{doctorLibrary(c)}
	if !c.IsSet("library") && !c.IsSet("expect") {
		libraries = append(libraries, doctor.Installed(os.Environ())...)
	}
	cfg, _ := config.Load() // another node's snapshot needs no settings
	var all []doctor.Prediction
	for _, library := range libraries {
		facts, err := doctor.Examine(c.Context, os.Environ(), library, node, live)
		if errors.Is(err, doctor.ErrNoMPI) && len(libraries) > 1 {
			continue
		} else if err != nil {
			return doctor.Prediction{}, err
		}
		facts.FabricDevices = cfg.FabricDevices
		all = append(all, doctor.Predict(facts, level))
	}
	all[0].Others = all[1:]
	return all[0], nil
}

func checkSite(c *cli.Context) (err error) {
	report := site.Check(c.Context)
	if c.Bool("json") {
		err = writeJSON(c.App.Writer, report)
	} else {
		err = report.WriteText(c.App.Writer)
	}
	if err == nil && !report.OK {
		return exitStatus(1)
	}
	return err
}

// threadLevel returns the flag's level, also spelled MPI_THREAD_MULTIPLE, or the one that MPI_Init asks for.
func threadLevel(c *cli.Context) (record.ThreadLevel, bool) {
	if c.IsSet("thread-level") {
		level := record.ThreadLevel(strings.TrimPrefix(strings.ToLower(c.String("thread-level")), "mpi_thread_"))
		return level, slices.Contains(record.ThreadLevels, level)
	}
	n, _ := strconv.Atoi(os.Getenv("OMPI_MPI_THREAD_LEVEL"))
	if n < 0 || n >= len(record.ThreadLevels) {
		n = len(record.ThreadLevels) - 1 // as MPI_Init does
	}
	return record.ThreadLevels[n], true
}

// doctorNode returns the node to predict for, and whether it is this one.
func doctorNode(c *cli.Context) (node *evidence.Snapshot, live bool, err error) {
	if !c.IsSet("snapshot") {
		return takeSnapshot("")
	}
	name, in := c.String("snapshot"), os.Stdin
	if name != "-" {
		if in, err = os.Open(name); err != nil {
			return nil, false, err
		}
		defer in.Close()
	}
	if node, err = paste.Read(in); err != nil {
		return nil, false, fmt.Errorf("%s: %w", name, err)
	}
	return node, false, nil
}
