package algebra

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// Cholesky returns the lower triangular L for which L L' = m. It rejects m unless it is symmetric
// and positive definite. As in Stan, only the lower triangle of m has a derivative.
func Cholesky(m library.Value) library.Value {
	n := RequireSymmetric(TheMatrix, m)
	factor := m.Graph().Block(n*n, func([]bool) graph.Kernel { return choleskyKernel{n} }, LowerTriangle(m).Vec)
	return LowerTriangle(library.Matrix(n, n, factor))
}

type choleskyKernel struct{ n int }

func (k choleskyKernel) Forward(out []float64, in [][]float64) error {
	copy(out, in[0])
	if !vec.Cholesky(vec.AsMatrix(k.n, k.n, out)) {
		return indefiniteError(TheMatrix)
	}
	return nil
}

func (k choleskyKernel) Reverse(inAdj [][]float64, outAdj, out []float64, _ [][]float64) {
	adj := vec.AsMatrix(k.n, k.n, outAdj)
	reverseCholesky(adj, vec.AsMatrix(k.n, k.n, out))
	for i := range k.n {
		adj.Set(i, i, adj.At(i, i)/2)
	}
	addLower(vec.AsMatrix(k.n, k.n, inAdj[0]), adj)
}

// reverseCholesky replaces adj, whose lower triangle is the adjoint of the factor l, with twice the
// symmetric adjoint of L L'. It undoes the factorisation by blocks, last first (Murray, 2016).
func reverseCholesky(adj, l vec.Matrix) {
	const leaf = 24
	n := l.Rows
	if n <= leaf {
		reverseCholeskyColumns(adj, l)
		return
	}
	h := n / 2
	top, side, rest := adj.Slice(0, 0, h, h), adj.Slice(h, 0, n-h, h), adj.Slice(h, h, n-h, n-h)
	lTop, lSide := l.Slice(0, 0, h, h), l.Slice(h, 0, n-h, h)
	reverseCholesky(rest, l.Slice(h, h, n-h, n-h))
	vec.Gemm(side, -1, rest, false, lSide, false)
	vec.SolveRightLower(lTop, side)
	sideT := adj.Slice(0, h, h, n-h)
	vec.Transpose(sideT, side)
	vec.GemmLower(top, -1, sideT, false, lSide, false)
	reverseCholesky(top, lTop)
}

// reverseCholeskyColumns takes the steps of reverseCholesky with blocks of one column.
func reverseCholeskyColumns(adj, l vec.Matrix) {
	for j := l.Cols - 1; j >= 0; j-- {
		column, below, scale := adj.Col(j), l.Col(j)[j+1:], 1/l.At(j, j)
		for i := j + 1; i < len(column); i++ {
			other := adj.Col(i)
			column[i] = (column[i] - vec.Dot(below, other[j+1:])) * scale
			other[j] = column[i]
		}
		column[j] = (column[j] - vec.Dot(below, column[j+1:])) * scale
	}
}
