package verbose

import (
	"os"
	"testing"

	"jobwire/internal/capture/attach"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
)

func TestCaptureStandsBack(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*attach.Request)
		want   evidence.Gap
	}{
		"a program without MPI": {func(*attach.Request) {}, evidence.GapNotLinked},
		"no such program":       {func(r *attach.Request) { r.Command[0] = "./absent" }, evidence.GapNotLinked},
		"a device":              {func(r *attach.Request) { r.Command[0] = "/dev/zero" }, evidence.GapNotLinked},
		"another root":          {func(r *attach.Request) { r.Root = "1:1" }, evidence.GapContainer},
		"pids of its own":       {func(r *attach.Request) { r.PID = 1 }, evidence.GapContainer},
	} {
		r := attach.Request{PID: os.Getpid(), Root: attach.RootID(), Cwd: "/", Room: true, Command: []string{"sh"}, Env: environ.Env{"PATH=/bin"}}
		test.change(&r)
		if p := new(Logs).Plan(r, os.Getpid()); p.Gap != test.want || p.Need != attach.Nothing || p.Variables != nil {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}
