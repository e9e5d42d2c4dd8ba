//go:build !unix

package clock

import "time"

var began = time.Now()

// CPU falls back to the wall clock, which on a quiet machine is close for one goroutine.
func CPU() time.Duration { return time.Since(began) }
