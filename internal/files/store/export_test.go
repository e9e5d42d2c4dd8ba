package store

import (
	"testing"
	"time"
)

// Hasten shortens the times of outages for one test, which must not be parallel.
func Hasten(t *testing.T, patient time.Duration) {
	a, b := patience, longestPause
	patience, longestPause = patient, 50*time.Millisecond
	t.Cleanup(func() { patience, longestPause = a, b })
}

// ShortenLease makes leases lapse after about d for one test, which must not be parallel.
func ShortenLease(t *testing.T, d time.Duration) {
	before := renewal
	renewal = d * 4 / looksToLapse
	t.Cleanup(func() { renewal = before })
}
