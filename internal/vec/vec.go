// Package vec holds the numerical kernels: elementary and special functions, operations on
// slices, and dense linear algebra.
//
// Every result has the same bits on every processor, with or without assembly, so that a chain can
// move between machines. (The sign and payload of a NaN are not part of that promise.) Three rules
// keep it so. No function of package math is used unless its result is exact. A product that feeds
// a sum is written as math.FMA or float64(a*b)+c, since the compiler fuses a*b+c on some processors
// only. And each assembly kernel does the operations of its Go twin in the same order.
//
// Slice functions take their length from the first slice, and panic if another is shorter. An
// output may be the same slice as an input, but must not overlap it otherwise.
package vec

import "math"

// Add sets dst = a + b.
func Add(dst, a, b []float64) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// Sub sets dst = a - b.
func Sub(dst, a, b []float64) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

// Mul sets dst = a * b.
func Mul(dst, a, b []float64) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// Div sets dst = a / b.
func Div(dst, a, b []float64) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

// AddScalar sets dst = a + s.
func AddScalar(dst, a []float64, s float64) {
	for i := range dst {
		dst[i] = a[i] + s
	}
}

// MulScalar sets dst = a * s.
func MulScalar(dst, a []float64, s float64) {
	for i := range dst {
		dst[i] = a[i] * s
	}
}

// DivScalar sets dst = a / s.
func DivScalar(dst, a []float64, s float64) {
	for i := range dst {
		dst[i] = a[i] / s
	}
}

// ScalarSub sets dst = s - a.
func ScalarSub(dst []float64, s float64, a []float64) {
	for i := range dst {
		dst[i] = s - a[i]
	}
}

// ScalarDiv sets dst = s / a.
func ScalarDiv(dst []float64, s float64, a []float64) {
	for i := range dst {
		dst[i] = s / a[i]
	}
}

// Axpy adds s * a to dst.
func Axpy(dst []float64, s float64, a []float64) {
	for i := range dst {
		dst[i] = math.FMA(s, a[i], dst[i])
	}
}

// AddProduct adds adj * d to dst, in the lanes where adj is not zero.
func AddProduct(dst, adj, d []float64) {
	for i := range dst {
		if adj[i] != 0 {
			dst[i] = math.FMA(adj[i], d[i], dst[i])
		}
	}
}

// SubProduct subtracts adj * d from dst, in the lanes where adj is not zero.
func SubProduct(dst, adj, d []float64) {
	for i := range dst {
		if adj[i] != 0 {
			dst[i] = math.FMA(-adj[i], d[i], dst[i])
		}
	}
}

// AddQuotient adds adj / d to dst, in the lanes where adj is not zero.
func AddQuotient(dst, adj, d []float64) {
	for i := range dst {
		if adj[i] != 0 {
			dst[i] += adj[i] / d[i]
		}
	}
}

// Sum returns the sum of a.
func Sum(a []float64) (s float64) {
	for _, x := range a {
		s += x
	}
	return s
}

// Dot returns the sum of a * b.
func Dot(a, b []float64) (s float64) {
	for i, x := range a {
		s = math.FMA(x, b[i], s)
	}
	return s
}

// DotNonzero returns the sum of adj * d over the lanes where adj is not zero.
func DotNonzero(adj, d []float64) (s float64) {
	for i, x := range adj {
		if x != 0 {
			s = math.FMA(x, d[i], s)
		}
	}
	return s
}

// SqrtTo sets y to the square root of x.
func SqrtTo(y, x []float64) {
	for i := range y {
		y[i] = math.Sqrt(x[i])
	}
}

// ExpTo sets y = Exp(x).
func ExpTo(y, x []float64) {
	for i := range y {
		y[i] = Exp(x[i])
	}
}

// LogTo sets y = Log(x).
func LogTo(y, x []float64) {
	for i := range y {
		y[i] = Log(x[i])
	}
}

// Log1pTo sets y = Log1p(x).
func Log1pTo(y, x []float64) {
	for i := range y {
		y[i] = Log1p(x[i])
	}
}

// InvLogitTo sets y = InvLogit(x).
func InvLogitTo(y, x []float64) {
	for i := range y {
		y[i] = InvLogit(x[i])
	}
}

// Log1pExpTo sets y, dy = Log1pExp(x).
func Log1pExpTo(y, dy, x []float64) {
	for i := range y {
		y[i], dy[i] = Log1pExp(x[i])
	}
}

// LgammaTo sets y = Lgamma(x) and dy = Digamma(x).
func LgammaTo(y, dy, x []float64) {
	for i := range y {
		y[i], dy[i] = Lgamma(x[i]), Digamma(x[i])
	}
}

// Gather sets dst[i] = src[idx[i]].
func Gather(dst, src []float64, idx []int32) {
	for i, j := range idx[:len(dst)] {
		dst[i] = src[j]
	}
}

// ScatterAdd adds src[i] to dst[idx[i]], for each i of idx in order.
func ScatterAdd(dst []float64, idx []int32, src []float64) {
	for i, j := range idx {
		dst[j] += src[i]
	}
}

// Within reports whether every x is in [lo, hi]. NaN is in no range.
func Within(x []float64, lo, hi float64) bool {
	for _, v := range x {
		if !(v >= lo && v <= hi) {
			return false
		}
	}
	return true
}

// MatVec sets y = A x, where a holds A by columns and A has len(y) rows.
func MatVec(y, a, x []float64) {
	clear(y)
	for j, s := range x {
		Axpy(y, s, a[j*len(y):])
	}
}

// AddMatTVec adds A' yadj to xadj, where a holds A by columns and A has len(yadj) rows.
func AddMatTVec(xadj, a, yadj []float64) {
	for j := range xadj {
		xadj[j] += Dot(yadj, a[j*len(yadj):])
	}
}
