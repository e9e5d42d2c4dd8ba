package container

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
)

func defineSlices(t *library.Table) {
	const list = "A[]|" + anyVector
	t.Define("head", head, "("+list+", int) $1")
	t.Define("tail", tail, "("+list+", int) $1")
	t.Define("segment", segment, "("+list+", int, int) $1")
	t.Define("reverse", func(c *library.Call) library.Value { return reversed(c.Args[0]) }, "("+list+") $1")

	t.Define("block", block, "(matrix, int, int, int, int) matrix")
	t.Define("col", column, "(matrix, int) vector")
	t.Define("row", row, "(matrix, int) row_vector")
	t.Define("sub_col", subColumn, "(matrix, int, int, int) vector")
	t.Define("sub_row", subRow, "(matrix, int, int, int) row_vector")
	t.Define("diagonal", func(c *library.Call) library.Value { return library.Vector(c.Args[0].Diagonal()) }, "(matrix) vector")
	t.Define("symmetrize_from_lower_tri", func(c *library.Call) library.Value { return mirrored(c.Args[0]) }, "(matrix) matrix")
}

// span checks that n things from position start, counted from 1, are among
// those there are, and returns the start counted from 0.
func span(things string, start, n, available int) int {
	if n < 0 || start < 1 || start-1+n > available {
		graph.Failf("cannot take %s %d to %d of %d", things, start, start-1+n, available)
	}
	return start - 1
}

// items returns n elements of an array or vector, from position start.
func items(v library.Value, start, n int) library.Value {
	from := span("elements", start, n, v.Dims[0])
	out := library.Value{Dims: withLength(v.Dims, n), Base: v.Base}
	for _, field := range v.Fields {
		out.Fields = append(out.Fields, items(field, start, n))
	}
	if v.Fields == nil {
		stride := library.Size(v.Dims[1:])
		out.Vec = v.Slice(from*stride, (from+n)*stride)
	}
	return out
}

func head(c *library.Call) library.Value { return items(c.Args[0], 1, size(c.Args[1])) }

func tail(c *library.Call) library.Value {
	v, n := c.Args[0], size(c.Args[1])
	return items(v, v.Dims[0]-n+1, n)
}

func segment(c *library.Call) library.Value {
	return items(c.Args[0], c.Args[1].Int(), size(c.Args[2]))
}

func reversed(v library.Value) library.Value {
	out := library.Value{Dims: v.Dims, Base: v.Base}
	for _, field := range v.Fields {
		out.Fields = append(out.Fields, reversed(field))
	}
	if v.Fields == nil {
		last, stride := v.Dims[0]-1, library.Size(v.Dims[1:])
		out.Vec = v.Gather(v.Len(), func(k int) int { return (last-k/stride)*stride + k%stride })
	}
	return out
}

// submatrix returns the part of m whose first element is (i, j), counted from 1.
func submatrix(m library.Value, i, j, rows, cols int) library.Value {
	top, left, stride := span("rows", i, rows, m.Rows()), span("columns", j, cols, m.Cols()), m.Rows()
	if cols == 1 {
		return library.Matrix(rows, 1, m.Col(left).Slice(top, top+rows))
	}
	return rearranged(m.Vec, rows, cols, func(i, j int) int { return (left+j)*stride + top + i })
}

func block(c *library.Call) library.Value {
	return submatrix(c.Args[0], c.Args[1].Int(), c.Args[2].Int(), size(c.Args[3]), size(c.Args[4]))
}

func column(c *library.Call) library.Value {
	m := c.Args[0]
	return library.Vector(m.Col(span("columns", c.Args[1].Int(), 1, m.Cols())))
}

func row(c *library.Call) library.Value {
	m := c.Args[0]
	return library.Vector(m.Row(span("rows", c.Args[1].Int(), 1, m.Rows())))
}

func subColumn(c *library.Call) library.Value {
	return library.Vector(submatrix(c.Args[0], c.Args[1].Int(), c.Args[2].Int(), size(c.Args[3]), 1).Vec)
}

func subRow(c *library.Call) library.Value {
	return library.Vector(submatrix(c.Args[0], c.Args[1].Int(), c.Args[2].Int(), 1, size(c.Args[3])).Vec)
}

// mirrored returns the symmetric matrix with the lower triangle of m.
func mirrored(m library.Value) library.Value {
	algebra.RequireSquare(algebra.TheMatrix, m)
	n := m.Rows()
	return rearranged(m.Vec, n, n, func(i, j int) int { return min(i, j)*n + max(i, j) })
}
