// Package dist defines Stan's probability distributions. Under `~` each density
// drops exactly the terms that Stan drops, so that lp__ can be compared.
package dist

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// Define adds every distribution to t.
func Define(t *library.Table) {
	for _, group := range [][]*family{realFamilies, positiveFamilies, boundedFamilies, binomialFamilies, countFamilies} {
		for _, f := range group {
			f.define(t)
		}
	}
	defineCategorical(t)
	defineOrdinal(t)
	defineGLMs(t)
	defineMultiNormal(t)
	defineCovariance(t)
	defineStateSpace(t)
	defineHMM(t)
	defineWiener(t)
}

// A family is a distribution of one number. Its functions are vectorised: each
// argument is a scalar or a sequence, and the sequences have one length.
type family struct {
	name string
	// args are the outcome, then the parameters.
	args []argument
	// check, if set, tests what one argument's domain cannot say.
	check func(parameters []library.Value)
	// density adds the terms of the log density.
	density func(d *density)
	// tail, if set, returns the log of the mass up to the outcome, or beyond it
	// if upper. It is used only strictly inside the support.
	tail func(a arguments, upper bool) graph.Vec
	// support, if set, returns its ends. Otherwise they are those of the outcome's domain.
	support func(a arguments) (lo, hi graph.Vec)
	// draw returns a variate, given the parameters.
	draw func(r random, p []float64) float64
}

// An argument is described for checks and signatures.
type argument struct {
	name    string
	domain  library.Domain
	integer bool
}

func outcome(d library.Domain) argument { return argument{name: "the outcome", domain: d} }

func positive(name string) argument { return argument{name: name, domain: library.PositiveFinite} }

func finite(name string) argument { return argument{name: name, domain: library.Finite} }

func integer(name string, d library.Domain) argument { return argument{name, d, true} }

// The arguments that many families share.
var (
	location = finite("the location")
	scale    = positive("the scale")
	shape    = positive("the shape")
	rate     = positive("the rate")
	freedom  = positive("the degrees of freedom")
	chance   = argument{name: "the probability", domain: library.Probability}
	count    = integer("the outcome", library.Nonnegative)
)

// arguments are the values of a call, the outcome first.
type arguments []library.Value

func (a arguments) two() (y, p graph.Vec)        { return a[0].Vec, a[1].Vec }
func (a arguments) three() (y, p, q graph.Vec)   { return a[0].Vec, a[1].Vec, a[2].Vec }
func (a arguments) four() (y, p, q, r graph.Vec) { return a[0].Vec, a[1].Vec, a[2].Vec, a[3].Vec }

// constant returns x in the graph of the arguments.
func (a arguments) constant(x float64) graph.Vec { return a[0].Graph().Const(x) }

func (f *family) define(t *library.Table) {
	kinds := make([]string, len(f.args))
	for i, arg := range f.args {
		kinds[i] = "reals"
		if arg.integer {
			kinds[i] = "ints"
		}
	}
	suffix, drawn := "_lpdf", "real"
	if f.args[0].integer {
		suffix, drawn = "_lpmf", "int"
	}
	signature := "(" + strings.Join(kinds, ", ") + ") real"
	t.Define(f.name+suffix, f.logDensity, signature)
	t.Define(f.name+"_rng", f.sample, "("+strings.Join(kinds[1:], ", ")+") rng("+drawn+")")
	if f.tail == nil {
		return
	}
	t.Define(f.name+"_cdf", func(c *library.Call) library.Value { return library.Scalar(f.logTail(c, false).Exp()) }, signature)
	t.Define(f.name+"_lcdf", func(c *library.Call) library.Value { return library.Scalar(f.logTail(c, false)) }, signature)
	t.Define(f.name+"_lccdf", func(c *library.Call) library.Value { return library.Scalar(f.logTail(c, true)) }, signature)
}

func (f *family) requireParameters(parameters []library.Value) {
	for i := range parameters {
		arg := &f.args[1+i]
		arg.domain.Require(arg.name, parameters[i])
	}
	if f.check != nil {
		f.check(parameters)
	}
}

// spareDensities spares a loop over the data an allocation in every round.
var spareDensities = sync.Pool{New: func() any { return new(density) }}

func (f *family) logDensity(c *library.Call) library.Value {
	d := spareDensities.Get().(*density)
	defer spareDensities.Put(d)
	*d = *newDensity(c, c.Width())
	if c.Pointwise {
		d.pointwise, d.sum = true, c.G.Zeros(d.width)
	}
	f.args[0].domain.Require(f.args[0].name, c.Args[0])
	f.requireParameters(c.Args[1:])
	if d.width > 0 {
		f.density(d)
	}
	return d.total()
}

// logTail returns the sum over the outcomes of the log mass on one side of each.
func (f *family) logTail(c *library.Call, upper bool) graph.Vec {
	a, y, domain := arguments(c.Args), c.Args[0].Vec, closure(f.args[0].domain)
	width := c.Width()
	if !f.args[0].integer {
		domain.Require(f.args[0].name, a[0])
	}
	f.requireParameters(a[1:])
	if width == 0 {
		return a.constant(0)
	}
	lo, hi := a.constant(domain.Lo), a.constant(domain.Hi)
	if f.support != nil {
		lo, hi = f.support(a)
	}
	if f.args[0].integer {
		lo = lo.Shift(-1)
	}
	before, after := a.constant(math.Inf(-1)), a.constant(0)
	if upper {
		before, after = after, before
	}
	return graph.Where(y.Le(lo), before, graph.Where(hi.Le(y), after, f.tail(a, upper))).Sum()
}

// closure adds its ends to the domain of a density: a tail may start there.
func closure(d library.Domain) library.Domain {
	switch d {
	case library.Finite:
		return library.NotNaN
	case library.Positive, library.PositiveFinite:
		return library.Nonnegative
	}
	return d
}

func (f *family) sample(c *library.Call) library.Value {
	f.requireParameters(c.Args)
	out, many := c.G.Zeros(c.Width()), false
	var inline [graph.MaxArity][]float64
	columns := inline[:len(c.Args)]
	for i := range c.Args {
		columns[i], many = c.Args[i].Floats(), many || !c.Args[i].IsScalar()
	}
	p := c.G.Zeros(len(columns)).Floats() // from the graph's chunks, as a loop draws one number at a time
	for lane := range out.Elems() {
		for i, column := range columns {
			p[i] = column[min(lane, len(column)-1)]
		}
		x := f.draw(random{c.Rand}, p)
		if f.args[0].integer && !(x <= math.MaxInt32) {
			graph.Rejectf("the draw %v is too large for an int; the parameters are %v", x, p)
		}
		out.Elems()[lane] = graph.Number(x)
	}
	if many {
		return library.Vector(out)
	}
	return library.Scalar(out)
}

// requireGap rejects the point unless high - low is at least gap.
func requireGap(lowName string, low library.Value, highName string, high library.Value, gap float64) {
	high.Sub(low.Vec).Require(gap, math.Inf(1), func(i int, excess float64) string {
		relation := "below"
		if gap == 0 {
			relation = "at most"
		}
		return fmt.Sprintf("%s%s must be %s %s%s, but exceeds it by %v",
			lowName, low.Subscript(i), relation, highName, high.Subscript(i), 0-excess)
	})
}

// strictly is the gap by which one number is below another.
const strictly = math.SmallestNonzeroFloat64
