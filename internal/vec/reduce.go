package vec

import "math"

// Sum returns the sum of a.
func Sum(a []float64) float64 {
	if len(a) >= assemblyFrom {
		return sumAsm(len(a), &a[0])
	}
	return reduce(len(a), func(i int, total float64) float64 { return total + a[i] })
}

// Dot returns the sum of a * b.
func Dot(a, b []float64) float64 {
	if n := len(a); n >= assemblyFrom {
		return dotAsm(n, &a[0], first(b, n))
	}
	return reduce(len(a), func(i int, total float64) float64 { return math.FMA(a[i], b[i], total) })
}

// DotNonzero returns the sum of adj * d over the lanes where adj is not zero.
func DotNonzero(adj, d []float64) float64 {
	if n := len(adj); n >= assemblyFrom {
		return dotNonzeroAsm(n, &adj[0], first(d, n))
	}
	return reduce(len(adj), func(i int, total float64) float64 {
		if adj[i] == 0 {
			return math.FMA(adj[i], 0, total)
		}
		return math.FMA(adj[i], d[i], total)
	})
}

// reduce adds n terms in the order that every reduction uses, whatever the processor's vectors:
// into 16 totals while 16 terms remain, then into 4, and then into one.
func reduce(n int, add func(i int, total float64) float64) (total float64) {
	if n >= 4 {
		total = reduceLanes(n, add)
	}
	for i := n &^ 3; i < n; i++ {
		total = add(i, total)
	}
	return total
}

func reduceLanes(n int, add func(i int, total float64) float64) float64 {
	var t [16]float64
	for i := range n &^ 15 {
		t[i&15] = add(i, t[i&15])
	}
	for i := range 4 {
		t[i] = (t[i] + t[i+8]) + (t[i+4] + t[i+12])
	}
	for i := n &^ 15; i < n&^3; i++ {
		t[i&3] = add(i, t[i&3])
	}
	return (t[0] + t[2]) + (t[1] + t[3])
}
