package output

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Of a longer file, this much is read of its start, where the libraries choose a network, and of its end, where a job fails.
const (
	headBytes = 1 << 20
	tailBytes = 3 << 20
)

// skew is how far a file server's clock may be behind the node's.
const skew = 2 * time.Minute

// read returns the text of each file that is this job's.
func (r Request) read() (texts []io.Reader) {
	paths := r.Paths
	if len(paths) == 0 {
		for _, pattern := range r.Patterns {
			paths = append(paths, r.expand(pattern))
		}
	}
	var seen []os.FileInfo
	for i, path := range paths {
		f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
		if err != nil {
			continue
		}
		info, err := f.Stat()
		if err == nil && r.wrote(info) && !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			var from int64
			if i < len(r.Earlier) && r.Earlier[i] <= info.Size() {
				from = r.Earlier[i]
			}
			if text, err := headAndTail(io.NewSectionReader(f, from, info.Size()-from)); err == nil {
				seen, texts = append(seen, info), append(texts, bytes.NewReader(r.sinceEarlierRuns(text)))
			}
		}
		_ = f.Close()
	}
	return texts
}

// wrote reports whether a file can be the job's output: a plain one of its user, and not an earlier job's with the same id.
func (r Request) wrote(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && stat.Uid == r.Job.UID && info.ModTime().After(r.Opened.Add(-skew))
}

// headAndTail leaves out the middle of a long file, between whole lines.
func headAndTail(f *io.SectionReader) ([]byte, error) {
	if f.Size() <= headBytes+tailBytes {
		return io.ReadAll(f)
	}
	head, headErr := io.ReadAll(io.NewSectionReader(f, 0, headBytes))
	tail, tailErr := io.ReadAll(io.NewSectionReader(f, f.Size()-tailBytes, tailBytes))
	_, tail, _ = bytes.Cut(tail, []byte("\n"))
	return append(head[:bytes.LastIndexByte(head, '\n')+1], tail...), cmp.Or(headErr, tailErr)
}

// sinceEarlierRuns leaves out, of a file that is appended to, all up to where Slurm ended another job or an earlier attempt.
func (r Request) sinceEarlierRuns(text []byte) []byte {
	ended := regexp.MustCompile(`\*\*\* (?:JOB|STEP) [\d._+a-z]+ ON \S+ CANCELLED AT ([\dT:-]{19}).*\n(?:srun: .*\n)*`)
	for _, at := range slices.Backward(ended.FindAllSubmatchIndex(text, -1)) {
		when, err := time.ParseInLocation("2006-01-02T15:04:05", string(text[at[2]:at[3]]), time.Local)
		if err == nil && when.Before(r.Opened.Truncate(time.Second)) {
			return text[at[1]:]
		}
	}
	return text
}

// expand returns the one file that a pattern of sbatch's --output names, or "". A node is told neither a job's name nor its
// array, so those stand for any text, and only in a pattern that has the job's id.
func (r Request) expand(pattern string) string {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(strings.ReplaceAll(r.WorkDir, "%", "%%"), pattern)
	}
	hasID, unknown := false, false
	glob := regexp.MustCompile(`%\d*.`).ReplaceAllStringFunc(literal(pattern), func(symbol string) string {
		width, _ := strconv.Atoi(symbol[1 : len(symbol)-1])
		switch symbol[len(symbol)-1] {
		case 'j', 'J', 'A': // Outside an array, %A is the job's id too.
			hasID = hasID || !strings.HasSuffix(symbol, "A")
			return fmt.Sprintf("%0*d", min(width, 10), r.Job.RawID)
		case 'n', 't':
			return fmt.Sprintf("%0*d", min(width, 10), 0)
		case 'u':
			return literal(r.Job.User)
		case 'N':
			return literal(r.Node)
		case 's':
			return "batch"
		case '%':
			return "%"
		}
		unknown = true
		return "*"
	})
	if paths, _ := filepath.Glob(glob); len(paths) == 1 && (hasID || !unknown) {
		return paths[0]
	}
	return ""
}
