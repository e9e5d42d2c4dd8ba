package trial

import "golang.org/x/sys/unix"

// tether has the kernel kill a process group when this process dies, or calls release.
//
// When one end of a pipe closes, the kernel signals the owner of the other. Both ends stay here and
// belong to the group, because the files of a dying process close in no fixed order. Unlike a
// parent-death signal, this also reaches what the command starts.
// A sandbox may refuse these calls, which is no reason to fail the trial.
func tether(leader int) (release func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -leader)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
	return func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }
}
