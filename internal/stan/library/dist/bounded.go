package dist

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/stan/library/special"
)

// boundedFamilies are continuous on an interval or a circle.
var boundedFamilies = []*family{uniform, beta, betaProportion, vonMises}

// betweenParameters is the support of a family whose two parameters are its ends.
func betweenParameters(a arguments) (lo, hi graph.Vec) { return a[1].Vec, a[2].Vec }

var uniform = &family{
	name:    "uniform",
	args:    []argument{anyReal, finite("the lower bound"), finite("the upper bound")},
	check:   func(p []library.Value) { requireGap("the lower bound", p[0], "the upper bound", p[1], strictly) },
	support: betweenParameters,
	density: func(d *density) {
		y, lo, hi := d.three()
		d.impossible(y.Lt(lo).Add(hi.Lt(y)))
		d.addIf(hi.Sub(lo).Log().Neg(), 1, 2)
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, lo, hi := a.three()
		if upper {
			lo, hi = hi, lo
		}
		return y.Sub(lo).Div(hi.Sub(lo)).Log()
	},
	draw: func(r random, p []float64) float64 { return math.FMA(p[1]-p[0], r.uniform(), p[0]) },
}

var beta = &family{
	name: "beta",
	args: []argument{outcome(library.Probability), positive("the first shape"), positive("the second shape")},
	density: func(d *density) {
		y, a, b := d.three()
		d.addIf(a.Add(b).Lgamma(), 1, 2)
		d.addIf(a.Lgamma().Neg(), 1)
		d.addIf(b.Lgamma().Neg(), 2)
		d.addIf(logPower(a.Shift(-1), y.Log()), 0, 1)
		d.addIf(logPower(b.Shift(-1), log1m(y)), 0, 2)
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return special.LogBetaTail(a[1].Vec, a[2].Vec, scalar.Logit(a[0].Vec), upper)
	},
	draw: func(r random, p []float64) float64 { return r.beta(p[0], p[1]) },
}

var betaProportion = &family{
	name: "beta_proportion",
	args: []argument{
		outcome(library.Probability),
		{name: "the mean", domain: library.Domain{Lo: strictly, Hi: math.Nextafter(1, 0), Words: "above 0 and below 1"}},
		positive("the precision"),
	},
	density: func(d *density) {
		y, mu, kappa := d.three()
		a, b := mu.Mul(kappa), mu.From(1).Mul(kappa)
		d.addIf(kappa.Lgamma(), 2)
		d.addIf(a.Lgamma().Add(b.Lgamma()).Neg(), 1, 2)
		d.add(logPower(a.Shift(-1), y.Log()))
		d.add(logPower(b.Shift(-1), log1m(y)))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, mu, kappa := a.three()
		return special.LogBetaTail(mu.Mul(kappa), mu.From(1).Mul(kappa), scalar.Logit(y), upper)
	},
	draw: func(r random, p []float64) float64 { return r.beta(float64(p[0]*p[1]), float64((1-p[0])*p[1])) },
}

var vonMises = &family{
	name:    "von_mises",
	args:    []argument{outcome(library.Finite), location, {name: "the concentration", domain: library.NonnegativeFinite}},
	support: func(a arguments) (lo, hi graph.Vec) { return a.constant(-math.Pi), a.constant(math.Pi) },
	density: func(d *density) {
		y, mu, kappa := d.three()
		d.addConstant(-2 * special.LogSqrt2Pi)
		if d.call.Keeps(2) {
			d.add(logCircle(kappa).From(2 * special.LogSqrt2Pi))
		} else {
			d.add(kappa)
		}
		// cos - 1 as a square keeps its digits where a large kappa needs them.
		d.add(scalar.Sin(y.Sub(mu).Scale(0.5)).Square().Mul(kappa).Scale(-2))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		y, mu, kappa := a.three()
		library.Domain{Lo: -math.Pi, Hi: math.Pi, Words: "between -π and π"}.Require("the outcome", a[0])
		from, to := mu.From(-math.Pi), y.Sub(mu)
		if upper {
			from, to = to, mu.From(math.Pi)
		}
		return special.LogArc(from, to, kappa).Sub(logCircle(kappa))
	},
	draw: func(r random, p []float64) float64 {
		centre := math.Mod(math.Mod(p[0], 2*math.Pi)+2*math.Pi, 2*math.Pi)
		return centre + r.vonMises(p[1])
	},
}

// logCircle returns the log of the integral of exp(kappa (cos t - 1)) over a turn.
func logCircle(kappa graph.Vec) graph.Vec {
	g := kappa.Graph()
	return special.LogArc(g.Const(0), g.Const(math.Pi), kappa).Shift(math.Ln2)
}
