// Package container defines Stan's arithmetic operators, and the functions of
// arrays, vectors and matrices that need no factorisation.
package container

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// Define adds the package's functions to t.
func Define(t *library.Table) {
	defineOperators(t)
	defineConstructors(t)
	defineShapes(t)
	defineSlices(t)
	defineReductions(t)
	defineSorting(t)
	defineProducts(t)
	defineSparse(t)
	defineCovariances(t)
}

// Parts of signatures.
const (
	anyVector = "vector|row_vector"
	sequence  = "real[]|vector|row_vector"
	linear    = "vector|row_vector|matrix"
)

// size returns an argument that is a size.
func size(arg library.Value) int {
	n := arg.Int()
	if n < 0 {
		graph.Failf("a size is %d, but it must be at least 0", n)
	}
	return n
}

// count returns the number of elements in a new value of these dimensions.
func count(dims ...int) int {
	n := 1.0
	for _, d := range dims {
		n *= float64(d)
	}
	if n > math.MaxInt32 {
		graph.Failf("a result of size %s is too large", library.ShowDims(dims))
	}
	return int(n)
}

func integer(g *graph.Graph, n int) library.Value { return library.Scalar(g.Const(float64(n))) }

func integers(g *graph.Graph, list []int) library.Value {
	out := g.Zeros(len(list))
	for i, n := range list {
		out.Elems()[i] = graph.Number(float64(n))
	}
	return library.Vector(out)
}

func requireEqual(what string, a, b int) {
	if a != b {
		graph.Failf("%s must be equal, got %d and %d", what, a, b)
	}
}

func requireSameShape(a, b library.Value) {
	if a.Rows() != b.Rows() || a.Cols() != b.Cols() {
		graph.Failf("the sizes must match, got %s and %s", library.ShowDims(a.Dims), library.ShowDims(b.Dims))
	}
}

func requireElements(v library.Value) {
	if v.Len() == 0 {
		graph.Failf("the argument must not be empty")
	}
}

// rearranged returns the matrix whose element (i, j) is element from(i, j) of v.
func rearranged(v graph.Vec, rows, cols int, from func(i, j int) int) library.Value {
	return library.Matrix(rows, cols, v.Gather(count(rows, cols), func(k int) int { return from(k%rows, k/rows) }))
}

// byRows returns the matrix whose rows lie end to end in v.
func byRows(v graph.Vec, rows, cols int) library.Value {
	if rows == 1 || cols == 1 {
		return library.Matrix(rows, cols, v)
	}
	return rearranged(v, rows, cols, func(i, j int) int { return i*cols + j })
}

// asMatrix returns a vector, row vector or matrix as a matrix.
func asMatrix(m library.Value) library.Value { return library.Matrix(m.Rows(), m.Cols(), m.Vec) }

// asColumns returns the matrix that has v in each of its columns.
func asColumns(v graph.Vec, cols int) library.Value {
	return rearranged(v, v.Len(), cols, func(i, _ int) int { return i })
}

// asRows returns the matrix that has v in each of its rows.
func asRows(v graph.Vec, rows int) library.Value {
	return rearranged(v, rows, v.Len(), func(_, j int) int { return j })
}

// collect returns the n scalars that item gives, computed as one batch.
func collect(g *graph.Graph, n int, item func(i int) graph.Vec) graph.Vec {
	out := g.Zeros(n)
	g.Loop(n, func(i int) { out.Elems()[i] = item(i).Elems()[0] })
	return out
}
