// Package core is where the log lines of programs without a terminal go. Slurm discards a hook's stderr, so that is syslog,
// or a bounded file on a host that has none.
package core

import (
	"log/syslog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap/zapcore"
)

// fileLimit is the size at which the log file becomes FILE.1, replacing the previous one.
const fileLimit = 1 << 20

// New returns a core that writes to syslog under the tag "jobwire" or, failing that, to dir/PROGRAM.log.
// Nothing is opened before the first line, and a line that cannot be written is dropped.
func New(program, dir string) zapcore.Core {
	dial := func() (*syslog.Writer, error) { return syslog.New(syslog.LOG_DAEMON, "jobwire") }
	return newCore(program, dir, dial)
}

// newCore has one of zap's cores for each level, because those hide a line's level from their writer, and syslog wants it.
func newCore(program, dir string, dial func() (*syslog.Writer, error)) zapcore.Core {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		LevelKey: "level", NameKey: "program", MessageKey: "message", ConsoleSeparator: " ",
		EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeTime: zapcore.RFC3339TimeEncoder,
		EncodeDuration: zapcore.StringDurationEncoder,
	})
	dial = sync.OnceValues(dial)
	at := func(level zapcore.Level, send func(*syslog.Writer, string) error) zapcore.Core {
		to := outlet{level, send, dial, filepath.Join(dir, program+".log")}
		return zapcore.NewCore(encoder, zapcore.AddSync(to), to)
	}
	return zapcore.NewTee(
		at(zapcore.InfoLevel, (*syslog.Writer).Info),
		at(zapcore.WarnLevel, (*syslog.Writer).Warning),
		at(zapcore.ErrorLevel, (*syslog.Writer).Err),
	)
}

// outlet takes the lines of one level.
type outlet struct {
	level  zapcore.Level
	send   func(*syslog.Writer, string) error
	syslog func() (*syslog.Writer, error)
	file   string
}

func (o outlet) Enabled(level zapcore.Level) bool { return min(level, zapcore.ErrorLevel) == o.level }

func (o outlet) Write(line []byte) (int, error) {
	if w, err := o.syslog(); err == nil {
		return len(line), o.send(w, string(line))
	}
	return len(line), appendBounded(o.file, time.Now().UTC().Format("2006-01-02T15:04:05.000Z ")+string(line))
}

// appendBounded opens the file for each line, because several processes write it and any of them may rotate it.
func appendBounded(path, line string) error {
	if info, err := os.Stat(path); err == nil && info.Size() >= fileLimit {
		_ = os.Rename(path, path+".1") // another writer may have been faster
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o755) // the open below reports what matters
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(line)
	return err
}
