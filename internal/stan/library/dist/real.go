package dist

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/vec"
)

// realFamilies have the whole line as their support.
var realFamilies = []*family{
	stdNormal, normal, studentT, cauchy, doubleExponential, logistic, gumbel,
	skewNormal, skewDoubleExponential, expModNormal,
}

var anyReal = outcome(library.NotNaN)

// standardised returns (y - mu) / sigma, where mu is the argument at a position and sigma the next.
func (a arguments) standardised(position int) graph.Vec {
	return a[0].Sub(a[position].Vec).Div(a[position+1].Vec)
}

// mirror returns -z for an upper tail, which a symmetric density turns into a lower one.
func mirror(z graph.Vec, upper bool) graph.Vec {
	if upper {
		return z.Neg()
	}
	return z
}

// complementIf returns log(1 - p) if flip is set, and logP otherwise.
func complementIf(flip bool, logP graph.Vec) graph.Vec {
	if flip {
		return scalar.Log1mExp(logP)
	}
	return logP
}

// logDoubleExp returns the log of exp(-exp(u)), or of its complement if flip is set.
func logDoubleExp(u graph.Vec, flip bool) graph.Vec {
	logP := u.Exp().Neg()
	if !flip {
		return logP
	}
	const linearBelow = -40 // where 1 - exp(-exp(u)) is exp(u) to the last bit
	return graph.Where(u.Lt(u.Graph().Const(linearBelow)), u, scalar.Log1mExp(logP))
}

var stdNormal = &family{
	name: "std_normal",
	args: []argument{anyReal},
	density: func(d *density) {
		d.addConstant(-special.LogSqrt2Pi)
		d.add(d.arguments[0].Square().Scale(-0.5))
	},
	tail: func(a arguments, upper bool) graph.Vec { return special.LogPhi(mirror(a[0].Vec, upper)) },
	draw: func(r random, _ []float64) float64 { return r.normal() },
}

var normal = &family{
	name: "normal",
	args: []argument{anyReal, location, {name: "the scale", domain: library.Positive}},
	density: func(d *density) {
		d.addConstant(-special.LogSqrt2Pi)
		d.addLog(-1, 2)
		d.add(d.standardised(1).Square().Scale(-0.5)) // the form in which the compiler finds sufficient statistics
	},
	tail: func(a arguments, upper bool) graph.Vec { return special.LogPhi(mirror(a.standardised(1), upper)) },
	draw: func(r random, p []float64) float64 { return math.FMA(p[1], r.normal(), p[0]) },
}

var studentT = &family{
	name: "student_t",
	args: []argument{anyReal, freedom, location, scale},
	density: func(d *density) {
		nu := d.arguments[1].Vec
		d.addStudentConstant(nu, 1)
		d.addLog(-1, 3)
		d.add(d.standardised(2).Square().Div(nu).Log1p().Mul(nu.Shift(1).Scale(-0.5)))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return special.LogStudentCDF(mirror(a.standardised(2), upper), a[1].Vec)
	},
	draw: func(r random, p []float64) float64 { return math.FMA(p[2], r.normal()*r.studentScale(p[0]), p[1]) },
}

// addStudentConstant normalises Student's t in k dimensions. nu is argument 1.
func (d *density) addStudentConstant(nu graph.Vec, k float64) {
	d.addConstant(-k / 2 * special.LogPi)
	if d.call.Keeps(1) {
		d.add(special.LogRisingScaled(nu.Scale(0.5), d.constant(k/2)).Shift(-k / 2 * math.Ln2))
	}
}

