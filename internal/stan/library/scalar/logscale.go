package scalar

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// defineLogScale defines the link functions, and arithmetic on logarithms.
func defineLogScale(t *library.Table) {
	for name, f := range map[string]unaryFunc{
		"inv_logit": graph.Vec.InvLogit, "logit": Logit, "log1p_exp": graph.Vec.Log1pExp, "log1m_exp": Log1mExp,
		"log_inv_logit":   func(x graph.Vec) graph.Vec { return x.Neg().Log1pExp().Neg() },
		"log1m_inv_logit": func(x graph.Vec) graph.Vec { return x.Log1pExp().Neg() },
		"inv_cloglog":     func(x graph.Vec) graph.Vec { return x.Exp().Neg().Expm1().Neg() },
	} {
		t.Define(name, unary(f), "(T) T")
	}
	for name, f := range map[string]binaryFunc{
		"log_sum_exp": graph.Vec.LogAddExp, "log_diff_exp": LogDiffExp, "lmultiply": MultiplyLog,
		"log_inv_logit_diff": func(a, b graph.Vec) graph.Vec {
			return Log1mExp(b.Sub(a)).Sub(a.Neg().Log1pExp()).Sub(b.Log1pExp())
		},
	} {
		t.Define(name, binary(f), "(T, T) T")
	}
	t.Define("binary_log_loss", binary(func(y, p graph.Vec) graph.Vec { return graph.Where(y, p.Log(), log1m(p)).Neg() }), "(I, T) T")
	t.Define("log_mix", logMix, "(real, real, real) real")
}

// Logit returns log(p / (1-p)).
func Logit(p graph.Vec) graph.Vec { return p.Div(p.From(1)).Log() }

var (

	// Log1mExp returns log(1 - exp(x)).
	Log1mExp = mapUnary(graph.Unary(vec.Log1mExp).WithKernel(vec.Log1mExpTo))

	// LogDiffExp returns log(exp(a) - exp(b)).
	LogDiffExp = primitive2(func(a, b float64) (y, da, db float64) {
		if math.IsInf(b, -1) {
			return a, 1, 0
		}
		y, db = vec.Log1mExp(b - a)
		return a + y, 1 - db, db
	})

	multiplyLog = primitive2(func(a, b float64) (y, da, db float64) {
		if a == 0 && b == 0 {
			return 0, 0, 0
		}
		da = vec.Log(b)
		return a * da, da, a / b
	})
)

// MultiplyLog returns a log(b), which is 0 where both are.
func MultiplyLog(a, b graph.Vec) graph.Vec {
	if a.Known() && !b.Known() {
		return a.Mul(graph.Where(a, b, b.Graph().Const(1)).Log())
	}
	return multiplyLog(a, b)
}

func logMix(c *library.Call) library.Value {
	weight, first, second := c.Args[0], c.Args[1], c.Args[2]
	library.Probability.Require("the mixing proportion", weight)
	library.NotNaN.Require("the first log density", first)
	library.NotNaN.Require("the second log density", second)
	return library.Scalar(weight.Log().Add(first.Vec).LogAddExp(log1m(weight.Vec).Add(second.Vec)))
}
