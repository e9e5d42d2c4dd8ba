// Package graph turns numerical code into a fast, differentiable program.
//
// Code is written once, over [Vec]. On numbers an operation computes at once.
// On values that depend on the inputs of a [Trace] it is recorded instead: a
// vector operation is one node, and so are all the iterations of a loop that
// pass through one [Site]. The nodes are then simplified, scheduled and run by
// a [Machine] with SIMD kernels.
//
// Code whose control flow needs the number behind such a value cannot be
// recorded once. It runs anew on a [Tape] for every evaluation, within a
// [Graph.Region]. A tape is also the reference that the fast path is tested against.
package graph

import (
	"math"
	"unsafe"
)

// A Real is a number, or a handle to a value that depends on the inputs.
//
// Handles are signalling NaNs, which no arithmetic produces. So a slice of
// numbers has the layout of a []float64, and kernels run on it in place.
type Real struct{ bits uint64 }

const (
	payloadBits = 50
	handleTag   = 0x7FF4 >> 2
	laneBits    = 28
)

// Number returns the Real that holds x.
func Number(x float64) Real {
	if x != x {
		x = math.NaN() // a NaN from a file could have any payload
	}
	return Real{math.Float64bits(x)}
}

// Bool returns 1 for true and 0 for false.
func Bool(b bool) Real { return Real{math.Float64bits(indicator(b))} }

// Known reports whether r is a number.
func (r Real) Known() bool { return r.bits>>payloadBits != handleTag }

// Float returns the number in r, or NaN for a handle.
func (r Real) Float() float64 { return math.Float64frombits(r.bits) }

func handle(node, lane int) Real {
	return Real{handleTag<<payloadBits | uint64(node)<<laneBits | uint64(lane)}
}

func (r Real) node() int { return int(r.bits & (1<<payloadBits - 1) >> laneBits) }
func (r Real) lane() int { return int(r.bits & (1<<laneBits - 1)) }

func floats(r []Real) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(r))), len(r))
}

// reals is the inverse of floats.
func reals(x []float64) []Real {
	return unsafe.Slice((*Real)(unsafe.Pointer(unsafe.SliceData(x))), len(x))
}

func allKnown(r []Real) bool {
	for _, x := range r {
		if !x.Known() {
			return false
		}
	}
	return true
}

// at returns element i of an operand, which holds one element if all are equal.
func at[T any](operand []T, i int) T {
	if len(operand) == 1 {
		return operand[0]
	}
	return operand[i]
}

func fill[T any](dst []T, x T) {
	for i := range dst {
		dst[i] = x
	}
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
