package algebra

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A factorization is a square matrix A in a form that makes solving easy.
type factorization interface {
	// factor takes the elements of A, which it may keep.
	factor(a []float64) error
	// solve replaces b with A⁻¹ b, or with A⁻ᵀ b.
	solve(b vec.Matrix, transposed bool)
	// pivots returns a triangular matrix and a sign that give the determinant: the sign times the
	// product of the diagonal, to the power.
	pivots() (triangle vec.Matrix, sign, power float64)
}

// A triangular matrix is its own factorization.
type triangular struct{ l vec.Matrix }

func newTriangular(n int) factorization { return &triangular{vec.Matrix{Rows: n, Cols: n, Stride: n}} }

func (f *triangular) factor(a []float64) error {
	f.l.Data = a
	return nil
}

func (f *triangular) solve(b vec.Matrix, transposed bool) {
	if transposed {
		vec.SolveLowerT(f.l, b)
	} else {
		vec.SolveLower(f.l, b)
	}
}

func (f *triangular) pivots() (vec.Matrix, float64, float64) { return f.l, 1, 1 }

// definite is A = L L'.
type definite struct{ l vec.Matrix }

func newDefinite(n int) factorization { return definite{vec.NewMatrix(n, n)} }

func (f definite) factor(a []float64) error {
	return choleskyKernel{f.l.Rows}.Forward(f.l.Data, [][]float64{a})
}

func (f definite) solve(b vec.Matrix, _ bool) {
	vec.SolveLower(f.l, b)
	vec.SolveLowerT(f.l, b)
}

func (f definite) pivots() (vec.Matrix, float64, float64) { return f.l, 1, 2 }

// LU is P A = L U, with partial pivoting. A singular matrix gives infinite or NaN solutions.
type LU struct {
	l, ut vec.Matrix // L with its unit diagonal, and U'
	swaps []int      // step j swaps rows j and swaps[j]
}

// NewLU returns room to factor matrices of order n.
func NewLU(n int) *LU { return &LU{vec.NewMatrix(n, n), vec.NewMatrix(n, n), make([]int, n)} }

func newGeneral(n int) factorization { return NewLU(n) }

// Factor factors the matrix whose columns are in a, finishing one column at a time.
func (f *LU) Factor(a []float64) {
	l, n := f.l, f.l.Rows
	copy(l.Data, a)
	for j := range n {
		column := l.Col(j)
		vec.SolveLowerVec(l, column[:j])
		vec.Gemm(l.Slice(j, j, n-j, 1), -1, l.Slice(j, 0, n-j, j), false, l.Slice(0, j, j, 1), false)
		f.swaps[j] = j
		for i := j + 1; i < n; i++ {
			if math.Abs(column[i]) > math.Abs(column[f.swaps[j]]) {
				f.swaps[j] = i
			}
		}
		swapRows(l, j, f.swaps[j])
		for i, u := range column[:j+1] {
			f.ut.Set(j, i, u)
		}
		if pivot := column[j]; pivot != 0 {
			vec.DivScalar(column[j+1:], column[j+1:], pivot)
		}
		column[j] = 1
	}
}

// Solve replaces b with A⁻¹ b.
func (f *LU) Solve(b vec.Matrix) {
	for j, other := range f.swaps {
		swapRows(b, j, other)
	}
	vec.SolveLower(f.l, b)
	vec.SolveLowerT(f.ut, b)
}

func (f *LU) factor(a []float64) error {
	f.Factor(a)
	return nil
}

func (f *LU) solve(b vec.Matrix, transposed bool) {
	if !transposed {
		f.Solve(b)
		return
	}
	vec.SolveLower(f.ut, b)
	vec.SolveLowerT(f.l, b)
	for j, other := range slices.Backward(f.swaps) {
		swapRows(b, j, other)
	}
}

func (f *LU) pivots() (triangle vec.Matrix, sign, power float64) {
	sign = 1
	for j, other := range f.swaps {
		if j != other {
			sign = -sign
		}
	}
	return f.ut, sign, 1
}

func swapRows(m vec.Matrix, a, b int) {
	for j := 0; j < m.Cols && a != b; j++ {
		column := m.Col(j)
		column[a], column[b] = column[b], column[a]
	}
}
