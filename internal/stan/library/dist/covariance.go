package dist

import (
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/vec"
)

// defineCovariance adds the distributions of covariance and correlation matrices.
func defineCovariance(t *library.Table) {
	for suffix, factor := range factorings {
		factored := suffix != ""
		result := func(l library.Value) library.Value {
			if factored {
				return l
			}
			return algebra.Tcrossprod(l)
		}
		for prefix, inverse := range map[string]bool{"": false, "inv_": true} {
			w := wishart{factor: factor, factored: factored, inverse: inverse}
			t.Define(prefix+"wishart"+suffix+"_lpdf", whole(w.density), "(matrix, real, matrix) real")
			t.Define(prefix+"wishart"+suffix+"_rng", func(c *library.Call) library.Value {
				return result(w.drawFactor(c))
			}, "(real, matrix) matrix")
		}
		t.Define("lkj_corr"+suffix+"_rng", func(c *library.Call) library.Value {
			return result(drawCorrelationFactor(c))
		}, "(int, real) matrix")
	}
	t.Define("lkj_corr_lpdf", whole(func(d *density) {
		requireKind(syntax.CorrMatrix, "the outcome", d.arguments[0])
		d.addLKJ(algebra.Cholesky(d.arguments[0]), 1)
	}), "(matrix, real) real")
	t.Define("lkj_corr_cholesky_lpdf", whole(lkjCholesky), "(matrix, real) real")
	t.Define("lkj_cov_lpdf", whole(lkjCovariance), "(matrix, vector, vector, real) real")
}

// A wishart is one of the four forms of the Wishart distribution.
type wishart struct {
	factor   factoring
	factored bool // the outcome and the scale are Cholesky factors
	inverse  bool
}

func requireFreedom(nu library.Value, k int) {
	nu.Require(math.Nextafter(float64(k-1), math.Inf(1)), math.MaxFloat64, func(_ int, x float64) string {
		return fmt.Sprintf("%s is %v, but it must be finite and above %d, the size of the matrix less 1", freedom.name, x, k-1)
	})
}

func (w wishart) density(d *density) {
	y, nu, s := w.factor("the outcome", d.arguments[0]), d.arguments[1], w.factor(scaleMatrix, d.arguments[2])
	k, g := y.Rows(), d.call.G
	requireSize("the size of the outcome", k, "the size of "+scaleMatrix, s.Rows())
	requireFreedom(nu, k)
	size := float64(k)
	logGammaK := nu.Add(g.Sequence(k, 0, -1)).Scale(0.5).Lgamma().Sum().Shift(size * (size - 1) / 4 * special.LogPi)
	halves, signed, divisor, dividend := nu.Scale(-size/2*math.Ln2), nu.Vec, s, y
	if w.inverse {
		signed, divisor, dividend = nu.Neg(), y, s
	}
	fromScale, fromOutcome := signed.Mul(halfLogDet(s)).Neg(), signed.Shift(-size-1).Mul(halfLogDet(y))
	trace := algebra.SolveLower(divisor, dividend).Square().Scale(-0.5)
	d.addIf(logGammaK.Neg(), 1)
	switch {
	case w.factored:
		d.addIf(halves.Shift(size*math.Ln2), 1)
		d.add(g.Sequence(k, k, -1).Mul(y.Diagonal().Log())) // with the k log 2, the Jacobian of L L'
		d.add(fromScale.Add(fromOutcome).Add(trace.Sum()))
		return
	case w.inverse:
		d.addIf(halves, 1, 2)
		d.add(fromOutcome)
	default:
		d.addIf(halves, 1)
		d.addIf(fromOutcome, 0, 1)
	}
	d.addIf(fromScale, 1, 2)
	d.addIf(trace, 0, 2)
}

// drawFactor returns the Cholesky factor of a draw, by Bartlett's decomposition.
func (w wishart) drawFactor(c *library.Call) library.Value {
	s, r := w.factor(scaleMatrix, c.Args[1]), random{c.Rand}
	k := s.Rows()
	requireFreedom(c.Args[0], k)
	a := vec.NewMatrix(k, k)
	for j := range k {
		lost := j
		if w.inverse { // a' a is then standard Wishart, so its inverse has the lower factor inverse(a)
			lost = k - 1 - j
		}
		a.Set(j, j, math.Sqrt(r.chiSquare(c.Args[0].Float()-float64(lost))))
		for i := j + 1; i < k; i++ {
			a.Set(i, j, r.normal())
		}
	}
	bartlett := library.Matrix(k, k, c.G.Consts(a.Data))
	if w.inverse {
		bartlett = algebra.SolveLower(bartlett, library.Identity(c.G, k))
	}
	return algebra.Multiply(s, bartlett)
}

// addLKJ adds the density of the correlation matrix whose factor is l, for the
// shape at a position (Lewandowski, Kurowicka and Joe, 2009).
func (d *density) addLKJ(l library.Value, position int) {
	eta, k := d.arguments[position], l.Rows()
	library.Positive.Require("the shape", eta)
	if k < 2 {
		return
	}
	if d.call.Keeps(position) {
		halves := d.call.G.Sequence(k-1, 1, 1).Scale(0.5)
		from := eta.Shift(float64(k-1) / 2).Sub(halves)
		d.add(special.LogRising(from, halves).Sub(halves.Scale(special.LogPi)))
	}
	d.addIf(eta.Shift(-1).Scale(2).Mul(l.Diagonal().Slice(1, k).Log().Sum()), 0, position)
}

func lkjCholesky(d *density) {
	l := alreadyFactored("the outcome", d.arguments[0])
	d.addLKJ(l, 1)
	if k := l.Rows(); k > 1 { // the Jacobian of L L'
		d.add(d.call.G.Sequence(k-1, k-2, -1).Mul(l.Diagonal().Slice(1, k).Log()))
	}
}

// lkjCovariance has lognormal standard deviations and LKJ correlations. Like Stan's, it has no Jacobian.
func lkjCovariance(d *density) {
	l, sd := algebra.Cholesky(d.arguments[0]), d.arguments[0].Diagonal().Sqrt()
	scales := *d.call
	scales.Args = []library.Value{library.Vector(sd), d.arguments[1], d.arguments[2]}
	scales.Autodiff &= 0b111
	d.add(lognormal.logDensity(&scales).Vec)
	d.addLKJ(l.With(l.Div(repeat(sd, l.Len()))), 3)
}

// drawCorrelationFactor uses the onion method: each row has a uniform direction, and a beta squared length.
func drawCorrelationFactor(c *library.Call) library.Value {
	library.Positive.Require("the size", c.Args[0])
	library.PositiveFinite.Require("the shape", c.Args[1])
	k, eta, r := c.Args[0].Int(), c.Args[1].Float(), random{c.Rand}
	upper := library.Matrix(k, k, c.G.Zeros(k*k))
	for i := range k {
		row := make([]float64, i+1)
		for j := range i {
			row[j] = r.normal()
		}
		row[i] = math.Sqrt(r.chiSquare(math.FMA(2, eta, float64(k-1-i))))
		if i == 0 {
			row[0] = 1
		}
		vec.DivScalar(row, row, math.Sqrt(vec.Dot(row, row)))
		copy(upper.Col(i).Elems(), c.G.Consts(row).Elems())
	}
	return algebra.Transpose(upper)
}
