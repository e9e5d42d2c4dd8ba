package container

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func defineOperators(t *library.Table) {
	const ints = "(int, int) int"
	scaled := []string{"(real, real) real", "(real, " + linear + ") $2", "(" + linear + ", real) $1"}
	paired := append([]string{"(vector, vector) vector", "(row_vector, row_vector) row_vector", "(matrix, matrix) matrix"}, scaled...)

	t.Define("add", elementwise(graph.Vec.Add), append([]string{ints}, paired...)...)
	t.Define("subtract", elementwise(graph.Vec.Sub), append([]string{ints}, paired...)...)
	t.Define("elt_multiply", elementwise(graph.Vec.Mul), paired...)
	t.Define("elt_divide", elementwise(graph.Vec.Div), paired...)
	t.Define("multiply", elementwise(graph.Vec.Mul), scaled...)
	t.Define("divide", elementwise(graph.Vec.Div), scaled...)
	t.Define("elt_multiply", intProduct, ints)
	t.Define("multiply", intProduct, ints)
	t.Define("elt_divide", intDivision(quotient), ints)
	t.Define("divide", intDivision(quotient), ints)
	t.Define("modulus", intDivision(remainder), ints)

	t.Define("multiply", func(c *library.Call) library.Value { return algebra.Multiply(c.Args[0], c.Args[1]) }, "(matrix, matrix) matrix")
	t.Define("multiply", matrixTimesVector, "(matrix, vector) vector")
	t.Define("multiply", rowTimesMatrix, "(row_vector, matrix) row_vector")
	t.Define("multiply", dotProduct, "(row_vector, vector) real")
	t.Define("multiply", outerProduct, "(vector, row_vector) matrix")

	t.Define("minus", minus, "(T) I")
	t.Define("plus", first, "(int|real|"+linear+") $1")
	t.Define("transpose", first, "(vector) row_vector", "(row_vector) vector")
	t.Define("transpose", func(c *library.Call) library.Value { return algebra.Transpose(c.Args[0]) }, "(matrix) matrix")
}

func first(c *library.Call) library.Value { return c.Args[0] }

// elementwise applies op to two containers of one shape, or to a scalar and anything.
func elementwise(op func(a, b graph.Vec) graph.Vec) library.Impl {
	return func(c *library.Call) library.Value {
		a, b := &c.Args[0], &c.Args[1]
		shape := a
		if len(a.Dims) == 0 {
			shape = b
		} else if len(b.Dims) > 0 {
			requireSameShape(*a, *b)
		}
		return library.Value{Vec: op(a.Vec, b.Vec), Dims: shape.Dims, Base: shape.Base}
	}
}

// Ints are held as reals, so each operation adds 0 where it could leave -0.
var (
	quotient  = graph.Step(2, func(x []float64) float64 { return math.Trunc(x[0]/x[1]) + 0 })
	remainder = graph.Step(2, func(x []float64) float64 { return math.Mod(x[0], x[1]) + 0 })
)

func intProduct(c *library.Call) library.Value {
	return library.Scalar(c.Args[0].Mul(c.Args[1].Vec).Shift(0))
}

func intDivision(op *graph.Primitive) library.Impl {
	return func(c *library.Call) library.Value {
		c.Args[1].Abs().Require(1, math.Inf(1), func(int, float64) string { return "an int is divided by zero" })
		return library.Scalar(graph.Map(op, c.Args[0].Vec, c.Args[1].Vec))
	}
}

func minus(c *library.Call) library.Value {
	x := c.Args[0]
	if x.Base == types.Int {
		return x.With(x.From(0))
	}
	return x.With(x.Neg())
}

func matrixTimesVector(c *library.Call) library.Value {
	return library.Vector(times(c.Args[0], c.Args[1].Vec))
}

func rowTimesMatrix(c *library.Call) library.Value {
	row, m := c.Args[0], c.Args[1]
	requireEqual("the row vector's size and the matrix's rows", row.Len(), m.Rows())
	return library.Vector(times(algebra.Transpose(m), row.Vec))
}

// times returns the product of a matrix and a vector.
func times(m library.Value, x graph.Vec) graph.Vec {
	requireEqual("the matrix's columns and the vector's size", m.Cols(), x.Len())
	if m.Len() == 0 {
		return x.Graph().Zeros(m.Rows())
	}
	return m.MatVec(m.Rows(), x)
}

func dotProduct(c *library.Call) library.Value {
	return library.Scalar(dot(c.Args[0].Vec, c.Args[1].Vec))
}

func dot(a, b graph.Vec) graph.Vec {
	requireEqual("the two sizes", a.Len(), b.Len())
	if a.Len() == 0 {
		return a.Graph().Const(0)
	}
	return a.Dot(b)
}

func outerProduct(c *library.Call) library.Value { return outer(c.Args[0].Vec, c.Args[1].Vec) }

func outer(a, b graph.Vec) library.Value {
	m := asColumns(a, b.Len())
	return m.With(m.Mul(asRows(b, a.Len()).Vec))
}
