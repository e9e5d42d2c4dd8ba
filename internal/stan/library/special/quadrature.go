package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// LogSkewNormalCDF returns the log of the mass below z of the standard skew normal.
func LogSkewNormalCDF(z, alpha graph.Vec) graph.Vec { return graph.Map(logSkewNormalOp, z, alpha) }

// LogArc returns the log of the integral of exp(kappa (cos t - 1)) from lo to
// hi, which are at most a turn apart.
func LogArc(lo, hi, kappa graph.Vec) graph.Vec { return graph.Map(logArcOp, lo, hi, kappa) }

var (
	logSkewNormalOp = graph.Binary(logSkewNormalCDF)
	owensTOp        = graph.Binary(owensT)
	logArcOp        = graph.Nary(3, logArc)
)

// gaussLegendre is the positive half of the 16-point rule on [-1, 1].
var gaussLegendre = [...]struct{ node, weight float64 }{
	{0.0950125098376374402, 0.1894506104550684963}, {0.2816035507792589132, 0.1826034150449235889},
	{0.4580167776572273863, 0.1691565193950025382}, {0.6178762444026437484, 0.1495959888165767321},
	{0.7554044083550030339, 0.1246289712555338721}, {0.8656312023878317439, 0.0951585116824927848},
	{0.9445750230732325761, 0.0622535239386478929}, {0.9894009349916499326, 0.0271524594117540949},
}

// integrateFalling integrates a positive, decreasing f from 0 to end, over
// panels of the given width, until they add nothing.
func integrateFalling(end float64, width func(s float64) float64, f func(s float64) dual) (sum dual) {
	for s := 0.0; s < end; {
		next := min(s+width(s), end)
		half := float64((next - s) / 2)
		var panel dual
		for _, p := range gaussLegendre {
			pair := f(math.FMA(half, 1-p.node, s)).add(f(math.FMA(half, 1+p.node, s)))
			panel = panel.add(pair.scale(p.weight * half))
		}
		sum, s = sum.add(panel), next
		if !(panel.v > converged*sum.v) {
			break
		}
	}
	return sum
}

// logOwenIntegral returns the log of the integral of exp(-h²(1+t²)/2) / (1+t²)
// over t from lo, which is not negative, to hi.
func logOwenIntegral(h, lo, hi float64) float64 {
	hh := float64(h * h)
	width := func(s float64) float64 { return min(max(1, lo+s), 2/math.Abs(h), 8/(hh*(lo+s))) }
	sum := integrateFalling(hi-lo, width, func(s float64) dual {
		return dual{v: vec.Exp(-hh*s*math.FMA(0.5, s, lo)) / math.FMA(lo+s, lo+s, 1)}
	})
	return vec.Log(sum.v) - halfSquare(h) - halfSquare(h*lo)
}

// logOwenSlope returns the log of the derivative of Owen's T(h, a) in a.
func logOwenSlope(h, a float64) float64 {
	return logNormalDensity(h) + logNormalDensity(h*a) - vec.Log1p(a*a)
}

func owensT(h, a float64) (y, dh, da float64) {
	if math.IsNaN(h) || math.IsNaN(a) {
		return math.NaN(), 0, 0
	}
	y = math.Copysign(vec.Exp(logOwenIntegral(h, 0, math.Abs(a)))/(2*math.Pi), a)
	return y, -vec.Exp(logNormalDensity(h)) * vec.Erf(h*a/math.Sqrt2) / 2, vec.Exp(logOwenSlope(h, a))
}

// logSkewNormalCDF writes Φ(z) - 2 T(z, alpha) as a sum of positive parts.
func logSkewNormalCDF(z, alpha float64) (y, dz, dalpha float64) {
	y = logOwenIntegral(z, math.Abs(alpha), math.Inf(1)) - LogPi
	if alpha < 0 {
		tail, _ := vec.LogPhi(-math.Abs(z))
		y = tail + vec.Log(2-vec.Exp(y-tail))
	}
	if z > 0 {
		y = min(0, vec.Log(vec.Erf(z/math.Sqrt2)+vec.Exp(y)))
	}
	tilt, _ := vec.LogPhi(alpha * z)
	return y, 2 * vec.Exp(logNormalDensity(z)+tilt-y), -2 * vec.Exp(logOwenSlope(z, alpha)-y)
}

// cosineDrop returns cos(t) - cos(t+s) without cancellation.
func cosineDrop(t, s float64) float64 {
	return float64(2 * vec.Sin(math.FMA(0.5, s, t)) * vec.Sin(s/2))
}

func logArc(x, d []float64, _ graph.Need) float64 {
	lo, hi, kappa := x[0], x[1], x[2]
	// Cut the arc at multiples of π, and mirror each piece into [0, π], where the integrand falls.
	type piece struct{ from, length float64 }
	pieces, peak := make([]piece, 0, 4), math.Pi
	for i := range cap(pieces) {
		turn := math.Floor(lo/math.Pi) + float64(i)
		from, to := max(0, math.FMA(-turn, math.Pi, lo)), min(math.Pi, math.FMA(-turn, math.Pi, hi))
		if math.Mod(turn, 2) != 0 {
			from, to = math.Pi-to, math.Pi-from
		}
		if from < to {
			pieces, peak = append(pieces, piece{from, to - from}), min(peak, from)
		}
	}
	var sum dual
	for _, p := range pieces {
		width := func(s float64) float64 { return min(1, 2/math.Sqrt(kappa), 8/(kappa*math.Abs(vec.Sin(p.from+s)))) }
		sum = sum.add(integrateFalling(p.length, width, func(s float64) dual {
			drop := cosineDrop(peak, p.from-peak+s)
			return dual{v: 1, a: -drop}.scale(vec.Exp(-kappa * drop))
		}))
	}
	arc := sum.log().sub(dual{v: kappa, a: 1}.scale(cosineDrop(0, peak)))
	share := func(t float64) float64 { return vec.Exp(math.FMA(-kappa, cosineDrop(0, t), -arc.v)) }
	d[0], d[1], d[2] = -share(lo), share(hi), arc.a
	return arc.v
}
