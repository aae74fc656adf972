package annotator

import (
	"errors"
	"io/fs"
	"reflect"
	"runtime/debug"
	"slices"
	"time"

	"jobwire/internal/command/annotator/thin"
)

// A job up to these sizes is built in its turn, which takes a fraction of a second. A larger one is prepared without the lock,
// beside the others, and one at a time for the sake of memory.
const (
	smallNodes = 1024
	smallSize  = 16 << 20 // of its reports and packed logs, and again of the memory that they take
)

// limit is where a job starts to get a smaller record. With MemoryLimit it keeps the annotator under 512 MB.
var limit = thin.Limit{Ranks: 4096 * 64, Memory: 365 << 20}

// MemoryLimit is for the garbage collector of a process that annotates.
const MemoryLimit = 455 << 20

// start builds a small attempt, and puts a large one in line. It needs the lock.
func (b *build) start() {
	err := b.prepare(true)
	if !errors.Is(err, thin.ErrFull) {
		b.finish(err)
		return
	}
	b.close()
	b.cluster.building[b.key.RawID]++
	b.cluster.large = append(b.cluster.large, b)
}

// nextLarge takes the build with the fewest nodes out of the line, or returns nil. It needs the lock.
func (a *Annotator) nextLarge() *build {
	if len(a.large) == 0 {
		return nil
	}
	next := slices.MinFunc(a.large, func(x, y *build) int { return len(x.Reports) - len(y.Reports) })
	a.large = slices.DeleteFunc(a.large, func(b *build) bool { return b == next })
	return next
}

// errOvertaken says that another annotator has written an attempt meanwhile.
var errOvertaken = errors.New("the attempt has changed")

// buildLarge takes the lock only to publish.
func (a *Annotator) buildLarge(b *build) {
	a.publishLarge(b, b.prepare(false))
	debug.FreeOSMemory()
}

func (a *Annotator) publishLarge(b *build, err error) {
	a.fail("cannot annotate", a.locked(func() error {
		b.cluster.building[b.key.RawID]--
		b.cluster.nextLook = time.Time{}
		now, readErr := a.store.Manifest(b.key)
		if readErr == nil && (b.stored == nil || !reflect.DeepEqual(now, *b.stored)) {
			err = errOvertaken
		} else if readErr != nil && (b.stored != nil || !errors.Is(readErr, fs.ErrNotExist)) {
			err = readErr
		}
		b.finish(err)
		return nil
	}))
	b.close()
}

// buildAllLarge works off the line, in a process that has no passes to make.
func (a *Annotator) buildAllLarge() {
	for b := a.nextLarge(); b != nil; b = a.nextLarge() {
		a.buildLarge(b)
	}
}
