package vec

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

// expReduced returns m and k such that exp(x) = (1+m) 2^k, with k shifted to the exponent field.
func expReduced(x float64) (m float64, k uint64) {
	t := math.FMA(x, math.Log2E, coef.RoundShift)
	n := t - coef.RoundShift
	r := math.FMA(n, -coef.Ln2Lo, math.FMA(n, -coef.Ln2Hi, x))
	c, r2 := &coef.ExpPoly, r*r
	even := math.FMA(math.FMA(math.FMA(math.FMA(c[8], r2, c[6]), r2, c[4]), r2, c[2]), r2, c[0])
	odd := math.FMA(math.FMA(math.FMA(math.FMA(c[9], r2, c[7]), r2, c[5]), r2, c[3]), r2, c[1])
	return math.FMA(math.FMA(odd, r, even), r2, r), math.Float64bits(t) << coef.MantissaBits
}

// Exp returns e^x.
func Exp(x float64) float64 {
	const expNormal = 708 // up to here the result is a normal number
	if math.Abs(x) <= expNormal {
		m, k := expReduced(x)
		return math.Float64frombits(math.Float64bits(m+1) + k)
	}
	switch {
	case x < -coef.ExpLimit:
		return 0
	case x > coef.ExpLimit || math.IsNaN(x):
		return x + math.Inf(1)
	}
	// Scaling in two steps lets the last product round to a subnormal or overflow.
	const step = 100 << coef.MantissaBits
	m, k := expReduced(x)
	if x < 0 {
		return float64(math.Float64frombits(math.Float64bits(m+1)+k+step) * 0x1p-100)
	}
	return float64(math.Float64frombits(math.Float64bits(m+1)+k-step) * 0x1p100)
}

// Expm1 returns e^x - 1, accurately for small x.
func Expm1(x float64) float64 {
	if x == 0 {
		return x
	}
	if !(math.Abs(x) < 40) {
		return Exp(x) - 1
	}
	m, k := expReduced(x)
	scale := math.Float64frombits(coef.OneBits + k)
	return math.FMA(m, scale, scale-1)
}

// logExponent returns the k that puts x/2^k in [√½, √2), shifted to the exponent field.
func logExponent(x float64) uint64 {
	return (math.Float64bits(x) - coef.SqrtHalfBits) & coef.ExponentMask
}

// logReduced returns log((1+f) 2^n), from log(1+f) = 2 atanh(s) with s = f/(2+f).
func logReduced(f, n float64) float64 {
	s := f / (f + 2)
	c, z := &coef.LogPoly, s*s
	z2 := z * z
	even := math.FMA(math.FMA(math.FMA(c[6], z2, c[4]), z2, c[2]), z2, c[0])
	odd := math.FMA(math.FMA(c[5], z2, c[3]), z2, c[1])
	rest := math.FMA(math.FMA(odd, z, even), z, -f)
	return math.FMA(n, coef.Ln2Hi, math.FMA(s, rest, math.FMA(n, coef.Ln2Lo, f)))
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	shift := int64(0)
	if !(x >= 0x1p-1022 && x <= math.MaxFloat64) {
		switch {
		case x == 0:
			return math.Inf(-1)
		case x < 0:
			return math.NaN()
		case !(x < 1):
			return x
		}
		x, shift = x*0x1p54, 54
	}
	k := logExponent(x)
	return logReduced(math.Float64frombits(math.Float64bits(x)-k)-1, float64(int64(k)>>coef.MantissaBits-shift))
}

// Log1p returns log(1+x), accurately for small x.
func Log1p(x float64) float64 {
	if x == 0 {
		return x
	}
	if !(x > -1 && x <= 0x1p1000) {
		return Log(x + 1)
	}
	k := logExponent(x + 1)
	scale := math.Float64frombits(coef.OneBits - k)
	return logReduced(math.FMA(x, scale, scale-1), float64(int64(k)>>coef.MantissaBits))
}

// Log1pExp returns log(1+e^x) and its derivative, which is InvLogit(x).
func Log1pExp(x float64) (y, dy float64) {
	e := Exp(-math.Abs(x))
	if x < 0 {
		return Log1p(e), e / (e + 1)
	}
	return x + Log1p(e), 1 / (e + 1)
}

// InvLogit returns 1/(1+e^-x).
func InvLogit(x float64) float64 {
	e := Exp(-math.Abs(x))
	if x < 0 {
		return e / (e + 1)
	}
	return 1 / (e + 1)
}

// horner evaluates the polynomial whose coefficients are c, constant first.
func horner(x float64, c []float64) float64 {
	y := c[len(c)-1]
	for i := len(c) - 2; i >= 0; i-- {
		y = math.FMA(y, x, c[i])
	}
	return y
}

// LogSumExp returns log(e^a + e^b) and its derivatives.
func LogSumExp(a, b float64) (y, da, db float64) {
	gap := a - b
	if a == b {
		gap = 0 // even if they are infinite
	}
	e := Exp(-math.Abs(gap))
	share := 1 / (e + 1)
	if gap < 0 {
		return b + Log1p(e), float64(e * share), share
	}
	return a + Log1p(e), share, float64(e * share)
}

// AddLogTerm is [LogSumExp] for the running sum of a series, whose late terms are far below it and
// then take half the time. The last bit may differ.
func AddLogTerm(a, b float64) (y, da, db float64) {
	e := Exp(-math.Abs(a - b))
	if !(e <= coef.SmallTerm) {
		return LogSumExp(a, b)
	}
	share, added := 1/(e+1), math.FMA(e*e, math.FMA(e, 1./3, -0.5), e)
	if a < b {
		return b + added, float64(e * share), share
	}
	return a + added, share, float64(e * share)
}

// Log1mExp returns log(1-e^x) and its derivative. It changes formula at -log 2, after Mächler (2012).
func Log1mExp(x float64) (y, dy float64) {
	e := Exp(x)
	if x > -math.Ln2 {
		rest := 0 - Expm1(x)
		return Log(rest), -e / rest
	}
	return Log1p(0 - e), -e / (1 - e)
}
