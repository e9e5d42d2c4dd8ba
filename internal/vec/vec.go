// Package vec holds the numerical kernels: elementary and special functions, operations on
// slices, and dense linear algebra.
//
// Every result has the same bits on every processor, with or without assembly, so that a chain can
// move between machines. (The sign and payload of a NaN are not part of that promise.) Three rules
// keep it so. No function of package math is used unless its result is exact. A product that feeds
// a sum is written as math.FMA or float64(a*b)+c, since the compiler fuses a*b+c on some processors
// only. And each assembly kernel does the operations of its Go twin in the same order.
//
// Slice functions take their length from the first slice, and panic if another is shorter. An
// output may be the same slice as an input, but must not overlap it otherwise.
package vec

//go:generate go run ./gen

import (
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/cpu"
)

// Below minAssembly elements, a call to assembly costs more than simple arithmetic in Go.
const minAssembly = 4

var (
	// assemblyFrom is the least length that goes to assembly: minAssembly, or beyond any slice.
	assemblyFrom = math.MaxInt
	// useAVX512 is read by the assembly.
	useAVX512 = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ
)

func init() { UseAssembly(os.Getenv("BAYESQ_NO_ASM") == "") }

// UseAssembly turns the assembly kernels on, if the processor can run them, or off, and reports
// whether they were on. They start on unless the environment sets BAYESQ_NO_ASM. It is for tests,
// and must not be called while any kernel runs.
func UseAssembly(on bool) (was bool) {
	was = AssemblyOn()
	assemblyFrom = math.MaxInt
	if on && (runtime.GOARCH == "arm64" || runtime.GOARCH == "amd64" && cpu.X86.HasAVX2 && cpu.X86.HasFMA) {
		assemblyFrom = minAssembly
	}
	return was
}

// AssemblyOn reports whether the assembly kernels are in use.
func AssemblyOn() bool { return assemblyFrom == minAssembly }

// first returns the address of a for assembly, having checked that it has n > 0 elements.
func first(a []float64, n int) *float64 {
	_ = a[n-1]
	return &a[0]
}
