// Package algebra defines Stan's linear algebra: products, solves, determinants, factorisations
// and the matrix exponential.
//
// Each algorithm is one block of the graph, with a reverse rule from Giles (2008) unless it says
// otherwise. All are built on package vec, so that they give the same bits on every processor. The
// functions here take a vector as a matrix of one column, and a row vector as one of one row.
package algebra

import (
	"strings"

	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// Define adds the functions of this package to t.
func Define(t *library.Table) {
	defineSolves(t)
	defineDeterminants(t)
	defineEigen(t)
	defineQR(t)
	defineSVD(t)
	defineExponential(t)
	t.Define("matrix_power", matrixPower, "(matrix, int) matrix")
	t.Define("cholesky_decompose", ofMatrix(Cholesky), "(matrix) matrix")
}

// TheMatrix names the argument of a function of one matrix, in messages.
const TheMatrix = "the matrix"

func ofMatrix(f func(m library.Value) library.Value) library.Impl {
	return func(c *library.Call) library.Value { return f(c.Args[0]) }
}

// defineParts defines the function whole, which returns a tuple of type result, and a function for each member.
func defineParts(t *library.Table, f func(m library.Value) library.Value, whole string, parts ...part) {
	var results []string
	for i, p := range parts {
		t.Define(p.name, func(c *library.Call) library.Value { return f(c.Args[0]).Fields[i] }, "(matrix) "+p.result)
		results = append(results, p.result)
	}
	t.Define(whole, ofMatrix(f), "(matrix) tuple("+strings.Join(results, ", ")+")")
}

type part struct{ name, result string }

// Transpose returns m'.
func Transpose(m library.Value) library.Value {
	rows, cols := m.Rows(), m.Cols()
	if rows == 1 || cols == 1 {
		return library.Matrix(cols, rows, m.Vec)
	}
	return library.Matrix(cols, rows, m.Gather(rows*cols, func(i int) int { return i/cols + i%cols*rows }))
}

// LowerTriangle returns m with zeros above the diagonal.
func LowerTriangle(m library.Value) library.Value {
	lower := m.With(m.Graph().Concat(m.Vec))
	for j := range m.Cols() {
		clear(lower.Col(j).Elems()[:min(j, m.Rows())])
	}
	return lower
}

// Symmetrize returns (m + m') / 2.
func Symmetrize(m library.Value) library.Value { return m.With(m.Add(Transpose(m).Vec).Scale(0.5)) }

// A workspace hands out matrices, and allocates only until it has grown to a kernel's needs.
type workspace struct {
	data []float64
	used int
}

// reset takes back every matrix, and makes room for as many.
func (w *workspace) reset() {
	if w.used > len(w.data) {
		w.data = make([]float64, w.used)
	}
	w.used = 0
}

func (w *workspace) zeros(rows, cols int) vec.Matrix {
	start := w.used
	w.used += rows * cols
	if w.used > len(w.data) {
		return vec.NewMatrix(rows, cols)
	}
	clear(w.data[start:w.used])
	return vec.AsMatrix(rows, cols, w.data[start:])
}

func (w *workspace) identity(rows, cols int) vec.Matrix {
	m := w.zeros(rows, cols)
	addToDiagonal(m, 1)
	return m
}

func (w *workspace) copyOf(rows, cols int, data []float64) vec.Matrix {
	m := w.zeros(rows, cols)
	copy(m.Data, data)
	return m
}

func (w *workspace) transpose(a vec.Matrix) vec.Matrix {
	m := w.zeros(a.Cols, a.Rows)
	vec.Transpose(m, a)
	return m
}

// product returns op(a) op(b), as in [vec.Gemm].
func (w *workspace) product(a vec.Matrix, transA bool, b vec.Matrix, transB bool) vec.Matrix {
	rows, cols := a.Rows, b.Cols
	if transA {
		rows = a.Cols
	}
	if transB {
		cols = b.Rows
	}
	m := w.zeros(rows, cols)
	vec.Gemm(m, 1, a, transA, b, transB)
	return m
}

func addToDiagonal(m vec.Matrix, x float64) {
	for i := range min(m.Rows, m.Cols) {
		m.Data[i*(m.Stride+1)] += x
	}
}

// addLower adds the lower triangle of a to that of dst.
func addLower(dst, a vec.Matrix) {
	for j := range a.Cols {
		column := dst.Col(j)[j:]
		vec.Add(column, column, a.Col(j)[j:])
	}
}

// sortColumns orders keys so that none comes before another that it should follow, and moves the
// columns of the matrices with them.
func sortColumns(keys []float64, before func(a, b float64) bool, matrices ...vec.Matrix) {
	for i := range keys {
		first := i
		for j := i + 1; j < len(keys); j++ {
			if before(keys[j], keys[first]) {
				first = j
			}
		}
		keys[i], keys[first] = keys[first], keys[i]
		for _, m := range matrices {
			a, b := m.Col(i), m.Col(first)
			for k := range a {
				a[k], b[k] = b[k], a[k]
			}
		}
	}
}
