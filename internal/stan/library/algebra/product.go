package algebra

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// Multiply returns the matrix a b.
func Multiply(a, b library.Value) library.Value {
	requireProduct(a, b)
	k, g := productKernel{a.Rows(), a.Cols(), b.Cols()}, a.Graph()
	switch {
	case k.rows*k.depth*k.cols == 0:
		return library.Matrix(k.rows, k.cols, g.Zeros(k.rows*k.cols))
	case k.cols == 1:
		return library.Matrix(k.rows, 1, a.MatVec(k.rows, b.Vec))
	case k.rows == 1 && b.Known():
		return library.Matrix(1, k.cols, Transpose(b).MatVec(k.cols, a.Vec))
	case k.rows*k.depth*k.cols <= 64 && g.Recording():
		// So small a product costs less as scalars, which also batch across a loop.
		columns := make([]graph.Vec, k.cols)
		for j := range columns {
			columns[j] = a.MatVec(k.rows, b.Slice(j*k.depth, (j+1)*k.depth))
		}
		return library.Matrix(k.rows, k.cols, g.Concat(columns...))
	}
	return library.Matrix(k.rows, k.cols, g.Block(k.rows*k.cols, func([]bool) graph.Kernel { return k }, a.Vec, b.Vec))
}

type productKernel struct{ rows, depth, cols int }

func (k productKernel) left(x []float64) vec.Matrix  { return vec.AsMatrix(k.rows, k.depth, x) }
func (k productKernel) right(x []float64) vec.Matrix { return vec.AsMatrix(k.depth, k.cols, x) }

func (k productKernel) Forward(out []float64, in [][]float64) error {
	clear(out)
	vec.Gemm(vec.AsMatrix(k.rows, k.cols, out), 1, k.left(in[0]), false, k.right(in[1]), false)
	return nil
}

func (k productKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, in [][]float64) {
	adj := vec.AsMatrix(k.rows, k.cols, outAdj)
	if inAdj[0] != nil {
		vec.Gemm(k.left(inAdj[0]), 1, adj, false, k.right(in[1]), true)
	}
	if inAdj[1] != nil {
		vec.Gemm(k.right(inAdj[1]), 1, k.left(in[0]), true, adj, false)
	}
}

// Tcrossprod returns m m'.
func Tcrossprod(m library.Value) library.Value { return gram(m, m.Rows(), false) }

// Crossprod returns m' m.
func Crossprod(m library.Value) library.Value { return gram(m, m.Cols(), true) }

// gram returns op(m) op(m)', of order n. Its upper triangle is the very elements of its lower.
func gram(m library.Value, n int, transposed bool) library.Value {
	k := gramKernel{m.Rows(), m.Cols(), n, transposed}
	lower := m.Graph().Block(n*n, func([]bool) graph.Kernel { return k }, m.Vec)
	return library.Matrix(n, n, lower.Gather(n*n, func(i int) int { return max(i%n, i/n) + n*min(i%n, i/n) }))
}

// A gramKernel computes the lower triangle of op(A) op(A)'.
type gramKernel struct {
	rows, cols, order int
	transposed        bool
}

func (k gramKernel) Forward(out []float64, in [][]float64) error {
	clear(out)
	a := vec.AsMatrix(k.rows, k.cols, in[0])
	vec.GemmLower(vec.AsMatrix(k.order, k.order, out), 1, a, k.transposed, a, !k.transposed)
	return nil
}

func (k gramKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, in [][]float64) {
	adj := vec.AsMatrix(k.order, k.order, outAdj)
	vec.MirrorLower(adj)
	for i := range k.order {
		adj.Set(i, i, 2*adj.At(i, i))
	}
	a, aAdj := vec.AsMatrix(k.rows, k.cols, in[0]), vec.AsMatrix(k.rows, k.cols, inAdj[0])
	if k.transposed {
		vec.Gemm(aAdj, 1, a, false, adj, false)
	} else {
		vec.Gemm(aAdj, 1, adj, false, a, false)
	}
}

func matrixPower(c *library.Call) library.Value {
	m, exponent := c.Args[0], c.Args[1].Int()
	n := RequireSquare(TheMatrix, m)
	library.Nonnegative.Require("the power", c.Args[1])
	library.Finite.Require(TheMatrix, m)
	var power func(k int) library.Value
	power = func(k int) library.Value {
		switch {
		case k == 0:
			return library.Identity(c.G, n)
		case k == 1:
			return m
		case k%2 == 1:
			return Multiply(power(k-1), m)
		}
		root := power(k / 2)
		return Multiply(root, root)
	}
	return power(exponent)
}
