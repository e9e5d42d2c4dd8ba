package vec

import "sync"

// A Matrix is a view of numbers stored by columns: element (i, j) is Data[i+j*Stride]. Its methods
// take a pointer only because copying it would cost more than they do.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float64
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix { return AsMatrix(rows, cols, make([]float64, rows*cols)) }

// AsMatrix views the start of data as a matrix.
func AsMatrix(rows, cols int, data []float64) Matrix {
	return Matrix{rows, cols, rows, data[:rows*cols]}
}

// At returns element (i, j).
func (m *Matrix) At(i, j int) float64 { return m.Data[i+j*m.Stride] }

// Set sets element (i, j).
func (m *Matrix) Set(i, j int, x float64) { m.Data[i+j*m.Stride] = x }

// Col returns a view of column j.
func (m *Matrix) Col(j int) []float64 { return m.Data[j*m.Stride:][:m.Rows] }

// Slice returns a view of the block whose first element is (i, j).
func (m *Matrix) Slice(i, j, rows, cols int) Matrix {
	if rows == 0 || cols == 0 {
		return Matrix{Rows: rows, Cols: cols}
	}
	return Matrix{rows, cols, m.Stride, m.Data[i+j*m.Stride:]}
}

// Transpose sets dst to the transpose of a, which it must not overlap.
func Transpose(dst, a Matrix) {
	const band = 16 // columns of a that are read together, to stay in cache
	for j0 := 0; j0 < a.Cols; j0 += band {
		for i := range a.Rows {
			from := i + j0*a.Stride
			to := dst.Col(i)[j0:min(j0+band, a.Cols)]
			for j := range to {
				to[j] = a.Data[from]
				from += a.Stride
			}
		}
	}
}

// MirrorLower copies the lower triangle of a square matrix to the upper.
func MirrorLower(a Matrix) {
	const small = 16
	n := a.Rows
	if n > small {
		h := n / 2
		MirrorLower(a.Slice(0, 0, h, h))
		MirrorLower(a.Slice(h, h, n-h, n-h))
		Transpose(a.Slice(0, h, h, n-h), a.Slice(h, 0, n-h, h))
		return
	}
	for j := range n {
		for i := range j {
			a.Set(i, j, a.At(j, i))
		}
	}
}

var scratchPool = sync.Pool{New: func() any { return new([]float64) }}

// scratch returns at least n numbers of working space, to be put back in scratchPool.
func scratch(n int) *[]float64 {
	s := scratchPool.Get().(*[]float64)
	if len(*s) < n {
		*s = make([]float64, n)
	}
	return s
}
