package algebra

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func defineSolves(t *library.Table) {
	for suffix, m := range map[string]method{"": general, "_spd": positiveDefinite, "_tri_low": lowerTriangular} {
		t.Define("mdivide_left"+suffix, func(c *library.Call) library.Value {
			return c.Args[1].With(m.solve(c.Args[0], c.Args[1], false).Vec)
		}, "(matrix, vector|matrix) $2")
		t.Define("mdivide_right"+suffix, func(c *library.Call) library.Value {
			requireProduct(c.Args[0], c.Args[1])
			return c.Args[0].With(Transpose(m.solve(c.Args[1], Transpose(c.Args[0]), !m.symmetric)).Vec)
		}, "(row_vector|matrix, matrix) $1")
	}
	t.Define("inverse", ofMatrix(general.inverse), "(matrix) matrix")
	t.Define("inverse_spd", ofMatrix(func(m library.Value) library.Value { return Symmetrize(positiveDefinite.inverse(m)) }), "(matrix) matrix")
	t.Define("chol2inv", ofMatrix(func(l library.Value) library.Value {
		RequireLowerTriangular(TheMatrix, l)
		return Crossprod(lowerTriangular.inverse(l))
	}), "(matrix) matrix")
}

// A method is a way to solve with one kind of matrix.
type method struct {
	require          func(name string, m library.Value) (order int)
	newFactorization func(order int) factorization
	symmetric        bool
}

var (
	general          = method{RequireSquare, newGeneral, false}
	positiveDefinite = method{RequireSymmetric, newDefinite, true}
	lowerTriangular  = method{RequireSquare, newTriangular, false}
)

// SolveLower returns l⁻¹ b, reading only the lower triangle of l.
func SolveLower(l, b library.Value) library.Value { return lowerTriangular.solve(l, b, false) }

func (m method) inverse(a library.Value) library.Value {
	return m.solve(a, library.Identity(a.Graph(), a.Rows()), false)
}

func (m method) solve(a, b library.Value, transposed bool) library.Value {
	n, cols := m.require(TheMatrix, a), b.Cols()
	requireProduct(a, b)
	return library.Matrix(n, cols, a.Graph().Block(n*cols, func(varies []bool) graph.Kernel {
		return &solveKernel{a: m.newFactorization(n), n: n, cols: cols, transposed: transposed, fixed: !varies[0]}
	}, a.Vec, b.Vec))
}

// A solveKernel computes X = op(A)⁻¹ B.
type solveKernel struct {
	a               factorization
	n, cols         int
	transposed      bool
	fixed, factored bool // a matrix that does not vary is factored once
	work            workspace
}

func (k *solveKernel) Forward(out []float64, in [][]float64) error {
	if !k.factored {
		if err := k.a.factor(in[0]); err != nil {
			return err
		}
		k.factored = k.fixed
	}
	copy(out, in[1])
	k.a.solve(vec.AsMatrix(k.n, k.cols, out), k.transposed)
	return nil
}

func (k *solveKernel) Reverse(inAdj [][]float64, outAdj, out []float64, _ [][]float64) {
	x, y := vec.AsMatrix(k.n, k.cols, out), vec.AsMatrix(k.n, k.cols, outAdj)
	k.a.solve(y, !k.transposed)
	vec.Add(inAdj[1], inAdj[1], y.Data)
	if inAdj[0] == nil {
		return
	}
	if k.transposed {
		x, y = y, x
	}
	aAdj := vec.AsMatrix(k.n, k.n, inAdj[0])
	switch _, isTriangular := k.a.(*triangular); {
	case !isTriangular:
		vec.Gemm(aAdj, -1, y, false, x, true)
	case k.cols == 1:
		for j, xj := range x.Data {
			vec.Axpy(aAdj.Col(j)[j:], -xj, y.Data[j:])
		}
	default:
		k.work.reset()
		outer := k.work.zeros(k.n, k.n)
		vec.GemmLower(outer, -1, y, false, x, true)
		addLower(aAdj, outer)
	}
}
