package dist

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/vec"
)

// countFamilies are counts with no upper end.
var countFamilies = []*family{
	poisson, poissonLog, negBinomial, negBinomial2, negBinomial2Log, betaNegBinomial, yuleSimon,
}

var precision = positive("the precision")

// addCountConstant adds -log y!, unless constants are dropped.
func (d *density) addCountConstant() {
	if d.call.Keeps() {
		d.add(logFactorial(d.arguments[0].Vec).Neg())
	}
}

// splitAtZero returns the general tail, but where y is 0 the cheap one from the
// log mass there. Hurdle models ask for no other.
func splitAtZero(y, logAtZero, general graph.Vec, upper bool) graph.Vec {
	return graph.Where(y, general, complementIf(upper, logAtZero))
}

func logNegBinomialTail(y, shape, logRate graph.Vec, upper bool) graph.Vec {
	none := shape.Mul(logRate.Neg().Log1pExp()).Neg()
	return splitAtZero(y, none, special.LogBetaTail(shape, y.Shift(1), logRate, upper), upper)
}

var poisson = &family{
	name: "poisson",
	args: []argument{count, {name: "the rate", domain: library.Nonnegative}},
	density: func(d *density) {
		y, lambda := d.two()
		d.addCountConstant()
		d.add(lambda.Neg())
		d.add(times(y, lambda.Log()))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, lambda := a.two()
		return splitAtZero(y, lambda.Neg(), special.LogGammaTail(y.Shift(1), lambda, !upper), upper)
	},
	draw: func(r random, p []float64) float64 { return r.poisson(p[0]) },
}

var poissonLog = &family{
	name: "poisson_log",
	args: []argument{count, {name: "the log rate", domain: library.NotNaN}},
	density: func(d *density) {
		y, eta := d.two()
		d.addCountConstant()
		d.add(eta.Exp().Neg())
		d.add(times(y, eta))
	},
	draw: func(r random, p []float64) float64 { return r.poisson(vec.Exp(p[0])) },
}

var negBinomial = &family{
	name: "neg_binomial",
	args: []argument{count, shape, positive("the inverse scale")},
	density: func(d *density) {
		y, alpha, beta := d.three()
		d.addIf(special.LogRising(alpha, y).Sub(logFactorial(y)), 1)
		d.add(alpha.Mul(beta.Inv().Log1p()).Neg())
		d.add(y.Mul(beta.Log1p()).Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, alpha, beta := a.three()
		return logNegBinomialTail(y, alpha, beta.Log(), upper)
	},
	draw: func(r random, p []float64) float64 { return r.poisson(r.gamma(p[0]) / p[1]) },
}

// addNegBinomial adds the terms of a negative binomial with log mean eta and
// precision phi, but for -log y!. They tend to the Poisson's as phi grows,
// because none of them grows with it.
func (d *density) addNegBinomial(eta graph.Vec) {
	y, _, phi := d.three()
	if d.call.Keeps(2) {
		d.add(special.LogRisingScaled(phi, y))
	} else {
		d.add(y.Mul(phi.Log()).Neg()) // what remains when Stan drops the coefficient
	}
	d.addIf(y.Mul(eta), 1)
	d.add(y.Add(phi).Mul(eta.Sub(phi.Log()).Log1pExp()).Neg())
}

var negBinomial2 = &family{
	name: "neg_binomial_2",
	args: []argument{count, positive("the mean"), precision},
	density: func(d *density) {
		d.addIf(logFactorial(d.arguments[0].Vec).Neg(), 2)
		d.addNegBinomial(d.arguments[1].Log())
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, mu, phi := a.three()
		return logNegBinomialTail(y, phi, phi.Log().Sub(mu.Log()), upper)
	},
	draw: func(r random, p []float64) float64 { return r.poisson(r.gamma(p[1]) / p[1] * p[0]) },
}

var negBinomial2Log = &family{
	name: "neg_binomial_2_log",
	args: []argument{count, finite("the log mean"), precision},
	density: func(d *density) {
		d.addIf(logFactorial(d.arguments[0].Vec).Neg(), 2)
		d.addNegBinomial(d.arguments[1].Vec)
	},
	draw: func(r random, p []float64) float64 { return r.poisson(r.gamma(p[1]) / p[1] * vec.Exp(p[0])) },
}

// logBetaNegBinomialKernel is the log mass at y, plus log y!.
func logBetaNegBinomialKernel(y, r, a, b graph.Vec) graph.Vec {
	above := special.LogRising(a, r).Add(special.LogRising(r, y)).Add(special.LogRising(b, y))
	return above.Sub(special.LogRising(a.Add(b), r.Add(y)))
}

var betaNegBinomial = &family{
	name: "beta_neg_binomial",
	args: []argument{count, positive("the number of successes"), positive("the first shape"), positive("the second shape")},
	density: func(d *density) {
		d.addCountConstant()
		d.add(logBetaNegBinomialKernel(d.four()))
	},
	tail: func(args arguments, upper bool) graph.Vec {
		y, r, a, b := args.four()
		// logMass sums the masses from first to first+more.
		logMass := func(first, more graph.Vec) graph.Vec {
			ratios := special.LogRatioSum(r.Add(first), b.Add(first), r.Add(a).Add(b).Add(first), first.Shift(1), more)
			return logBetaNegBinomialKernel(first, r, a, b).Sub(logFactorial(first)).Add(ratios)
		}
		below := logMass(args.constant(0), y)
		if !upper {
			return below
		}
		// The endless sum is slow, so it is kept for where the complement would cancel.
		far := args.constant(-1e-5).Lt(below)
		beyond := logMass(y.Shift(1), graph.Where(far, args.constant(math.Inf(1)), args.constant(0)))
		return graph.Where(far, beyond, scalar.Log1mExp(below))
	},
	draw: func(r random, p []float64) float64 {
		return r.poisson(vec.Exp(r.logGamma(p[0]) + r.logGamma(p[2]) - r.logGamma(p[1])))
	},
}

var yuleSimon = &family{
	name: "yule_simon",
	args: []argument{integer("the outcome", library.Domain{Lo: 1, Hi: math.Inf(1), Words: "at least 1"}), shape},
	density: func(d *density) {
		y, alpha := d.two()
		d.addLog(1, 1)
		d.addIf(y.Lgamma())
		d.add(special.LogRising(alpha.Shift(1), y).Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, alpha := a.two()
		return complementIf(!upper, alpha.Shift(1).Lgamma().Sub(special.LogRising(y.Shift(1), alpha)))
	},
	draw: func(r random, p []float64) float64 {
		// Geometric, with a chance of exp(-E/alpha) for an exponential E.
		logMiss, _ := vec.Log1mExp(-r.exponential() / p[0])
		return max(1, math.Ceil(-r.exponential()/logMiss))
	},
}
