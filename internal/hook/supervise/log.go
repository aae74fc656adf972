package supervise

import (
	"os"
	"time"

	"go.uber.org/zap/zapcore"

	"jobwire/internal/logging/core"
)

// newCore is replaced by the tests, whose lines must not go to the machine's syslog.
var newCore = core.New

// Log is a hook's log. Its zero value drops every line.
//
// It uses zap's core without zap.Logger, whose package links net/http. Starting that adds half a millisecond to a hook.
type Log struct {
	core    zapcore.Core
	program string
}

// NewLog returns a log whose lines name the job.
func NewLog(program string) Log {
	job := zapcore.Field{Key: "job", Type: zapcore.StringType, String: os.Getenv("SLURM_JOB_ID")}
	return Log{newCore(program, RuntimeDir()).With([]zapcore.Field{job}), program}
}

// Value makes a field of a line.
func Value(key string, value any) zapcore.Field {
	return zapcore.Field{Key: key, Type: zapcore.ReflectType, Interface: value}
}

// Cause makes the field "error".
func Cause(err error) zapcore.Field { return Value("error", err.Error()) }

// Info logs routine work.
func (l Log) Info(message string, fields ...zapcore.Field) {
	l.write(zapcore.InfoLevel, message, fields)
}

// Warn logs a fault that a record tells of, or that a later hook mends.
func (l Log) Warn(message string, fields ...zapcore.Field) {
	l.write(zapcore.WarnLevel, message, fields)
}

// Error logs any other fault.
func (l Log) Error(message string, fields ...zapcore.Field) {
	l.write(zapcore.ErrorLevel, message, fields)
}

func (l Log) write(level zapcore.Level, message string, fields []zapcore.Field) {
	if l.core != nil {
		entry := zapcore.Entry{Level: level, Time: time.Now(), LoggerName: l.program, Message: message}
		l.core.Check(entry, nil).Write(fields...)
	}
}
