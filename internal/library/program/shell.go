package program

import (
	"bytes"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
)

// shellLines are what a shell prints when a signal has ended its command: the words of strsignal, in a script after the line's
// number and the process id.
var shellLines = []scan.Entry{
	{Pattern: "line %: % Segmentation fault", Fold: inScript},
	{Pattern: "line %: % Floating point", Fold: inScript},
	{Pattern: "line %: % Illegal instruction", Fold: inScript},
	{Pattern: "line %: % Bus error", Fold: inScript},
	{Pattern: "line %: % Aborted", Fold: inScript},
	{Pattern: "line %: % Killed", Fold: inScript},
	{Pattern: "line %: % Terminated", Fold: inScript},

	{Pattern: "Segmentation fault", Fold: atPrompt},
	{Pattern: "Floating point exception", Fold: atPrompt},
	{Pattern: "Illegal instruction", Fold: atPrompt},
	{Pattern: "Bus error", Fold: atPrompt},
	{Pattern: "Aborted", Fold: atPrompt},
	{Pattern: "Killed", Fold: atPrompt},
	{Pattern: "Terminated", Fold: atPrompt},
	{Pattern: "zsh: %", Fold: func(_ *scan.Process, m scan.Message) { signalled(m, m.Word(0)) }},
}

func inScript(_ *scan.Process, m scan.Message) {
	if m.Int(0) > 0 && m.Int(1) > 0 {
		signalled(m, strings.Fields(m.Quote())[3])
	}
}

// atPrompt takes the words only where nothing but the command follows them, since a program may start a sentence so.
func atPrompt(_ *scan.Process, m scan.Message) {
	rest := strings.TrimSpace(strings.TrimPrefix(m.Rest(), m.Quote()))
	padded := bytes.HasPrefix(m.Text[m.N:], []byte("   ")) // bash puts the command into a column
	launched := fabric.HasPrefix(rest, []string{"mpirun ", "mpiexec ", "srun "})
	alone := m.StartsLine && len(m.Before) == 0 && (rest == "" || padded)
	if alone || launched || strings.HasPrefix(rest, "(core dumped)") {
		signalled(m, m.Quote())
	}
}

func signalled(m scan.Message, words string) {
	if signal := evidence.SignalNamed(words); signal != 0 {
		m.Report(evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Signal, Signal: signal, Text: m.Rest()})
	}
}
