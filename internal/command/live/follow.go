package live

import (
	"fmt"
	"os"
	"time"

	"jobwire/internal/record"
)

// lastLook is how long the end of a command waits for a look that is under way, where nothing depends on it.
const lastLook = 200 * time.Millisecond

// Follow runs the watch beside a command, and calls sure with what it finds. After the command, end returns the record of a
// launch that did not meet what was required, however short it was, or nil.
func (w *Watch) Follow(sure func(*record.Record)) (end func() *record.Record) {
	done, found := make(chan struct{}), make(chan *record.Record, 1)
	go func() {
		var r *record.Record
		defer func() {
			if fault := recover(); fault != nil { // a bug of ours must not end the command
				fmt.Fprintln(os.Stderr, "jobwire: the launch is no longer watched, because of a bug:", fault)
			}
			found <- r
		}()
		r = w.Until(done)
		if r != nil {
			sure(r)
		} else if w.Require {
			r = w.last()
		}
	}()
	return func() *record.Record {
		close(done)
		if w.Require {
			return <-found
		}
		select {
		case <-found:
		case <-time.After(lastLook):
		}
		return nil
	}
}
