package dist

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/vec"
)

// binomialFamilies are counts with an upper end.
var binomialFamilies = []*family{
	bernoulli, bernoulliLogit, binomial, binomialLogit, betaBinomial, hypergeometric, discreteRange,
}

var (
	binary = integer("the outcome", library.Domain{Lo: 0, Hi: 1, Words: "0 or 1"})
	anyInt = integer("the outcome", library.NotNaN)
	trials = integer("the number of trials", library.Nonnegative)
)

// upToTrials is the support of a family whose first parameter is its number of trials.
func upToTrials(a arguments) (lo, hi graph.Vec) { return a.constant(0), a[1].Vec }

var bernoulli = &family{
	name: "bernoulli",
	args: []argument{binary, chance},
	density: func(d *density) {
		y, theta := d.two()
		d.add(graph.Where(y, theta.Log(), log1m(theta)))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		if upper {
			return a[1].Log()
		}
		return log1m(a[1].Vec)
	},
	draw: func(r random, p []float64) float64 { return r.binomial(1, p[0]) },
}

var bernoulliLogit = &family{
	name: "bernoulli_logit",
	args: []argument{binary, {name: "the log odds", domain: library.NotNaN}},
	density: func(d *density) {
		y, eta := d.two()
		d.add(eta.Mul(y.Scale(2).From(1)).Log1pExp().Neg())
	},
	draw: func(r random, p []float64) float64 { return r.binomial(1, vec.InvLogit(p[0])) },
}

// addChoices checks the outcome against the trials, and adds the log of the ways to choose it.
func (d *density) addChoices() {
	requireGap("the outcome", d.arguments[0], trials.name, d.arguments[1], 0)
	if d.call.Keeps() {
		d.add(scalar.Lchoose(d.arguments[1].Vec, d.arguments[0].Vec))
	}
}

var binomial = &family{
	name:    "binomial",
	args:    []argument{count, trials, chance},
	support: upToTrials,
	density: func(d *density) {
		y, n, theta := d.three()
		d.addChoices()
		d.add(times(y, theta.Log()))
		d.add(times(n.Sub(y), log1m(theta)))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, n, theta := a.three()
		return special.LogBetaTail(y.Shift(1), n.Sub(y), scalar.Logit(theta), !upper)
	},
	draw: func(r random, p []float64) float64 { return r.binomial(p[0], p[1]) },
}

var binomialLogit = &family{
	name: "binomial_logit",
	args: []argument{count, trials, finite("the log odds")},
	density: func(d *density) {
		y, n, eta := d.three()
		d.addChoices()
		// Counting the rarer result keeps the two terms from cancelling.
		failures := n.Sub(y)
		flip := failures.Lt(y)
		eta = eta.Mul(flip.Scale(2).From(1))
		d.add(graph.Where(flip, failures, y).Mul(eta))
		d.add(n.Mul(eta.Log1pExp()).Neg())
	},
	draw: func(r random, p []float64) float64 { return r.binomial(p[0], vec.InvLogit(p[1])) },
}

// logBetaBinomialKernel is the log probability of one ordering of y successes in n trials.
func logBetaBinomialKernel(y, n, a, b graph.Vec) graph.Vec {
	return special.LogRising(a, y).Add(special.LogRising(b, n.Sub(y))).Sub(special.LogRising(a.Add(b), n))
}

var betaBinomial = &family{
	name:    "beta_binomial",
	args:    []argument{anyInt, trials, positive("the first shape"), positive("the second shape")},
	support: upToTrials,
	density: func(d *density) {
		y, n, a, b := d.four()
		outside := y.Lt(d.constant(0)).Add(n.Lt(y))
		d.impossible(outside)
		y = graph.Where(outside, n, y)
		d.addIf(scalar.Lchoose(n, y))
		d.add(logBetaBinomialKernel(y, n, a, b))
	},
	tail: func(args arguments, upper bool) graph.Vec {
		y, n, a, b := args.four()
		y = graph.Where(y.Lt(n), y, n) // no term of the sum lies past n
		if upper {
			y, a, b = n.Sub(y).Shift(-1), b, a
		}
		none := logBetaBinomialKernel(args.constant(0), n, a, b)
		return none.Add(special.LogRatioSum(n.Neg(), a, n.From(1).Sub(b), args.constant(1), y))
	},
	draw: func(r random, p []float64) float64 { return r.binomial(p[0], r.beta(p[1], p[2])) },
}

var hypergeometric = &family{
	name: "hypergeometric",
	args: []argument{
		count, integer("the number of draws", library.Nonnegative),
		integer("the number of successes", library.Nonnegative), integer("the number of failures", library.Nonnegative),
	},
	check: func(p []library.Value) {
		requireGap("the number of draws", p[0], "the population", library.Scalar(p[1].Add(p[2].Vec)), 0)
	},
	density: func(d *density) {
		y, n, a, b := d.four()
		requireGap("the outcome", d.arguments[0], "the number of draws", d.arguments[1], 0)
		requireGap("the outcome", d.arguments[0], "the number of successes", d.arguments[2], 0)
		requireGap("the number of failures drawn", library.Scalar(n.Sub(y)), "the number of failures", d.arguments[3], 0)
		d.addIf(scalar.Lchoose(a, y).Add(scalar.Lchoose(b, n.Sub(y))).Sub(scalar.Lchoose(a.Add(b), n)))
	},
	draw: func(r random, p []float64) float64 { return r.hypergeometric(p[0], p[1], p[2]) },
}

var discreteRange = &family{
	name:    "discrete_range",
	args:    []argument{anyInt, integer("the lower bound", library.Finite), integer("the upper bound", library.Finite)},
	check:   func(p []library.Value) { requireGap("the lower bound", p[0], "the upper bound", p[1], 0) },
	support: betweenParameters,
	density: func(d *density) {
		y, lo, hi := d.three()
		d.impossible(y.Lt(lo).Add(hi.Lt(y)))
		d.addIf(hi.Sub(lo).Log1p().Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, lo, hi := a.three()
		values := y.Sub(lo).Shift(1)
		if upper {
			values = hi.Sub(y)
		}
		return values.Div(hi.Sub(lo).Shift(1)).Log()
	},
	draw: func(r random, p []float64) float64 { return p[0] + float64(r.Int64N(int64(p[1]-p[0])+1)) },
}
