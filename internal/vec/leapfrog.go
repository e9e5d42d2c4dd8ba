package vec

import "math"

// MulAdd sets dst = a*b + c.
func MulAdd(dst, a, b, c []float64) {
	if n := len(dst); n >= assemblyFrom {
		mulAddAsm(n, &dst[0], first(a, n), first(b, n), first(c, n))
		return
	}
	for i := range dst {
		dst[i] = math.FMA(a[i], b[i], c[i])
	}
}

// KickDrift begins a leapfrog step: p = p0 + step/2 force, then x = x0 + step p.
func KickDrift(x, p, x0, p0, force []float64, step float64) {
	half := step / 2
	if n := len(x); n >= assemblyFrom {
		kickDriftAsm(n, &x[0], first(p, n), first(x0, n), first(p0, n), first(force, n), half, step)
		return
	}
	for i := range x {
		momentum := math.FMA(half, force[i], p0[i])
		p[i], x[i] = momentum, math.FMA(step, momentum, x0[i])
	}
}

// Kick ends a leapfrog step: it adds step/2 force to p, and returns the sum of the squares of p.
func Kick(p, force []float64, step float64) float64 {
	half := step / 2
	if n := len(p); n >= assemblyFrom {
		return kickAsm(n, &p[0], first(force, n), half)
	}
	return reduce(len(p), func(i int, total float64) float64 {
		p[i] = math.FMA(half, force[i], p[i])
		return math.FMA(p[i], p[i], total)
	})
}

// SpanDots returns the inner products of to - from with a and with b.
func SpanDots(from, to, a, b []float64) (alongA, alongB float64) {
	n := len(from)
	if n >= assemblyFrom {
		return spanDotsAsm(n, &from[0], first(to, n), first(a, n), first(b, n))
	}
	return reduce(n, func(i int, total float64) float64 { return math.FMA(to[i]-from[i], a[i], total) }),
		reduce(n, func(i int, total float64) float64 { return math.FMA(to[i]-from[i], b[i], total) })
}
