//go:build unix

package clock

import (
	"syscall"
	"time"
)

// CPU returns the CPU time of this process, garbage collection included.
func CPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