var cauchy = &family{
	name: "cauchy",
	args: []argument{anyReal, location, scale},
	density: func(d *density) {
		d.addConstant(-special.LogPi)
		d.addLog(-1, 2)
		d.add(d.standardised(1).Square().Log1p().Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return special.LogStudentCDF(mirror(a.standardised(1), upper), a.constant(1))
	},
	draw: func(r random, p []float64) float64 { return math.FMA(p[1], r.normal()/r.normal(), p[0]) },
}

var doubleExponential = &family{
	name: "double_exponential",
	args: []argument{outcome(library.Finite), location, scale},
	density: func(d *density) {
		d.addConstant(-math.Ln2)
		d.addLog(-1, 2)
		d.add(d.standardised(1).Abs().Neg())
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return logLaplaceCDF(mirror(a.standardised(1), upper), a.constant(0.5), a.constant(0.5))
	},
	draw: func(r random, p []float64) float64 { return math.FMA(p[1], r.exponential()-r.exponential(), p[0]) },
}

// logLaplaceCDF is for the standard Laplace distribution with these masses on either side of 0.
func logLaplaceCDF(z, left, right graph.Vec) graph.Vec {
	below := left.Log().Add(z.Mul(right).Scale(2))
	above := right.Log().Sub(z.Mul(left).Scale(2))
	return graph.Where(z.Lt(z.Graph().Const(0)), below, scalar.Log1mExp(above))
}

var skewDoubleExponential = &family{
	name: "skew_double_exponential",
	args: []argument{anyReal, location, scale, {name: "the skewness", domain: library.Probability}},
	density: func(d *density) {
		z, tau := d.standardised(1), d.arguments[3].Vec
		d.addConstant(math.Ln2)
		d.addLog(-1, 2)
		d.addIf(tau.Log().Add(log1m(tau)), 3)
		d.add(z.Mul(z.Lt(d.constant(0)).Sub(tau)).Scale(2))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		left, right := a[3].Vec, a[3].From(1)
		if upper {
			left, right = right, left
		}
		return logLaplaceCDF(mirror(a.standardised(1), upper), left, right)
	},
	draw: func(r random, p []float64) float64 {
		return math.FMA(p[1]/2, r.exponential()/p[2]-r.exponential()/(1-p[2]), p[0])
	},
}

var logistic = &family{
	name: "logistic",
	args: []argument{outcome(library.Finite), location, scale},
	density: func(d *density) {
		z := d.standardised(1)
		d.addLog(-1, 2)
		d.add(z.Sub(z.Log1pExp().Scale(2)))
	},
	tail: func(a arguments, upper bool) graph.Vec { return mirror(a.standardised(1), !upper).Log1pExp().Neg() },
	draw: func(r random, p []float64) float64 { return math.FMA(p[1], r.logistic(), p[0]) },
}

var gumbel = &family{
	name: "gumbel",
	args: []argument{anyReal, location, {name: "the scale", domain: library.Positive}},
	density: func(d *density) {
		u := d.standardised(1).Neg()
		d.addLog(-1, 2)
		d.add(u.Sub(u.Exp()))
	},
	tail: func(a arguments, upper bool) graph.Vec { return logDoubleExp(a.standardised(1).Neg(), upper) },
	draw: func(r random, p []float64) float64 { return math.FMA(-p[1], vec.Log(r.exponential()), p[0]) },
}

var skewNormal = &family{
	name: "skew_normal",
	args: []argument{anyReal, location, {name: "the scale", domain: library.Positive}, finite("the shape")},
	density: func(d *density) {
		z := d.standardised(1)
		d.addConstant(-special.LogSqrt2Pi)
		d.add(d.constant(math.Ln2))
		d.addLog(-1, 2)
		d.addIf(z.Square().Scale(-0.5), 0, 1, 2)
		d.add(special.LogPhi(z.Mul(d.arguments[3].Vec)))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		return special.LogSkewNormalCDF(mirror(a.standardised(1), upper), mirror(a[3].Vec, upper))
	},
	draw: func(r random, p []float64) float64 {
		z := r.normal()
		if r.normal() > p[2]*z {
			z = -z
		}
		return math.FMA(p[1], z, p[0])
	},
}

var expModNormal = &family{
	name: "exp_mod_normal",
	args: []argument{anyReal, location, scale, rate},
	density: func(d *density) {
		if d.call.Propto {
			d.add(d.constant(math.Ln2)) // Stan drops the half in Φ = erfc/2
		}
		d.addLog(1, 3)
		d.add(logExpModKernel(d.standardised(1), d.arguments[2].Mul(d.arguments[3].Vec)))
	},
	tail: func(a arguments, upper bool) graph.Vec {
		z, v := a.standardised(1), a[2].Mul(a[3].Vec)
		kernel := logExpModKernel(z, v)
		if upper {
			return special.LogPhi(z.Neg()).LogAddExp(kernel)
		}
		logPhi := special.LogPhi(z)
		farRatio := special.LogPhiScaled(z.Sub(v)).Sub(special.LogPhiScaled(z))
		return logPhi.Add(scalar.Log1mExp(graph.Where(z.Lt(a.constant(0)), farRatio, kernel.Sub(logPhi))))
	},
	draw: func(r random, p []float64) float64 { return math.FMA(p[1], r.normal(), p[0]) + r.exponential()/p[2] },
}

// logExpModKernel returns v²/2 - vz + log Φ(z - v), in whichever form does not cancel.
func logExpModKernel(z, v graph.Vec) graph.Vec {
	u := z.Sub(v)
	left := special.LogPhiScaled(u).Sub(z.Square().Scale(0.5))
	right := special.LogPhi(u).Add(v.Mul(v.Scale(0.5).Sub(z)))
	return graph.Where(z.Lt(v), left, right)
}
