package dist

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A factoring checks a matrix argument, and returns its lower Cholesky factor.
type factoring func(name string, m library.Value) library.Value

func decompose(_ string, m library.Value) library.Value { return algebra.Cholesky(m) }

func alreadyFactored(name string, l library.Value) library.Value {
	algebra.RequireSquare(name, l)
	requireKind(syntax.CholeskyFactorCov, name, l)
	return l
}

// factorings go with the suffixes of the names of densities.
var factorings = map[string]factoring{"": decompose, "_cholesky": alreadyFactored}

const scaleMatrix = "the scale matrix"

// defineMultiNormal adds the normal and Student distributions of vectors.
func defineMultiNormal(t *library.Table) {
	for suffix, factor := range factorings {
		t.Define("multi_normal"+suffix+"_lpdf", factor.multiNormal, "(vectors, vectors, matrix) real")
		t.Define("multi_student_t"+suffix+"_lpdf", factor.multiStudent, "(vectors, real, vectors, matrix) real")
		t.Define("multi_gp"+suffix+"_lpdf", whole(factor.multiGP), "(matrix, matrix, vector) real")
		t.Define("multi_normal"+suffix+"_rng", func(c *library.Call) library.Value {
			return drawVectors(c, c.Args[0], factor(scaleMatrix, c.Args[1]), func() float64 { return 1 })
		}, "(vectors, matrix) rng(vector)")
		t.Define("multi_student_t"+suffix+"_rng", func(c *library.Call) library.Value {
			nu := c.Args[0]
			freedom.domain.Require(freedom.name, nu)
			return drawVectors(c, c.Args[1], factor(scaleMatrix, c.Args[2]), func() float64 {
				return random{c.Rand}.studentScale(nu.Float())
			})
		}, "(real, vectors, matrix) rng(vector)")
	}
	t.Define("multi_normal_prec_lpdf", multiNormalPrecision, "(vectors, vectors, matrix) real")
}

// vectorCount returns how many vectors are in v, a vector or an array of them.
func vectorCount(v library.Value) int {
	if len(v.Dims) == 1 {
		return 1
	}
	return v.Dims[0]
}

// vectorPairs matches outcomes to parameters, each a vector or an array of
// them. It returns the number of pairs and the size of a vector.
func vectorPairs(y, parameter library.Value) (n, k int) {
	n = vectorCount(y)
	if len(y.Dims) == 1 {
		n = vectorCount(parameter)
	} else if len(parameter.Dims) > 1 {
		requireSize("the number of outcomes", n, "the number of parameter vectors", parameter.Dims[0])
	}
	if n == 0 {
		return 0, 0
	}
	k = y.Len() / vectorCount(y)
	requireSize("the size of the outcome", k, "the size of the parameter", parameter.Len()/vectorCount(parameter))
	return n, k
}

// repeat returns copies of v, end to end, with n elements in all.
func repeat(v graph.Vec, n int) graph.Vec {
	if v.Len() == n {
		return v
	}
	return v.Gather(n, func(i int) int { return i % v.Len() })
}

// residuals returns a matrix with a column of y - mu for each observation.
func residuals(y, mu, scale library.Value) library.Value {
	n, k := vectorPairs(y, mu)
	if n > 0 {
		requireSize("the size of the outcome", k, "the size of the matrix", scale.Rows())
	}
	library.NotNaN.Require("the outcome", y)
	library.Finite.Require("the location", mu)
	return library.Matrix(scale.Rows(), n, repeat(y.Vec, n*k).Sub(repeat(mu.Vec, n*k)))
}

// halfLogDet returns half the log determinant of the matrix whose Cholesky factor is l.
func halfLogDet(l library.Value) graph.Vec { return l.Diagonal().Log().Sum() }

func (factor factoring) multiNormal(c *library.Call) library.Value {
	l := factor(scaleMatrix, c.Args[2])
	r := residuals(c.Args[0], c.Args[1], l)
	return normalVectors(c, algebra.SolveLower(l, r), halfLogDet(l).Neg())
}

func multiNormalPrecision(c *library.Call) library.Value {
	l := algebra.Cholesky(c.Args[2])
	r := residuals(c.Args[0], c.Args[1], l)
	return normalVectors(c, algebra.Multiply(algebra.Transpose(l), r), halfLogDet(l))
}

// normalVectors is the density of vectors that a linear map has made the standard normal columns of z.
func normalVectors(c *library.Call, z library.Value, logJacobian graph.Vec) library.Value {
	d := newDensity(c, z.Cols())
	d.addConstant(-float64(z.Rows()) * special.LogSqrt2Pi)
	d.addIf(logJacobian, 2)
	d.addTotal(z.Square().Scale(-0.5))
	return d.total()
}

func (factor factoring) multiStudent(c *library.Call) library.Value {
	nu, l := c.Args[1], factor(scaleMatrix, c.Args[3])
	freedom.domain.Require(freedom.name, nu)
	z := algebra.SolveLower(l, residuals(c.Args[0], c.Args[2], l))
	z = z.With(z.Square())
	d, k := newDensity(c, z.Cols()), float64(z.Rows())
	d.addStudentConstant(nu.Vec, k)
	d.addIf(halfLogDet(l).Neg(), 3)
	distances := each(c.G, z.Cols(), func(i int) graph.Vec { return z.Col(i).Sum() })
	d.add(distances.Div(nu.Vec).Log1p().Mul(nu.Shift(k).Scale(-0.5)))
	return d.total()
}

// multiGP takes each row of the outcome as normal, with the kernel matrix over that row's weight.
func (factor factoring) multiGP(d *density) {
	y, l, w := d.arguments[0], factor("the kernel matrix", d.arguments[1]), d.arguments[2]
	requireSize("the number of columns of the outcome", y.Cols(), "the size of the kernel matrix", l.Rows())
	requireSize("the number of rows of the outcome", y.Rows(), "the number of weights", w.Len())
	library.Finite.Require("the outcome", y)
	library.PositiveFinite.Require("the weight", w)
	z := algebra.SolveLower(l, algebra.Transpose(y))
	d.addConstant(-float64(y.Len()) * special.LogSqrt2Pi)
	d.addIf(halfLogDet(l).Scale(-float64(y.Rows())), 1)
	d.addLog(float64(y.Cols())/2, 2)
	d.add(z.Square().Mul(w.Gather(z.Len(), func(i int) int { return i / z.Rows() })).Scale(-0.5))
}

// drawVectors returns mu + l z × stretch() for each vector of mu, with z standard normal.
func drawVectors(c *library.Call, mu, l library.Value, stretch func() float64) library.Value {
	n, k := vectorCount(mu), l.Rows()
	if n > 0 {
		requireSize("the size of the location", mu.Len()/n, "the size of the matrix", k)
	}
	library.Finite.Require("the location", mu)
	z := make([]float64, 0, n*k)
	for range n {
		s := stretch()
		for range k {
			z = append(z, s*random{c.Rand}.normal())
		}
	}
	return mu.With(mu.Add(algebra.Multiply(l, library.Matrix(k, n, c.G.Consts(z))).Vec))
}
