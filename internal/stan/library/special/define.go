package special

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
)

// Define adds the integrals that Stan offers as functions of their own.
func Define(t *library.Table) {
	for name, upper := range map[string]bool{"gamma_p": false, "gamma_q": true} {
		t.Define(name, func(c *library.Call) library.Value {
			library.PositiveFinite.Require("the shape", c.Args[0])
			library.Nonnegative.Require("the limit of the integral", c.Args[1])
			return scalar.Shape(c.Args...).With(LogGammaTail(c.Args[0].Vec, c.Args[1].Vec, upper).Exp())
		}, "(T, T) T")
	}
	t.Define("owens_t", func(c *library.Call) library.Value {
		return scalar.Shape(c.Args...).With(graph.Map(owensTOp, c.Args[0].Vec, c.Args[1].Vec))
	}, "(T, T) T")
	t.Define("inc_beta", func(c *library.Call) library.Value {
		a, b, x := betaArguments(c)
		return library.Scalar(LogBetaTail(a, b, scalar.Logit(x), false).Exp())
	}, "(real, real, real) real")
	t.Define("inv_inc_beta", func(c *library.Call) library.Value {
		a, b, p := betaArguments(c)
		return library.Scalar(graph.Map(betaQuantileOp, a, b, p))
	}, "(real, real, real) real")
}

func betaArguments(c *library.Call) (a, b, x graph.Vec) {
	library.PositiveFinite.Require("the first shape", c.Args[0])
	library.PositiveFinite.Require("the second shape", c.Args[1])
	library.Probability.Require("the third argument", c.Args[2])
	return c.Args[0].Vec, c.Args[1].Vec, c.Args[2].Vec
}
