package paste

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"jobwire/internal/counters"
	"jobwire/internal/fabric"
)

// valueMarks are what a counter's name or path has one of.
var valueMarks = []string{"_bytes", "_octets", "port", "class/", "counters/", "statistics/", "infiniband/"}

// namedValue reads "name: value" of `ethtool -S`, "path:value" of grep, and the path of a `cat` whose output follows.
// It returns what is left of the line.
func (p *Paste) namedValue(word, rest []byte) ([]byte, bool) {
	if !slices.ContainsFunc(valueMarks, func(mark string) bool { return bytes.Contains(word, []byte(mark)) }) {
		return rest, false
	}
	name, value, assigned := cutValue(string(word))
	if statistic := p.ethtoolName(name); statistic != "" {
		p.countEthtool(statistic, value)
		return rest, true
	}
	file := p.sysfsPath(name)
	switch {
	case file == "" || strings.ContainsAny(file, "*?{$"):
		return rest, false
	case isCounterFile(file) && !assigned && len(p.awaited) < 16 && p.awaitedAt == p.line:
		p.awaited = append(p.awaited, entry{path: file}) // cat A B
	case isCounterFile(file):
		p.count(entry{path: file}, value)
	case assigned:
		// A property's value may have blanks, as in "4: ACTIVE", and ends with the line or at the next path.
		for next, left := nextWord(rest); len(next) > 0 && len(value) < 64 && !bytes.Contains(next, []byte("/ports/")) &&
			next[0] != '/'; next, left = nextWord(left) {
			value, rest = value+" "+string(next), left
		}
		p.add(entry{path: file, value: strings.TrimSpace(value)})
	}
	if device, port, ok := strings.Cut(file, "/ports/"); ok && !assigned {
		number, _, _ := strings.Cut(port, "/")
		p.folder = device + "/ports/" + number
	}
	return rest, true
}

// cutValue splits at the colon that ends the name, which is not the one in /sys/devices/pci0000:00/0000:00:02.0.
func cutValue(word string) (name, value string, assigned bool) {
	start := max(strings.Index(word, "infiniband/"), strings.Index(word, "net/"), 0)
	if i := strings.IndexAny(word[start:], ":="); i >= 0 {
		return word[:start+i], word[start+i+1:], true
	}
	return word, "", false
}

// sysfsPath returns the path from "class/" on, or "" for no file of ours. What a relative path leaves out is filled in.
func (p *Paste) sysfsPath(name string) string {
	name = path.Clean("/" + name)
	if _, file, ok := strings.Cut(name, "/infiniband/"); ok {
		return "class/infiniband/" + file
	}
	_, file, _ := strings.Cut(name, "/class/")
	if class, _, ok := strings.Cut(file, "/"); ok && (class == "net" || fabric.Named(class).Is(fabric.NoVerbs)) {
		return "class/" + file
	}
	dir, file := path.Split(name)
	dir, folder := path.Split(path.Clean(dir))
	port := cmp.Or(p.folder, "class/infiniband/"+counters.Unnamed+"/ports/1")
	switch device, below, isPort := strings.Cut(name, "/ports/"); {
	case folder == "statistics":
		return "class/net/" + cmp.Or(strings.Trim(path.Base(dir), "/"), p.label, counters.Unnamed) + "/statistics/" + file
	case isPort && below != "" && isDigit(below[0]) && device == "":
		return path.Dir(port) + "/" + below
	case isPort && below != "" && isDigit(below[0]):
		return "class/infiniband/" + path.Base(device) + "/ports/" + below
	case dir == "/" && slices.Contains(portFolders, folder):
		return port + name
	case folder == "" && fabric.PortData.Directions(map[string]uint64{file: 0}) > 0:
		return port + "/counters" + name
	}
	return ""
}

var portFolders = []string{"counters", "counters_ext", "hw_counters"}

func isCounterFile(file string) bool {
	folder := path.Base(path.Dir(file))
	return folder == "statistics" || folder == "telemetry" || slices.Contains(portFolders, folder)
}
