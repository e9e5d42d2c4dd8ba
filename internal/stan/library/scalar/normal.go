package scalar

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

const sqrt2Pi = math.Sqrt2 * math.SqrtPi

// defineNormal defines the functions that come from the normal distribution.
func defineNormal(t *library.Table) {
	erfSlope := func(x float64) float64 { return 2 / math.SqrtPi * vec.Exp(-x*x) }
	t.Define("erf", unary(smooth(vec.Erf, func(x, _ float64) float64 { return erfSlope(x) })), "(T) T")
	t.Define("erfc", unary(smooth(vec.Erfc, func(x, _ float64) float64 { return -erfSlope(x) })), "(T) T")
	t.Define("Phi", func(c *library.Call) library.Value {
		library.NotNaN.Require("the argument", c.Args[0])
		return c.Args[0].With(Phi(c.Args[0].Vec))
	}, "(T) T")
	t.Define("Phi_approx", unary(func(x graph.Vec) graph.Vec { return x.Square().Scale(0.07056).Shift(1.5976).Mul(x).InvLogit() }), "(T) T")

	invPhi := smooth(vec.InvPhi, func(_, x float64) float64 { return sqrt2Pi * vec.Exp(x*x/2) })
	invLogPhi := smooth(vec.InvLogPhi, func(_, x float64) float64 { return sqrt2Pi / 2 * vec.Erfcx(-x/math.Sqrt2) })
	t.Define("inv_Phi", unary(invPhi, library.Probability), "(T) T")
	t.Define("std_normal_qf", unary(invPhi, library.Probability), "(T) T")
	t.Define("std_normal_log_qf", unary(invLogPhi, atMost(0)), "(T) T")
	t.Define("inv_erfc", unary(func(x graph.Vec) graph.Vec { return invPhi(x.Scale(0.5)).Scale(-1 / math.Sqrt2) }, between(0, 2)), "(T) T")
}

// Phi is the standard normal distribution function.
var Phi = mapUnary(graph.Unary(vec.Phi).WithKernel(vec.PhiTo))
