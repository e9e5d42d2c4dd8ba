//go:build !linux

package main

import (
	"math"
	"os"
)

// peakBytes is known only on Linux; elsewhere the targets that need it are not met.
func peakBytes(*os.ProcessState) float64 { return math.NaN() }
