package dist

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/vec"
)

// positiveFamilies have a support with a lower end only.
var positiveFamilies = []*family{
	lognormal, exponential, gamma, invGamma, chiSquare, invChiSquare, scaledInvChiSquare,
	weibull, frechet, rayleigh, loglogistic, pareto, paretoType2,
}

var nonnegativeReal = outcome(library.Nonnegative)

// halfLine is the support of families whose density is 0, and no error, below 0.
func halfLine(a arguments) (lo, hi graph.Vec) { return a.constant(0), a.constant(math.Inf(1)) }

var lognormal = &family{
	name: "lognormal",
	args: []argument{nonnegativeReal, location, scale},
	density: func(d *density) {
		y, mu, sigma := d.three()
		logY := y.Log()
		if y.Known() { // a varying outcome of 0 gives NaN, at no cost to the others
			d.impossible(y.Eq(d.constant(0)))
		}
		d.add(d.constant(-special.LogSqrt2Pi))
		d.addLog(-1, 2)
		d.addIf(logY.Neg(), 0)
		d.add(logY.Sub(mu).Div(sigma).Square().Scale(-0.5))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, mu, sigma := a.three()
		return special.LogPhi(mirror(y.Log().Sub(mu).Div(sigma), upper))
	},
	draw: func(r random, p []float64) float64 { return vec.Exp(math.FMA(p[1], r.normal(), p[0])) },
}

