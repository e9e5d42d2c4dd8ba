// Package scalar defines Stan's functions of one or a few numbers, which apply to containers
// element by element.
//
// A function is composed from graph's operations where that is accurate, since those run as SIMD
// kernels, and is otherwise a primitive with derivatives of its own.
package scalar

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// Define adds the functions of this package to t.
func Define(t *library.Table) {
	defineConstants(t)
	defineSteps(t)
	definePowers(t)
	defineTrigonometry(t)
	defineLogScale(t)
	defineNormal(t)
	defineGamma(t)
	defineBessel(t)
}

func defineConstants(t *library.Table) {
	for name, x := range map[string]float64{
		"pi": math.Pi, "e": math.E, "sqrt2": math.Sqrt2, "log2": math.Ln2, "log10": math.Ln10,
		"not_a_number": math.NaN(), "positive_infinity": math.Inf(1), "negative_infinity": math.Inf(-1),
		"machine_precision": 0x1p-52,
	} {
		t.Define(name, func(c *library.Call) library.Value { return library.Scalar(c.G.Const(x)) }, "() real")
	}
}

// Shape returns an argument that has the shape of an elementwise result: a container, if there is
// one. It rejects containers of different sizes.
func Shape(args ...library.Value) library.Value {
	shape := args[0]
	for _, arg := range args[1:] {
		switch {
		case arg.IsScalar():
		case shape.IsScalar():
			shape = arg
		case !library.SameDims(shape.Dims, arg.Dims):
			graph.Failf("the arguments have sizes %s and %s, which must match", library.ShowDims(shape.Dims), library.ShowDims(arg.Dims))
		}
	}
	return shape
}

type (
	unaryFunc  = func(x graph.Vec) graph.Vec
	binaryFunc = func(a, b graph.Vec) graph.Vec
)

// unary makes f a function of one argument, which must be in the domain if one is given.
func unary(f unaryFunc, domain ...library.Domain) library.Impl {
	return func(c *library.Call) library.Value {
		for _, d := range domain {
			require(d, "the argument", c.Args[0])
		}
		return c.Args[0].With(f(c.Args[0].Vec))
	}
}

// binary makes f a function of two arguments, which must be in as many domains as are given.
func binary(f binaryFunc, domains ...library.Domain) library.Impl {
	names := [...]string{"the first argument", "the second argument"}
	return func(c *library.Call) library.Value {
		for i, d := range domains {
			require(d, names[i], c.Args[i])
		}
		return Shape(c.Args...).With(f(c.Args[0].Vec, c.Args[1].Vec))
	}
}

// require is d.Require, but lets a NaN that is known pass, as Stan's scalar functions do.
func require(d library.Domain, name string, v library.Value) {
	if v.Known() && slices.ContainsFunc(v.Floats(), math.IsNaN) {
		v.Vec = graph.Where(v.Eq(v.Vec), v.Vec, v.Graph().Const(d.Lo))
	}
	d.Require(name, v)
}

func atLeast(lo float64) library.Domain {
	return library.Domain{Lo: lo, Hi: math.Inf(1), Words: fmt.Sprint("at least ", lo)}
}

func atMost(hi float64) library.Domain {
	return library.Domain{Lo: math.Inf(-1), Hi: hi, Words: fmt.Sprint("at most ", hi)}
}

func between(lo, hi float64) library.Domain {
	return library.Domain{Lo: lo, Hi: hi, Words: fmt.Sprint("between ", lo, " and ", hi)}
}

// smooth makes a primitive of f, whose derivative slope is given x and f(x).
func smooth(f func(x float64) float64, slope func(x, y float64) float64) unaryFunc {
	return primitive(func(x float64) (y, dy float64) {
		y = f(x)
		return y, slope(x, y)
	})
}

func primitive(f func(x float64) (y, dy float64)) unaryFunc { return mapUnary(graph.Unary(f)) }

func primitive2(f func(a, b float64) (y, da, db float64)) binaryFunc {
	return mapBinary(graph.Binary(f))
}

func mapUnary(p *graph.Primitive) unaryFunc {
	return func(x graph.Vec) graph.Vec { return graph.Map(p, x) }
}

func mapBinary(p *graph.Primitive) binaryFunc {
	return func(a, b graph.Vec) graph.Vec { return graph.Map(p, a, b) }
}

// allKnown reports whether every element of v is a number that passes test.
func allKnown(v graph.Vec, test func(x float64) bool) bool {
	return v.Known() && !slices.ContainsFunc(v.Floats(), func(x float64) bool { return !test(x) })
}
