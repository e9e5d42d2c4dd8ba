package clitest

import (
	"errors"

	"golang.org/x/sys/unix"
)

// FillDisk makes every write of the process to a file fail, as on a full disk, until free is called.
func (p *Process) FillDisk() (free func()) {
	limit := func(size uint64) {
		_ = unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil) // it may have exited
	}
	limit(0)
	return func() {
		if !p.Exited() {
			limit(unix.RLIM_INFINITY)
		}
	}
}

// CapMemory makes the process crash if it ever asks for more than so many bytes in all.
func (p *Process) CapMemory(bytes uint64) {
	if err := unix.Prlimit(p.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil); !errors.Is(err, unix.ESRCH) { // it may have exited
		must(p.t, err)
	}
}
