package run

import (
	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
)

// joinWatcher has this node's watcher follow all that the command starts here. Without the site's hooks, it starts one.
func (s *session) joinWatcher(o launcher.Options) {
	if o.Dir == "" {
		return
	}
	c, err := attach.Connect(o, s.env, launcher.Node(s.env), "")
	if err != nil {
		return // ranks that pass the shim try again
	}
	if _, err := c.Ask(attach.Request{Via: launcher.Run, Dir: o.Dir, Command: []string{"jobwire"}}); err != nil {
		c.Close()
		return
	}
	s.watcher = &c
}

// leaveWatcher returns once the watcher has saved its last report, or has taken too long for that.
func (s *session) leaveWatcher() {
	if s.watcher == nil {
		return
	}
	_ = unix.Shutdown(int(*s.watcher), unix.SHUT_WR) // it may have gone
	_, _ = s.watcher.Read(make([]byte, 1))
	s.watcher.Close()
	s.watcher = nil
}
