package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// LogBetaTail returns the log of the mass of Beta(a, b) below a point, or above
// it if upper. The point is given by its log odds, which keep both ends precise.
func LogBetaTail(a, b, logOdds graph.Vec, upper bool) graph.Vec {
	if upper {
		return graph.Map(logBetaOp, b, a, logOdds.Neg())
	}
	return graph.Map(logBetaOp, a, b, logOdds)
}

// LogStudentCDF returns the log of the mass below t of Student's distribution
// with nu degrees of freedom.
func LogStudentCDF(t, nu graph.Vec) graph.Vec { return graph.Map(logStudentOp, t, nu) }

var (
	logBetaOp = graph.Nary(3, func(x, d []float64, _ graph.Need) float64 {
		y := logBetaBelow(x[0], x[1], x[2])
		d[0], d[1], d[2] = y.a, y.b, y.c
		return y.v
	})
	logStudentOp   = graph.Binary(logStudentCDF)
	betaQuantileOp = graph.Nary(3, betaQuantile)
)

// logBetaBelow returns log I(x; a, b), with derivatives in a, b and the log
// odds w of x, by the continued fraction of DiDonato and Morris (1992).
func logBetaBelow(a, b, w float64) dual {
	switch {
	case !(a > 0 && b > 0) || math.IsNaN(w):
		return dual{v: math.NaN()}
	case math.IsInf(w, 0):
		return dual{v: logCertain(w > 0)}
	}
	if (a+1)*vec.InvLogit(-w) >= (b+1)*vec.InvLogit(w) {
		return logSmallBetaTail(a, b, w)
	}
	above := logSmallBetaTail(b, a, -w)
	return dual{above.v, above.b, above.a, -above.c}.complement()
}

func logSmallBetaTail(shapeA, shapeB, w float64) dual {
	a, b := dual{v: shapeA, a: 1}, dual{v: shapeB, b: 1}
	minusLogX, y := vec.Log1pExp(-w)
	minusLogY, x := vec.Log1pExp(w)
	lambda := a.scale(y).sub(b.scale(x)).shift(1)
	fraction := logFraction(a.div(a.shift(1)).mul(lambda), func(m float64) (p, q dual) {
		below := a.shift(m + m - 1)
		shared := b.shift(-m).scale(m * x).div(below)
		p = shared.mul(a.shift(m - 1).div(below)).mul(a.add(b).shift(m - 1)).scale(x)
		q = a.shift(m).div(below.shift(2)).mul(lambda.shift(float64(m * (1 + y))))
		return p, q.add(shared).shift(m)
	})
	tail := a.scale(-minusLogX).sub(b.scale(minusLogY)).sub(logBeta(a, b)).sub(fraction)
	tail.c = vec.Exp(fraction.v)
	return tail
}

func logBeta(a, b dual) dual {
	if a.v < b.v {
		a, b = b, a
	}
	rising, da, db := logRisingScaled(a.v, b.v)
	return b.chain(vec.Lgamma(b.v)-rising, vec.Digamma(b.v)-db).sub(a.chain(0, da)).sub(b.mul(a.log()))
}

func logStudentCDF(t, nu float64) (y, dt, dnu float64) {
	// The mass beyond ±t is I(nu / (nu + t²); nu/2, 1/2).
	w := math.FMA(-2, vec.Log(math.Abs(t)), vec.Log(nu))
	both := logBetaBelow(nu/2, 0.5, w)
	tail := dual{v: both.v - math.Ln2, a: float64(both.a/2) + both.c/nu, b: -2 * both.c / t}
	if t > 0 {
		tail = tail.complement()
	}
	if t == 0 { // the log odds are infinite, but the density is known
		rising, _, _ := logRisingScaled(nu/2, 0.5)
		tail.b = 2 * vec.Exp(rising-LogSqrt2Pi)
	}
	return tail.v, tail.b, tail.a
}

// betaQuantile returns the point below which Beta(x[0], x[1]) has mass x[2].
func betaQuantile(x, d []float64, _ graph.Need) float64 {
	a, b, p := x[0], x[1], x[2]
	clear(d)
	if !(p > 0 && p < 1) {
		return p
	}
	side := 1.0
	if p > 0.5 {
		a, b, p, side = b, a, 1-p, -1
	}
	// log I is concave in the log odds, so after one step Newton's method
	// climbs to the root from below.
	w, logP := vec.Log(a/b), vec.Log(p)
	var below dual
	for range 200 {
		below = logBetaBelow(a, b, w)
		step := (below.v - logP) / below.c
		w -= step
		if !(math.Abs(step) > 1e-13*max(1, math.Abs(w))) {
			break
		}
	}
	slope := vec.InvLogit(w) * vec.InvLogit(-w) / below.c
	d[0], d[1], d[2] = -below.a*slope, -below.b*slope, slope/p
	if side < 0 {
		d[0], d[1] = -d[1], -d[0]
	}
	return vec.InvLogit(side * w)
}
