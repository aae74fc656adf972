//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"
)

// marked is in every string that is planted in a job.
const marked = "zq42"

// snoop prints the name and the unpacked content of every file of the store that the caller can find and read.
const snoop = `python3 - <<'END'
import gzip, os, sys, zipfile
for folder, folders, names in os.walk('/var/lib/jobwire'):
    print(folder, *folders)
    for path in (os.path.join(folder, name) for name in names):
        print(path, flush=True)
        try:
            parts = [open(path, 'rb').read()]
        except PermissionError:
            continue
        if path.endswith('.zip'):
            archive = zipfile.ZipFile(path)
            parts = [archive.read(name) for name in archive.namelist()]
        for part in parts:
            sys.stdout.buffer.write(gzip.decompress(part) if part[:2] == b'\x1f\x8b' else part)
END
`

// everyCommand prints all that jobwire tells of a job and of the cluster.
func everyCommand(id string) string {
	return `set +e; exec 2>&1
		for form in '' '--ranks --settings --findings' --json --html '--log 0' --live; do jobwire show $form ` + id + `; done
		jobwire diff ` + id + ` ` + id + `; jobwire list; jobwire list --format json; jobwire list --format csv
		for by in program library setting cause pml; do jobwire summary --by $by --format json; done
		jobwire summary; jobwire summary --html; jobwire nodes; jobwire metrics --users; sacct -aXP -o SystemComment; true`
}

// submitMarked runs a job with marks in its arguments, paths, environment, output and errors.
func submitMarked(t *testing.T, c *Cluster, flags, wrapper string) string {
	t.Helper()
	prefix := ""
	if onSid { // Open MPI 6 is only watched, and so has no log.
		prefix = c.UseMPI(t, "5.0")
	}
	failure := wrapper + " mpirun --mca pml MARK ./MARK-program ring"
	if c.Login != "head" { // mpirun is slow to start on emulated nodes.
		failure = "srun -N1 -n1 ./MARK-absent"
	}
	return c.Submit(t, "alice", "-J melt -N2 -n2 "+flags, prefix+strings.ReplaceAll(`
		mkdir -p MARK-dir; cd MARK-dir; cp -n $(which probe) MARK-program
		echo 'btl_tcp_if_exclude = lo,MARK-file' >MARK.conf
		export OMPI_MCA_mca_base_param_files=$PWD/MARK.conf:/etc/openmpi/openmpi-mca-params.conf
		export UCX_NET_DEVICES=MARK_0:1 UCX_TLS=MARK-tls FI_PROVIDER=MARK-provider TOKEN=MARK-token
		echo 'UCX  ERROR MARK-output'; echo 'NCCL WARN MARK-error' >&2
		`+wrapper+" "+directLaunch+` ./MARK-program ring
		`+failure+` --api-key=MARK-key`, "MARK", marked))
}

// checkPrivacy has bob look at alice's marked jobs from a host, first on an open site and then under PrivateData.
func checkPrivacy(t *testing.T, c *Cluster, host string, ids []string, setPrivateData func(string)) {
	t.Helper()
	ownerHasAll := func() {
		t.Helper()
		for _, id := range ids {
			if got := c.Run(t, "alice@"+host, "jobwire show --ranks --settings "+id); !strings.Contains(got, marked+"-program") {
				t.Errorf("alice's report of job %s lacks her program:\n%s", id, got)
			}
		}
		last := ids[len(ids)-1]
		c.Run(t, "alice@"+host, "jobwire show --log 0 "+last+" >/dev/null; jobwire list --format json "+last+" | grep "+marked)
	}
	bobsView := func(ids ...string) (all string) {
		for _, id := range ids {
			all += c.Run(t, "bob@"+host, everyCommand(id))
		}
		return all + c.Run(t, "bob@"+host, snoop)
	}
	expectNone := func(text string, words ...string) {
		t.Helper()
		for _, word := range words {
			if i := strings.Index(text, word); i >= 0 {
				t.Errorf("bob finds %q in: %s", word, text[max(0, i-200):min(len(text), i+100)])
			}
		}
	}
	for _, id := range ids {
		c.Record(t, id)
	}
	Eventually(t, "the store to follow Slurm", func() bool {
		return c.Try(t, "bob@"+host, "jobwire show "+ids[0]).Status == 0
	})
	ownerHasAll()
	seen := bobsView(ids...)
	expectNone(seen, marked)
	for _, public := range []string{`"name":"melt"`, `"pml":"ob1"`, `"path":"tcp"`, `"omitted":["private"]`} {
		if !strings.Contains(seen, public) {
			t.Errorf("on an open site bob does not find %s", public)
		}
	}

	setPrivateData("jobs,usage,users")
	Eventually(t, "the store to close", func() bool {
		c.Run(t, "head", "jobwire annotate --pending") // the timer
		return c.Try(t, "bob@"+host, "ls /var/lib/jobwire/clusters/lab").Status != 0
	})
	ownerHasAll()
	// The lab's database hides nothing here, so sacct is left out.
	closed := c.Run(t, "bob@"+host, "sacct() { :; }\n"+everyCommand(ids[0])) + c.Run(t, "bob@"+host, snoop)
	expectNone(closed, marked, "melt", "alice", "61001", ids[0]+"-0-")
	setPrivateData("")
	Eventually(t, "the store to open", func() bool {
		c.Run(t, "head", "jobwire annotate --pending")
		return c.Try(t, "bob@"+host, "jobwire show "+ids[0]).Status == 0
	})
}

