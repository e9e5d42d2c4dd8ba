package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// LogGammaTail returns the log of the mass of Gamma(a, 1) below x, or above it if upper.
func LogGammaTail(a, x graph.Vec, upper bool) graph.Vec {
	if upper {
		return graph.Map(logGammaQ, a, x)
	}
	return graph.Map(logGammaP, a, x)
}

// LogRisingScaled returns log(Γ(x+n) / (Γ(x) xⁿ)). It tends to 0 as x grows,
// where a difference of Lgamma would leave only rounding error.
func LogRisingScaled(x, n graph.Vec) graph.Vec { return graph.Map(logRisingScaledOp, x, n) }

// LogRising returns log(Γ(x+n) / Γ(x)).
func LogRising(x, n graph.Vec) graph.Vec { return LogRisingScaled(x, n).Add(n.Mul(x.Log())) }

var (
	logGammaP = graph.Binary(func(a, x float64) (y, da, dx float64) { return logGammaTail(a, x, false) })
	logGammaQ = graph.Binary(func(a, x float64) (y, da, dx float64) { return logGammaTail(a, x, true) })

	logRisingScaledOp = graph.Binary(logRisingScaled)
)

// stirlingFrom is where the asymptotic series of Γ and ψ reach full precision.
const stirlingFrom = 20

func logRisingScaled(x, n float64) (y, dx, dn float64) {
	if x < stirlingFrom {
		logX, psi := vec.Log(x), vec.Digamma(x+n)
		return vec.Lgamma(x+n) - vec.Lgamma(x) - float64(n*logX), psi - vec.Digamma(x) - n/x, psi - logX
	}
	growth, excess := vec.Log1p(n/x), digammaExcess(x+n)
	y = math.FMA(x+n-0.5, growth, -n) + (vec.StirlingError(x+n) - vec.StirlingError(x))
	return y, growth - n/x + (excess - digammaExcess(x)), growth + excess
}

// digammaExcess returns ψ(x) - log x, for x from stirlingFrom on.
func digammaExcess(x float64) float64 {
	w, sum := 1/(x*x), 0.0
	for _, c := range [...]float64{-1.0 / 132, 1.0 / 240, -1.0 / 252, 1.0 / 120, -1.0 / 12} {
		sum = float64(w * (sum + c))
	}
	return sum - 0.5/x
}

// logGammaKernel returns log(xᵃ exp(-x) / Γ(a)), with its derivative in a.
func logGammaKernel(a, x float64) dual {
	if a < stirlingFrom {
		logX := vec.Log(x)
		return dual{v: math.FMA(a, logX, -x) - vec.Lgamma(a), a: logX - vec.Digamma(a)}
	}
	logRatio := vec.Log(x / a)
	if x > a/2 {
		logRatio = vec.Log1p((x - a) / a)
	}
	scale := math.FMA(0.5, vec.Log(a), -LogSqrt2Pi) - vec.StirlingError(a)
	return dual{v: math.FMA(a, logRatio, a-x) + scale, a: logRatio - digammaExcess(a)}
}

// logGammaTail expands the smaller tail (DLMF 8.7.1 and 8.9.2), and gets the other from it.
func logGammaTail(a, x float64, upper bool) (y, da, dx float64) {
	switch {
	case !(a > 0 && x >= 0):
		return math.NaN(), 0, 0
	case x == 0 || math.IsInf(x, 1):
		return logCertain(upper == (x == 0)), 0, 0
	}
	shape, kernel, above := dual{v: a, a: 1}, logGammaKernel(a, x), x > a+1
	var ratio dual // of the tail to the kernel
	if above {
		first := dual{v: x + 1}.sub(shape)
		ratio = logFraction(first, func(m float64) (p, q dual) {
			return shape.shift(-m).scale(m), first.shift(m + m)
		}).scale(-1)
	} else {
		ratio = logGammaSeries(shape, x)
	}
	tail := kernel.add(ratio)
	tail.b = vec.Exp(-ratio.v) / x
	if above {
		tail.b = -tail.b
	}
	if above != upper {
		tail = tail.complement()
	}
	return tail.v, tail.a, tail.b
}

// logGammaSeries returns the log of the sum over k of xᵏ / (a (a+1) ... (a+k)).
func logGammaSeries(a dual, x float64) dual {
	term, sum := dual{v: 1}, dual{v: 1}
	for k := 1.0; k < maxTerms; k++ {
		term = term.scale(x).div(a.shift(k))
		sum = sum.add(term)
		if term.size() <= converged*sum.v/k {
			return sum.log().sub(a.log())
		}
	}
	return dual{v: math.NaN()}
}

// logCertain returns the log probability of an event that is certain or impossible.
func logCertain(happens bool) float64 {
	if happens {
		return 0
	}
	return math.Inf(-1)
}
