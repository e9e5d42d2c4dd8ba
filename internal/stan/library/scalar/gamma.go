package scalar

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// defineGamma defines the gamma function and its relatives.
func defineGamma(t *library.Table) {
	for name, f := range map[string]unaryFunc{
		"lgamma":   graph.Vec.Lgamma,
		"tgamma":   smooth(vec.Gamma, func(x, y float64) float64 { return y * vec.Digamma(x) }),
		"digamma":  smooth(vec.Digamma, func(x, _ float64) float64 { return vec.Trigamma(x) }),
		"trigamma": smooth(vec.Trigamma, func(x, _ float64) float64 { return vec.Tetragamma(x) }),
	} {
		t.Define(name, unary(f), "(T) T")
	}
	t.Define("lbeta", binary(Lbeta, library.Nonnegative, library.Nonnegative), "(T, T) T")
	t.Define("beta", binary(func(a, b graph.Vec) graph.Vec { return Lbeta(a, b).Exp() }), "(T, T) T")
	t.Define("lmgamma", binary(lmgamma), "(I, T) T")
	t.Define("lchoose", binary(func(n, k graph.Vec) graph.Vec {
		require(atLeast(-1), "the first argument minus the second", library.Scalar(n.Sub(k)))
		return Lchoose(n, k)
	}, atLeast(-1), atLeast(-1)), "(T, T) T")
	t.Define("choose", binary(mapBinary(graph.Step(2, binomialCoefficient)), library.Nonnegative, library.Nonnegative), "(I, I) I")
	t.Define("rising_factorial", binary(factorialPower(1), library.NotNaN, library.Nonnegative), "(T, I) I")
	t.Define("falling_factorial", binary(factorialPower(-1), library.NotNaN, library.Nonnegative), "(T, I) I")
	t.Define("log_rising_factorial", binary(func(x, n graph.Vec) graph.Vec {
		return x.Add(n).Lgamma().Sub(x.Lgamma())
	}, library.Positive), "(T, T) T")
	t.Define("log_falling_factorial", binary(func(x, n graph.Vec) graph.Vec {
		return x.Shift(1).Lgamma().Sub(x.Sub(n).Shift(1).Lgamma())
	}, library.Positive), "(T, T) T")
}

var (
	// Lbeta returns the logarithm of the beta function.
	Lbeta = mapBinary(graph.Nary(2, func(x, d []float64, need graph.Need) float64 {
		if need != 0 {
			both := vec.Digamma(x[0] + x[1])
			d[0], d[1] = vec.Digamma(x[0])-both, vec.Digamma(x[1])-both
		}
		return logBeta(x[0], x[1])
	}))

	// Lchoose returns the logarithm of the binomial coefficient of n and k, which need not be whole.
	Lchoose = mapBinary(graph.Nary(2, func(x, d []float64, need graph.Need) float64 {
		n, k := x[0], x[1]
		if need != 0 {
			rest := vec.Digamma(n - k + 1)
			d[0], d[1] = vec.Digamma(n+1)-rest, rest-vec.Digamma(k+1)
		}
		if k == 0 || k == n {
			return 0
		}
		return -logBeta(n-k+1, k+1) - vec.Log1p(n)
	}))

	lmgamma = primitive2(func(k, x float64) (y, dk, dx float64) {
		y = float64(k * (k - 1) * (logPi / 4))
		for j := 0.0; j < k; j++ {
			shifted := math.FMA(j, -0.5, x)
			y, dx = y+vec.Lgamma(shifted), dx+vec.Digamma(shifted)
		}
		return y, 0, dx
	})
)

const logPi = 1.1447298858494001741

// logBeta cancels the large terms of Stirling's formula by hand where an argument is large.
func logBeta(a, b float64) float64 {
	small, large := min(a, b), max(a, b)
	sum := a + b
	switch {
	case small == 0:
		return math.Inf(1)
	case math.IsInf(large, 1):
		return math.Inf(-1)
	case large < 10:
		return vec.Lgamma(a) + vec.Lgamma(b) - vec.Lgamma(sum)
	}
	y := math.FMA(large-0.5, vec.Log1p(-small/sum), vec.StirlingError(large)-vec.StirlingError(sum))
	if small < 10 {
		return y + math.FMA(small, 1-vec.Log(sum), vec.Lgamma(small))
	}
	return y + math.FMA(small, vec.Log(small/sum), math.FMA(0.5, vec.Log(2*math.Pi/small), vec.StirlingError(small)))
}

// binomialCoefficient is exact up to the largest int, and stops soon after.
func binomialCoefficient(x []float64) float64 {
	n, k := x[0], min(x[1], x[0]-x[1])
	if k < 0 {
		return 0
	}
	ways := 1.0
	for i := 1.0; i <= k && ways <= math.MaxInt32; i++ {
		ways = ways * (n - k + i) / i
	}
	return ways
}

// factorialPower returns the product of n factors that start at x and go in steps of step.
func factorialPower(step float64) binaryFunc {
	return primitive2(func(x, n float64) (y, dx, dn float64) {
		y = 1
		for i := 0.0; i < n && math.Abs(dx) <= math.MaxFloat64; i++ {
			factor := math.FMA(i, step, x)
			y, dx = y*factor, math.FMA(dx, factor, y)
		}
		if math.IsInf(dx, 0) && y != 0 {
			y *= math.Inf(1)
		}
		return y, dx, 0
	})
}