func privateDataLine(file, value string) string {
	script := "sed -i /^PrivateData/d /etc/slurm/" + file + "\n"
	if value != "" {
		script += "echo PrivateData=" + value + " >>/etc/slurm/" + file + "\n"
	}
	return script
}

func TestPrivacy(t *testing.T) {
	t.Parallel()
	c := Start(t, Options{Hooks: true, Nodes: 2, Setup: spankSetup()})

	t.Run("marked jobs", func(t *testing.T) {
		ids := []string{submitMarked(t, c, "--jobwire", ""), submitMarked(t, c, "", "HOLD=3"), submitMarked(t, c, "", "jobwire run -q --")}
		checkPrivacy(t, c, "n1", ids, func(value string) {
			c.Run(t, "head", privateDataLine("slurm.conf", value)+"scontrol reconfigure")
		})
	})

	t.Run("slurmdbd's own PrivateData, and admin_group", func(t *testing.T) {
		annotatorIdle(t, c)
		c.Run(t, "head", privateDataLine("slurmdbd.conf", "jobs")+"sacctmgr -i reconfigure")
		Eventually(t, "slurmdbd to hide the jobs", func() bool {
			r := c.Try(t, "bob@head", "sacct -a -X -n")
			return r.Status == 0 && strings.TrimSpace(r.Stdout) == ""
		})
		if r := c.Try(t, "head", "jobwire doctor --site"); r.Status == 0 || !strings.Contains(r.Stdout, "PrivateData") {
			t.Errorf("before the annotator has run, doctor says %+v", r)
		}
		c.Run(t, "head", "jobwire annotate --pending; jobwire doctor --site")
		if r := c.Try(t, "bob@n1", "jobwire show 1"); r.Status != 1 || !strings.Contains(r.Stderr, "private") {
			t.Errorf("bob's look at job 1: %+v", r)
		}
		c.Run(t, "head", `echo 'admin_group = "bob"' >/etc/jobwire.toml; jobwire annotate --pending`)
		c.Run(t, "bob@n1", "jobwire show --log 0 3 >/dev/null; jobwire list --format json | grep "+marked+"; jobwire show --json 1 | grep "+marked)
		c.Run(t, "head", "rm /etc/jobwire.toml; jobwire annotate --pending")
		c.Run(t, "bob@n1", "! jobwire show 1")
	})

	// Each case has the file system to itself, in a mount namespace. ramfs has no ACLs.
	for release, program := range map[string]string{"v1": "probe", "v1-0.2.0": "sequence-genome"} {
		t.Run("a store of "+release+" without ACLs", func(t *testing.T) {
			c.Run(t, "n2", "unshare -m bash -ec "+Quote(fmt.Sprintf(`mount -t ramfs none /var/lib/jobwire
				cp -r %s/. /var/lib/jobwire; chmod -R u=rwX,go=rX /var/lib/jobwire; chown -R slurm /var/lib/jobwire
				chmod 700 /var/lib/jobwire/clusters/lab/incoming; rm -f /var/lib/jobwire/README.md
				export JOBWIRE_CONFIG=/var/tmp/open.toml; echo 'privacy = "open"' >$JOBWIRE_CONFIG
				as() { setpriv --reuid $1 --regid $1 --clear-groups bash -ec "$2"; }
				logs=$(as alice 'jobwire show --log 0 1')
				jobwire annotate --all
				[[ $(as alice 'jobwire show --log 0 1') == "$logs" ]]
				as alice 'jobwire show 1 | grep %[2]s; jobwire list --format json 1 | grep %[2]s'
				seen=$(as bob %[3]s); grep -c '"pml":"ob1"' <<<"$seen"; ! grep %[2]s <<<"$seen"`,
				Quote(Repo("testdata/formats/"+release+"/store")), program, Quote(snoop))))
		})
	}

	t.Run("init names a file system that cannot keep a secret", func(t *testing.T) {
		for options, want := range map[string]string{
			"--perms=a+r": "everyone can read",
			"--force-user=slurm --create-for-user=slurm --xattr-none": "cannot read the private part",
		} {
			r := c.Try(t, "n2", "unshare -m bash -ec "+Quote(`back=$(mktemp -d); chmod 755 $back; chown slurm $back
				mount -t tmpfs empty /var/lib/jobwire; bindfs `+options+` $back /var/lib/jobwire; trap 'umount /var/lib/jobwire' EXIT; jobwire init`))
			if r.Status != 1 || !strings.Contains(r.Stderr, want) {
				t.Errorf("with %s: %+v", options, r)
			}
		}
	})
}

var _ = inProduction("privacy", func(t *testing.T, c *Cluster) {
	jobs := [][2]string{{"", ""}}
	if everything { // The lab captures every job through SPANK, unless it is told otherwise.
		jobs = [][2]string{{"--jobwire=off", "HOLD=10"}, {"--jobwire=off", "jobwire run -q --"}, {"", ""}}
	}
	var ids []string
	for _, job := range jobs { // Emulated nodes have time for one.
		ids = append(ids, submitMarked(t, c, job[0], job[1]))
		c.Wait(t, ids[len(ids)-1])
	}
	checkPrivacy(t, c, "n1", ids, func(value string) {
		c.Each(t, Guests, privateDataLine("slurm.conf", value))
		c.Run(t, "head", "scontrol reconfigure")
	})
	c.Run(t, "head", "jobwire init")
})
