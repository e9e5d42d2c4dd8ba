package main

import (
	"math"
	"slices"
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
	x, y, c := load("x"), load("y"), argument("c")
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
		elementwise("fill", "dst", "s", 4, store("dst", s)),
		elementwise("rotate", "x y", "c s", 2, store("x", fnma(s, y, mul(c, x))), store("y", fma(s, x, mul(c, y)))),
		elementwise("within", "a", "lo hi", 2, require(argument("lo"), atMost, a), require(a, atMost, argument("hi"))),
	}
}

func functionKernels() []kernel {
	x := load("x")
	normal, finite := require(number(0x1p-1022), atMost, x), require(x, atMost, number(math.MaxFloat64))
	softplus, logistic := log1pExp(x)
	lgamma, digamma := gammas(x)
	both := func(name string, y, dy *value, requirements ...*value) kernel {
		return elementwise(name, "y dy x", "", 1, append(requirements, store("y", y), store("dy", dy))...)
	}
	phi, density, logPhi, hazard := normalFunctions(x)
	complement, complementSlope := log1mExp(x)
	sum, da, db := logSumExp(load("a"), load("b"))
	return []kernel{
		elementwise("sqrt", "y x", "", 1, store("y", apply(opSqrt, x))),
		elementwise("exp", "y x", "", 2, store("y", exp(x))),
		elementwise("log", "y x", "", 2, normal, finite, store("y", logarithm(x))),
		elementwise("log1p", "y x", "", 1, require(number(-1), less, x), require(x, atMost, number(0x1p1000)),
			store("y", choose(x, equal, number(0), x, log1p(x)))),
		elementwise("invLogit", "y x", "", 2, store("y", logistic)),
		elementwise("expm1", "y x", "", 1, require(x, less, number(40)), store("y", choose(x, equal, number(0), x, expm1(x)))),
		elementwise("tanh", "y x", "", 1, store("y", tanh(x))),
		elementwise("logSumExp", "y da db a b", "", 1, store("y", sum), store("da", da), store("db", db)),
		both("log1pExp", softplus, logistic),
		both("log1mExp", complement, complementSlope, require(x, atMost, number(-0x1p-1000))),
		both("lgamma", lgamma, digamma, normal, finite),
		both("phi", phi, density),
		both("logPhi", logPhi, hazard, require(abs(x), atMost, number(0x1p500))),
	}
}
