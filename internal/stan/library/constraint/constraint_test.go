package constraint

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// The tests of package oracle compare each transform and its Jacobian with CmdStan's.

func TestUnconstrainInvertsConstrain(t *testing.T) {
	g, rng := new(graph.Graph), rand.New(rand.NewPCG(1, 2))
	vectors := [][]int{{1}, {2}, {9}, {3, 4}, {2, 3, 1}, {0, 3}}
	squares := [][]int{{0, 0}, {1, 1}, {2, 2}, {6, 6}, {3, 4, 4}, {2, 1, 1}}
	tall := [][]int{{1, 1}, {4, 1}, {5, 3}, {2, 4, 3}, {3, 3, 3}}
	for kind, shapes := range map[syntax.Constraint][][]int{
		syntax.Ordered: vectors, syntax.PositiveOrdered: vectors, syntax.Simplex: vectors, syntax.SumToZeroVector: vectors,
		syntax.CorrMatrix: squares, syntax.CovMatrix: squares, syntax.CholeskyFactorCorr: squares, syntax.CholeskyFactorCov: tall,
		syntax.SumToZeroMatrix: tall, syntax.RowStochasticMatrix: tall, syntax.ColumnStochasticMatrix: tall,
	} {
		for _, dims := range shapes {
			c, v := Constraint{Kind: kind}, library.Value{Dims: dims, Base: types.Matrix}
			if len(shapes[0]) == 1 {
				v.Base = types.Vector
			}
			free := make([]float64, c.FreeSize(v))
			for i := range free {
				free[i] = rng.NormFloat64() / 2
			}
			var back []float64
			err := graph.Catch(func() {
				v.Vec, _ = c.Constrain(v, g.Consts(free))
				back = c.Unconstrain("x", v)
			})
			if err != nil || v.Len() != library.Size(dims) || !slices.EqualFunc(back, free, func(a, b float64) bool { return math.Abs(a-b) < 1e-11 }) {
				t.Errorf("%s%v: %v came back as %v (%v)", kind, dims, free, back, err)
			}
		}
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	g := new(graph.Graph)
	value := func(base types.Base, dims []int, x ...float64) library.Value {
		return library.Value{Vec: g.Consts(x), Dims: dims, Base: base}
	}
	for want, c := range map[string]struct {
		Constraint
		v library.Value
	}{
		"x[2] is -1, but it must be at least 0":                   {Constraint{Lower: g.Const(0)}, value(types.Real, []int{2}, 1, -1)},
		"x[1] is NaN, but it must be at least 0":                  {Constraint{Lower: g.Const(0)}, value(types.Real, []int{1}, math.NaN())},
		"x[2] is 3, but it must be at most 2":                     {Constraint{Upper: g.Consts([]float64{5, 2})}, value(types.Vector, []int{2}, 3, 3)},
		"the sum of x[2] is 0.75, but it must be 1":               {Constraint{Kind: syntax.Simplex}, value(types.Vector, []int{2, 2}, 0, 1, 0.5, 0.25)},
		"the sum of row 2 of x is 2, but it must be 1":            {Constraint{Kind: syntax.RowStochasticMatrix}, value(types.Matrix, []int{2, 2}, 0, 1, 1, 1)},
		"x is not positive definite":                              {Constraint{Kind: syntax.CorrMatrix}, value(types.Matrix, []int{2, 2}, 1, 2, 2, 1)},
		"a simplex must have at least one element":                {Constraint{Kind: syntax.Simplex}, value(types.Vector, []int{0})},
		"the squared length of row 2 of x is 2, but it must be 1": {Constraint{Kind: syntax.CholeskyFactorCorr}, value(types.Matrix, []int{2, 2}, 1, 1, 0, 1)},
	} {
		if err := graph.Catch(func() { c.Validate("x", c.v) }); err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
