package site

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"jobwire/internal/capture/attach"
	"jobwire/internal/config"
)

// capture checks that unchanged job scripts can be watched and captured.
func (r *Report) capture(cfg config.Config, s slurmConfig) {
	conf := filepath.Join(filepath.Dir(s.value("SLURM_CONF")), "plugstack.conf")
	conf = cmp.Or(s.value("PlugStackConfig"), conf)
	if !filepath.IsAbs(conf) {
		conf = filepath.Join(filepath.Dir(s.value("SLURM_CONF")), conf)
	}
	var shim []string
	for _, line := range shimLines(conf, 0) {
		if shim == nil || line[0] != "optional" {
			shim = line
		}
	}
	_, fromTaskProlog := taskProlog.find(s.values.All(taskProlog.key))
	switch {
	case shim != nil && shim[0] != "optional":
		r.add("capture", Fail, "Make the SPANK plugin optional, or the next Slurm release breaks every sbatch.")
	case !cfg.Watch && cfg.Capture == "all":
		r.add("capture", Warn, `capture = "all" needs watch = true.`)
	case !cfg.Watch:
		r.add("capture", OK, "The watcher is off; jobs get counters.")
	case cfg.Capture == "off":
		r.add("capture", OK, "Jobs are watched, and no verbose log is captured.")
	case shim != nil && !s.hasOption:
		r.add("capture", Warn, "srun does not load %s. Build it for this Slurm release.", shim[1])
	case shim != nil && outdated(shim[1]):
		r.add("capture", Warn, "%s is from another release of jobwire and captures nothing. Build it again.", shim[1])
	case s.hasOption:
		r.add("capture", OK, "The SPANK plugin is loaded.")
	case fromTaskProlog == liveCall:
		r.add("capture", OK, "The TaskProlog captures the ranks of mpirun; those of srun need the SPANK plugin.")
	case cfg.Capture == "all":
		r.add("capture", Warn, `capture = "all" needs the SPANK plugin or the TaskProlog.`)
	default:
		r.add("capture", OK, "Jobs are watched, and `jobwire run` adds the verbose log.")
	}
}

// outdated reports whether a plugin speaks another protocol. One that only Slurm's PluginDir finds is not judged.
func outdated(plugin string) bool {
	code, err := os.ReadFile(plugin)
	return err == nil && !bytes.Contains(code, []byte(attach.Protocol))
}

// shimLines returns the words of each line for the shim in a plugstack.conf and what that includes.
func shimLines(path string, depth int) (lines [][]string) {
	const maxDepth = 8 // a file may include itself
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "include" && depth < maxDepth:
			if !filepath.IsAbs(words[1]) {
				words[1] = filepath.Join(filepath.Dir(path), words[1])
			}
			included, _ := filepath.Glob(words[1])
			for _, file := range included {
				lines = append(lines, shimLines(file, depth+1)...)
			}
		case words[0] != "include" && strings.Contains(filepath.Base(words[1]), "jobwire"):
			lines = append(lines, words)
		}
	}
	return lines
}
