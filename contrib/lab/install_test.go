//go:build lab

package lab

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
)

// pageBlock matches a block of commands in the install page: its first line says who runs it, and where.
var pageBlock = regexp.MustCompile("(?s)```sh\n# As ([^;\n]*)[^\n]*\n(.*?)```")

// systemctl stands in for systemd, which only the production lab has. It restarts the controller, and runs a timer's service once.
const systemctl = `systemctl() {
	case $* in
	"restart slurmctld")
		scontrol shutdown slurmctld
		while pgrep -x slurmctld >/dev/null; do sleep 0.1; done
		slurmctld ;;
	"enable --now "*.timer)
		unit=/usr/lib/systemd/system/$3
		test -f "$unit"
		start=$(grep ^ExecStart= "${unit%.timer}.service")
		${start#*=} ;;
	*) false ;;
	esac
}
`

// installStep is a block of the install page.
type installStep struct{ where, script string }

// Where the page's commands run.
const (
	onEveryHost  = "root, on every host"
	onController = "root, on the controller"
	onLoginNode  = "a user, on a login node"
)

// installSteps returns the page's commands as they stand, but for the block that holds the other way of installing.
func installSteps(t *testing.T, otherWay string) (steps []installStep) {
	t.Helper()
	page, err := os.ReadFile(Repo("docs/install.md"))
	must(t, err)
	blocks := pageBlock.FindAllStringSubmatch(string(page), -1)
	if all := strings.Count(string(page), "```") / 2; len(blocks) != all {
		t.Fatalf("only %d of the page's %d blocks say who runs them", len(blocks), all)
	}
	for _, block := range blocks {
		if !slices.Contains([]string{onEveryHost, onController, onLoginNode}, block[1]) {
			t.Fatalf("the page has commands for %q, which the lab does not know", block[1])
		}
		if !strings.Contains(block[2], otherWay) {
			steps = append(steps, installStep{block[1], block[2]})
		}
	}
	return steps
}

// changesImage reports whether the step only installs files, the same on every host.
func (s installStep) changesImage() bool {
	return s.where == onEveryHost && !strings.Contains(s.script, "doctor")
}

// followInstallPage runs the page's steps on hosts that share /etc and /usr. Both of its jobs must get a record.
func followInstallPage(t *testing.T, c *Cluster, environment, otherWay string) {
	t.Helper()
	c.Run(t, "alice@head", "cp $(which probe) app")
	var reports []string
	for _, step := range installSteps(t, otherWay) {
		switch script := systemctl + environment + step.script; {
		case step.where == onLoginNode:
			reports = append(reports, c.Run(t, "alice@head", script))
		case step.where == onController, step.changesImage():
			c.Run(t, "head", script)
		default:
			c.Run(t, "head", script)
			c.Run(t, "n1", script)
		}
	}

	if len(reports) != 2 || !strings.Contains(reports[0], "Job 1 ") || !strings.Contains(reports[1], "Job 2 ") {
		t.Errorf("the page's jobs printed %q", reports)
	}
	checkState(t, c.Accounted(t, "1"), "COMPLETED")
	captured := c.Record(t, "2")
	if len(captured.Launches) != 1 || len(captured.Launches[0].Ranks) != 2 || captured.Verdict.Path != record.PathTCP {
		t.Errorf("the job with --jobwire has %+v and the launches %+v", captured.Verdict, captured.Launches)
	}
	c.CheckHealthy(t)
}

func TestInstallFromPackage(t *testing.T) {
	t.Parallel()
	c := Start(t, Options{Nodes: 2, NoJobwire: true})
	c.Run(t, "head", "cp "+Quote(Packages(t))+"/* .")
	followInstallPage(t, c, "", "git clone")

	// Minimal Debian images tell dpkg to drop man pages, so look into the package for that.
	c.Run(t, "head", "dpkg-deb -x jobwire_*.deb unpacked; man -l unpacked/usr/share/man/man1/jobwire.1.gz | grep annotate")
	c.Run(t, "head", "source /usr/share/bash-completion/completions/jobwire; complete -p jobwire")
	c.Run(t, "head", "rpm -qlp jobwire-*.x86_64.rpm >rpm.txt; grep -x /usr/bin/jobwire-rank rpm.txt; ! grep -x /usr/bin rpm.txt")
}

// This installs the checkout's last commit, not its working files.
func TestInstallFromSource(t *testing.T) {
	t.Parallel()
	c := Start(t, Options{Nodes: 2, NoJobwire: true})
	// The lab has no network, so it borrows this machine's modules.
	settings, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE").Output()
	must(t, err)
	values := strings.Split(string(settings), "\n")
	followInstallPage(t, c, "export PATH="+Quote(values[0]+"/bin")+":$PATH GOMODCACHE="+Quote(values[1])+" GOCACHE="+Quote(values[2])+
		" REPOSITORY="+Quote("file://"+Repo(""))+"\n", "apt-get")

	t.Run("another prefix, staged, without Go", func(t *testing.T) {
		c.Run(t, "head", "make -C jobwire install PREFIX=/opt/site DESTDIR=$PWD/stage; test -x stage/opt/site/bin/jobwire-epilog")
		snippets := c.Run(t, "head", "cd stage/opt/site/share/jobwire; cat slurm/slurm.conf slurm/dispatch")
		for _, want := range []string{"Prolog=/opt/site/bin/jobwire-prolog\n", "bin=/opt/site/bin\n"} {
			if !strings.Contains(snippets, want) {
				t.Errorf("no installed snippet has %q", want)
			}
		}
	})
}
