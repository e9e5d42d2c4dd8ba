//go:build !unix

package main

import "time"

var began = time.Now()

// cpuTime falls back to the wall clock, which on a quiet machine is close for one goroutine.
func cpuTime() time.Duration { return time.Since(began) }
