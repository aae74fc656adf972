package advice

import (
	"fmt"
	"strings"
	"syscall"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// NoStep is the end of a step that Slurm refused to create or to launch.
const NoStep evidence.Reason = "no-step"

// endings word how a process or a step ended. {subject} is Dead, and {detail} its signal or exit code.
var endings = map[evidence.Reason]Message{
	"":               Says("program-failed", "The program ended with an error of its own.", ""),
	evidence.Exited:  Says("program-failed", "{subject} exited with {detail}.", "What it printed last should say why."),
	evidence.Aborted: Says("program-failed", "{subject} called MPI_Abort{detail}.", "What it printed last should say why."),
	evidence.BadCall: Says("program-failed", "{subject} made an MPI call that MPI refused.", ""),
	evidence.Signal:  Says("program-failed", "{subject} died of {detail}.", ""),

	evidence.OutOfRAM: Says("out-of-memory", "{subject} was killed for lack of memory.", "",
		Comment("ask for more memory (--mem), or place fewer ranks on a node")),
	evidence.TimeLimit: Says("time-limit", "The job reached its time limit.", "It needed more time, or it hung.",
		Comment("if its output went on to the end, ask for more: sbatch --time")),
	evidence.NodeLost: Says("node-failed", "Slurm lost a node of the job.", "It crashed, rebooted or was cut off.",
		Comment("submit the job again"), Admin("See why the node failed: sinfo -R.")),
	evidence.NotStarted: Says("launch-failed", "The launcher could not start the program.",
		"The file is not there on every node, or is not executable.", Comment("give its whole path, on a shared file system")),
	NoStep: Says("launch-failed", "Slurm could not start the step, so the program never ran.",
		"Either srun asked for more than the job has, or a daemon of Slurm's refused it. The line says which.",
		Comment("if it names no resource, send that line to your administrator")),
}

// signals are those that say more than that the program died.
var signals = map[syscall.Signal]Message{
	syscall.SIGKILL: Says("rank-killed", "{subject} was killed (signal 9), most often for lack of memory.",
		"Otherwise someone ran kill or scancel.", showSteps,
		Comment("if MaxRSS is near the limit, ask for more (--mem) or place fewer ranks on a node")).Likely(),
	syscall.SIGTERM: Says("rank-killed", "{subject} was told to end (signal 15).",
		"Slurm does that on scancel, at the time limit and when it preempts a job.", showSteps).Blaming(record.BlameOutside),
	syscall.SIGILL: Says("program-failed", "{subject} died of {detail}.",
		"Most often the program or a library was built for a newer processor than this node has.",
		Comment("build it on such a node, or without -march=native")).Blaming(record.BlameSetup).Likely(),
	syscall.SIGSEGV: Says("program-failed", "{subject} died of {detail}.",
		"It used memory that is not its own, or its stack is full.",
		Run("ulimit -s unlimited"), Comment("if it still dies, build it with -g and read the backtrace")),
	syscall.SIGFPE: Says("program-failed", "{subject} died of {detail}.",
		"It divided by zero or overflowed, as a solver does that has diverged."),
	syscall.SIGXCPU: Says("rank-killed", "{subject} reached its limit of CPU time.", "", Run("ulimit -t unlimited")),
	syscall.SIGXFSZ: Says("rank-killed", "{subject} reached its limit on the size of a file.", "", Run("ulimit -f unlimited")),
}

// Ending returns the message for the end of a process or a step, and its {detail}.
func Ending(end evidence.Clue) (m Message, detail string) {
	const notFound, bySignal = 127, 128 // as a shell reports its command
	switch code := end.ExitCode; {
	case end.Reason != evidence.Exited:
	case code == notFound:
		return endings[evidence.NotStarted].Likely(), ""
	case code == bySignal+evidence.SIGKILL, code == bySignal+evidence.SIGABRT, code == bySignal+uint8(syscall.SIGSEGV):
		end.Reason, end.Signal = evidence.Signal, code-bySignal
	}
	m, known := signals[syscall.Signal(end.Signal)]
	if !known {
		m, known = endings[end.Reason]
	}
	switch {
	case !known:
		return endings[""], ""
	case end.Reason == evidence.Signal:
		return m, signalName(syscall.Signal(end.Signal))
	case end.Reason == evidence.Aborted && end.ExitCode != 0:
		return m, fmt.Sprint(" with code ", end.ExitCode)
	case end.Reason == evidence.Exited && end.ExitCode != 0:
		return m, fmt.Sprint("status ", end.ExitCode)
	case end.Reason == evidence.Exited:
		return m, "an error"
	}
	return m, ""
}

var signalNames = map[syscall.Signal]string{
	syscall.SIGSEGV: "a segmentation fault", syscall.SIGFPE: "a floating-point exception", syscall.SIGILL: "an illegal instruction",
	syscall.SIGBUS: "a bus error", syscall.SIGABRT: "an abort", syscall.SIGPIPE: "a broken pipe", syscall.SIGINT: "an interrupt",
}

func signalName(signal syscall.Signal) string {
	if name, known := signalNames[signal]; known {
		return fmt.Sprintf("%s (signal %d)", name, signal)
	}
	return fmt.Sprintf("signal %d", signal)
}

// DiedFirst amends the loss of a peer whose end has a finding of its own. Its summary takes Dead as {subject}.
func DiedFirst(echoes int) Message {
	cause := "The error of 1 other process is"
	if echoes > 1 {
		cause = fmt.Sprintf("The errors of %d other processes are", echoes)
	}
	return Amendment("{subject} died first, and its peers lost their connections.",
		cause+" only an echo of that, and no fault of the network.", Steps())
}

// Dead names a rank that died, at the start of a sentence. Either part may be empty.
func Dead(rank, host string) string {
	who := "Rank " + rank
	switch {
	case rank == "":
		who = "A process"
	case strings.ContainsAny(rank, "-,"):
		who = "A rank"
	}
	if host == "" {
		return who
	}
	return who + " on " + host
}