var exponential = &family{
	name: "exponential",
	args: []argument{nonnegativeReal, rate},
	density: func(d *density) {
		y, beta := d.two()
		d.addLog(1, 1)
		d.add(y.Mul(beta).Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec { return complementIf(!upper, a[0].Mul(a[1].Vec).Neg()) },
	draw: func(r random, p []float64) float64 { return r.exponential() / p[0] },
}

var gamma = &family{
	name: "gamma",
	args: []argument{outcome(library.PositiveFinite), shape, rate},
	density: func(d *density) {
		y, alpha, beta := d.three()
		d.addIf(alpha.Lgamma().Neg(), 1)
		d.addIf(alpha.Mul(beta.Log()), 1, 2)
		d.addIf(alpha.Shift(-1).Mul(y.Log()), 0, 1)
		d.addIf(beta.Mul(y).Neg(), 0, 2)
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, alpha, beta := a.three()
		return special.LogGammaTail(alpha, y.Mul(beta), upper)
	},
	draw: func(r random, p []float64) float64 { return r.gamma(p[0]) / p[1] },
}

var invGamma = &family{
	name:    "inv_gamma",
	args:    []argument{anyReal, shape, scale},
	support: halfLine,
	density: func(d *density) {
		y, alpha, beta := d.three()
		d.impossible(y.Le(d.constant(0)))
		d.addIf(alpha.Lgamma().Neg(), 1)
		d.addIf(alpha.Mul(beta.Log()), 1, 2)
		d.addIf(alpha.From(-1).Mul(y.Log()), 0, 1)
		d.addIf(beta.Div(y).Neg(), 0, 2)
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, alpha, beta := a.three()
		return special.LogGammaTail(alpha, beta.Div(y), !upper)
	},
	draw: func(r random, p []float64) float64 { return p[1] / r.gamma(p[0]) },
}

// logChiSquareConstant normalises the chi-square with twice half degrees of freedom.
func logChiSquareConstant(half graph.Vec) graph.Vec { return half.Scale(-math.Ln2).Sub(half.Lgamma()) }

var chiSquare = &family{
	name: "chi_square",
	args: []argument{nonnegativeReal, freedom},
	density: func(d *density) {
		y, half := d.arguments[0].Vec, d.arguments[1].Scale(0.5)
		d.addIf(logChiSquareConstant(half), 1)
		d.add(logPower(half.Shift(-1), y.Log()))
		d.addIf(y.Scale(-0.5), 0)
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return special.LogGammaTail(a[1].Scale(0.5), a[0].Scale(0.5), upper)
	},
	draw: func(r random, p []float64) float64 { return r.chiSquare(p[0]) },
}

var invChiSquare = &family{
	name:    "inv_chi_square",
	args:    []argument{anyReal, freedom},
	support: halfLine,
	density: func(d *density) {
		y, half := d.arguments[0].Vec, d.arguments[1].Scale(0.5)
		d.impossible(y.Le(d.constant(0)))
		d.addIf(logChiSquareConstant(half), 1)
		d.add(half.From(-1).Mul(y.Log()))
		d.addIf(d.constant(-0.5).Div(y), 0)
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return special.LogGammaTail(a[1].Scale(0.5), a.constant(0.5).Div(a[0].Vec), !upper)
	},
	draw: func(r random, p []float64) float64 { return 1 / r.chiSquare(p[0]) },
}

var scaledInvChiSquare = &family{
	name:    "scaled_inv_chi_square",
	args:    []argument{anyReal, freedom, scale},
	support: halfLine,
	density: func(d *density) {
		y, nu, s := d.three()
		half := nu.Scale(0.5)
		d.impossible(y.Le(d.constant(0)))
		d.addIf(half.Mul(half.Log()).Sub(half.Lgamma()), 1)
		d.addIf(nu.Mul(s.Log()), 1, 2)
		d.addIf(half.From(-1).Mul(y.Log()), 0, 1)
		d.add(half.Mul(s.Square()).Div(y).Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec {
		half := a[1].Scale(0.5)
		return special.LogGammaTail(half, half.Mul(a[2].Square()).Div(a[0].Vec), !upper)
	},
	draw: func(r random, p []float64) float64 { return p[0] * p[1] * p[1] / r.chiSquare(p[0]) },
}

// logPowerRatio returns the log of (y / scale) to the power shape.
func logPowerRatio(y, shape, scale graph.Vec) graph.Vec { return y.Log().Sub(scale.Log()).Mul(shape) }

var weibull = &family{
	name:    "weibull",
	args:    []argument{outcome(library.Finite), shape, scale},
	support: halfLine,
	density: func(d *density) {
		y, alpha, sigma := d.three()
		logY, logSigma := y.Log(), sigma.Log()
		d.impossible(y.Lt(d.constant(0)))
		d.addLog(1, 1)
		d.addIf(alpha.Mul(logSigma).Neg(), 1, 2)
		d.addIf(logPower(alpha.Shift(-1), logY), 0, 1)
		d.add(logY.Sub(logSigma).Mul(alpha).Exp().Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec { return logDoubleExp(logPowerRatio(a.three()), !upper) },
	draw: func(r random, p []float64) float64 { return p[1] * vec.Exp(vec.Log(r.exponential())/p[0]) },
}

var frechet = &family{
	name: "frechet",
	args: []argument{outcome(library.Positive), shape, scale},
	density: func(d *density) {
		y, alpha, sigma := d.three()
		logY, logSigma := y.Log(), sigma.Log()
		d.addLog(1, 1)
		d.addIf(alpha.Mul(logSigma), 1, 2)
		d.addIf(alpha.From(-1).Mul(logY), 0, 1)
		d.add(logSigma.Sub(logY).Mul(alpha).Exp().Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec { return logDoubleExp(logPowerRatio(a.three()).Neg(), upper) },
	draw: func(r random, p []float64) float64 { return p[1] * vec.Exp(-vec.Log(r.exponential())/p[0]) },
}

var rayleigh = &family{
	name: "rayleigh",
	args: []argument{outcome(library.Positive), {name: "the scale", domain: library.Positive}},
	density: func(d *density) {
		y, sigma := d.two()
		d.addLog(-2, 1)
		d.addLog(1, 0)
		d.add(y.Div(sigma).Square().Scale(-0.5))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return complementIf(!upper, a[0].Div(a[1].Vec).Square().Scale(-0.5))
	},
	draw: func(r random, p []float64) float64 { return p[0] * math.Sqrt(2*r.exponential()) },
}

var loglogistic = &family{
	name: "loglogistic",
	args: []argument{outcome(library.PositiveFinite), scale, shape},
	density: func(d *density) {
		y, alpha, beta := d.three()
		logY, logAlpha := y.Log(), alpha.Log()
		d.addIf(beta.Log().Sub(beta.Mul(logAlpha)), 1, 2)
		d.add(beta.Shift(-1).Mul(logY))
		d.add(logY.Sub(logAlpha).Mul(beta).Log1pExp().Scale(-2))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, alpha, beta := a.three()
		return mirror(logPowerRatio(y, beta, alpha), !upper).Log1pExp().Neg()
	},
	draw: func(r random, p []float64) float64 { return p[0] * vec.Exp(r.logistic()/p[1]) },
}

// fromMinimum is the support of a family whose first parameter is its lower end.
func fromMinimum(a arguments) (lo, hi graph.Vec) { return a[1].Vec, a.constant(math.Inf(1)) }

var pareto = &family{
	name:    "pareto",
	args:    []argument{anyReal, positive("the minimum"), shape},
	support: fromMinimum,
	density: func(d *density) {
		y, minimum, alpha := d.three()
		d.impossible(y.Lt(minimum))
		d.addLog(1, 2)
		d.addIf(alpha.Mul(minimum.Log()), 1, 2)
		d.addIf(alpha.From(-1).Mul(y.Log()), 0, 2)
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, minimum, alpha := a.three()
		return complementIf(!upper, logPowerRatio(minimum, alpha, y))
	},
	draw: func(r random, p []float64) float64 { return p[0] * vec.Exp(r.exponential()/p[1]) },
}

var paretoType2 = &family{
	name:    "pareto_type_2",
	args:    []argument{anyReal, location, scale, shape},
	support: fromMinimum,
	density: func(d *density) {
		requireGap("the location", d.arguments[1], "the outcome", d.arguments[0], 0)
		d.addLog(1, 3)
		d.addLog(-1, 2)
		d.add(d.arguments[3].From(-1).Mul(d.standardised(1).Log1p()))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return complementIf(!upper, a.standardised(1).Log1p().Mul(a[3].Vec).Neg())
	},
	draw: func(r random, p []float64) float64 { return math.FMA(p[1], vec.Expm1(r.exponential()/p[2]), p[0]) },
}
