//go:build lab

package lab

import (
	"encoding/binary"
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// hang covers a file or folder of one host with a FUSE mount whose server takes requests and never answers. A process that
// touches it cannot be killed, as with a dead adapter. thaw ends that, and so does the end of the test or of its process.
func hang(t *testing.T, c *Cluster, host, path string) (thaw func()) {
	t.Helper()
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(t, err)
	device := os.NewFile(uintptr(fd), "/dev/fuse")
	mount := c.Command(t.Context(), host, "path="+Quote(path)+`; mode=40000; [[ -d $path ]] || mode=100000
		mount -i -t fuse -o fd=3,rootmode=$mode,user_id=0,group_id=0,allow_other hung "$path"`)
	mount.ExtraFiles = []*os.File{device}
	if out, err := mount.CombinedOutput(); err != nil {
		t.Fatalf("mounting over %s: %v\n%s", path, err, out)
	}

	stop := make(chan struct{})
	var server sync.WaitGroup
	server.Go(func() { swallow(fd, stop) })
	thaw = sync.OnceFunc(func() {
		c.Try(t, host, "umount -cl "+Quote(path))
		close(stop)
		server.Wait()
		must(t, device.Close())
	})
	t.Cleanup(thaw)
	return thaw
}

// swallow answers only FUSE_INIT (include/uapi/linux/fuse.h, protocol 7.22).
func swallow(fd int, stop <-chan struct{}) {
	const opInit = 26
	type initReply struct {
		Length, Error                                         uint32
		Unique                                                uint64
		Major, Minor, Readahead, Flags, Backgrounds, MaxWrite uint32
	}
	request := make([]byte, 1<<16)
	for {
		select {
		case <-stop:
			return
		default:
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 50); ready < 1 {
			continue
		}
		if n, _ := unix.Read(fd, request); n >= 16 && binary.NativeEndian.Uint32(request[4:]) == opInit {
			reply := initReply{Length: 40, Unique: binary.NativeEndian.Uint64(request[8:]), Major: 7, Minor: 22, MaxWrite: 4096}
			data, _ := binary.Append(nil, binary.NativeEndian, reply)
			_, _ = unix.Write(fd, data) // without it the mount hangs all the same
		}
	}
}
