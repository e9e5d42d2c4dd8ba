package main

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec/coef"
)

// kernels lists every assembly function. Each formula mirrors the Go function of its name in
// package vec, operation for operation, and the tests there hold the two to the same bits.
func kernels() []kernel {
	products := []kernel{product("addColumn", 1), product("addFourColumns", 4)}
	return slices.Concat(arithmeticKernels(), functionKernels(), reductionKernels(), leapfrogKernels(), products)
}

func reductionKernels() []kernel {
	a, adj, zero := load("a"), load("adj"), number(0)
	return []kernel{
		reduction("sum", "a", "", add(a, total("sum"))),
		reduction("dot", "a b", "", fma(a, load("b"), total("sum"))),
		reduction("dotNonzero", "adj d", "", fma(adj, choose(adj, equal, zero, zero, load("d")), total("sum"))),
	}
}

func leapfrogKernels() []kernel {
	half, force := argument("half"), load("force")
	started, ended, span := fma(half, force, load("p0")), fma(half, force, load("p")), sub(load("to"), load("from"))
	return []kernel{
		elementwise("mulAdd", "dst a b c", "", 2, store("dst", fma(load("a"), load("b"), load("c")))),
		elementwise("kickDrift", "x p x0 p0 force", "half step", 2, store("x", fma(argument("step"), started, load("x0"))), store("p", started)),
		reduction("kick", "p force", "half", store("p", ended), fma(ended, ended, total("sum"))),
		reduction("spanDots", "from to a b", "", fma(span, load("a"), total("alongA")), fma(span, load("b"), total("alongB"))),
	}
}

func arithmeticKernels() []kernel {
	a, b, s, dst, adj, d := load("a"), load("b"), argument("s"), load("dst"), load("adj"), load("d")
	binary := func(name string, v *value) kernel { return elementwise(name, "dst a b", "", 4, store("dst", v)) }
	scalar := func(name string, v *value) kernel { return elementwise(name, "dst a", "s", 4, store("dst", v)) }
	adjoint := func(name string, v *value) kernel {
		return elementwise(name, "dst adj d", "", 2, store("dst", choose(adj, equal, number(0), dst, v)))
	}
	return []kernel{
		binary("add", add(a, b)), binary("sub", sub(a, b)), binary("mul", mul(a, b)), binary("div", div(a, b)),
		scalar("addScalar", add(a, s)), scalar("mulScalar", mul(a, s)), scalar("divScalar", div(a, s)),
		scalar("scalarSub", sub(s, a)), scalar("scalarDiv", div(s, a)), scalar("axpy", fma(s, a, dst)),
		adjoint("addProduct", fma(adj, d, dst)), adjoint("subProduct", fnma(adj, d, dst)),
		adjoint("addQuotient", add(dst, div(adj, d))),
		elementwise("within", "a", "lo hi", 2, require(argument("lo"), atMost, a), require(a, atMost, argument("hi"))),
	}
}

func functionKernels() []kernel {
	x := load("x")
	normal, finite := require(number(0x1p-1022), atMost, x), require(x, atMost, number(math.MaxFloat64))
	softplus, logistic := log1pExp(x)
	lgamma, digamma := gammas(x)
	return []kernel{
		elementwise("sqrt", "y x", "", 1, store("y", apply(opSqrt, x))),
		elementwise("exp", "y x", "", 2, store("y", exp(x))),
		elementwise("log", "y x", "", 2, normal, finite, store("y", logarithm(x))),
		elementwise("log1p", "y x", "", 1, require(number(-1), less, x), require(x, atMost, number(0x1p1000)),
			store("y", choose(x, equal, number(0), x, log1p(x)))),
		elementwise("invLogit", "y x", "", 2, store("y", logistic)),
		elementwise("log1pExp", "y dy x", "", 1, store("dy", logistic), store("y", softplus)),
		elementwise("lgamma", "y dy x", "", 1, normal, finite, store("y", lgamma), store("dy", digamma)),
	}
}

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

// scaledExp returns exp(x) times the power of two scale, for |x| ≤ ExpLimit.
func scaledExp(x, scale *value) *value {
	t := fma(x, number(math.Log2E), number(coef.RoundShift))
	n := sub(t, number(coef.RoundShift))
	r := fma(n, number(-coef.Ln2Lo), fma(n, number(-coef.Ln2Hi), x))
	square := mul(r, r)
	m := fma(evenOdd(r, square, coef.ExpPoly[:]), square, r)
	power := apply(opAddBits, apply(opToExponent, t), scale)
	return fma(m, power, power)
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
	negative := apply(opMax, number(-coef.ExpLimit), apply(opOr, x, bits(1<<63)))
	e := mul(scaledExp(negative, number(0x1p100)), number(0x1p-100))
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
		fma(mul(x, xLess1), ratio, apply(opXor, logX, bits(1<<63))),
		add(mul(mul(xLess1, sub(x, number(2))), ratio), number(0)),
		fma(sub(x, number(0.5)), sub(logX, number(1)), stirling))

	fromRoot := sub(sub(z, number(coef.DigammaRootHi)), number(coef.DigammaRootLo))
	middle := mul(fromRoot, div(horner(z, coef.DigammaNum[:]), horner(z, coef.DigammaDen[:])))
	large := fnma(w, fma(w, horner(w2, coef.DigammaTailPoly[:]), number(0.5)), logX)
	return lgamma, byRange(sub(middle, w), middle, large)
}
