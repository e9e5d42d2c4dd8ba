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
	return horner(z, coef.ErfcxTailNum[:]) / (horner(z, coef.ErfcxTailDen[:]) * x)
}

const sqrt2Pi = math.Sqrt2 * math.SqrtPi

// normalTail returns s and e = exp(-z²/2) such that Φ(-|z|) = s e.
func normalTail(z float64) (s, e float64) {
	return float64(0.5 * Erfcx(math.Abs(z)*(1/math.Sqrt2))), Exp(-0.5 * z * z)
}

// Phi returns the standard normal distribution function at z, and its derivative.
func Phi(z float64) (y, dy float64) {
	s, e := normalTail(z)
	y, dy = float64(s*e), float64(e*(1/sqrt2Pi))
	if z < 0 {
		return y, dy
	}
	return 1 - y, dy
}

// LogPhi returns the logarithm of Phi, accurately in both tails, and its derivative.
func LogPhi(z float64) (y, dy float64) {
	s, e := normalTail(z)
	if z < 0 {
		return math.FMA(-0.5*z, z, Log(s)), (1 / sqrt2Pi) / s
	}
	above := float64(s * e)
	return Log1p(0 - above), e * (1 / sqrt2Pi) / (1 - above)
}

// InvPhi returns the quantile of the standard normal distribution at probability p.
func InvPhi(p float64) float64 {
	switch {
	case p < 0.25:
		return lowerQuantile(Log(p))
	case p > 0.75:
		return -lowerQuantile(Log(1 - p))
	}
	return centralQuantile(p - 0.5)
}

// InvLogPhi returns InvPhi(exp(logP)), accurately in both tails.
func InvLogPhi(logP float64) float64 {
	switch {
	case logP < -2*math.Ln2:
		return lowerQuantile(logP)
	case logP > -0.25:
		return -InvPhi(-Expm1(logP))
	}
	return centralQuantile(Expm1(logP+coef.Ln2Hi+coef.Ln2Lo) / 2)
}

// centralQuantile solves Φ(x) = ½ + q for small q, by Halley's method from the start of the series.
func centralQuantile(q float64) float64 {
	x := float64(sqrt2Pi * q * math.FMA(math.Pi/3*q, q, 1))
	for range 2 {
		step := math.FMA(0.5, Erf(x/math.Sqrt2), -q) * sqrt2Pi * Exp(x*x/2)
		x -= step / math.FMA(x/2, step, 1)
	}
	return x
}

// lowerQuantile solves log Φ(x) = logP for x < 0, by Halley's method from formula 26.2.22 of
// Abramowitz and Stegun.
func lowerQuantile(logP float64) float64 {
	t := float64(math.Sqrt2 * math.Sqrt(-logP))
	if t > 1e10 {
		return -t
	}
	x := math.FMA(0.27061, t, 2.30753)/horner(t, []float64{1, 0.99229, 0.04481}) - t
	for range 2 {
		scaled := Erfcx(-x/math.Sqrt2) / 2
		slope := 1 / (sqrt2Pi * scaled)
		step := (math.FMA(-x/2, x, -logP) + Log(scaled)) / slope
		x -= step / math.FMA((x+slope)/2, step, 1)
	}
	return x
}
