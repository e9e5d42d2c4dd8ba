package container

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
)

func defineCovariances(t *library.Table) {
	for name, correlation := range map[string]func(scaled distances) graph.Vec{
		"gp_exp_quad_cov":    func(d distances) graph.Vec { return d.squared(-0.5).Exp() },
		"gp_exponential_cov": func(d distances) graph.Vec { return d.times(-1).Exp() },
		"gp_matern32_cov":    matern32,
		"gp_matern52_cov":    matern52,
	} {
		t.Define(name, stationary(correlation), append(overPoints("real, real"),
			"(vector[], real, real[]) matrix", "(vector[], vector[], real, real[]) matrix")...)
	}
	t.Define("gp_periodic_cov", periodic, overPoints("real, real, real")...)
	t.Define("gp_dot_prod_cov", dotProductCovariance, overPoints("real")...)
}

// overPoints returns the signatures of a covariance between one or two arrays of points.
func overPoints(parameters string) []string {
	return []string{
		"(real[]|vector[], " + parameters + ") matrix",
		"(real[], real[], " + parameters + ") matrix",
		"(vector[], vector[], " + parameters + ") matrix",
	}
}

// pairs lists the pairs of points that a covariance matrix needs: with one
// array of points, only those below the diagonal.
type pairs struct {
	a, b      library.Value // a row for each point
	symmetric bool
}

// splitArguments returns the points of a call, and the given number of arguments after them.
func splitArguments(c *library.Call, parameters int) (pairs, []library.Value) {
	n := len(c.Args) - parameters
	points := func(x library.Value) library.Value {
		library.NotNaN.Require("the point", x)
		return byRows(x.Vec, x.Dims[0], library.Size(x.Dims[1:]))
	}
	p := pairs{points(c.Args[0]), points(c.Args[n-1]), n == 1}
	if p.len() > 0 {
		requireEqual("the sizes of the points", p.a.Cols(), p.b.Cols())
	}
	return p, c.Args[n:]
}

func (p pairs) len() int {
	n := count(p.a.Rows(), p.b.Rows())
	if p.symmetric {
		return (n - p.a.Rows()) / 2
	}
	return n
}

// each visits the pairs in order: pair k is point i of a and point j of b.
func (p pairs) each(visit func(k, i, j int)) {
	k, rows := 0, p.a.Rows()
	for j := range p.b.Rows() {
		i := 0
		if p.symmetric {
			i = j + 1
		}
		for ; i < rows; i, k = i+1, k+1 {
			visit(k, i, j)
		}
	}
}

// squaredGaps returns a matrix with a row for each pair and a column for each coordinate.
func (p pairs) squaredGaps() library.Value {
	g, n, coordinates := p.a.Graph(), p.len(), p.a.Cols()
	left, right := g.Zeros(count(n, coordinates)), g.Zeros(count(n, coordinates))
	for d := 0; d < coordinates && n > 0; d++ {
		a, b := p.a.Col(d).Elems(), p.b.Col(d).Elems()
		p.each(func(k, i, j int) { left.Elems()[d*n+k], right.Elems()[d*n+k] = a[i], b[j] })
	}
	return library.Matrix(n, coordinates, left.Sub(right).Square())
}

// covariance scales the correlation of each pair by the square of the magnitude.
func (p pairs) covariance(magnitude library.Value, correlations graph.Vec) library.Value {
	library.Positive.Require("the magnitude", magnitude)
	variance := magnitude.Square()
	values, n := correlations.Mul(variance), p.a.Rows()
	if !p.symmetric {
		return library.Matrix(n, p.b.Rows(), values)
	}
	out := library.DiagonalMatrix(variance.Broadcast(n))
	p.each(func(k, i, j int) { out.Elems()[j*n+i], out.Elems()[i*n+j] = values.Elems()[k], values.Elems()[k] })
	return out
}

// distances holds each pair's distance in length scales as sqrt(squares) × factor.
// Kept apart, squares is usually data, and its root costs nothing at run time.
type distances struct{ squares, factor graph.Vec }

func (d distances) times(c float64) graph.Vec   { return d.squares.Sqrt().Mul(d.factor.Scale(c)) }
func (d distances) squared(c float64) graph.Vec { return d.squares.Mul(d.factor.Square().Scale(c)) }

func (p pairs) distances(scale library.Value) distances {
	gaps := p.squaredGaps()
	switch {
	case scale.IsScalar():
		return distances{rowSums(gaps), scale.Inv()}
	case p.len() == 0:
		return distances{gaps.Vec, gaps.Graph().Const(1)}
	}
	requireEqual("the size of the points and the number of length scales", gaps.Cols(), scale.Len())
	return distances{times(gaps, scale.Square().Inv()), gaps.Graph().Const(1)}
}

func stationary(correlation func(distances) graph.Vec) library.Impl {
	return func(c *library.Call) library.Value {
		p, args := splitArguments(c, 2)
		library.Positive.Require("the length scale", args[1])
		return p.covariance(args[0], correlation(p.distances(args[1])))
	}
}

func matern32(d distances) graph.Vec {
	r := d.times(-math.Sqrt(3))
	return r.From(1).Mul(r.Exp())
}

func matern52(d distances) graph.Vec {
	r := d.times(-math.Sqrt(5))
	return r.From(1).Add(d.squared(5.0 / 3)).Mul(r.Exp())
}

// periodic is σ² exp(-2 sin²(π |x - x'| / period) / l²).
func periodic(c *library.Call) library.Value {
	p, args := splitArguments(c, 3)
	magnitude, scale, period := args[0], args[1], args[2]
	library.Positive.Require("the length scale", scale)
	library.Positive.Require("the period", period)
	sines := scalar.Sin(p.distances(period).times(math.Pi))
	return p.covariance(magnitude, sines.Square().Mul(scale.Square().Inv().Scale(-2)).Exp())
}

func dotProductCovariance(c *library.Call) library.Value {
	p, args := splitArguments(c, 1)
	library.NonnegativeFinite.Require("the intercept's scale", args[0])
	var products library.Value
	switch {
	case p.symmetric:
		products = algebra.Tcrossprod(p.a)
	case p.len() == 0:
		return library.Matrix(p.a.Rows(), p.b.Rows(), c.G.Zeros(0))
	default:
		products = algebra.Multiply(p.a, algebra.Transpose(p.b))
	}
	return products.With(products.Add(args[0].Square()))
}
