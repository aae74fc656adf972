package site

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jobwire/internal/capture/attach"
	"jobwire/internal/config"
)

// healthy is the part of `scontrol show config` that matters, for a site in DIR with a hook of its own.
const healthy = `Configuration data as of 2026-01-02T03:04:05
AccountingStorageType   = accounting_storage/slurmdbd
Epilog                  = DIR/jobwire-epilog
EpilogSlurmctld         = DIR/dispatch
PlugStackConfig         = (null)
Prolog[0]               = DIR/health
Prolog[1]               = DIR/disp*
PrologEpilogTimeout     = 65534
PrologFlags             = Alloc,DeferBatch
SlurmUser               = slurm(64030)
SLURM_CONF              = DIR/slurm.conf
SLURM_VERSION           = 24.11.5
TaskProlog              = (null)
`

// conf and hooksConf are the files that it was read from.
const (
	conf      = "prologflags=alloc,deferbatch\nepilog=DIR/jobwire-epilog\ninclude hooks.conf"
	hooksConf = "Prolog=DIR/disp*\nProlog=DIR/health\nEpilogSlurmctld=DIR/dispatch"
)

// complaints returns what the checks of Slurm say of the healthy site once every from in its files is replaced with to.
func complaints(t *testing.T, set func(*config.Config), from, to string) string {
	t.Helper()
	t.Setenv("SLURM_CONF", "")
	cfg := config.Default()
	cfg.SlurmBinDir = t.TempDir()
	if set != nil {
		set(&cfg)
	}
	for name, text := range map[string]string{
		"scontrol": "#!/bin/sh\necho '" + healthy + "'", "sinfo": "#!/bin/sh\necho main", "srun": "#!/bin/sh\necho --jobwire=on",
		"dispatch": "#!/bin/sh\njobwire-prolog; jobwire-epilog", "health": "#!/bin/sh", "jobwire-epilog": "", "jobwire-rank": "",
		"slurm.conf": conf, "hooks.conf": hooksConf,
		"plugstack.conf": "include plugstack.conf.none\ninclude *.part", "a.part": "# no\noptional DIR/jobwire.so",
		"jobwire.so": "\x7fELF" + attach.Protocol,
	} {
		text = strings.ReplaceAll(strings.ReplaceAll(text, from, to), "DIR", cfg.SlurmBinDir)
		if err := os.WriteFile(filepath.Join(cfg.SlurmBinDir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	s, err := askSlurm(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	var r Report
	r.hooks(s)
	r.slurm(cfg, s)
	r.capture(cfg, s)
	var found []string
	for _, c := range r.Checks {
		if c.Status != OK {
			found = append(found, string(c.Status)+" "+c.Check)
		}
	}
	return strings.Join(found, ", ")
}

func TestMistakesInSlurmAreFound(t *testing.T) {
	for _, c := range []struct {
		set            func(*config.Config)
		from, to, want string
	}{
		{},
		{nil, "DIR/jobwire-epilog", "(null)", "fail Epilog"},
		{nil, "DIR/jobwire-epilog", "DIR/jobwire-epilog -v", "fail Epilog"},
		{nil, "DIR/disp*", "DIR/health", "warn Prolog"},
		{nil, "Alloc,DeferBatch", "(null)", "fail PrologFlags, warn PrologFlags"},
		{nil, "DeferBatch", "DeferBatch,RunInJob", "warn PrologFlags"},
		{nil, "slurm(64030)", "root(0)", "fail SlurmUser"},
		{nil, "65534", "5", "fail deadline"},
		{nil, "65534", "60", ""},
		{nil, "storage/slurmdbd", "storage/none", "warn accounting"},
		{nil, "jobwire-prolog;", "# jobwire-prolog\n", "fail Prolog"},
		{nil, "epilog=", "#epilog=", "fail Epilog"},
		{nil, "include hooks", "# include hooks", "fail Prolog, fail EpilogSlurmctld"},
		{nil, "24.11.5", "22.05.8", "fail Prolog"},
		{nil, "= DIR/jobwire-epilog", "= DIR/health", "fail Epilog"},
		{nil, "deferbatch", "deferbatch\nPrologFlags=Serial", "fail PrologFlags"},
		{nil, "/jobwire.so", "/jobwire.so\nrequired /lib/jobwire.so", "fail capture"},
		{nil, "/jobwire.so", "/jobwire.so bin=/nowhere spool=/nowhere", ""},
		{nil, "optional", "required", "fail capture"},
		{nil, "--jobwire", "--other", "warn capture"},
		{nil, attach.Protocol, "--attach", "warn capture"},
		{func(c *config.Config) { c.Watch = false }, "", "", ""},
		{func(c *config.Config) { c.Watch, c.Capture = false, "all" }, "", "", "warn capture"},
		{func(c *config.Config) { c.Partitions = []string{"main", "mian"} }, "", "", "warn partitions"},
	} {
		if got := complaints(t, c.set, c.from, c.to); got != c.want {
			t.Errorf("with %q for %q: %q, want %q", c.to, c.from, got, c.want)
		}
	}
}

func TestScriptCall(t *testing.T) {
	shipped := func(name string) string {
		text, err := os.ReadFile("../../../contrib/slurm/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	dispatch := shipped("dispatch")
	for _, h := range append(slurmHooks, taskProlog) {
		if scriptCall(dispatch, h.program, h.context) != liveCall && scriptCall(shipped("task-prolog"), h.program, h.context) != liveCall {
			t.Errorf("the shipped %s is not accepted", h.key)
		}
	}
	half := strings.Replace(dispatch, "epilog_slurmctld)\n", "epilog_slurmctld)\n#", 1)
	if scriptCall(half, "jobwire-epilog", "epilog_slurmctld") != deadCall || scriptCall(half, "jobwire-epilog", "epilog_slurmd") != liveCall {
		t.Error("one branch of dispatch stands in for another")
	}
	for want, scripts := range map[call][]string{
		liveCall: {
			"P", "exec P", "# P is next\r\nP || true", "echo '#'; P", `echo "a # b" $# ${#x}; P`, "[ -x P ] && P", "if P; then :; fi",
			"if x; then\nexit 1\nfi\nP", "x || exit\nP", "f() {\nexit\n}\nP", "exec 2>&1\nP", "j=P\n\"$j\"", "A=b timeout 9 P", "out=$(P)",
			"cat <<EOF\nx\nEOF\nP", "subprocess.run(['P'])", "echo $((1<<2))\nP",
		},
		deadCall: {
			"#P", "\t## P", "true # P", "true;#P", `echo "it's" # P`, "echo skipping P", ": P", "exit 0\nP", "exec /health\nP",
			": <<'OFF'\nP\nOFF", "j=P\n#$j", "if [ -x P ]; then\n# P\n:\nfi",
		},
		noCall: {"/health"},
	} {
		for _, script := range scripts {
			if got := scriptCall("#!/bin/sh\n"+strings.ReplaceAll(script, "P", "/bin/jobwire-prolog"), "jobwire-prolog", "prolog_slurmd"); got != want {
				t.Errorf("%q: got %d, want %d", script, got, want)
			}
		}
	}
}
