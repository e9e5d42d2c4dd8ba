package scalar

import (
	"math"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func defineBessel(t *library.Table) {
	order := between(-limits.BesselOrder, limits.BesselOrder)
	t.Define("bessel_first_kind", binary(bessel(besselJ, 1, -1), order), "(I, T) T")
	t.Define("bessel_second_kind", binary(bessel(besselY, 1, -1), order, library.Nonnegative), "(I, T) T")
	t.Define("modified_bessel_first_kind", binary(bessel(besselI, 1, 1), order), "(I, T) T")
	t.Define("modified_bessel_second_kind", binary(bessel(besselK, -1, -1), order, library.Nonnegative), "(I, T) T")
	t.Define("log_modified_bessel_first_kind", binary(LogBesselI, atLeast(-1), library.Nonnegative), "(T, T) T")
}

// LogBesselI returns the logarithm of the modified Bessel function of the first kind, of order v at x.
var LogBesselI = primitive2(logBesselI)

// bessel makes a primitive of f, whose derivative is (below f(n-1) + above f(n+1)) / 2.
func bessel(f func(n int, x float64) float64, below, above float64) binaryFunc {
	return mapBinary(graph.Nary(2, func(args, d []float64, need graph.Need) float64 {
		n, x := int(args[0]), args[1]
		d[0], d[1] = 0, 0
		if !(math.Abs(args[0]) <= limits.BesselOrder) || math.IsNaN(x) {
			return math.NaN()
		}
		if need.Has(1) {
			d[1] = math.FMA(below, f(n-1, x), above*f(n+1, x)) / 2
		}
		return f(n, x)
	}))
}

// alternate returns (-1)^n y.
func alternate(n int, y float64) float64 {
	if n%2 != 0 {
		return -y
	}
	return y
}

// From hankelFrom up, Hankel's expansion of orders 0 and 1 reaches full precision.
const hankelFrom = 25

func besselJ(n int, x float64) float64 {
	switch {
	case n < 0:
		return alternate(n, besselJ(-n, x))
	case x < 0:
		return alternate(n, besselJ(n, -x))
	case x < max(hankelFrom, float64(n)):
		return millerJ(n, x)[n]
	}
	j0, _ := hankel(0, x)
	j1, _ := hankel(1, x)
	return recurUp(n, x, j0, j1, -1)
}

func besselY(n int, x float64) float64 {
	switch {
	case n < 0:
		return alternate(n, besselY(-n, x))
	case x <= 0:
		return vec.Log(x)
	case x >= hankelFrom:
		_, y0 := hankel(0, x)
		_, y1 := hankel(1, x)
		return recurUp(n, x, y0, y1, -1)
	}
	// Neumann's series for Y0 (DLMF 10.23.16), and minus its derivative.
	const eulerGamma = 0.57721566490153286061
	j, lead := millerJ(1, x), vec.Log(x/2)+eulerGamma
	y0, y1 := float64(lead*j[0]), math.FMA(lead, j[1], -j[0]/x)
	for k := 1; 2*k+1 < len(j); k++ {
		weight := alternate(k, 1/float64(k))
		y0, y1 = math.FMA(-2*weight, j[2*k], y0), math.FMA(weight, j[2*k-1]-j[2*k+1], y1)
	}
	return 2 / math.Pi * recurUp(n, x, y0, y1, -1)
}

// recurUp returns term n of f(k+1) = 2k/x f(k) + sign f(k-1).
func recurUp(n int, x, f0, f1, sign float64) float64 {
	if n == 0 {
		return f0
	}
	for k := 1; k < n && !math.IsInf(f1, 0); k++ {
		f0, f1 = f1, math.FMA(float64(2*k)/x, f1, sign*f0)
	}
	return f1
}

// millerJ returns J at x for orders from 0 to well past n, by Miller's downward recurrence on their
// ratios, scaled so that J0 + 2 J2 + 2 J4 + ... = 1.
func millerJ(n int, x float64) []float64 {
	top := max(float64(n), x)
	j := make([]float64, int(top+math.Sqrt(60*top))+20)
	for k := len(j) - 2; k > 0; k-- {
		j[k] = x / math.FMA(-x, j[k+1], float64(2*k))
	}
	j[0] = 1
	total := 1.0
	for k := 1; k < len(j); k++ {
		j[k] *= j[k-1]
		total = math.FMA(float64(2-k%2*2), j[k], total)
	}
	vec.DivScalar(j, j, total)
	return j
}

// hankel returns J and Y of order 0 or 1 at a large x (DLMF 10.17.3).
func hankel(n int, x float64) (j, y float64) {
	if math.IsInf(x, 1) {
		return 0, 0
	}
	var pq [2]float64
	for k, term := 0, 1.0; math.Abs(term) > 1e-18; k++ {
		pq[k%2] += alternate(k/2, term)
		term = term * float64(4*n*n-(2*k+1)*(2*k+1)) / (float64(8*k+8) * x)
	}
	sin, cos := vec.SinCos(x)
	sin, cos = sin-cos, sin+cos // √2 times those of x - π/4
	if n == 1 {
		sin, cos = -cos, sin
	}
	scale := math.SqrtPi * math.Sqrt(x)
	return math.FMA(pq[0], cos, -pq[1]*sin) / scale, math.FMA(pq[0], sin, pq[1]*cos) / scale
}

func besselI(n int, x float64) float64 {
	if x < 0 {
		return alternate(n, besselI(n, -x))
	}
	y, _, _ := logBesselI(math.Abs(float64(n)), x)
	return vec.Exp(y)
}

// besselK integrates exp(-x cosh t) cosh(nt) for orders 0 and 1 by the trapezoid rule, which
// converges geometrically here.
func besselK(n int, x float64) float64 {
	switch {
	case x <= 0:
		return -vec.Log(x)
	case math.IsInf(x, 1):
		return 0
	}
	step, k0, k1 := min(0.2, 0.5/math.Sqrt(x)), 0.5, 0.5
	for i := 1.0; ; i++ {
		sinh := vec.Sinh(i * step / 2)
		height := vec.Exp(-2 * x * sinh * sinh)
		if height < 1e-20 {
			return step * vec.Exp(-x) * recurUp(max(n, -n), x, k0, k1, 1)
		}
		k0, k1 = k0+height, math.FMA(height, math.FMA(2*sinh, sinh, 1), k1)
	}
}

// logBesselI sums the series in (x/2)^(2k+v) / (k! Γ(k+v+1)) outwards from its largest term.
func logBesselI(v, x float64) (y, dv, dx float64) {
	radius := vec.Hypot(v, x)
	switch {
	case x == 0 && v == 0:
		return 0, math.Inf(-1), 0
	case x == 0:
		return math.Inf(-1), math.Inf(-1), math.Inf(1)
	case math.IsInf(x, 1):
		return x, 0, 1
	case !(radius < 1e5):
		return debyeLogI(v, x, radius)
	case v == -1:
		return logBesselI(1, x)
	}
	peak, quarter, logHalf := math.Floor((radius-v)/2), x*x/4, vec.Log(x/2)
	peakPsi := vec.Digamma(peak + v + 1)
	total, sumK, sumPsi := 1.0, peak, peakPsi
	add := func(k, term, psi float64) bool {
		total, sumK, sumPsi = total+term, math.FMA(k, term, sumK), math.FMA(psi, term, sumPsi)
		return term > 1e-18
	}
	for k, term, psi, more := peak+1, 1.0, peakPsi, true; more; k++ {
		term, psi = term*quarter/(k*(k+v)), psi+1/(k+v)
		more = add(k, term, psi)
	}
	for k, term, psi, more := peak, 1.0, peakPsi, true; more && k > 0; k-- {
		term, psi = term*k*(k+v)/quarter, psi-1/(k+v)
		more = add(k-1, term, psi)
	}
	y = math.FMA(math.FMA(2, peak, v), logHalf, -vec.Lgamma(peak+1)-vec.Lgamma(peak+v+1))
	return y + vec.Log(total), logHalf - sumPsi/total, (2*sumK/total + v) / x
}

// debyeLogI is the uniform expansion (DLMF 10.41.3) to first order in 1/radius, where radius is √(v²+x²).
func debyeLogI(v, x, radius float64) (y, dv, dx float64) {
	p, slope := v/radius, -vec.Asinh(v/x)
	correction := math.FMA(-5*p, p, 3) / (24 * radius)
	y = math.FMA(v, slope, radius) + math.FMA(-0.5, vec.Log(2*math.Pi*radius), correction)
	return y, slope - p/(2*radius), radius/x - x/radius/(2*radius)
}
