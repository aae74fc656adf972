package annotator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/child"
	"jobwire/internal/record"
	"jobwire/internal/store"
)

// commandTimeout bounds one run of report_command.
const commandTimeout = 30 * time.Second

// notice is a final record that report_command has not been run for. Nothing in it is text that a user chose.
type notice struct {
	Key      store.Key   `json:"key"`
	Path     record.Path `json:"path"`
	AllClear bool        `json:"all_clear"`
	Warnings []string    `json:"warnings"`
}

func (c *cluster) queueNotice(a *attempt, n notice) error {
	if c.cfg.ReportCommand == "" || a.stored != nil && a.stored.Final {
		return nil
	}
	return c.notices.Put(a.key.String(), n)
}

// unsent returns the notices that are to be sent. It needs the lock.
func (c *cluster) unsent() []string {
	names, err := c.notices.Names()
	c.fail("cannot read the queue", err)
	return slices.DeleteFunc(names, func(name string) bool { return c.stuck[name] })
}

// sendNotices runs report_command, without the lock.
func (c *cluster) sendNotices(ctx context.Context, names []string, stop *atomic.Bool) {
	for i := 0; i < len(names) && !stop.Load(); i++ {
		var n notice
		var a *attempt
		err := c.locked(func() (err error) {
			if n, a, err = c.takeNotice(names[i]); err != nil {
				c.stuck[names[i]] = true
			}
			return err
		})
		if err == nil && a != nil && a.Final && c.cfg.ReportCommand != "" {
			err = c.sendNotice(ctx, n, &a.Manifest)
		}
		c.fail("report_command failed", err, zap.String("record", names[i]))
	}
}

// takeNotice removes a notice before its command runs: a lost mail is better than a loop of them. If the record was not
// committed, there is no attempt, and it will queue the notice again when it is.
func (c *cluster) takeNotice(name string) (notice, *attempt, error) {
	n, err := c.notices.Get(name)
	if errors.Is(err, fs.ErrNotExist) { // another annotator has sent it
		return n, nil, nil
	} else if err != nil {
		return n, nil, err
	}
	a, err := c.load(n.Key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return n, nil, err
	}
	return n, a, c.notices.Remove(name)
}

func (c *cluster) sendNotice(ctx context.Context, n notice, m *store.Manifest) error {
	recordPath, textPath := c.store.Paths(n.Key, *m.Job.UID)
	text, err := os.Open(textPath)
	if err != nil {
		return err
	}
	defer text.Close()
	return runBounded(ctx, c.cfg.ReportCommand, text, commandTimeout, []string{
		"PATH=" + os.Getenv("PATH"),
		"JOBWIRE_CLUSTER=" + m.Job.Cluster,
		"JOBWIRE_JOB_ID=" + m.Job.ID,
		"JOBWIRE_ATTEMPT=" + fmt.Sprint(m.Job.Attempt),
		"JOBWIRE_USER=" + record.Or(m.Job.User, ""),
		"JOBWIRE_UID=" + fmt.Sprint(*m.Job.UID),
		"JOBWIRE_PATH=" + string(n.Path),
		"JOBWIRE_ALL_CLEAR=" + strconv.FormatBool(n.AllClear),
		"JOBWIRE_WARNINGS=" + strings.Join(n.Warnings, ","),
		"JOBWIRE_RECORD=" + recordPath,
	})
}

// runBounded runs a program without a shell, and kills its process group when its time is up.
func runBounded(ctx context.Context, program string, stdin *os.File, timeout time.Duration, env []string) error {
	cmd := exec.Command(program)
	cmd.Stdin, cmd.Env, cmd.Dir, cmd.SysProcAttr = stdin, env, "/", &syscall.SysProcAttr{Setpgid: true}
	_, err := child.Output(ctx, cmd, timeout)
	if errors.Is(err, child.ErrStuck) || err != nil && errors.Is(err, ctx.Err()) {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have just ended.
		return fmt.Errorf("%s was killed after %s", program, timeout)
	} else if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return fmt.Errorf("%.500w", err)
	} else if errors.Is(err, exec.ErrWaitDelay) { // sendmail may deliver in the background, with stderr still open.
		return nil
	}
	return err
}
