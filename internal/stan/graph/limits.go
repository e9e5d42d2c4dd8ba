package graph

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// Limits keep code that runs away in check. The zero value sets none.
type Limits struct {
	// Cancel, once closed, ends loops and solvers with [ErrCanceled].
	Cancel <-chan struct{}
	Budget *Budget
}

// New returns a Graph that only computes with numbers, within limits.
func New(l Limits) *Graph { return &Graph{limits: l} }

// Limits returns the limits that g computes within.
func (g *Graph) Limits() Limits { return g.limits }

// ErrCanceled is the error of a cancelled evaluation. It is fatal, and wraps [context.Canceled].
var ErrCanceled = Fatal(context.Canceled)

// Canceled reports whether cancel, which may be nil, is closed.
func Canceled(cancel <-chan struct{}) bool {
	if cancel == nil {
		return false
	}
	select {
	case <-cancel:
		return true
	default:
		return false
	}
}

// HeedCancel ends an evaluation that has been cancelled. Whatever can go on without end calls it.
func (g *Graph) HeedCancel() {
	if Canceled(g.limits.Cancel) {
		Reject(ErrCanceled)
	}
}

// ErrOverBudget is wrapped by the error of a value that a [Budget] has no room for.
var ErrOverBudget = errors.New("the model takes more memory than it may")

// A Budget bounds the memory of the values that some graphs hold at one time, and that of each trace.
// It is safe for concurrent use. A nil Budget allows anything.
//
// Values are freed by the garbage collector, so a Budget asks it which are still held before refusing one.
type Budget struct {
	limit int64

	mu    sync.Mutex // guards held and taken
	held  []holding  // some may be garbage
	taken int64      // their bytes
}

type holding struct {
	first weak.Pointer[Real]
	bytes int64
}

// fewestCounted elements make a value worth following. Smaller ones add up to little, as a
// program has few variables, and an array is one value.
const fewestCounted = 1 << 12

// NewBudget returns a Budget of so many bytes, or nil for 0.
func NewBudget(bytes int64) *Budget {
	if bytes <= 0 {
		return nil
	}
	return &Budget{limit: bytes}
}

// traceRoom returns how many values a trace or a tape may hold.
func (b *Budget) traceRoom() int {
	const bytesPerValue = 64 // at the peak of tracing and compiling
	if b == nil {
		return limits.TraceValues
	}
	return int(min(b.limit/bytesPerValue, limits.TraceValues))
}

// require fails unless so many more bytes fit. The caller holds mu.
func (b *Budget) require(bytes int64) {
	fits := func() bool { return b.taken+bytes <= b.limit }
	if fits() {
		return
	}
	b.forgetFreed()
	if fits() {
		return
	}
	runtime.GC()
	b.forgetFreed()
	if !fits() {
		Failf("%w: this needs %d MiB, beside the %d MiB that it has, and the limit is %d MiB\nRaise --memory, or make this smaller.",
			ErrOverBudget, (bytes+1<<20-1)>>20, b.taken>>20, b.limit>>20)
	}
}

func (b *Budget) forgetFreed() {
	b.held = slices.DeleteFunc(b.held, func(h holding) bool {
		if h.first.Value() != nil {
			return false
		}
		b.taken -= h.bytes
		return true
	})
}

// Afford fails unless there is room for n more numbers. Call it before allocating memory, other
// than through g, that may be far larger than the values it is made from.
func (g *Graph) Afford(n float64) {
	if n < fewestCounted {
		return
	}
	if b := g.limits.Budget; b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.require(int64(min(8*n, 1<<62)))
	}
}

// RequireElements fails unless a value may have n elements, and there is room for them.
func (g *Graph) RequireElements(n float64) {
	if n > limits.StanElements {
		Failf("%.0f elements are more than the limit of %d", n, limits.StanElements)
	}
	g.Afford(n)
}

// allocLarge returns n zeros in memory of their own.
func (g *Graph) allocLarge(n int) []Real {
	if n < fewestCounted {
		return make([]Real, n)
	}
	g.HeedCancel()
	g.RequireElements(float64(n))
	elems := make([]Real, n)
	if b := g.limits.Budget; b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.held) == cap(b.held) {
			b.forgetFreed()
			b.held = slices.Grow(b.held, len(b.held))
		}
		b.held, b.taken = append(b.held, holding{weak.Make(&elems[0]), 8 * int64(n)}), b.taken+8*int64(n)
	}
	return elems
}
