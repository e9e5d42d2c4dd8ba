package eval

import (
	"github.com/bayesq/bayesq/internal/stan/library"
)

// An Array is a value without tuples, in the order of output columns: the first index runs fastest.
type Array struct {
	Dims  []int
	Elems []float64
}

// Subscript returns the indexes of element i, such as [2,1]; it is empty for a scalar.
func (a Array) Subscript(i int) string {
	if len(a.Dims) == 0 {
		return ""
	}
	indexes := make([]int, len(a.Dims))
	for d, size := range a.Dims {
		indexes[d], i = i%size+1, i/size
	}
	return library.ShowDims(indexes)
}

func toArray(v library.Value) Array {
	a := Array{v.Dims, make([]float64, 0, v.Len())}
	leaf{Value: v}.eachColumn(func(position int) { a.Elems = append(a.Elems, v.Elems()[position].Float()) })
	return a
}
