//go:build lab

package lab

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// taskPages says who runs the commands of each page.
var taskPages = []struct{ file, who string }{
	{"README.md", "alice@head"},
	{"docs/which-network.md", "alice@head"},
	{"docs/slow-job.md", "alice@head"},
	{"docs/failed-job.md", "alice@head"},
	{"docs/before-a-big-run.md", "alice@head"},
	{"docs/gpu-jobs.md", "alice@head"},
	{"docs/running-the-site.md", "root@head"},
	{"docs/upgrading.md", "root@head"},
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	prompted    = regexp.MustCompile(`(?m)^\$ (.*)`)

	// The jobs of the examples have the ids from 1000 to 1099.
	exampleJob = regexp.MustCompile(`\b10\d\d\b`)
)

// pageCommands returns what a reader types: each sh block whole, and the lines after the prompts of a console block.
func pageCommands(t *testing.T, page string) (commands []string) {
	t.Helper()
	text, err := os.ReadFile(page)
	must(t, err)
	for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
		switch language, body := block[1], block[2]; language {
		case "sh":
			commands = append(commands, body)
		case "console":
			for _, m := range prompted.FindAllStringSubmatch(body, -1) {
				commands = append(commands, m[1])
			}
		}
	}
	if len(commands) == 0 {
		t.Fatal("the page has no commands")
	}
	return commands
}

// siteOfTheManual gives the commands what the pages take for granted. The demo and the tests are what CI itself runs, so make
// only looks for their rules. A batch script is waited for, on the nodes that the lab has.
func siteOfTheManual(modules string) string {
	return systemctl + "make() { command make -n -C " + Quote(Repo("")) + ` "$@"; }
		sbatch() { command sbatch --wait --nodes 2 --nodelist n1,n2 --time 5 "$@"; }
		. /usr/share/lmod/lmod/init/bash; module use ` + modules + "\n"
}

// TestManual runs the commands of the README and of the task pages. followInstallPage runs those of the install page.
func TestManual(t *testing.T) {
	c := Start(t, Options{Nodes: 4, Hooks: true, SlurmConf: eagerScheduler})
	pyTorch := c.UsePyTorch(t)
	c.Run(t, "head", "cd "+Quote(Repo(""))+`; contrib/packaging/install.sh build/bin /usr
		mkdir -p /var/lib/jobwire-metrics /var/lib/prometheus/node-exporter`)
	c.Run(t, "alice@head", pyTorch+`cp $(which probe) app; sed 's/sys.argv.1./1/' $TRAIN >train.py`)
	modules := c.TempDir(t)
	prefixes := map[string]string{"openmpi/4.0": "/opt/removed", "openmpi/5.0": MPIPrefix(t, "5.0"), "mpich/5.0": LibraryPrefix(t, "mpich")}
	for name, prefix := range prefixes {
		must(t, os.MkdirAll(filepath.Join(modules, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(modules, name+".lua"), []byte(`prepend_path("PATH", "`+prefix+`/bin")`), 0o644))
	}
	// The later of two equal jobs stands for every job of the examples, so that diff finds a run before it.
	var job string
	for range 2 {
		job = c.Batch(t, "-N2 -n2", unbound+"work 2 1000 1000 1")
		c.Accounted(t, job)
	}

	for i, page := range taskPages {
		if !sampled(i) {
			continue
		}
		t.Run(filepath.Base(page.file), func(t *testing.T) {
			for _, command := range pageCommands(t, Repo(page.file)) {
				script := exampleJob.ReplaceAllString(command, job)
				if strings.HasPrefix(script, "#!") {
					script = "sbatch <<<" + Quote(script)
				}
				if strings.Contains(script, "torchrun") {
					script = pyTorch + script
				}
				r := c.Try(t, page.who, siteOfTheManual(modules)+script)
				if !slices.Contains(statusesOf(command), r.Status) {
					t.Errorf("%s$ %s\nexit status %d\n%s%s", page.who, command, r.Status, r.Stdout, r.Stderr)
				}
			}
		})
	}
	c.CheckHealthy(t)
}

// statusesOf returns how a command of the manual may end in a lab that has only Ethernet.
func statusesOf(command string) []int {
	switch {
	case strings.Contains(command, "openmpi/4.0"), strings.Contains(command, "jq -e"):
		return []int{1} // the module is broken, as in the example; the path is not RDMA
	case strings.Contains(command, "--expect rdma"):
		return []int{3, 4} // no, or cannot tell
	case strings.Contains(command, "--require rdma"):
		return []int{3, 0} // stopped, or too brief to be judged
	}
	return []int{0}
}
