package graph

import (
	"errors"
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// ErrTooLarge reports a trace that outgrew its budget.
var ErrTooLarge = errors.New("the model takes more memory than it may, by this statement\n" +
	"Raise --memory (up to 8 GiB of it serve), use fewer data, or move what needs no parameter to the transformed data")

var errDynamic = errors.New("control flow depends on an input")

var errRetry = errors.New("the trace is to start again")

// abort is the panic that ends a trace whatever branch it is in.
type abort struct{ err error }

// A Rejection says that a value is outside the domain of the code that got it.
// It travels as a panic, so that formulas read as formulas, and [Catch] stops it.
type Rejection struct{ Err error }

// Reject ends the evaluation at this point.
func Reject(err error) { panic(&Rejection{err}) }

// Rejectf is [Reject] with a formatted message.
func Rejectf(format string, args ...any) { Reject(fmt.Errorf(format, args...)) }

// ErrFatal marks an error after which no other point should be tried: the fault is in the code,
// as with an index out of range, and to pass over such points would cut off part of a distribution.
var ErrFatal = errors.New("fatal error")

type fatalError struct{ error }

func (e fatalError) Unwrap() []error { return []error{e.error, ErrFatal} }

// Fatal marks err with [ErrFatal], and keeps its words.
func Fatal(err error) error { return fatalError{err} }

// Failf is [Rejectf] with a fatal error.
func Failf(format string, args ...any) { Reject(Fatal(fmt.Errorf(format, args...))) }

// Catch runs f, and returns the error of the Rejection that ended it, if any.
func Catch(f func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case *Rejection:
			err = p.Err
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

// Require rejects the point unless every element is in the closed range
// [lo, hi], which NaN never is. explain words the rejection for element i.
//
// The fast path leaves out checks that only NaN and infinities fail, since
// those reach the target anyway; a tape runs them all.
func (v Vec) Require(lo, hi float64, explain func(i int, x float64) string) {
	v.check(lo, hi, false, explain)
}

// Insist is [Vec.Require] with a fatal error.
func (v Vec) Insist(lo, hi float64, explain func(i int, x float64) string) {
	v.check(lo, hi, true, explain)
}

func (v Vec) check(lo, hi float64, fatal bool, explain func(i int, x float64) string) {
	g, traced := v.g, false
	if !g.Recording() && vec.Within(floats(v.elems), lo, hi) { // a handle is never within
		return
	}
	for i, r := range v.elems {
		if !g.Concrete(r) {
			traced = true
		} else if x := g.Value(r); !(lo <= x && x <= hi) {
			err := errors.New(explain(i, x))
			if fatal {
				err = Fatal(err)
			}
			Reject(err)
		}
	}
	if lo <= -math.MaxFloat64 && hi >= math.MaxFloat64 && !g.everyCheck {
		return
	}
	if !traced {
		g.sequence++
		return
	}
	if !g.mask.Known() {
		v = Where(g.Scalar(g.mask), v, g.Const(min(max(0, lo), hi)))
	}
	n, fresh := g.nodeLike(opCheck, func(n *node) bool { return n.lo == lo && n.hi == hi && n.fatal == fatal })
	if fresh {
		n.lo, n.hi, n.fatal, n.args, n.traced = lo, hi, fatal, make([][]Real, 1), 1
	}
	if len(v.elems) == 1 && n.n > 0 && at(n.args[0], n.n-1) == v.elems[0] {
		return
	}
	g.spend(len(v.elems))
	n.extend(0, v.elems, len(v.elems))
	n.n += len(v.elems)
}
