package verbose

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"jobwire/internal/library/openmpi"
)

// OpenTerminal makes a pseudo-terminal for a user, and a ucx.conf in dir that names it. A terminal is the one kind of file that
// UCX does not buffer until exit. UCX aborts if it cannot open it, so ranks must know dir by a name that ends with this process.
func OpenTerminal(dir string, uid int) (master *os.File, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return nil, err
	}
	master = os.NewFile(uintptr(fd), "ptmx")
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	slave := "/dev/pts/" + strconv.Itoa(int(number))
	err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0),
		unix.IoctlSetTermios(fd, unix.TCSETS, &unix.Termios{Cflag: unix.CS8})) // raw: no echo, and "\n" stays "\n"
	if err == nil {
		// The slave stays open, or the master would report a hang-up between UCX's visits.
		fd, err = unix.Open(slave, flags, 0)
	}
	if err == nil {
		err = errors.Join(unix.Fchown(fd, uid, -1), unix.Fchmod(fd, 0o600))
	}
	if err == nil {
		err = openmpi.WriteUCXConfig(dir, slave)
	}
	if err != nil {
		return nil, errors.Join(err, master.Close())
	}
	return master, nil
}
