package site

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"jobwire/internal/slurm"
)

// slurmHook is a key of slurm.conf that must lead to one of jobwire's programs.
type slurmHook struct{ key, program, context string }

var (
	slurmHooks = []slurmHook{
		{"Prolog", "jobwire-prolog", "prolog_slurmd"},
		{"Epilog", "jobwire-epilog", "epilog_slurmd"},
		{"EpilogSlurmctld", "jobwire-epilog", "epilog_slurmctld"},
	}
	taskProlog = slurmHook{"TaskProlog", "jobwire-rank", "prolog_task"}
)

// find returns the one among a hook's programs that comes nearest to calling jobwire's.
func (h slurmHook) find(patterns []string) (best string, how call) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			target, _ := filepath.EvalSymlinks(path)
			text, _ := os.ReadFile(path)
			this := noCall
			if filepath.Base(target) == h.program {
				this = liveCall
			} else if bytes.HasPrefix(text, []byte("#!")) {
				this = scriptCall(string(text), h.program, h.context)
			}
			if this > how {
				best, how = path, this
			}
		}
	}
	return best, how
}

// onDisk returns the programs that this host's slurm.conf gives a hook. Before 24.05, its last line hides the others.
func (s slurmConfig) onDisk(key string) []string {
	values := s.file[strings.ToLower(key)]
	if s.value("SLURM_VERSION") < "24.05" && len(values) > 1 {
		return values[len(values)-1:]
	}
	return values
}

func (r *Report) hooks(s slurmConfig) {
	for _, h := range slurmHooks {
		path, running := h.find(s.values.All(h.key))
		_, written := h.find(s.onDisk(h.key))
		_, hidden := h.find(s.file[strings.ToLower(h.key)])
		_, err := exec.LookPath(path)
		switch key, value := h.key, s.value(h.key); {
		case hidden == liveCall && written != liveCall:
			r.add(key, Fail, "In %s a later %s line replaces jobwire's; call both from one script.", s.path, key)
		case running != liveCall && written == liveCall:
			r.add(key, Fail, "%s has jobwire's %s, but slurmctld does not: run `scontrol reconfigure`.", s.path, key)
		case value == "":
			r.add(key, Fail, "slurm.conf lacks %s=%s", key, filepath.Join(binDir(), h.program))
		case strings.Contains(value, " "):
			r.add(key, Fail, "%s=%s has an argument, which Slurm takes for part of the name.", key, value)
		case running == deadCall:
			r.add(key, Fail, "%s names %s, but as %s it never runs it: is the line commented out?", path, h.program, key)
		case running == noCall:
			r.add(key, Warn, "%s=%s is not on this host, or does not seem to call %s.", key, value, h.program)
		case err != nil:
			r.add(key, Fail, "%s cannot be run: %v", key, err)
		case s.file != nil && written != liveCall:
			r.add(key, Fail, "slurmctld has jobwire's %s, but %s on this host does not: is the line commented out?", key, s.path)
		default:
			r.add(key, OK, "%s runs %s.", key, path)
		}
	}
}

// readFile reads this host's slurm.conf, by which its slurmd goes, and slurmctld after its next start.
// A configless host has none.
func (s *slurmConfig) readFile() {
	s.path = cmp.Or(os.Getenv("SLURM_CONF"), s.value("SLURM_CONF"))
	if file, err := slurm.ReadConf(s.path); err == nil {
		s.file = file
	}
}
