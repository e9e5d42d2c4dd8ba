package constraint

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/types"
	"github.com/bayesq/bayesq/internal/vec"
)

// The types whose elements have a fixed sum all start from the Helmert basis: the orthonormal
// vectors (1, ..., 1, -k, 0, ..., 0) / √(k(k+1)), which span the vectors that sum to zero.

var sumToZeroVector = transform{
	freeSize: func(rows, _ int) int { return requireNonempty("a vector that sums to zero", rows) - 1 },
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		return helmert{s.count, s.rows}.expand(x), x.Graph().Zeros(0)
	},
	unconstrain: func(s shape, y graph.Vec) graph.Vec { return helmert{s.count, s.rows}.project(y) },
	validate:    func(name string, v library.Value) { requireSums(name, "column", v, 0) },
}

// sumToZeroMatrix expands the columns and then the rows. Stan puts the first of each last.
var sumToZeroMatrix = transform{
	freeSize: func(rows, cols int) int {
		requireNonempty("a matrix that sums to zero", rows*cols)
		return (rows - 1) * (cols - 1)
	},
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		y := helmert{s.count * (s.cols - 1), s.rows}.expand(x)
		y = helmert{s.count * s.rows, s.cols}.expand(shape{s.count, s.rows, s.cols - 1}.transpose(y))
		return s.roll(s.transposed().transpose(y), 1, 1), x.Graph().Zeros(0)
	},
	unconstrain: func(s shape, y graph.Vec) graph.Vec {
		x := helmert{s.count * s.rows, s.cols}.project(s.transpose(s.roll(y, s.rows-1, s.cols-1)))
		return helmert{s.count * (s.cols - 1), s.rows}.project(shape{s.count, s.cols - 1, s.rows}.transpose(x))
	},
	validate: func(name string, m library.Value) {
		requireSums(name, "column", m, 0)
		requireSums(name, "row", algebra.Transpose(m), 0)
	},
}

// columnStochastic makes each column the softmax of a vector that sums to zero. A simplex is its
// case of one column.
var columnStochastic = transform{
	freeSize: func(rows, cols int) int { return (requireNonempty("a simplex", rows) - 1) * cols },
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		g, h := x.Graph(), helmert{s.count * s.cols, s.rows}
		// Models often take the logarithm of a simplex, which then costs nothing.
		logs := g.Block(h.count*h.size, func([]bool) graph.Kernel { return newLogSimplexKernel(h) }, x)
		return logs.Exp(), g.Concat(logs, g.Const(float64(h.count)/2*vec.Log(float64(h.size))))
	},
	unconstrain: func(s shape, y graph.Vec) graph.Vec { return helmert{s.count * s.cols, s.rows}.project(y.Log()) },
	validate: func(name string, m library.Value) {
		library.Nonnegative.Require(name, m)
		requireSums(name, "column", m, 1)
	},
}

var rowStochastic = transform{
	freeSize: func(rows, cols int) int { return columnStochastic.freeSize(cols, rows) },
	constrain: func(s shape, x graph.Vec) (elems, logJacobian graph.Vec) {
		elems, logJacobian = columnStochastic.constrain(s.transposed(), shape{s.count, s.rows, s.cols - 1}.transpose(x))
		return s.transposed().transpose(elems), logJacobian
	},
	unconstrain: func(s shape, y graph.Vec) graph.Vec {
		return shape{s.count, s.cols - 1, s.rows}.transpose(columnStochastic.unconstrain(s.transposed(), s.transpose(y)))
	},
	validate: func(name string, m library.Value) {
		library.Nonnegative.Require(name, m)
		requireSums(name, "row", algebra.Transpose(m), 1)
	},
}

// requireSums checks the sum of each column of m, which messages call a part of name.
func requireSums(name, part string, m library.Value, want float64) {
	if m.Cols() == 0 {
		return
	}
	requireNear(eachItem(m.Cols(), m.Vec, graph.Vec.Sum), want, func(i int) string {
		if m.Base != types.Matrix {
			return "the sum of " + name
		}
		return fmt.Sprintf("the sum of %s %d of %s", part, i+1, name)
	})
}

func (s shape) transposed() shape { return shape{s.count, s.cols, s.rows} }

// transpose transposes each of the matrices in v.
func (s shape) transpose(v graph.Vec) graph.Vec {
	return eachItem(s.count, v, func(m graph.Vec) graph.Vec { return algebra.Transpose(library.Matrix(s.rows, s.cols, m)).Vec })
}

