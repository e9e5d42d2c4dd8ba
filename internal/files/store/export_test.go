package store

import (
	"testing"
	"time"
)

// Hasten shortens the times of outages and leases for one test, which must not be parallel.
func Hasten(t *testing.T, patient time.Duration) {
	a, b, c := patience, longestPause, renewal
	patience, longestPause, renewal = patient, 50*time.Millisecond, 100*time.Millisecond
	t.Cleanup(func() { patience, longestPause, renewal = a, b, c })
}
