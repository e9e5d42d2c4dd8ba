package dist

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

func defineStateSpace(t *library.Table) {
	t.Define("gaussian_dlm_obs_lpdf", whole(dynamicLinearModel),
		"(matrix, matrix, matrix, matrix|vector, matrix, vector, matrix) real")
}

// dynamicLinearModel runs a Kalman filter over the columns of y, where
// y(t) ~ N(F' x(t), V), x(t) ~ N(G x(t-1), W) and x(0) ~ N(m, C).
func dynamicLinearModel(d *density) {
	a := d.arguments
	y, f, g, v, w, m, c := a[0], a[1], a[2], a[3], a[4], a[5], a[6]
	if len(v.Dims) == 1 {
		v = library.DiagonalMatrix(v.Vec)
	}
	series, states := y.Rows(), m.Len()
	library.Finite.Require("the outcome", y)
	requireShape("F", f, states, series)
	requireShape("G", g, states, states)
	requireSemidefinite("V", v, series)
	requireSemidefinite("W", w, states)
	requireSemidefinite("C0", c, states)
	d.addConstant(-float64(y.Len()) * special.LogSqrt2Pi)
	plus := func(a, b library.Value) library.Value { return algebra.Symmetrize(a.With(a.Add(b.Vec))) }
	m = library.Matrix(states, 1, m.Vec)
	for t := range y.Cols() {
		m = algebra.Multiply(g, m)
		c = plus(algebra.Multiply(algebra.Multiply(g, c), algebra.Transpose(g)), w)
		cross := algebra.Multiply(algebra.Transpose(f), c)
		l := algebra.Cholesky(plus(algebra.Multiply(cross, f), v))
		surprise := y.Col(t).Sub(algebra.Multiply(algebra.Transpose(f), m).Vec)
		z, gain := algebra.SolveLower(l, library.Matrix(series, 1, surprise)), algebra.SolveLower(l, cross)
		d.add(z.Square().Sum().Scale(-0.5).Sub(halfLogDet(l)))
		m = m.With(m.Add(algebra.Multiply(algebra.Transpose(gain), z).Vec))
		c = c.With(c.Sub(algebra.Crossprod(gain).Vec))
	}
}

func requireShape(name string, m library.Value, rows, cols int) {
	if m.Rows() != rows || m.Cols() != cols {
		graph.Failf("%s has size %s, but the other arguments imply [%d,%d]", name, library.ShowDims(m.Dims), rows, cols)
	}
}

// requireSemidefinite accepts a matrix that the least rounding makes positive definite.
func requireSemidefinite(name string, m library.Value, size int) {
	requireShape(name, m, size, size)
	nudge := m.Diagonal().Scale(1e-10).Shift(1e-300)
	requireKind(syntax.CovMatrix, name, m.With(m.Add(library.DiagonalMatrix(nudge).Vec)))
}
