package launcher

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"jobwire/internal/environ"
)

// show is a program that prints its name and arguments.
const show = "#!/bin/sh\nprintf '<%s>' \"${0##*/}\" \"$@\"\n"

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func output(t *testing.T, env []string, words ...string) string {
	t.Helper()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = environ.Env(env).With("PATH=/usr/bin:/bin")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", words, err, out)
	}
	return string(out)
}

// orteAgent returns the agent for an mpirun up to 4.1.
func orteAgent(s Shim, env ...string) string {
	return environ.Env(s.Variables(append(env, "OPAL_SYSCONFDIR=/none"))).Get("OMPI_MCA_orte_fork_agent")
}

func TestAgent(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "app", show)
	const dir = `/a b/"$x"/it's*%s\n`
	good := write(t, filepath.Join(t.TempDir(), dir, ShimName), show)
	for name, test := range map[string]struct{ shim, own, want string }{
		"installed":       {good, "", "<jobwire-rank><--dir=" + dir + "><--via=orte><--><app><><a  *>"},
		"with own agent":  {good, "nice -n1", "<jobwire-rank><--dir=" + dir + "><--via=orte><--chained=true><--><nice><-n1><app><><a  *>"},
		"missing":         {"/none/" + ShimName, "", "<app><><a  *>"},
		"missing, own":    {"/none/" + ShimName, "./app own", "<app><own><app><><a  *>"},
		"unable to start": {write(t, filepath.Join(t.TempDir(), ShimName), "\x7fELF for another processor"), "", "<app><><a  *>"},
	} {
		s := Shim{test.shim, Options{Dir: dir}}
		agent := orteAgent(s, "OMPI_MCA_orte_fork_agent="+test.own)
		if again := orteAgent(s, "OMPI_MCA_orte_fork_agent="+agent); again != agent {
			t.Errorf("%s: set twice, the agent is %q", name, again)
		}
		if remote := output(t, nil, "/bin/sh", "-c", `printf %s "`+agent+`"`); remote != agent {
			t.Errorf("%s: a remote shell turns %q into %q", name, agent, remote)
		}
		if got := output(t, nil, append(strings.Split(agent, " "), "app", "", "a  *")...); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAgentRunsBareWhereItCannotFork(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "app", show)
	agent := orteAgent(Shim{write(t, filepath.Join(t.TempDir(), ShimName), show), Options{Dir: "."}})
	for _, shell := range []string{"/bin/sh", "/bin/bash"} {
		words := append([]string{"prlimit", "--nproc=1", shell}, strings.Split(agent, " ")[1:]...)
		const want = "<app><><a  *><$x'><4><5><6><7><8><9><10><>"
		if got := output(t, nil, append(words, "app", "", "a  *", "$x'", "4", "5", "6", "7", "8", "9", "10", "")...); got != want {
			t.Errorf("%s: got %s, want %s", shell, got, want)
		}
	}
}

func TestSiteHooksLeaveTheAgentOfTheirJob(t *testing.T) {
	inherited := Shim{"/bin/" + ShimName, Options{Dir: "/run", Job: "7", Sysfs: "/sys"}}.Variables(nil)
	for job, want := range map[string]int{"7": 0, "70": len(inherited)} {
		if got := (Shim{"/bin/" + ShimName, Options{Job: job}}).Missing(inherited); len(got) != want {
			t.Errorf("job %s gets %q", job, got)
		}
	}
	if left := withoutAgents(append(inherited, "A=1")); len(left) != 1 {
		t.Errorf("sbatch would get %q", left)
	}
}

func TestAgentKeepsExportedFunctions(t *testing.T) {
	const function = "BASH_FUNC_module%%=() { :\n}"
	if _, err := os.Stat("/bin/bash"); err != nil {
		t.Skip("without bash nobody exports functions")
	}
	agent := orteAgent(Shim{Path: "/none/" + ShimName}, function)
	if got := output(t, []string{function}, append(strings.Split(agent, " "), "env")...); !strings.Contains(got, function) {
		t.Errorf("the rank's environment is:\n%s", got)
	}
}

func TestAgentUnderCsh(t *testing.T) {
	for dir, want := range map[string]string{"/d": "/bin/jobwire-rank --dir=/d --via=orte --chained=true -- own", "/a b": "own"} {
		if got := orteAgent(Shim{"/bin/" + ShimName, Options{Dir: dir}}, "SHELL=/bin/tcsh", "OMPI_MCA_orte_fork_agent=own"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSiteAgentIsLeftAlone(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "openmpi-mca-params-override.conf"), "orte_fork_agent = site\n")
	if got := orteAgent(Shim{Path: ShimName}, "OPAL_SYSCONFDIR="+filepath.Dir(path)); got != "" {
		t.Errorf("the agent is %q", got)
	}
}
