package container

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
)

func defineShapes(t *library.Table) {
	measure := func(name string, of func(library.Value) int, signature string) {
		t.Define(name, func(c *library.Call) library.Value { return integer(c.G, of(c.Args[0])) }, signature)
	}
	measure("rows", library.Value.Rows, "("+linear+") int")
	measure("cols", library.Value.Cols, "("+linear+") int")
	measure("num_elements", library.Value.Len, "(T) int")
	measure("size", library.Value.Len, "(int|real|"+linear+") int")
	measure("size", func(v library.Value) int { return v.Dims[0] }, "(A[]) int")
	t.Define("dims", dims, "(T) int[]")

	t.Define("to_vector", flatten, "("+linear+"|real[]) vector")
	t.Define("to_row_vector", flatten, "("+linear+"|real[]) row_vector")
	t.Define("to_array_1d", flatten, "("+linear+") real[]")
	const deepest = 9 // as in Stan
	for commas := ""; len(commas) < deepest; commas += "," {
		t.Define("to_array_1d", flatten, "(int["+commas+"]) int[]", "(real["+commas+"]) real[]")
		t.Define("to_int", toInt, "(data real["+commas+"]) int["+commas+"]")
	}
	t.Define("to_int", toInt, "(data real) int")
	t.Define("to_array_2d", toArray2D, "(matrix) real[,]")
	t.Define("to_matrix", func(c *library.Call) library.Value { return asMatrix(c.Args[0]) }, "("+linear+") matrix")
	t.Define("to_matrix", stackRows, "(real[,]|row_vector[]) matrix")
	t.Define("to_matrix", reshape, "("+linear+"|real[], int, int) matrix", "("+linear+"|real[], int, int, int) matrix")
}

// dims stops at an empty array, whose elements have no sizes in Stan.
func dims(c *library.Call) library.Value {
	v := c.Args[0]
	if i := slices.Index(v.ArrayDims(), 0); i >= 0 {
		return integers(c.G, v.Dims[:i+1])
	}
	return integers(c.G, v.Dims)
}

func flatten(c *library.Call) library.Value { return library.Vector(c.Args[0].Vec) }

var truncation = graph.Step(1, func(x []float64) float64 { return math.Trunc(x[0]) + 0 })

func toInt(c *library.Call) library.Value {
	x := c.Args[0]
	library.NotNaN.Require("the argument", x)
	library.IntRange.Insist("the argument", x)
	return x.With(graph.Map(truncation, x.Vec))
}

func toArray2D(c *library.Call) library.Value {
	return c.Args[0].With(algebra.Transpose(c.Args[0]).Vec)
}

func stackRows(c *library.Call) library.Value {
	v := c.Args[0]
	if v.Dims[0] == 0 {
		return library.Matrix(0, 0, v.Vec)
	}
	return byRows(v.Vec, v.Dims[0], v.Dims[1])
}

// reshape fills a matrix column by column, or row by row if a fourth argument is 0.
func reshape(c *library.Call) library.Value {
	v, rows, cols := c.Args[0], size(c.Args[1]), size(c.Args[2])
	requireEqual("the number of elements and rows times columns", v.Len(), rows*cols)
	if len(c.Args) == 4 && c.Args[3].Int() == 0 {
		return byRows(v.Vec, rows, cols)
	}
	return library.Matrix(rows, cols, v.Vec)
}