// roll moves the first rows and columns of each of the matrices in v to its end.
func (s shape) roll(v graph.Vec, rows, cols int) graph.Vec {
	return eachItem(s.count, v, func(m graph.Vec) graph.Vec {
		return m.Gather(m.Len(), func(i int) int { return (i%s.rows+rows)%s.rows + (i/s.rows+cols)%s.cols*s.rows })
	})
}

// helmert is the basis for count vectors of one size, each with size-1 coordinates.
type helmert struct{ count, size int }

// expand returns the vectors that have the coordinates x.
func (h helmert) expand(x graph.Vec) graph.Vec {
	return x.Graph().Block(h.count*h.size, func([]bool) graph.Kernel { return newHelmertKernel(h) }, x)
}

// project returns the coordinates of y, less its mean.
func (h helmert) project(y graph.Vec) graph.Vec {
	return y.Graph().Block(h.count*(h.size-1), func([]bool) graph.Kernel { return projectKernel{newHelmertKernel(h)} }, y)
}

type helmertKernel struct {
	helmert
	weights []float64 // 1/√(k(k+1)), from k = 1
}

func newHelmertKernel(h helmert) helmertKernel {
	weights := make([]float64, h.size-1)
	for i := range weights {
		weights[i] = 1 / math.Sqrt(float64(i+1)*float64(i+2))
	}
	return helmertKernel{h, weights}
}

// addVectors adds to y the vectors that have the coordinates x.
func (k helmertKernel) addVectors(y, x []float64) {
	for item := range k.count {
		x, y, later := x[item*(k.size-1):], y[item*k.size:], 0.0
		for i, weight := range slices.Backward(k.weights) {
			w := float64(weight * x[i])
			y[i+1] += math.FMA(-float64(i+1), w, later)
			later += w
		}
		y[0] += later
	}
}

// addCoordinates adds to x the coordinates of y. It is the transpose of addVectors.
func (k helmertKernel) addCoordinates(x, y []float64) {
	for item := range k.count {
		x, y, earlier := x[item*(k.size-1):], y[item*k.size:], 0.0
		for i, weight := range k.weights {
			earlier += y[i]
			x[i] = math.FMA(weight, math.FMA(-float64(i+1), y[i+1], earlier), x[i])
		}
	}
}

func (k helmertKernel) Forward(out []float64, in [][]float64) error {
	clear(out)
	k.addVectors(out, in[0])
	return nil
}

func (k helmertKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	k.addCoordinates(inAdj[0], outAdj)
}

type projectKernel struct{ basis helmertKernel }

func (k projectKernel) Forward(out []float64, in [][]float64) error {
	clear(out)
	k.basis.addCoordinates(out, in[0])
	return nil
}

func (k projectKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	k.basis.addVectors(inAdj[0], outAdj)
}

// A logSimplexKernel computes the log softmax of each vector of a helmertKernel.
type logSimplexKernel struct {
	basis              helmertKernel
	exps, totals, logs []float64
}

func newLogSimplexKernel(h helmert) logSimplexKernel {
	return logSimplexKernel{newHelmertKernel(h), make([]float64, h.count*h.size), make([]float64, h.count), make([]float64, h.count)}
}

func (k logSimplexKernel) Forward(out []float64, in [][]float64) error {
	clear(out)
	k.basis.addVectors(out, in[0])
	z, exps := vec.AsMatrix(k.basis.size, k.basis.count, out), vec.AsMatrix(k.basis.size, k.basis.count, k.exps)
	for j := range z.Cols {
		vec.AddScalar(z.Col(j), z.Col(j), -slices.Max(z.Col(j)))
	}
	vec.ExpTo(k.exps, out)
	for j := range z.Cols {
		k.totals[j] = vec.Sum(exps.Col(j))
	}
	vec.LogTo(k.logs, k.totals)
	for j, logTotal := range k.logs {
		vec.AddScalar(z.Col(j), z.Col(j), -logTotal)
	}
	return nil
}

func (k logSimplexKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	for j, total := range k.totals {
		adj := outAdj[j*k.basis.size:][:k.basis.size]
		vec.Axpy(adj, -vec.Sum(adj)/total, k.exps[j*k.basis.size:])
	}
	k.basis.addCoordinates(inAdj[0], outAdj)
}
