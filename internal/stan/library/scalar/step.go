package scalar

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// defineSteps defines the functions that are constant or linear between jumps and corners.
func defineSteps(t *library.Table) {
	for name, f := range map[string]func(float64) float64{"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc} {
		t.Define(name, unary(flat(f)), "(T) T")
	}
	t.Define("step", unary(test(func(x float64) bool { return !(x < 0) })), "(real) real")
	t.Define("int_step", unary(test(func(x float64) bool { return x > 0 })), "(real) int")
	t.Define("is_inf", unary(test(func(x float64) bool { return math.IsInf(x, 0) })), "(real) int")
	t.Define("is_nan", unary(test(math.IsNaN)), "(real) int")

	t.Define("abs", unary(graph.Vec.Abs), "(T) I")
	t.Define("fmin", binary(mapBinary(extreme(func(a, b float64) bool { return a < b }))), "(T, T) T")
	t.Define("fmax", binary(mapBinary(extreme(func(a, b float64) bool { return a > b }).AsMaximum())), "(T, T) T")
	t.Define("fdim", binary(primitive2(positiveDifference)), "(T, T) T")
	t.Define("fmod", binary(primitive2(func(a, b float64) (y, da, db float64) { return math.Mod(a, b), 1, -math.Trunc(a / b) })), "(T, T) T")
	defineLogic(t)
}

func defineLogic(t *library.Table) {
	isZero := test(func(x float64) bool { return x == 0 })
	t.Define("logical_negation", unary(isZero), "(int) int")
	for name, f := range map[string]binaryFunc{
		"logical_eq":  graph.Vec.Eq,
		"logical_lt":  graph.Vec.Lt,
		"logical_lte": graph.Vec.Le,
		"logical_neq": func(a, b graph.Vec) graph.Vec { return a.Eq(b).From(1) },
		"logical_gt":  func(a, b graph.Vec) graph.Vec { return b.Lt(a) },
		"logical_gte": func(a, b graph.Vec) graph.Vec { return b.Le(a) },
	} {
		t.Define(name, binary(f), "(real, real) int")
	}
	t.Define("logical_and", binary(func(a, b graph.Vec) graph.Vec { return isZero(isZero(a).Add(isZero(b))) }), "(int, int) int")
	t.Define("logical_or", binary(func(a, b graph.Vec) graph.Vec { return isZero(isZero(a).Mul(isZero(b))) }), "(int, int) int")
}

func flat(f func(float64) float64) unaryFunc {
	return mapUnary(graph.Step(1, func(x []float64) float64 { return f(x[0]) }))
}

// test gives 1 where holds does, and 0 elsewhere.
func test(holds func(float64) bool) unaryFunc {
	return flat(func(x float64) float64 {
		if holds(x) {
			return 1
		}
		return 0
	})
}

// extreme picks the argument that beats the other, or that is not NaN. As in Stan, a tie goes to
// the last argument that has a derivative.
func extreme(beats func(a, b float64) bool) *graph.Primitive {
	return graph.Nary(2, func(x, d []float64, need graph.Need) float64 {
		if beats(x[0], x[1]) || math.IsNaN(x[1]) || x[0] == x[1] && !need.Has(1) {
			d[0], d[1] = 1, 0
			return x[0]
		}
		d[0], d[1] = 0, 1
		return x[1]
	})
}

func positiveDifference(a, b float64) (y, da, db float64) {
	if a <= b {
		return 0, 0, 0
	}
	return a - b, 1, -1
}
