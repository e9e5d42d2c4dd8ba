// Package special holds the integrals behind cumulative distribution functions.
// Each is computed as a logarithm, so that tails neither underflow nor cancel.
package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// Logarithms that normalise densities.
const (
	LogPi      = 1.14472988584940017414342735135305871
	LogSqrt2Pi = (LogPi + math.Ln2) / 2
)

// farTail is the z below which adding z²/2 to log Φ would cancel.
const farTail = -12

// LogPhi returns log Φ(z), for the standard normal distribution function Φ.
func LogPhi(z graph.Vec) graph.Vec { return graph.Map(logPhiOp, z) }

// LogPhiScaled returns log Φ(z) + z²/2, which varies slowly for negative z.
func LogPhiScaled(z graph.Vec) graph.Vec { return graph.Map(logPhiScaledOp, z) }

// LogPhiBetween returns log(Φ(hi) - Φ(lo)). Either end may be infinite.
func LogPhiBetween(lo, hi graph.Vec) graph.Vec { return graph.Map(logPhiBetweenOp, lo, hi) }

var (
	logPhiOp        = graph.Unary(vec.LogPhi).WithKernel(vec.LogPhiTo)
	logPhiScaledOp  = graph.Unary(logPhiScaled)
	logPhiBetweenOp = graph.Binary(logPhiBetween)
)

func halfSquare(z float64) float64 { return float64(z * z / 2) }

func logNormalDensity(z float64) float64 { return -halfSquare(z) - LogSqrt2Pi }

func logPhiScaled(z float64) (y, dy float64) {
	if !(z < farTail) {
		y, dy = vec.LogPhi(z)
		return y + halfSquare(z), dy + z
	}
	// Laplace: φ(z)/Φ(z) = x + 1/(x + 2/(x + 3/(x + ...))), where x = -z.
	rest := 0.0
	for k := 14.0; k > 0; k-- {
		rest = k / (rest - z)
	}
	return -vec.Log(rest-z) - LogSqrt2Pi, rest
}

func logPhiBetween(lo, hi float64) (y, dlo, dhi float64) {
	if lo+hi > 0 { // the lower tail is the one with digits to spare
		y, dhi, dlo = logPhiBetween(-hi, -lo)
		return y, -dlo, -dhi
	}
	y, dhi = vec.LogPhi(hi)
	if math.IsInf(lo, -1) {
		return y, 0, dhi
	}
	below, dlo := vec.LogPhi(lo)
	kept := -vec.Expm1(below - y)
	return y + vec.Log(kept), -dlo * vec.Exp(below-y) / kept, dhi / kept
}
