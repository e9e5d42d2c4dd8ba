package scalar

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// The trigonometric functions that have a name in Go too.
var (
	Sin = primitive(vec.SinCos)
	Cos = primitive(func(x float64) (y, dy float64) {
		sin, cos := vec.SinCos(x)
		return cos, -sin
	})
	Tanh = mapUnary(graph.Unary(func(x float64) (y, dy float64) {
		y = vec.Tanh(x)
		return y, 1 - float64(y*y)
	}).WithKernel(func(y, dy, x []float64) {
		vec.TanhTo(y, x)
		vec.Mul(dy, y, y)
		vec.ScalarSub(dy, 1, dy)
	}))
	Atanh = smooth(vec.Atanh, func(x, _ float64) float64 { return 1 / math.FMA(-x, x, 1) })
	Atan2 = primitive2(func(y, x float64) (angle, dy, dx float64) {
		r2 := math.FMA(x, x, y*y)
		return vec.Atan2(y, x), x / r2, -y / r2
	})
)

func defineTrigonometry(t *library.Table) {
	for name, f := range map[string]unaryFunc{
		"sin": Sin, "cos": Cos, "tanh": Tanh,
		"tan":   smooth(vec.Tan, func(_, y float64) float64 { return math.FMA(y, y, 1) }),
		"asin":  smooth(vec.Asin, func(x, _ float64) float64 { return 1 / math.Sqrt(math.FMA(-x, x, 1)) }),
		"acos":  smooth(vec.Acos, func(x, _ float64) float64 { return -1 / math.Sqrt(math.FMA(-x, x, 1)) }),
		"atan":  smooth(vec.Atan, func(x, _ float64) float64 { return 1 / math.FMA(x, x, 1) }),
		"sinh":  smooth(vec.Sinh, func(x, _ float64) float64 { return vec.Cosh(x) }),
		"cosh":  smooth(vec.Cosh, func(x, _ float64) float64 { return vec.Sinh(x) }),
		"asinh": smooth(vec.Asinh, func(x, _ float64) float64 { return 1 / vec.Hypot(x, 1) }),
	} {
		t.Define(name, unary(f), "(T) T")
	}
	acosh := smooth(vec.Acosh, func(x, _ float64) float64 { return 1 / math.Sqrt(math.FMA(x, x, -1)) })
	t.Define("acosh", unary(acosh, atLeast(1)), "(T) T")
	t.Define("atanh", unary(Atanh, between(-1, 1)), "(T) T")
	t.Define("atan2", binary(Atan2), "(T, T) T")
}
