package library

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func eachLine(edit func(line string) string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for line := range strings.Lines(text) {
			out.WriteString(edit(strings.TrimSuffix(line, "\n")) + "\n")
		}
		return out.String()
	}
}

func inFront(margin string) func(string) string {
	return eachLine(func(line string) string { return margin + line })
}

func wrapped(width int, quote string) func(string) string {
	return eachLine(func(line string) string {
		out, column := quote, 0
		for word := range strings.FieldsSeq(line) {
			if column > 0 && column+len(word) > width {
				out, column = strings.TrimSuffix(out, " ")+"\n"+quote, 0
			}
			out, column = out+word+" ", column+len(word)+1
		}
		return strings.TrimSuffix(out, " ")
	})
}

var manglings = map[string]func(string) string{
	"quoted":             inFront("> > "),
	"quoted on the web":  func(text string) string { return html.EscapeString(inFront("> ")(text)) },
	"wrapped at 72":      wrapped(72, ""),
	"wrapped and quoted": wrapped(45, "> "),
	"joined":             func(text string) string { return strings.ReplaceAll(text, "\n", " ") },
	"CRLF":               eachLine(func(line string) string { return line + "\r" }),
	"coloured": eachLine(func(line string) string {
		return "\x1b[0;33m" + regexp.MustCompile("ERROR|[Ee]rror|WARN|failed").ReplaceAllString(line, "\x1b[1;31m$0\x1b[m") + "\x1b[0m\x1b[K"
	}),
	"ISO time":     inFront("2026-12-25T08:00:00.123456Z "),
	"time":         inFront("[2026-12-25 08:00:00] "),
	"ts":           inFront("Dec 25 08:00:00 "),
	"srun -l":      inFront(" 3: "),
	"--tag-output": inFront("Fri Dec 25 08:00:00 2026[1,3]<stderr>:"),
	"Hydra":        inFront("[3] "),
	"torchrun":     inFront("[default0]:[rank3]: "),
}

// parts returns what a meaning says, whichever process said it: a tag rightly joins or parts processes that have no prefix.
func parts(meaning string) []string {
	return slices.Compact(slices.Sorted(slices.Values(strings.Split(strings.ReplaceAll(meaning, " / ", "; "), "; "))))
}

func TestManglingChangesNoMeaning(t *testing.T) {
	for name, mangle := range manglings {
		for _, e := range examples(t) {
			if got := meaning(t, mangle(e.text)); !slices.Equal(parts(got), parts(e.want)) {
				t.Errorf("%s, %s:\n got %s\nwant %s", e.place, name, got, e.want)
			}
		}
	}
}

// PyTorch's client tries each address of its store again and again, and warns of each attempt that fails.
func TestAnAttemptToConnectIsNoFailureOnceTheRunGoesOn(t *testing.T) {
	training := strings.Repeat("step 12: loss 1.25\n", 80)
	for _, attempt := range []string{
		"The client socket has failed to connect to [n1]:29500 (errno: 113 - No route to host).",
		"The client socket has failed to connect to [n1]:29500 (errno: 110 - Connection timed out).",
		"The IPv4 network addresses of (n1, 29500) cannot be retrieved (gai error: -3 - Temporary failure in name resolution).",
	} {
		warning := "[W socket.cpp:755] [c10d] " + attempt + "\n"
		if alone, wentOn := meaning(t, warning), meaning(t, warning+training); !strings.HasPrefix(alone, "connect-failed") ||
			wentOn != "noise:outlived" {
			t.Errorf("%q is %s alone, and %s in a run that went on", attempt, alone, wentOn)
		}
	}
}

// The scanner skips in bulk what holds no message.
func TestProgramOutputChangesNoMeaning(t *testing.T) {
	filler := strings.Repeat("step 12: energy -1.25e+03, no error\n", 40)
	for _, e := range examples(t) {
		want := e.want
		isWarning := strings.Contains(want, "unrecognised") || strings.HasPrefix(e.text, "[W ")
		if got := meaning(t, filler+e.text+filler); strings.HasSuffix(got, "noise:outlived") && isWarning {
			want = meaning(t, e.text+filler) // a warning is no error once the program has gone on
		}
		if got := meaning(t, filler+e.text+filler); got != want {
			t.Errorf("%s, amid a program's output:\n got %s\nwant %s", e.place, got, want)
		}
	}
}
