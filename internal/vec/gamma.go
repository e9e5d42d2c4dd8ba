package vec

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

// Lgamma returns log|Γ(x)|, which is +Inf at zero and the negative integers.
func Lgamma(x float64) float64 {
	switch {
	case math.IsInf(x, 0):
		return math.Inf(1)
	case x >= coef.GammaTail:
		return math.FMA(x-0.5, Log(x)-1, StirlingError(x)+(coef.LogSqrt2Pi-0.5))
	case x >= 1:
		return float64((x-1)*(x-2)*lgammaRatio(x)) + 0 // adding zero turns -0 into 0
	case x > -0x1p-60:
		return math.FMA(x*(x-1), lgammaRatio(x+1), -Log(math.Abs(x)))
	case x < 0:
		sin, _ := sinCosPi(x)
		return Log(math.Pi/math.Abs(sin)) - Lgamma(1-x)
	}
	return x
}

func lgammaRatio(x float64) float64 {
	return horner(x, coef.LgammaNum[:]) / horner(x, coef.LgammaDen[:])
}

// StirlingError returns Lgamma(x) - ((x-½) log x - x + ½ log 2π), for x > 0.
func StirlingError(x float64) float64 {
	if x < coef.GammaTail {
		return Lgamma(x) - math.FMA(x-0.5, Log(x), coef.LogSqrt2Pi-x)
	}
	w := 1 / x
	return float64(w * horner(w*w, coef.StirlingPoly[:]))
}

// Digamma returns the derivative of Lgamma, which is NaN at zero and the negative integers.
func Digamma(x float64) float64 {
	switch {
	case x >= coef.GammaTail:
		w := 1 / x
		return math.FMA(-w, math.FMA(w, horner(w*w, coef.DigammaTailPoly[:]), 0.5), Log(x))
	case x >= 1:
		return digammaMiddle(x)
	case x > 0:
		return digammaMiddle(x+1) - 1/x
	case x < 0 && x != math.Floor(x):
		sin, cos := sinCosPi(x)
		return Digamma(1-x) - math.Pi*cos/sin
	}
	return math.NaN()
}

func digammaMiddle(x float64) float64 {
	return float64((x - coef.DigammaRootHi - coef.DigammaRootLo) * (horner(x, coef.DigammaNum[:]) / horner(x, coef.DigammaDen[:])))
}

// Trigamma returns the derivative of Digamma.
func Trigamma(x float64) float64 { return polygamma(1, x) }

// Tetragamma returns the derivative of Trigamma.
func Tetragamma(x float64) float64 { return polygamma(2, x) }

// polygamma returns the first or second derivative of Digamma: by recurrence up to 16, and then
// by the asymptotic series in the Bernoulli numbers.
func polygamma(order int, x float64) float64 {
	if x <= 0 {
		if x == math.Floor(x) {
			return math.Inf(1)
		}
		sin, cos := sinCosPi(x)
		c := math.Pi / sin
		if order == 1 {
			return math.FMA(c, c, -polygamma(1, 1-x))
		}
		return math.FMA(-2*cos*c, c*c, polygamma(2, 1-x))
	}
	var squares, cubes float64
	for ; x < 16; x++ {
		w := 1 / x
		squares, cubes = math.FMA(w, w, squares), math.FMA(w*w, w, cubes)
	}
	w := 1 / x
	if order == 1 {
		series := horner(w*w, []float64{1, 1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6})
		return math.FMA(w, math.FMA(w, 0.5, series), squares)
	}
	series := horner(w*w, []float64{1, 1. / 2, -1. / 6, 1. / 6, -3. / 10, 5. / 6, -691. / 210, 35. / 2})
	return -math.FMA(w*w, series+w, float64(2*cubes))
}

// Gamma returns Γ(x), exactly at small whole numbers.
func Gamma(x float64) float64 {
	switch {
	case x == 0:
		return 1 / x
	case x < 0 && x == math.Floor(x):
		return math.NaN()
	case x < -1:
		sin, _ := sinCosPi(x)
		return -math.Pi / (sin * x) / Gamma(-x)
	case x < 1:
		return Gamma(x+1) / x
	case x > 172:
		return math.Inf(1)
	}
	product := 1.0
	for x >= 2 {
		x--
		product *= x
	}
	return float64(product * Exp(Lgamma(x)))
}
