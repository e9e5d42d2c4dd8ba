// Package library holds what Stan's built-in functions are written with:
// values, calls, argument checks and the table of definitions. The functions
// are in the packages below it, and package standard gathers them.
package library

import (
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A Value is a Stan value of any type; ints are held as reals. Functions never
// change their arguments, and may return values that share their memory.
type Value struct {
	// Vec holds the elements: arrays outermost index first, and each matrix
	// column by column.
	graph.Vec
	// Dims are the array sizes, then the length of a vector or the rows and
	// columns of a matrix. They are shared: never write to them.
	Dims []int
	// Fields are the members of a tuple. In an array of tuples, each member is
	// an array: its Dims start with the tuple's.
	Fields []Value
	// Base is set on arguments. A result's is set from its signature.
	Base types.Base
}

// Scalar returns the int or real in v, which has length 1.
func Scalar(v graph.Vec) Value { return Value{Vec: v, Base: types.Real} }

// Vector returns v as a vector, a row vector or an array of scalars.
func Vector(v graph.Vec) Value { return Value{Vec: v, Dims: Length(v.Len()), Base: types.Vector} }

// lengths has the Dims of short sequences, which loops would otherwise allocate again and again.
var lengths = func() (all [1024]int) {
	for n := range all {
		all[n] = n
	}
	return all
}()

// Length returns the Dims of a sequence of n elements.
func Length(n int) []int {
	if n < len(lengths) {
		return lengths[n : n+1 : n+1]
	}
	return []int{n}
}

// Matrix returns the matrix whose columns are in v.
func Matrix(rows, cols int, v graph.Vec) Value {
	return Value{Vec: v, Dims: []int{rows, cols}, Base: types.Matrix}
}

// DiagonalMatrix returns the square matrix that has v on its diagonal, and zeros elsewhere.
func DiagonalMatrix(v graph.Vec) Value {
	n := v.Len()
	m := v.Graph().Zeros(n * n)
	for i, r := range v.Elems() {
		m.Elems()[i*(n+1)] = r
	}
	return Matrix(n, n, m)
}

// Identity returns the identity matrix of order n.
func Identity(g *graph.Graph, n int) Value { return DiagonalMatrix(g.Const(1).Broadcast(n)) }

// Tuple returns the tuple of the given members.
func Tuple(members ...Value) Value { return Value{Fields: members, Base: types.Tuple} }

// With returns a value of v's shape with other elements.
func (v Value) With(elems graph.Vec) Value {
	v.Vec = elems
	return v
}

// IsScalar reports whether v is an int or a real, and not a container of one.
func (v Value) IsScalar() bool { return len(v.Dims) == 0 && v.Fields == nil }

// Int returns the int in v. One that depends on a parameter abandons a trace.
func (v Value) Int() int { return int(v.Float()) }

// Ints is [Value.Int] for an array.
func (v Value) Ints() []int {
	ints := make([]int, v.Len())
	for i, x := range v.Floats() {
		ints[i] = int(x)
	}
	return ints
}

// ArrayDims returns the sizes of v's array dimensions.
func (v Value) ArrayDims() []int { return v.Dims[:len(v.Dims)-v.Base.Rank()] }

// Rows returns the rows of a matrix or vector, or of those in an array.
func (v Value) Rows() int {
	if v.Base == types.RowVector {
		return 1
	}
	return v.Dims[len(v.Dims)-v.Base.Rank()]
}

// Cols returns the columns of a matrix or vector, or of those in an array.
func (v Value) Cols() int {
	if v.Base == types.Vector {
		return 1
	}
	return v.Dims[len(v.Dims)-1]
}

// Item returns element i, counted from 0, of an array or vector.
func (v Value) Item(i int) Value {
	item := Value{Dims: v.Dims[1:], Base: v.Base}
	if v.Fields != nil {
		item.Fields = make([]Value, len(v.Fields))
		for f, field := range v.Fields {
			item.Fields[f] = field.Item(i)
		}
		return item
	}
	size := Size(item.Dims)
	item.Vec = v.Slice(i*size, (i+1)*size)
	if len(item.Dims) < v.Base.Rank() {
		item.Base = types.Real
	}
	return item
}

// Col returns column j of a matrix, counted from 0.
func (v Value) Col(j int) graph.Vec { return v.Slice(j*v.Dims[0], (j+1)*v.Dims[0]) }

// Row returns row i of a matrix, counted from 0.
func (v Value) Row(i int) graph.Vec {
	return v.Gather(v.Dims[1], func(j int) int { return j*v.Dims[0] + i })
}

// Diagonal returns the diagonal of a matrix.
func (v Value) Diagonal() graph.Vec {
	stride := v.Rows() + 1
	return v.Gather(min(v.Rows(), v.Cols()), func(i int) int { return i * stride })
}

// Array returns the array of items, which must have one shape.
func Array(g *graph.Graph, items []Value) Value {
	if len(items) == 0 {
		return Value{Vec: g.Zeros(0), Dims: []int{0}}
	}
	array := Value{Dims: append([]int{len(items)}, items[0].Dims...), Base: items[0].Base}
	parts := make([]graph.Vec, len(items))
	for i, item := range items {
		if !SameDims(item.Dims, items[0].Dims) {
			graph.Failf("the elements of an array must have one size, got %s and %s", ShowDims(items[0].Dims), ShowDims(item.Dims))
		}
		parts[i] = item.Vec
	}
	array.Vec = g.Concat(parts...)
	for f := range items[0].Fields {
		members := make([]Value, len(items))
		for i, item := range items {
			members[i] = item.Fields[f]
		}
		array.Fields = append(array.Fields, Array(g, members))
	}
	return array
}

// Size returns the number of elements in a value with these dimensions.
func Size(dims []int) int {
	size := 1
	for _, d := range dims {
		size *= d
	}
	return size
}

// SameDims reports whether two shapes agree. Nothing is known of the elements
// of an empty container, so dimensions after a 0 do not count.
func SameDims(a, b []int) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] || a[i] == 0 {
			return a[i] == b[i]
		}
	}
	return len(a) == len(b)
}

// ShowDims writes sizes or indexes as Stan does, such as [2,3].
func ShowDims(dims []int) string {
	texts := make([]string, len(dims))
	for i, d := range dims {
		texts[i] = strconv.Itoa(d)
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// Subscript returns the Stan indexes of the element at position i, such as
// [2,1]; it is empty for a scalar.
func (v Value) Subscript(i int) string {
	n := len(v.Dims)
	if n == 0 {
		return ""
	}
	index := make([]int, n)
	last := n - 1
	if v.Base == types.Matrix {
		index[n-2], i = i%v.Dims[n-2]+1, i/v.Dims[n-2]
		index[n-1], i = i%v.Dims[n-1]+1, i/v.Dims[n-1]
		last -= 2
	}
	for d := last; d >= 0; d-- {
		index[d], i = i%v.Dims[d]+1, i/v.Dims[d]
	}
	return ShowDims(index)
}
