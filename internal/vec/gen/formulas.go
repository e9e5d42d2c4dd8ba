package main

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

func horner(x *value, c []float64) *value {
	y := number(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		y = fma(y, x, number(c[i]))
	}
	return y
}

// evenOdd evaluates a polynomial as two in x², which can run side by side.
func evenOdd(x, square *value, c []float64) *value {
	var parts [2][]float64
	for i, ci := range c {
		parts[i%2] = append(parts[i%2], ci)
	}
	return fma(horner(square, parts[1]), x, horner(square, parts[0]))
}

const signBit = 1 << 63

func abs(x *value) *value      { return apply(opAnd, x, bits(signBit-1)) }
func minusAbs(x *value) *value { return apply(opOr, x, bits(signBit)) }
func negate(x *value) *value   { return apply(opXor, x, bits(signBit)) }

// expReduced returns m and a power of two for which (1+m) power = scale exp(x).
func expReduced(x, scale *value) (m, power *value) {
	t := fma(x, number(math.Log2E), number(coef.RoundShift))
	n := sub(t, number(coef.RoundShift))
	r := fma(n, number(-coef.Ln2Lo), fma(n, number(-coef.Ln2Hi), x))
	square := mul(r, r)
	return fma(evenOdd(r, square, coef.ExpPoly[:]), square, r), apply(opAddBits, apply(opToExponent, t), scale)
}

// scaledExp returns exp(x) times the power of two scale, for |x| ≤ ExpLimit.
func scaledExp(x, scale *value) *value {
	m, power := expReduced(x, scale)
	return fma(m, power, power)
}

// decay is exp for x ≤ 0.
func decay(x *value) *value {
	return mul(scaledExp(apply(opMax, number(-coef.ExpLimit), x), number(0x1p100)), number(0x1p-100))
}

// expm1 is for x < 40.
func expm1(x *value) *value {
	m, power := expReduced(apply(opMax, number(-40), x), number(1))
	return fma(m, power, sub(power, number(1)))
}

func tanh(x *value) *value {
	m := expm1(mul(abs(x), number(-2)))
	return apply(opOr, abs(div(m, add(m, number(2)))), apply(opAnd, x, bits(signBit)))
}

// exp always scales in two steps, which is exact where the Go function needs only one.
func exp(x *value) *value {
	x = apply(opMin, number(coef.ExpLimit), apply(opMax, number(-coef.ExpLimit), x))
	scale := choose(x, less, number(0), number(0x1p100), number(0x1p-100))
	return mul(scaledExp(x, scale), apply(opSubBits, bits(2*coef.OneBits), scale))
}

// logExponent returns the k of vec.logExponent, in the exponent field and as a number.
func logExponent(x *value) (field, n *value) {
	field = apply(opAnd, apply(opSubBits, x, bits(coef.SqrtHalfBits)), bits(coef.ExponentMask))
	// AVX2 cannot convert an integer, but one placed in the low bits of 2^52 is added to it.
	biased := apply(opFromExponent, apply(opAddBits, field, bits(coef.OneBits)))
	return field, sub(apply(opOr, biased, number(0x1p52)), number(0x1p52+1023))
}

func logReduced(f, n *value) *value {
	s := div(f, add(f, number(2)))
	z := mul(s, s)
	rest := fnma(evenOdd(z, mul(z, z), coef.LogPoly[:]), z, f)
	return fma(n, number(coef.Ln2Hi), fnma(s, rest, fma(n, number(coef.Ln2Lo), f)))
}

func logarithm(x *value) *value {
	k, n := logExponent(x)
	return logReduced(sub(apply(opSubBits, x, k), number(1)), n)
}

func log1p(x *value) *value {
	k, n := logExponent(add(x, number(1)))
	scale := apply(opSubBits, bits(coef.OneBits), k)
	return logReduced(fma(x, scale, sub(scale, number(1))), n)
}

func log1pExp(x *value) (y, dy *value) {
	e := decay(minusAbs(x))
	return add(log1p(e), apply(opMax, number(0), x)), div(choose(x, less, number(0), e, number(1)), add(e, number(1)))
}

// gammas computes every branch of Lgamma and Digamma for a positive x, and then chooses.
func gammas(x *value) (lgamma, digamma *value) {
	byRange := func(small, middle, large *value) *value {
		return choose(x, less, number(coef.GammaTail), choose(x, less, number(1), small, middle), large)
	}
	z := choose(x, less, number(1), add(x, number(1)), x)
	logX, w := logarithm(x), div(number(1), x)
	w2, xLess1 := mul(w, w), sub(x, number(1))

	ratio := div(horner(z, coef.LgammaNum[:]), horner(z, coef.LgammaDen[:]))
	stirling := add(mul(w, horner(w2, coef.StirlingPoly[:])), number(coef.LogSqrt2Pi-0.5))
	lgamma = byRange(
		fma(mul(x, xLess1), ratio, negate(logX)),
		add(mul(mul(xLess1, sub(x, number(2))), ratio), number(0)),
		fma(sub(x, number(0.5)), sub(logX, number(1)), stirling))

	fromRoot := sub(sub(z, number(coef.DigammaRootHi)), number(coef.DigammaRootLo))
	middle := mul(fromRoot, div(horner(z, coef.DigammaNum[:]), horner(z, coef.DigammaDen[:])))
	large := fnma(w, fma(w, horner(w2, coef.DigammaTailPoly[:]), number(0.5)), logX)
	return lgamma, byRange(sub(middle, w), middle, large)
}

func log1mExp(x *value) (y, dy *value) {
	e, edge, near := decay(x), number(-math.Ln2), sub(number(0), expm1(x))
	y = choose(edge, less, x, logarithm(near), log1p(sub(number(0), e)))
	return y, div(negate(e), choose(edge, less, x, near, sub(number(1), e)))
}

func logSumExp(a, b *value) (y, da, db *value) {
	gap := choose(a, equal, b, number(0), sub(a, b))
	bySign := func(negative, other *value) *value { return choose(gap, less, number(0), negative, other) }
	e := decay(minusAbs(gap))
	large := div(number(1), add(e, number(1)))
	small := mul(e, large)
	return add(log1p(e), bySign(b, a)), bySign(small, large), bySign(large, small)
}

// erfcx is for x ≥ 0.
func erfcx(x *value) *value {
	z := div(number(1), mul(x, x))
	byRange := func(middle, tail *value) *value { return choose(x, less, number(6), middle, tail) }
	return div(byRange(horner(x, coef.ErfcxNum[:]), horner(z, coef.ErfcxTailNum[:])),
		byRange(horner(x, coef.ErfcxDen[:]), mul(horner(z, coef.ErfcxTailDen[:]), x)))
}

// normalFunctions returns Phi and LogPhi, each with its derivative.
func normalFunctions(z *value) (phi, density, logPhi, hazard *value) {
	const peak = 1 / (math.Sqrt2 * math.SqrtPi)
	bySign := func(negative, other *value) *value { return choose(z, less, number(0), negative, other) }
	half := mul(z, number(-0.5))
	s, e := mul(erfcx(mul(abs(z), number(1/math.Sqrt2))), number(0.5)), decay(mul(half, z))
	tail := mul(s, e)
	rest := sub(number(1), tail)
	density = mul(e, number(peak))
	logPhi = bySign(fma(half, z, logarithm(s)), log1p(sub(number(0), tail)))
	return bySign(tail, rest), density, logPhi, div(bySign(number(peak), density), bySign(s, rest))
}
