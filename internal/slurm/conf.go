package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Conf is a slurm.conf: every value of each key, in order, by the key in lower case.
type Conf map[string][]string

// All returns the values of a key.
func (c Conf) All(key string) []string { return c[strings.ToLower(key)] }

// Last returns the value that counts for a key that takes one.
func (c Conf) Last(key string) string {
	values := c.All(key)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// The grammar is that of Slurm's src/common/parse_config.c.
var confPair = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([[:alnum:]_.]+)\s*[-*+/]?=\s*(?:"([^"]*)"|(\S+))(?:\s|$)`)
})

// ReadConf reads a slurm.conf and the files that it includes.
func ReadConf(path string) (Conf, error) {
	c := Conf{}
	return c, c.read(path, filepath.Dir(path), 0)
}

func (c Conf) read(path, dir string, depth int) error {
	const maxDepth = 16
	if depth > maxDepth {
		return fmt.Errorf("%s includes itself", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, line := range confLines(string(text)) {
		for m := confPair().FindStringSubmatch(line); m != nil; m = confPair().FindStringSubmatch(line) {
			key := strings.ToLower(m[1])
			c[key], line = append(c[key], m[2]+m[3]), line[len(m[0]):]
		}
		words := strings.Fields(line)
		if len(words) < 2 || !strings.EqualFold(words[0], "include") || strings.Contains(words[1], "*") { // Slurm skips patterns
			continue
		}
		included := strings.ReplaceAll(words[1], "%c", strings.ToLower(c.Last("ClusterName")))
		if !filepath.IsAbs(included) {
			included = filepath.Join(dir, included)
		}
		if err := c.read(included, dir, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// confLines removes comments and escapes, and joins a line that ends in a backslash to the next.
func confLines(text string) (lines []string) {
	var joined []byte
	for line := range strings.Lines(text) {
		continued := false
		for i := 0; i < len(line) && line[i] != '#' && !continued; i++ {
			if line[i] == '\\' {
				rest, _, _ := strings.Cut(line[i+1:], "#")
				continued = strings.TrimSpace(rest) == "" && !strings.HasPrefix(line[i+1:], "#")
				i++
			}
			if !continued {
				joined = append(joined, line[i])
			}
		}
		if !continued {
			lines, joined = append(lines, string(joined)), nil
		}
	}
	return append(lines, string(joined))
}
