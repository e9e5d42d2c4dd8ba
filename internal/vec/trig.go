package vec

import "math"

// sinCosQuadrant returns the sine and cosine of r + quadrant·π/2, for |r| ≤ π/4.
func sinCosQuadrant(r float64, quadrant int64) (sin, cos float64) {
	z := r * r
	sin, cos = math.FMA(r*z, horner(z, sinPoly[:]), r), math.FMA(z, horner(z, cosPoly[:]), 1)
	if quadrant&1 != 0 {
		sin, cos = cos, -sin
	}
	if quadrant&2 != 0 {
		sin, cos = -sin, -cos
	}
	return sin, cos
}

// sinCosPi returns the sine and cosine of πx, for finite x.
func sinCosPi(x float64) (sin, cos float64) {
	x = math.Mod(x, 2)
	n := math.Round(2 * x)
	return sinCosQuadrant(float64(math.Pi*math.FMA(n, -0.5, x)), int64(n))
}
