package vec

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

// Erf returns the error function of x.
func Erf(x float64) float64 {
	if math.Abs(x) < 0.5 {
		return float64(x * horner(x*x, coef.ErfPoly[:]))
	}
	return math.Copysign(1-Erfc(math.Abs(x)), x)
}

// Erfc returns 1 - Erf(x), accurately for large x.
func Erfc(x float64) float64 {
	switch {
	case math.Abs(x) < 0.5:
		return 1 - Erf(x)
	case x < 0:
		return 2 - Erfc(-x)
	}
	return float64(expOfProduct(-x, x, 0) * Erfcx(x))
}

// Erfcx returns exp(x²) Erfc(x), which does not underflow for large x.
func Erfcx(x float64) float64 {
	switch {
	case x < 0:
		return math.FMA(2, expOfProduct(x, x, 0), -Erfcx(-x))
	case x < 6:
		return horner(x, coef.ErfcxNum[:]) / horner(x, coef.ErfcxDen[:])
	}
	z := 1 / (x * x)
	return horner(z, coef.ErfcxTailNum[:]) / horner(z, coef.ErfcxTailDen[:]) / x
}
