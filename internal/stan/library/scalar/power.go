package scalar

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func definePowers(t *library.Table) {
	for name, f := range map[string]unaryFunc{
		"exp": graph.Vec.Exp, "log": graph.Vec.Log, "expm1": graph.Vec.Expm1,
		"sqrt": graph.Vec.Sqrt, "square": graph.Vec.Square, "inv": graph.Vec.Inv,
		"inv_sqrt":   func(x graph.Vec) graph.Vec { return x.Sqrt().Inv() },
		"inv_square": func(x graph.Vec) graph.Vec { return x.Square().Inv() },
		"exp2":       func(x graph.Vec) graph.Vec { return Pow(x.Graph().Const(2), x) },
		"cbrt":       smooth(vec.Cbrt, func(_, y float64) float64 { return 1 / (3 * y * y) }),
		"log2":       smooth(vec.Log2, func(x, _ float64) float64 { return math.Log2E / x }),
		"log10":      smooth(vec.Log10, func(x, _ float64) float64 { return math.Log10E / x }),
	} {
		t.Define(name, unary(f), "(T) T")
	}
	t.Define("log1p", unary(graph.Vec.Log1p, atLeast(-1)), "(T) T")
	t.Define("log1m", unary(log1m, atMost(1)), "(T) T")
	t.Define("lambert_w0", unary(lambert(false), atLeast(-1/math.E)), "(T) T")
	t.Define("lambert_wm1", unary(lambert(true), between(-1/math.E, 0)), "(T) T")
	t.Define("pow", binary(Pow), "(T, T) T")
	t.Define("hypot", binary(primitive2(func(a, b float64) (y, da, db float64) {
		y = vec.Hypot(a, b)
		return y, a / y, b / y
	})), "(T, T) T")
	t.Define("ldexp", binary(primitive2(func(x, n float64) (y, dx, dn float64) {
		return math.Ldexp(x, int(n)), math.Ldexp(1, int(n)), 0
	})), "(T, I) T")
	t.Define("fma", func(c *library.Call) library.Value {
		return Shape(c.Args...).With(c.Args[0].Mul(c.Args[1].Vec).Add(c.Args[2].Vec))
	}, "(T, T, T) T")
}

func log1m(x graph.Vec) graph.Vec { return x.Neg().Log1p() }

var power = graph.Nary(2, func(x, d []float64, need graph.Need) float64 {
	y := vec.Pow(x[0], x[1])
	d[0], d[1] = 0, 0 // which Stan also gives at a base of 0
	if x[0] != 0 {
		d[0] = x[1] * y / x[0]
		if need.Has(1) {
			d[1] = y * vec.Log(x[0])
		}
	}
	return y
})

// Pow returns base to the power exponent.
func Pow(base, exponent graph.Vec) graph.Vec {
	if !base.Known() && exponent.Known() && exponent.Len() == 1 {
		switch exponent.Float() {
		case 1:
			return base
		case 2:
			return base.Square()
		case 3:
			return base.Square().Mul(base)
		case 4:
			return base.Square().Square()
		case 0.5:
			return base.Sqrt()
		case -0.5:
			return base.Sqrt().Inv()
		case -1:
			return base.Inv()
		case -2:
			return base.Square().Inv()
		}
	}
	// The SIMD kernels serve where exp(y log x) has all the special cases of pow.
	positive := func(x float64) bool { return x > 0 && x <= math.MaxFloat64 }
	fractional := func(y float64) bool { return y != math.Trunc(y) }
	if base.Known() != exponent.Known() && (allKnown(base, positive) || allKnown(exponent, fractional)) {
		return base.Log().Mul(exponent).Exp()
	}
	return graph.Map(power, base, exponent)
}

// lambert returns the solution w of w exp(w) = x: the one below -1 if lower is set.
func lambert(lower bool) unaryFunc {
	return smooth(func(x float64) float64 { return lambertW(x, lower) }, func(x, w float64) float64 { return 1 / (x + vec.Exp(w)) })
}

func lambertW(x float64, lower bool) float64 {
	var w float64
	switch {
	case x == 0 && lower:
		return math.Inf(-1)
	case x == 0 || math.IsInf(x, 1):
		return x
	case x < -0.25:
		// The series about the branch point, as in Corless and others (1996).
		p := math.Sqrt(max(0, 2*math.FMA(math.E, x, 1)))
		if lower {
			p = -p
		}
		w = math.FMA(p, math.FMA(p, math.FMA(p, 11./72, -1./3), 1), -1)
		if math.Abs(p) < 1e-4 {
			return w
		}
	case lower:
		w = vec.Log(-x) - vec.Log(-vec.Log(-x))
	default:
		w = vec.Log1p(x)
	}
	for range 6 { // Newton's method on w + log(w/x), which cannot overflow
		w -= w * (w + logRatio(w, x)) / (w + 1)
	}
	return w
}

func logRatio(a, b float64) float64 {
	if r := a / b; !math.IsInf(r, 0) {
		return vec.Log(r)
	}
	return vec.Log(math.Abs(a)) - vec.Log(math.Abs(b))
}
