package vec

import (
	"math"
	"math/big"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

// sinCosQuadrant returns the sine and cosine of r + quadrant·π/2, for |r| ≤ π/4.
func sinCosQuadrant(r float64, quadrant int64) (sin, cos float64) {
	z := r * r
	sin, cos = math.FMA(r*z, horner(z, coef.SinPoly[:]), r), math.FMA(z, horner(z, coef.CosPoly[:]), 1)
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

// twoOverPi is 2/π in hexadecimal, to enough places to reduce any float64.
const twoOverPi = "0x." +
	"a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d1921cfe1d" +
	"eb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980fef2f118b" +
	"5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b"

// reduceAngle writes x as r + quadrant·π/2, with |r| ≤ π/4.
func reduceAngle(x float64) (r float64, quadrant int64) {
	if math.Abs(x) < 0x1p30 {
		n := math.RoundToEven(x * (2 / math.Pi))
		r = math.FMA(n, -1.5707963267948966, x)
		r = math.FMA(n, -6.123233995736766e-17, r)
		return math.FMA(n, 1.4973849048591698e-33, r), int64(n)
	}
	turns, _ := new(big.Float).SetPrec(1300).SetString(twoOverPi)
	turns.Mul(turns, big.NewFloat(x))
	n, _ := new(big.Float).Add(turns, big.NewFloat(math.Copysign(0.5, x))).Int(nil)
	fraction, _ := turns.Sub(turns, new(big.Float).SetInt(n)).Float64()
	return float64(fraction * (math.Pi / 2)), n.And(n, big.NewInt(3)).Int64()
}

// SinCos returns the sine and cosine of x.
func SinCos(x float64) (sin, cos float64) {
	switch {
	case x == 0:
		return x, 1
	case math.IsNaN(x) || math.IsInf(x, 0):
		return math.NaN(), math.NaN()
	}
	return sinCosQuadrant(reduceAngle(x))
}

// Sin returns the sine of x.
func Sin(x float64) float64 {
	sin, _ := SinCos(x)
	return sin
}

// Cos returns the cosine of x.
func Cos(x float64) float64 {
	_, cos := SinCos(x)
	return cos
}

// Tan returns the tangent of x.
func Tan(x float64) float64 {
	sin, cos := SinCos(x)
	return sin / cos
}

// Atan returns the arctangent of x.
func Atan(x float64) float64 {
	if math.Abs(x) > 1 {
		return math.Copysign(math.Pi/2, x) - Atan(1/x)
	}
	z := x * x
	return math.Copysign(math.FMA(x*z, horner(z, coef.AtanNum[:])/horner(z, coef.AtanDen[:]), x), x)
}

// Atan2 returns the angle of the point (x, y), in [-π, π].
func Atan2(y, x float64) float64 {
	if x == 0 || y == 0 || math.IsInf(x, 0) || math.IsInf(y, 0) {
		return math.Atan2(y, x) // a constant
	}
	if x < 0 {
		return Atan(y/x) + math.Copysign(math.Pi, y)
	}
	return Atan(y / x)
}

// Asin returns the arcsine of x.
func Asin(x float64) float64 { return Atan(x / math.Sqrt((1-x)*(1+x))) }

// Acos returns the arccosine of x.
func Acos(x float64) float64 { return float64(2 * Atan(math.Sqrt((1-x)/(1+x)))) }

// Sinh returns the hyperbolic sine of x.
func Sinh(x float64) float64 {
	if math.Abs(x) > 20 {
		return math.Copysign(Cosh(x), x)
	}
	m := Expm1(math.Abs(x))
	return math.Copysign(0.5*(m+m/(m+1)), x)
}

// Cosh returns the hyperbolic cosine of x.
func Cosh(x float64) float64 {
	if math.Abs(x) > 700 {
		root := Exp(math.Abs(x) / 2)
		return float64(0.5 * root * root)
	}
	e := Exp(math.Abs(x))
	return float64(0.5 * (e + 1/e))
}

// Tanh returns the hyperbolic tangent of x.
func Tanh(x float64) float64 {
	m := Expm1(-2 * math.Abs(x))
	return math.Copysign(m/(m+2), x)
}

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x float64) float64 {
	a := math.Abs(x)
	if a > 0x1p28 {
		return math.Copysign(Log(a)+math.Ln2, x)
	}
	return math.Copysign(Log1p(a+a*a/(1+math.Sqrt(math.FMA(a, a, 1)))), x)
}

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x float64) float64 {
	switch {
	case x < 1:
		return math.NaN()
	case x > 0x1p28:
		return Log(x) + math.Ln2
	}
	return Log1p(x - 1 + math.Sqrt((x-1)*(x+1)))
}

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x float64) float64 {
	a := math.Abs(x)
	return math.Copysign(0.5*Log1p(2*a/(1-a)), x)
}
