package vec

import "math"

// Add sets dst = a + b.
func Add(dst, a, b []float64) {
	if n := len(dst); n >= assemblyFrom {
		addAsm(n, &dst[0], first(a, n), first(b, n))
		return
	}
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// Sub sets dst = a - b.
func Sub(dst, a, b []float64) {
	if n := len(dst); n >= assemblyFrom {
		subAsm(n, &dst[0], first(a, n), first(b, n))
		return
	}
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

// Mul sets dst = a * b.
func Mul(dst, a, b []float64) {
	if n := len(dst); n >= assemblyFrom {
		mulAsm(n, &dst[0], first(a, n), first(b, n))
		return
	}
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// Div sets dst = a / b.
func Div(dst, a, b []float64) {
	if n := len(dst); n >= assemblyFrom {
		divAsm(n, &dst[0], first(a, n), first(b, n))
		return
	}
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

// AddScalar sets dst = a + s.
func AddScalar(dst, a []float64, s float64) {
	if n := len(dst); n >= assemblyFrom {
		addScalarAsm(n, &dst[0], first(a, n), s)
		return
	}
	for i := range dst {
		dst[i] = a[i] + s
	}
}

// MulScalar sets dst = a * s.
func MulScalar(dst, a []float64, s float64) {
	if n := len(dst); n >= assemblyFrom {
		mulScalarAsm(n, &dst[0], first(a, n), s)
		return
	}
	for i := range dst {
		dst[i] = a[i] * s
	}
}

// DivScalar sets dst = a / s.
func DivScalar(dst, a []float64, s float64) {
	if n := len(dst); n >= assemblyFrom {
		divScalarAsm(n, &dst[0], first(a, n), s)
		return
	}
	for i := range dst {
		dst[i] = a[i] / s
	}
}

// ScalarSub sets dst = s - a.
func ScalarSub(dst []float64, s float64, a []float64) {
	if n := len(dst); n >= assemblyFrom {
		scalarSubAsm(n, &dst[0], first(a, n), s)
		return
	}
	for i := range dst {
		dst[i] = s - a[i]
	}
}

// ScalarDiv sets dst = s / a.
func ScalarDiv(dst []float64, s float64, a []float64) {
	if n := len(dst); n >= assemblyFrom {
		scalarDivAsm(n, &dst[0], first(a, n), s)
		return
	}
	for i := range dst {
		dst[i] = s / a[i]
	}
}

// Axpy adds s * a to dst.
func Axpy(dst []float64, s float64, a []float64) {
	if n := len(dst); n >= assemblyFrom {
		axpyAsm(n, &dst[0], first(a, n), s)
		return
	}
	for i := range dst {
		dst[i] = math.FMA(s, a[i], dst[i])
	}
}

// AddProduct adds adj * d to dst, in the lanes where adj is not zero.
func AddProduct(dst, adj, d []float64) {
	if n := len(dst); n >= assemblyFrom {
		addProductAsm(n, &dst[0], first(adj, n), first(d, n))
		return
	}
	for i := range dst {
		if adj[i] != 0 {
			dst[i] = math.FMA(adj[i], d[i], dst[i])
		}
	}
}

// SubProduct subtracts adj * d from dst, in the lanes where adj is not zero.
func SubProduct(dst, adj, d []float64) {
	if n := len(dst); n >= assemblyFrom {
		subProductAsm(n, &dst[0], first(adj, n), first(d, n))
		return
	}
	for i := range dst {
		if adj[i] != 0 {
			dst[i] = math.FMA(-adj[i], d[i], dst[i])
		}
	}
}

// AddQuotient adds adj / d to dst, in the lanes where adj is not zero.
func AddQuotient(dst, adj, d []float64) {
	if n := len(dst); n >= assemblyFrom {
		addQuotientAsm(n, &dst[0], first(adj, n), first(d, n))
		return
	}
	for i := range dst {
		if adj[i] != 0 {
			dst[i] += adj[i] / d[i]
		}
	}
}

// Fill sets every element of dst to s.
func Fill(dst []float64, s float64) {
	if len(dst) >= assemblyFrom {
		fillAsm(len(dst), &dst[0], s)
		return
	}
	for i := range dst {
		dst[i] = s
	}
}

// Rotate replaces x and y with c x - s y and s x + c y.
func Rotate(x, y []float64, c, s float64) {
	if n := len(x); n >= assemblyFrom {
		rotateAsm(n, &x[0], first(y, n), c, s)
		return
	}
	for i, xi := range x {
		x[i], y[i] = math.FMA(-s, y[i], c*xi), math.FMA(s, xi, c*y[i])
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
	src = src[:len(idx)]
	for i, j := range idx {
		dst[j] += src[i]
	}
}

// Within reports whether every x is in [lo, hi]. NaN is in no range.
func Within(x []float64, lo, hi float64) bool {
	if len(x) >= assemblyFrom {
		return withinAsm(len(x), &x[0], lo, hi) == 0
	}
	for _, v := range x {
		if !(v >= lo && v <= hi) {
			return false
		}
	}
	return true
}
