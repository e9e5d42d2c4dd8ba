package dist

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// defineGLMs adds the densities whose location is a linear predictor.
func defineGLMs(t *library.Table) {
	const linear = "matrix|row_vector, real|vector, vector"
	t.Define("normal_id_glm_lpdf", glm(1, normal.logDensity), "(real|vector, "+linear+", real|vector) real")
	t.Define("bernoulli_logit_glm_lpmf", glm(1, bernoulliLogit.logDensity), "(ints, "+linear+") real")
	t.Define("binomial_logit_glm_lpmf", glm(2, binomialLogit.logDensity), "(ints, ints, "+linear+") real")
	t.Define("poisson_log_glm_lpmf", glm(1, poissonLog.logDensity), "(ints, "+linear+") real")
	t.Define("neg_binomial_2_log_glm_lpmf", glm(1, negBinomialGLM.logDensity), "(ints, "+linear+", real) real")
	t.Define("bernoulli_logit_glm_rng", glm(0, bernoulliLogit.sample), "(matrix|row_vector, vector, vector) int[]")
	t.Define("ordered_logistic_glm_lpmf", func(c *library.Call) library.Value {
		return orderedLogistic(collapse(c, 1, 3, product(c.Args[1], c.Args[2].Vec)))
	}, "(ints, matrix|row_vector, vector, vector) real")
	t.Define("categorical_logit_glm_lpmf", categoricalGLM, "(ints, matrix|row_vector, vector, matrix) real")
}

// negBinomialGLM is neg_binomial_2_log, but for the terms that Stan drops from it.
var negBinomialGLM = &family{
	args: negBinomial2Log.args,
	density: func(d *density) {
		_, eta, phi := d.three()
		d.addCountConstant()
		if !d.call.Keeps(2) {
			d.add(phi.Mul(phi.Log()).Neg())
		}
		d.addNegBinomial(eta)
	},
}

// glm returns plain with the predictors, intercept and weights from a position on in place of its location.
func glm(position int, plain library.Impl) library.Impl {
	return func(c *library.Call) library.Value {
		x, alpha, beta := c.Args[position], c.Args[position+1], c.Args[position+2]
		eta := product(x, beta.Vec)
		for i, arg := range c.Args {
			if (i < position || i == position+1 || i > position+2) && !arg.IsScalar() && !eta.IsScalar() {
				requireSize("the size of a vectorised argument", arg.Len(), "the number of rows of predictors", eta.Len())
			}
		}
		if eta.IsScalar() {
			eta.Dims, eta.Base = alpha.Dims, alpha.Base
		}
		return plain(collapse(c, position, position+3, eta.With(alpha.Add(eta.Vec))))
	}
}

// product returns x × beta: a vector for a matrix x, and a scalar for a row.
func product(x library.Value, beta graph.Vec) library.Value {
	requireSize("the number of weights", beta.Len(), "the number of predictors", x.Cols())
	library.Finite.Require("the weight", library.Vector(beta))
	eta := x.MatVec(x.Rows(), beta)
	if len(x.Dims) == 1 {
		return library.Scalar(eta)
	}
	return library.Vector(eta)
}

// collapse returns c with v in place of its arguments at positions from to to-1.
func collapse(c *library.Call, from, to int, v library.Value) *library.Call {
	short := *c
	short.Args = slices.Concat(c.Args[:from], []library.Value{v}, c.Args[to:])
	short.Autodiff = c.Autodiff&(1<<from-1) | c.Autodiff>>to<<(from+1)
	if c.Autodiff&(1<<to-1<<from) != 0 {
		short.Autodiff |= 1 << from
	}
	return &short
}

func categoricalGLM(c *library.Call) library.Value {
	y, x, alpha, beta := c.Args[0], c.Args[1], c.Args[2], c.Args[3]
	rows, k, n := x.Rows(), alpha.Len(), x.Rows()
	requireSize("the number of columns of weights", beta.Cols(), "the number of intercepts", k)
	if len(x.Dims) == 1 {
		n = y.Len()
	} else if !y.IsScalar() {
		requireSize("the number of outcomes", y.Len(), "the number of rows of predictors", rows)
	}
	library.Finite.Require("the intercept", alpha)
	chosen, d := categories(y, k), newDensity(c, n)
	if n == 0 {
		return d.total()
	}
	columns := make([]graph.Vec, k)
	for j := range columns {
		columns[j] = product(x, beta.Col(j)).Add(alpha.At(j))
	}
	eta := library.Matrix(rows, k, c.G.Concat(columns...))
	d.add(rowLogSumExp(eta).Neg())
	if chosen.Known() {
		d.add(pick(eta.Vec, chosen.Scale(float64(rows)).Add(c.G.Sequence(rows, 0, 1))))
	} else { // so that each outcome depends on its own row alone
		d.add(each(c.G, n, func(i int) graph.Vec { return eta.Row(i % rows).Pick(chosen.At(i % chosen.Len())) }))
	}
	return d.total()
}

// rowLogSumExp works along whichever side of m is the longer, to keep the operations wide.
func rowLogSumExp(m library.Value) graph.Vec {
	if m.Rows() < m.Cols() {
		return each(m.Graph(), m.Rows(), func(i int) graph.Vec { return m.Row(i).LogSumExp() })
	}
	sum := m.Col(0)
	for j := 1; j < m.Cols(); j++ {
		sum = sum.LogAddExp(m.Col(j))
	}
	return sum
}
