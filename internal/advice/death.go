package advice

import (
	"cmp"
	"fmt"
	"strings"

	"jobwire/internal/evidence"
)

var deaths = map[evidence.Reason]string{
	evidence.Signal:    "died of a signal",
	evidence.Aborted:   "called MPI_Abort",
	evidence.Exited:    "exited",
	evidence.BadCall:   "made a bad MPI call",
	evidence.OutOfRAM:  "was killed for lack of memory",
	evidence.TimeLimit: "reached the time limit",
	evidence.NodeLost:  "was lost with its node",
}

// DiedFirst amends the loss of a peer with the death that led to it. Its summary takes Dead as {subject}.
func DiedFirst(death *evidence.Clue, echoes int) Message {
	how := cmp.Or(deaths[death.Reason], "ended")
	cause := "The error of 1 other process is"
	if echoes > 1 {
		cause = fmt.Sprintf("The errors of %d other processes are", echoes)
	}
	return Amendment("{subject} "+how+", and its peers lost their connections.",
		cause+" only an echo of that, and no fault of the network.", showSteps, Comment("then read what that rank printed last"))
}

// Dead names a rank that died, at the start of a sentence. Either part may be empty.
func Dead(rank, host string) string {
	who := "Rank " + rank
	if rank == "" || strings.ContainsAny(rank, "-,") {
		who = "A rank"
	}
	if host == "" {
		return who
	}
	return who + " on " + host
}

// Died tells a death as a sentence. It takes Dead as who.
func Died(death *evidence.Clue, who string) string {
	if death.Signal != 0 {
		return fmt.Sprintf("%s died of signal %d.", who, death.Signal)
	}
	return who + " " + cmp.Or(deaths[death.Reason], "ended") + "."
}
