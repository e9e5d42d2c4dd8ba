package vec

import (
	"math"
	"math/bits"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

// Pow returns x^y, with the special cases of C's pow. A whole power is exact if it can be.
func Pow(x, y float64) float64 {
	whole := y == math.Trunc(y)
	switch {
	case y == 2:
		return float64(x * x)
	case y == 0 || x == 1:
		return 1
	case x == 0 || math.IsInf(x, 0) || math.IsInf(y, 0) || math.IsNaN(x) || math.IsNaN(y):
		return math.Pow(x, y) // 0, ±1, ±Inf or NaN
	case y == 0.5:
		return math.Sqrt(x)
	case x < 0 && !whole:
		return math.NaN()
	case whole && math.Abs(y) < 1024:
		if p := wholePower(x, uint(math.Abs(y))); math.Abs(p) > 0x1p-900 && math.Abs(p) < 0x1p900 {
			if y < 0 {
				return 1 / p
			}
			return p
		}
	}
	hi, lo := logExtended(math.Abs(x))
	p := expOfProduct(y, hi, lo)
	if x < 0 && math.Mod(y, 2) != 0 {
		return -p
	}
	return p
}

// wholePower returns x^n for n > 0, by repeated squaring in twice the working precision.
func wholePower(x float64, n uint) float64 {
	hi, lo := x, 0.0
	for bit := bits.Len(n) - 2; bit >= 0; bit-- {
		square := float64(hi * hi)
		hi, lo = square, math.FMA(2*hi, lo, math.FMA(hi, hi, -square))
		if n>>bit&1 != 0 {
			product := float64(hi * x)
			hi, lo = product, math.FMA(x, lo, math.FMA(hi, x, -product))
		}
	}
	return hi + lo
}

// logExtended returns the logarithm of a positive finite x as hi + lo, good to about 58 bits.
func logExtended(x float64) (hi, lo float64) {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = m+m, exponent-1
	}
	n, f := float64(exponent), m-1
	s := f / (f + 2)
	sLo := math.FMA(-s, f, math.FMA(-2, s, f)) / (f + 2)
	z := float64(s * s)
	tail := math.FMA(s*z, horner(z, coef.LogPoly[:]), 2*sLo/(1-z))
	whole := float64(n * coef.Ln2Hi)
	sum := math.FMA(2, s, whole)
	tail += math.FMA(2, s, whole-sum) + math.FMA(n, coef.Ln2Lo, math.FMA(n, coef.Ln2Hi, -whole))
	hi = sum + tail
	return hi, sum - hi + tail
}

// expOfProduct returns exp(y (hi+lo)) without the error of rounding the product.
func expOfProduct(y, hi, lo float64) float64 {
	product := float64(y * hi)
	e := Exp(product)
	if e == 0 || math.IsInf(e, 0) {
		return e
	}
	return math.FMA(e, math.FMA(y, lo, math.FMA(y, hi, -product)), e)
}

// Log2 returns the base-2 logarithm of x, exactly at powers of two.
func Log2(x float64) float64 { return logBase(x, coef.Ln2Hi, coef.Ln2Lo) }

// Log10 returns the base-10 logarithm of x, exactly at powers of ten.
func Log10(x float64) float64 { return logBase(x, 2.302585092994046, -2.1707562233822494e-16) }

func logBase(x, baseHi, baseLo float64) float64 {
	if !(x > 0 && x <= math.MaxFloat64) {
		return Log(x)
	}
	hi, lo := logExtended(x)
	q := hi / baseHi
	return q + math.FMA(-q, baseLo, math.FMA(-q, baseHi, hi)+lo)/baseHi
}

// Cbrt returns the cube root of x.
func Cbrt(x float64) float64 {
	if x == 0 || math.IsInf(x, 0) {
		return x
	}
	y := math.Copysign(Exp(Log(math.Abs(x))/3), x)
	return y - (y-x/(y*y))/3 // a Newton step
}

// Hypot returns √(x²+y²) without needless overflow or underflow.
func Hypot(x, y float64) float64 {
	if squares := math.FMA(x, x, y*y); squares > 0x1p-900 && squares < 0x1p900 {
		return math.Sqrt(squares)
	}
	if math.IsInf(x, 0) || math.IsInf(y, 0) {
		return math.Inf(1)
	}
	_, exponent := math.Frexp(max(math.Abs(x), math.Abs(y)))
	x, y = math.Ldexp(x, -exponent), math.Ldexp(y, -exponent)
	return math.Ldexp(math.Sqrt(math.FMA(x, x, y*y)), exponent)
}
