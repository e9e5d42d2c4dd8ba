package dist

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// A density sums the terms of a log density over width observations. Formulas
// add constants first and terms in the outcome last, so that the partial sums
// are shared between calls with the same parameters.
type density struct {
	arguments
	call    *library.Call
	width   int
	sum     graph.Vec // empty before the first term
	outside graph.Vec // if not empty, how many outcomes are off the support
	// pointwise keeps the observations apart, in sum and outside. It rules out addTotal.
	pointwise bool
}

func newDensity(c *library.Call, width int) *density {
	return &density{arguments: c.Args, call: c, width: width}
}

// whole is the definition of a density that is not a sum over observations.
func whole(terms func(d *density)) library.Impl {
	return func(c *library.Call) library.Value {
		d := newDensity(c, 1)
		terms(d)
		return d.total()
	}
}

// varies reports whether the density has any term to keep.
func (d *density) varies() bool { return !d.call.Propto || d.call.Autodiff != 0 }

// add adds a term that Stan keeps whenever it keeps any. A term of length 1
// counts for every observation; a longer one is summed.
func (d *density) add(term graph.Vec) {
	if d.pointwise {
		d.sum = d.sum.Add(term)
		return
	}
	if term.Len() == 1 && d.width != 1 {
		term = term.Scale(float64(d.width))
	}
	d.addTotal(term)
}

// addTotal is add for a term whose elements already cover all the observations.
func (d *density) addTotal(term graph.Vec) {
	if !d.varies() {
		return
	}
	term = term.Sum()
	if d.sum.Len() > 0 {
		term = d.sum.Add(term)
	}
	d.sum = term
}

// addIf adds a term that Stan keeps if an argument at one of these positions varies.
func (d *density) addIf(term graph.Vec, positions ...int) {
	if d.call.Keeps(positions...) {
		d.add(term)
	}
}

// addConstant adds x for every observation, unless constants are dropped.
func (d *density) addConstant(x float64) {
	if d.call.Keeps() {
		d.add(d.constant(x))
	}
}

// addLog adds weight times the log of the argument at a position, if that varies.
func (d *density) addLog(weight float64, position int) {
	if !d.call.Keeps(position) {
		return
	}
	term := d.arguments[position].Log()
	if weight != 1 {
		term = term.Scale(weight)
	}
	d.add(term)
}

// impossible makes the density 0 if any element of cond is 1. Unlike a
// rejection, that leaves the other components of a mixture standing.
func (d *density) impossible(cond graph.Vec) {
	d.outside = cond
	if !d.pointwise {
		d.outside = cond.Sum()
	}
}

func (d *density) total() library.Value {
	if d.sum.Len() == 0 {
		d.sum = d.constant(0)
	}
	if d.outside.Len() == 0 || !d.varies() {
		return library.Scalar(d.sum)
	}
	return library.Scalar(graph.Where(d.outside, d.constant(math.Inf(-1)), d.sum))
}

// times returns n × logP, which is 0 for a count of 0 even if logP is infinite.
func times(n, logP graph.Vec) graph.Vec {
	return graph.Where(n, n.Mul(logP), n.Graph().Const(0))
}

// logPower is times for a real exponent. One that varies needs its derivative at 0 too.
func logPower(exponent, logBase graph.Vec) graph.Vec {
	if exponent.Known() {
		return times(exponent, logBase)
	}
	return exponent.Mul(logBase)
}

// log1m returns log(1 - p).
func log1m(p graph.Vec) graph.Vec { return p.Neg().Log1p() }

// logFactorial returns log n!.
func logFactorial(n graph.Vec) graph.Vec { return n.Shift(1).Lgamma() }

// pick returns the elements of v at positions counted from 0, which may vary.
func pick(v, positions graph.Vec) graph.Vec {
	if positions.Known() {
		at := positions.Floats()
		return v.Gather(len(at), func(i int) int { return int(at[i]) })
	}
	return each(v.Graph(), positions.Len(), func(i int) graph.Vec { return v.Pick(positions.At(i)) })
}

// each joins the n results of f, whose operations are batched.
func each(g *graph.Graph, n int, f func(i int) graph.Vec) graph.Vec {
	parts := make([]graph.Vec, n)
	g.Loop(n, func(i int) { parts[i] = f(i) })
	return g.Concat(parts...)
}

// requireSize rejects a size that is not the one that another argument implies.
func requireSize(what string, got int, source string, want int) {
	if got != want {
		graph.Failf("%s is %d, but %s is %d", what, got, source, want)
	}
}
