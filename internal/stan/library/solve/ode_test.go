package solve

import (
	"math"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/scalar"
)

// The tests of package oracle compare the solvers with CmdStan's. This one has a closed form.

// relax is y' = -k (y - cos t) - sin t, which is stiff for a large k. Its solution is
// cos t + (y0 - cos t0) exp(-k (t - t0)).
func relax(_ *graph.Graph, args []library.Value) library.Value {
	t, y, k := args[0].Vec, args[1], args[2].Vec
	return y.With(scalar.Cos(t).Sub(y.Vec).Mul(k).Sub(scalar.Sin(t)))
}

func TestSolutionsAndGradientsMatchClosedForm(t *testing.T) {
	for _, c := range []struct {
		name                   string
		method                 method
		rate, maxSteps, within float64
	}{
		{"rk45", rk45, 0.7, 200, 1e-8},
		{"bdf", bdf, 0.7, 500, 1e-7},
		{"bdf when stiff", bdf, 1e6, 2000, 1e-7},
	} {
		c.method.defaults = controls{1e-10, 1e-10, c.maxSteps}
		program, err := graph.Trace(4, func(g *graph.Graph, x graph.Vec) graph.Vec {
			args := []library.Value{{}, library.Vector(x.At(0)), library.Scalar(x.At(1)), library.Vector(x.At(2)), library.Scalar(x.At(3))}
			return c.method.solve(&library.Call{G: g, Func: relax, Args: args}, 4, 5, nil).Vec
		}, graph.Options{})
		if err != nil {
			t.Fatal(err)
		}
		const y0, t0, t1 = 2, 0.5, 4
		m, got := program.NewMachine(), make([]float64, 5)
		if _, err := m.Forward([]float64{y0, t0, t1, c.rate}); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got[0] = m.Outputs()[0]
		m.Reverse(got[1:], []float64{1})

		decay := math.Exp(-c.rate * (t1 - t0))
		gap := (y0 - math.Cos(t0)) * decay
		want := []float64{math.Cos(t1) + gap, decay, math.Sin(t0)*decay + c.rate*gap, -math.Sin(t1) - c.rate*gap, -(t1 - t0) * gap}
		// The slope at the end magnifies the solution's error by the rate.
		got[3], want[3] = got[3]/max(1, c.rate), want[3]/max(1, c.rate)
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < c.within }) {
			t.Errorf("%s: value and gradient %v, want %v", c.name, got, want)
		}
	}
}
