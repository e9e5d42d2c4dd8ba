package main

import (
	"os"
	"syscall"
)

// peakBytes returns the most memory that a finished process held.
func peakBytes(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024
}
