package vec

import "math"

// MulAdd sets dst = a*b + c.
func MulAdd(dst, a, b, c []float64) {
	for i := range dst {
		dst[i] = math.FMA(a[i], b[i], c[i])
	}
}

// KickDrift begins a leapfrog step: p = p0 + step/2 force, then x = x0 + step p.
func KickDrift(x, p, x0, p0, force []float64, step float64) {
	half := step / 2
	for i := range x {
		momentum := math.FMA(half, force[i], p0[i])
		p[i], x[i] = momentum, math.FMA(step, momentum, x0[i])
	}
}

// Kick ends a leapfrog step: it adds step/2 force to p, and returns the sum of the squares of p.
func Kick(p, force []float64, step float64) float64 {
	Axpy(p, step/2, force)
	return Dot(p, p)
}

// SpanDots returns the inner products of to - from with a and with b.
func SpanDots(from, to, a, b []float64) (alongA, alongB float64) {
	for i := range from {
		span := to[i] - from[i]
		alongA, alongB = math.FMA(span, a[i], alongA), math.FMA(span, b[i], alongB)
	}
	return alongA, alongB
}
