package container

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func defineConstructors(t *library.Table) {
	for _, kind := range []struct{ suffix, result string }{
		{"_array", "real[]"}, {"_int_array", "int[]"}, {"_vector", "vector"}, {"_row_vector", "row_vector"},
	} {
		t.Define("zeros"+kind.suffix, filled(0), "(int) "+kind.result)
		t.Define("ones"+kind.suffix, filled(1), "(int) "+kind.result)
		t.Define("one_hot"+kind.suffix, oneHot, "(int, int) "+kind.result)
		if kind.result != "int[]" {
			t.Define("linspaced"+kind.suffix, linspaced, "(int, real, real) "+kind.result)
		}
	}
	t.Define("linspaced_int_array", linspacedInts, "(int, int, int) int[]")
	t.Define("uniform_simplex", uniformSimplex, "(int) vector")
	t.Define("identity_matrix", func(c *library.Call) library.Value { return library.Identity(c.G, size(c.Args[0])) }, "(int) matrix")
	t.Define("diag_matrix", func(c *library.Call) library.Value { return library.DiagonalMatrix(c.Args[0].Vec) }, "(vector) matrix")

	t.Define("rep_array", repeat, "(A, int) A[]", "(A, int, int) A[,]", "(A, int, int, int) A[,,]")
	t.Define("rep_vector", repeat, "(real, int) vector")
	t.Define("rep_row_vector", repeat, "(real, int) row_vector")
	t.Define("rep_matrix", repeat, "(real, int, int) matrix")
	t.Define("rep_matrix", repeatVector, "("+anyVector+", int) matrix")

	t.Define("append_array", func(c *library.Call) library.Value { return appendArray(c.G, c.Args[0], c.Args[1]) }, "(A[], A[]) A[]")
	t.Define("append_row", concatenate, "(real|vector, vector) vector", "(vector, real) vector")
	t.Define("append_col", concatenate, "(real|row_vector, row_vector) row_vector", "(row_vector, real) row_vector")
	t.Define("append_row", appendRows, "(row_vector|matrix, row_vector|matrix) matrix")
	t.Define("append_col", appendColumns, "(vector|matrix, vector|matrix) matrix")
}

func filled(x float64) library.Impl {
	return func(c *library.Call) library.Value { return library.Vector(c.G.Const(x).Broadcast(size(c.Args[0]))) }
}

func oneHot(c *library.Call) library.Value {
	n, hot := size(c.Args[0]), c.Args[1]
	library.Domain{Lo: 1, Hi: float64(n), Words: "between 1 and the size"}.Insist("the position", hot)
	return library.Vector(c.G.Sequence(n, 1, 1).Eq(hot.Vec))
}

func requireRange(low, high library.Value) {
	library.Finite.Require("the lower end", low)
	library.Finite.Require("the upper end", high)
	library.Nonnegative.Require("the upper end minus the lower", library.Scalar(high.Sub(low.Vec)))
}

// linspaced ends exactly on the upper end, which is also the only value if there is one.
func linspaced(c *library.Call) library.Value {
	n, low, high := size(c.Args[0]), c.Args[1], c.Args[2]
	requireRange(low, high)
	if n <= 1 {
		return library.Vector(high.Broadcast(n))
	}
	step := high.Sub(low.Vec).Div(c.G.Const(float64(n - 1)))
	return library.Vector(c.G.Concat(c.G.Sequence(n-1, 0, 1).Mul(step).Add(low.Vec), high.Vec))
}

// linspacedInts keeps the steps equal, as Stan does: it repeats each value if
// there are too few, and may stop short of the upper end.
func linspacedInts(c *library.Call) library.Value {
	n, low, high := size(c.Args[0]), c.Args[1].Int(), c.Args[2].Int()
	requireRange(c.Args[1], c.Args[2])
	if n == 1 {
		low = high
	}
	span := high - low
	step, repeats := span/max(n-1, 1), 1
	if span+1 < n {
		step, repeats = 1, (n+span)/(span+1)
	}
	out := c.G.Zeros(n)
	for i := range n {
		out.Elems()[i] = graph.Number(float64(low + i/repeats*step))
	}
	return library.Vector(out)
}

func uniformSimplex(c *library.Call) library.Value {
	library.Positive.Require("the size", c.Args[0])
	return filled(1 / c.Args[0].Float())(c)
}

func repeat(c *library.Call) library.Value {
	var dims []int
	for _, arg := range c.Args[1:] {
		dims = append(dims, size(arg))
	}
	return repeated(c.G, c.Args[0], dims)
}

func repeated(g *graph.Graph, v library.Value, dims []int) library.Value {
	out := library.Value{Dims: slices.Concat(dims, v.Dims), Base: v.Base}
	for _, field := range v.Fields {
		out.Fields = append(out.Fields, repeated(g, field, dims))
	}
	if v.Fields == nil {
		out.Vec = g.Zeros(count(out.Dims...))
		for rest := out.Elems(); len(rest) > 0; {
			rest = rest[copy(rest, v.Elems()):]
		}
	}
	return out
}

func repeatVector(c *library.Call) library.Value {
	if c.Args[0].Base == types.Vector {
		return asColumns(c.Args[0].Vec, size(c.Args[1]))
	}
	return asRows(c.Args[0].Vec, size(c.Args[1]))
}

func appendArray(g *graph.Graph, a, b library.Value) library.Value {
	switch {
	case a.Dims[0] == 0:
		return b
	case b.Dims[0] == 0:
		return a
	case !library.SameDims(a.Dims[1:], b.Dims[1:]):
		graph.Failf("the arrays' elements must have one size, got %s and %s", library.ShowDims(a.Dims[1:]), library.ShowDims(b.Dims[1:]))
	}
	out := library.Value{Vec: g.Concat(a.Vec, b.Vec), Dims: withLength(a.Dims, a.Dims[0]+b.Dims[0]), Base: a.Base}
	for i := range a.Fields {
		out.Fields = append(out.Fields, appendArray(g, a.Fields[i], b.Fields[i]))
	}
	return out
}

// withLength returns dims with another first size.
func withLength(dims []int, n int) []int { return append([]int{n}, dims[1:]...) }

func concatenate(c *library.Call) library.Value {
	return library.Vector(c.G.Concat(c.Args[0].Vec, c.Args[1].Vec))
}

func appendColumns(c *library.Call) library.Value {
	a, b := c.Args[0], c.Args[1]
	requireEqual("the numbers of rows", a.Rows(), b.Rows())
	return library.Matrix(a.Rows(), a.Cols()+b.Cols(), c.G.Concat(a.Vec, b.Vec))
}

func appendRows(c *library.Call) library.Value {
	a, b := c.Args[0], c.Args[1]
	requireEqual("the numbers of columns", a.Cols(), b.Cols())
	return byRows(c.G.Concat(algebra.Transpose(a).Vec, algebra.Transpose(b).Vec), a.Rows()+b.Rows(), a.Cols())
}
