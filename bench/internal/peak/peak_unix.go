//go:build unix

package peak

import (
	"os"
	"runtime"
	"syscall"
)

// Bytes returns the peak resident size.
func Bytes(state *os.ProcessState) float64 {
	size := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // the others count KiB
		return size
	}
	return size * 1024
}
