//go:build lab

package lab

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"jobwire/internal/record"
)

// productionCases holds every test that needs systemd, cgroups or NFS, by name. Each file adds its own with inProduction.
var productionCases = map[string]func(*testing.T, *Cluster){}

// inProduction makes a function a subtest of TestProduction. It has the cluster to itself, and leaves it as it found it.
func inProduction(name string, test func(*testing.T, *Cluster)) bool {
	productionCases[name] = test
	return true
}

// TestProduction boots the production lab once, for all of its cases.
func TestProduction(t *testing.T) {
	t.Parallel()
	c := startProduction(t)

	// `sbatch --wait` sleeps for up to half a minute after its job has ended, so the cases do not wait for it.
	var install sync.WaitGroup
	defer install.Wait()
	idle, jobsEnded := context.WithCancel(t.Context())
	install.Go(func() {
		defer jobsEnded()
		t.Run("install", func(t *testing.T) { checkInstallation(t, c, jobsEnded) })
	})
	<-idle.Done()

	for i, name := range slices.Sorted(maps.Keys(productionCases)) {
		if sampled(i) {
			t.Run(name, func(t *testing.T) { productionCases[name](t, c) })
		}
	}
	c.CheckHealthy(t)
}

// startProduction installs the deb and the SPANK shim by the install page: into the hosts' image, and then on the controller.
func startProduction(t *testing.T) *Cluster {
	t.Helper()
	image, controller := "cp "+Quote(Packages(t))+"/*.deb .\n", ""
	for _, step := range installSteps(t, "git clone") {
		if step.changesImage() {
			image += step.script
		} else if step.where == onController {
			controller += step.script
		}
	}
	image += setting("capture", `"all"`) + setting("deadline", `"60s"`) // the default is meant for real processors
	c := Start(t, Options{Production: true, NoJobwire: true, Setup: image})

	// The page leaves it to the site how slurm.conf reaches the other hosts. Until it has, they cannot read it again.
	before, after, _ := strings.Cut(controller, "scontrol reconfigure")
	c.Run(t, "head", before+"cp /etc/slurm/slurm.conf "+c.Dir)
	c.Each(t, []string{"n1", "n2", "login"}, "cp "+c.Dir+"/slurm.conf /etc/slurm")
	c.Run(t, "head", "scontrol reconfigure"+after)
	return c
}

var reportedJob = regexp.MustCompile(`Job (\d+) .*\(alice`)

// checkInstallation shows that the lab is what it claims to be, and runs the install page's checks.
func checkInstallation(t *testing.T, c *Cluster, jobsEnded func()) {
	c.Each(t, Guests, `systemctl is-system-running
		for folder in . /var/lib/jobwire; do [[ $(stat -fc %T $folder) == nfs ]]; done
		touch squashed-$HOSTNAME; [[ $(stat -c %U squashed-$HOSTNAME) == nobody ]]
		if touch /var/lib/jobwire/root 2>/dev/null; then exit 1; fi`)

	c.Run(t, "alice@login", "cp $(which probe) app")
	var jobs sync.WaitGroup
	defer jobs.Wait()
	var ended []string
	for _, step := range installSteps(t, "git clone") {
		switch {
		case step.where == onEveryHost && !step.changesImage():
			c.Each(t, []string{"head", "n1"}, step.script)
		case step.where == onLoginNode:
			ended = append(ended, "CD")
			jobs.Go(func() { t.Run("a user's job", func(t *testing.T) { checkFirstJob(t, c, step.script) }) })
		}
	}
	Eventually(t, "the page's jobs to end", func() bool {
		return t.Failed() || slices.Equal(strings.Fields(c.Run(t, c.Login, "squeue -h -t all -o %t")), ended)
	})
	jobsEnded()
}

func checkFirstJob(t *testing.T, c *Cluster, script string) {
	report := c.Run(t, "alice@head", script)
	id := reportedJob.FindStringSubmatch(report)
	if id == nil {
		t.Fatalf("the page's job printed %q", report)
	}
	r := c.Accounted(t, id[1])
	checkState(t, r, "COMPLETED")
	if len(r.Nodes) != 2 || r.Nodes[0].Status != record.Complete || r.Nodes[1].Status != record.Complete {
		t.Errorf("the nodes are %+v", r.Nodes)
	}
	if strings.Contains(script, "mpirun") && (len(r.Launches) != 1 || len(r.Launches[0].Ranks) != 2 || r.Verdict.Path != record.PathTCP) {
		t.Errorf("the job with --jobwire has %+v and the launches %+v", r.Verdict, r.Launches)
	}
}
