package container

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func defineProducts(t *library.Table) {
	t.Define("rows_dot_product", dotsOf(asMatrix), "(vector, vector) vector", "(row_vector, row_vector) vector", "(matrix, matrix) vector")
	t.Define("columns_dot_product", dotsOf(algebra.Transpose), "(vector, vector) row_vector", "(row_vector, row_vector) row_vector", "(matrix, matrix) row_vector")
	t.Define("rows_dot_self", dotsOf(asMatrix), "("+linear+") vector")
	t.Define("columns_dot_self", dotsOf(algebra.Transpose), "("+linear+") row_vector")

	t.Define("tcrossprod", func(c *library.Call) library.Value { return algebra.Tcrossprod(c.Args[0]) }, "(matrix) matrix")
	t.Define("crossprod", func(c *library.Call) library.Value { return algebra.Crossprod(c.Args[0]) }, "(matrix) matrix")
	t.Define("multiply_lower_tri_self_transpose", func(c *library.Call) library.Value {
		return algebra.Tcrossprod(algebra.LowerTriangle(c.Args[0]))
	}, "(matrix) matrix")

	t.Define("add_diag", addDiagonal, "(matrix, real|"+anyVector+") matrix")
	t.Define("diag_pre_multiply", scaleRows, "("+anyVector+", matrix) matrix")
	t.Define("diag_post_multiply", scaleColumns, "(matrix, "+anyVector+") matrix")
	t.Define("quad_form_diag", quadFormDiagonal, "(matrix, "+anyVector+") matrix")
	t.Define("quad_form", quadForm, "(matrix, vector) real", "(matrix, matrix) matrix")
	t.Define("quad_form_sym", quadFormSymmetric, "(matrix, vector) real", "(matrix, matrix) matrix")

	t.Define("trace", func(c *library.Call) library.Value { return library.Scalar(c.Args[0].Diagonal().Sum()) }, "(matrix) real")
	t.Define("trace_dot", func(c *library.Call) library.Value { return traceOfProduct(c.Args[0], c.Args[1]) }, "(matrix, matrix) real")
	t.Define("trace_quad_form", traceQuadForm, "(matrix, vector|matrix) real")
	t.Define("trace_gen_quad_form", traceGeneralQuadForm, "(matrix, matrix, matrix) real")
}

// dotsOf gives the inner products of the rows of its two arguments, or of its one
// with itself, after orient has turned them.
func dotsOf(orient func(library.Value) library.Value) library.Impl {
	return func(c *library.Call) library.Value {
		a, b := c.Args[0], c.Args[len(c.Args)-1]
		requireSameShape(a, b)
		return library.Vector(rowSums(orient(a.With(a.Mul(b.Vec)))))
	}
}

// rowSums adds whole columns if there are few, since each is then one vector operation.
func rowSums(m library.Value) graph.Vec {
	const few = 32
	if m.Cols() == 0 || m.Cols() > min(few, m.Rows()) {
		return collect(m.Graph(), m.Rows(), func(i int) graph.Vec { return m.Row(i).Sum() })
	}
	sum := m.Col(0)
	for j := 1; j < m.Cols(); j++ {
		sum = sum.Add(m.Col(j))
	}
	return sum
}

func addDiagonal(c *library.Call) library.Value {
	m, d := c.Args[0], c.Args[1]
	old := m.Diagonal()
	if !d.IsScalar() {
		requireEqual("the sizes of the diagonal and the vector", old.Len(), d.Len())
	}
	out := c.G.Concat(m.Vec)
	for i, x := range old.Add(d.Vec).Elems() {
		out.Elems()[i*(m.Rows()+1)] = x
	}
	return m.With(out)
}

func scaleRows(c *library.Call) library.Value {
	d, m := c.Args[0], c.Args[1]
	requireEqual("the vector's size and the matrix's rows", d.Len(), m.Rows())
	return m.With(m.Mul(asColumns(d.Vec, m.Cols()).Vec))
}

func scaleColumns(c *library.Call) library.Value {
	m, d := c.Args[0], c.Args[1]
	requireEqual("the matrix's columns and the vector's size", m.Cols(), d.Len())
	return m.With(m.Mul(asRows(d.Vec, m.Rows()).Vec))
}

func quadFormDiagonal(c *library.Call) library.Value {
	m, d := c.Args[0], c.Args[1]
	algebra.RequireSquare(algebra.TheMatrix, m)
	requireEqual("the matrix's rows and the vector's size", m.Rows(), d.Len())
	return m.With(m.Mul(outer(d.Vec, d.Vec).Vec))
}

// sandwich returns b' a b.
func sandwich(a, b library.Value) library.Value {
	algebra.RequireSquare(algebra.TheMatrix, a)
	return algebra.Multiply(algebra.Transpose(b), algebra.Multiply(a, b))
}

func quadForm(c *library.Call) library.Value {
	a, b := c.Args[0], c.Args[1]
	if b.Base == types.Vector {
		return traceQuadForm(c)
	}
	return sandwich(a, b)
}

func quadFormSymmetric(c *library.Call) library.Value {
	algebra.RequireSymmetric(algebra.TheMatrix, c.Args[0])
	form := quadForm(c)
	if form.IsScalar() {
		return form
	}
	return algebra.Symmetrize(form)
}

func traceOfProduct(a, b library.Value) library.Value {
	b = algebra.Transpose(b)
	requireSameShape(a, b)
	return library.Scalar(dot(a.Vec, b.Vec))
}

func traceQuadForm(c *library.Call) library.Value {
	a, b := c.Args[0], asMatrix(c.Args[1])
	algebra.RequireSquare(algebra.TheMatrix, a)
	return library.Scalar(dot(b.Vec, algebra.Multiply(a, b).Vec))
}

func traceGeneralQuadForm(c *library.Call) library.Value {
	return traceOfProduct(c.Args[0], sandwich(c.Args[1], c.Args[2]))
}
