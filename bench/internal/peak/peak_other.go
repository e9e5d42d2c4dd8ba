//go:build !unix

package peak

import (
	"math"
	"os"
)

// Bytes is not known here, so the targets that need it are not met.
func Bytes(*os.ProcessState) float64 { return math.NaN() }
