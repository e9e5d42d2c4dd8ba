package dist

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/vec"
)

// defineCategorical adds the distributions over unordered categories and over simplexes.
func defineCategorical(t *library.Table) {
	for suffix, logChances := range map[string]func(library.Value) graph.Vec{"": logSimplex, "_logit": logSoftmax} {
		t.Define("categorical"+suffix+"_lpmf", whole(func(d *density) {
			y := categories(d.arguments[0], d.arguments[1].Len())
			d.add(pick(logChances(d.arguments[1]), y).Sum())
		}), "(ints, vector) real")
		t.Define("multinomial"+suffix+"_lpmf", whole(func(d *density) {
			d.addOrderings()
			d.add(times(d.arguments[0].Vec, logChances(d.arguments[1])))
		}), "(int[], vector) real")
		t.Define("multinomial"+suffix+"_rng", func(c *library.Call) library.Value {
			return drawCounts(c, logChances(c.Args[0]).Exp().Floats())
		}, "(vector, int) int[]")
	}
	t.Define("categorical_rng", func(c *library.Call) library.Value {
		requireKind(syntax.Simplex, chances, c.Args[0])
		return library.Value{Vec: drawCategory(c, c.Args[0].Floats())}
	}, "(vector) int")
	t.Define("categorical_logit_rng", func(c *library.Call) library.Value {
		const moderate = 300 // such log odds need no shift
		odds := c.Args[0].Floats()
		if len(odds) == 0 || !vec.Within(odds, -moderate, moderate) {
			odds = logSoftmax(c.Args[0]).Floats()
		}
		weights := c.G.Zeros(len(odds)).Floats()
		vec.ExpTo(weights, odds)
		return library.Value{Vec: drawCategory(c, weights)}
	}, "(vector) int")
	t.Define("dirichlet_lpdf", dirichlet, "(vectors, vectors) real")
	t.Define("dirichlet_rng", func(c *library.Call) library.Value { return library.Vector(drawSimplex(c)) }, "(vector) vector")
	t.Define("dirichlet_multinomial_lpmf", whole(dirichletMultinomial), "(int[], vector) real")
	t.Define("dirichlet_multinomial_rng", func(c *library.Call) library.Value {
		return drawCounts(c, drawSimplex(c).Floats())
	}, "(vector, int) int[]")
}

func requireKind(kind syntax.Constraint, name string, v library.Value) {
	constraint.Constraint{Kind: kind}.Validate(name, v)
}

const chances = "the vector of probabilities"

func logSimplex(theta library.Value) graph.Vec {
	requireKind(syntax.Simplex, chances, theta)
	return theta.Log()
}

func logSoftmax(beta library.Value) graph.Vec {
	if beta.Len() == 0 {
		graph.Failf("the vector of log odds is empty")
	}
	library.Finite.Require("the log odds", beta)
	return beta.Sub(beta.LogSumExp())
}

// categories checks that y is from 1 to k, and returns it counted from 0.
func categories(y library.Value, k int) graph.Vec {
	y.Require(1, float64(k), func(i int, x float64) string {
		return fmt.Sprintf("the outcome%s is %v, but it must be between 1 and %d", y.Subscript(i), x, k)
	})
	return y.Shift(-1)
}

// addOrderings checks a vector of counts, and adds the log of its multinomial coefficient.
func (d *density) addOrderings() {
	y := d.arguments[0]
	requireSize("the number of counts", y.Len(), "the number of categories", d.arguments[1].Len())
	library.Nonnegative.Require("the outcome", y)
	d.addIf(logFactorial(y.Sum()).Sub(logFactorial(y.Vec).Sum()))
}

const concentration = "the concentration"

func dirichlet(c *library.Call) library.Value {
	theta, alpha := c.Args[0], c.Args[1]
	n, k := vectorPairs(theta, alpha)
	library.Positive.Require(concentration, alpha)
	requireKind(syntax.Simplex, "the outcome", theta)
	d := newDensity(c, n)
	if n > 0 {
		d.addIf(each(c.G, vectorCount(alpha), func(i int) graph.Vec {
			a := alpha.Slice(i*k, (i+1)*k)
			return a.Sum().Lgamma().Sub(a.Lgamma().Sum())
		}), 1)
		d.addTotal(logPower(repeat(alpha.Shift(-1), n*k), repeat(theta.Log(), n*k)))
	}
	return d.total()
}

func dirichletMultinomial(d *density) {
	y, alpha := d.two()
	library.PositiveFinite.Require(concentration, d.arguments[1])
	d.addOrderings()
	if y.Len() == 0 {
		return
	}
	d.add(special.LogRising(alpha, y))
	d.add(special.LogRising(alpha.Sum(), y.Sum()).Neg())
	if d.call.Propto {
		// Stan keeps the factorials but for their last factors.
		d.add(graph.Where(y.Sum(), y.Sum().Lgamma(), d.constant(0)))
		d.add(graph.Where(y, y.Lgamma().Neg(), d.constant(0)))
	}
}

func drawCategory(c *library.Call, weights []float64) graph.Vec {
	return c.G.Const(float64(random{c.Rand}.category(weights) + 1))
}

// drawCounts spreads the number of events in the second argument over the categories.
func drawCounts(c *library.Call, weights []float64) library.Value {
	library.Nonnegative.Require(trials.name, c.Args[1])
	return library.Vector(c.G.Consts(random{c.Rand}.multinomial(weights, c.Args[1].Float())))
}

// drawSimplex draws from the Dirichlet distribution of the first argument.
func drawSimplex(c *library.Call) graph.Vec {
	library.PositiveFinite.Require(concentration, c.Args[0])
	logs := make([]float64, c.Args[0].Len())
	for i, alpha := range c.Args[0].Floats() {
		logs[i] = random{c.Rand}.logGamma(alpha)
	}
	weights := c.G.Consts(logs)
	weights = weights.Sub(weights.Max()).Exp()
	return weights.Div(weights.Sum())
}
