package launcher

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jobwire/internal/environ"
)

// inFront returns the words that run a program through the shim, or bare where the shim cannot run.
func (s Shim) inFront(prelude string, env environ.Env) []string {
	return append(shell(env), s.script(prelude), ShimName)
}

// script runs the shim with the script's arguments, or else those alone.
func (s Shim) script(prelude string) string {
	shim := []string{quote(s.Path)}
	for _, arg := range s.Options.Args() {
		shim = append(shim, quote(arg))
	}
	return s.ifItRuns(prelude+`exec `+strings.Join(shim, " ")+` -- "$@"`) + prelude + bare
}

// ifItRuns tries the shim before a command, because a failed exec cannot be caught: it may be missing, be built for another
// processor, or be unable to start under the job's limits. A shell that cannot fork gives up, so it reads the limit on processes
// before it tries.
func (s Shim) ifItRuns(command string) string {
	probe := `{ ` + readProcesses + `; ! [ "$_jc" -lt ` + strconv.Itoa(minProcesses) + ` ] && ` +
		probeVariable + `=$(` + quote(s.Path) + ` --probe); } 2>/dev/null`
	return probe + ` && { export ` + probeVariable + `; ` + command + `; }; `
}

// readProcesses reads the limit on processes into _jc, with builtins alone.
const readProcesses = `while IFS=' ' read _ja _jb _jc _jd && [ x$_jb != xprocesses ]; do :; done </proc/self/limits`

// agentScript is script in the form that mpirun can carry.
//
// mpirun splits an agent at spaces. Over a remote shell it also pastes it between double quotes, once per level of its launch
// tree, so the text must hold no space, and must read the same whether or not a shell has been through it. The script is
// therefore written in octal escapes, which a $(printf) that only comes about inside eval turns back. That forks, so what a
// shell does that must not fork comes first, with tabs and without double quotes: it names its arguments one by one.
func (s Shim) agentScript() string {
	unforked := `{ ` + strings.Replace(readProcesses, `IFS=' ' `, "", 1) + `; } 2>/dev/null; IFS=; set -f; ` +
		`if [ $_jc -lt ` + strconv.Itoa(minProcesses) + ` ] 2>/dev/null; then ` +
		`_jb=0 _jc=; command -v $1 >/dev/null || _jc=./; for _ja do _jb=$((_jb+1)); _jc=$_jc'${'$_jb}\'\'' '; done; eval exec $_jc; fi`
	return `eval	'` + strings.NewReplacer(" ", "\t", "'", `'\''`, "$", "$''").Replace(unforked) + `';` +
		`eval	eval	'$'\(printf	\''` + octal(s.script("")) + `'\'\)`
}

// bare runs a script's arguments, and like Which tries the working directory last. `command -v` would find the shell's builtins.
const bare = `case $1 in */*) exec "$@"; esac; IFS=:; for _d in $PATH; do test -x "$_d/$1" && exec "$@"; done; exec ./"$@"`

// shell returns the command that runs a script. Debian's sh drops variables whose names it cannot use itself, which is how
// bash exports functions such as `module`. The shim puts them back, but a rank that runs bare has only the shell. With -p,
// bash passes them on and runs no start-up file. It is not the rule, since it warns of a locale that a node lacks.
func shell(env environ.Env) []string {
	for name := range env.All() {
		if !shellName(name) && unix.Access("/bin/bash", unix.X_OK) == nil {
			return []string{"/bin/bash", "-pc"}
		}
	}
	return []string{"/bin/sh", "-c"}
}

func shellName(name string) bool {
	return strings.Trim(name, alphanumeric+"_") == "" && strings.TrimLeft(name, "0123456789") == name
}

// withExports adds the variables that a launcher's options give the ranks, as far as shell needs to know them.
func withExports(env environ.Env, command []string) environ.Env {
	env = slices.Clone(env)
	for i, word := range command[1:] {
		list, attached := strings.CutPrefix(word, "--export=")
		if attached || slices.Contains([]string{"-x", "--x", "--export", "-genv", "-env"}, command[i]) {
			env = append(env, strings.Split(list, ",")...)
		}
	}
	return env
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// octal returns a format for printf that yields text and is safe between either kind of quotes.
func octal(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte(alphanumeric+"/._-=+:", c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, `\%03o`, c)
		}
	}
	return b.String()
}

func quote(word string) string {
	if octal(word) == word {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
