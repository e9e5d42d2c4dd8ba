//go:build !race

// The race detector makes a sync.Pool drop its entries, and the kernels keep their working space in one.

package algebra

import (
	"testing"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

func TestKernelsDoNotAllocate(t *testing.T) {
	const n = 3
	program, err := graph.Trace(n*n, func(g *graph.Graph, x graph.Vec) graph.Vec {
		m := library.Matrix(n, n, x)
		spd := Tcrossprod(m)
		for _, v := range []library.Value{
			Multiply(m, m), Cholesky(spd), positiveDefinite.solve(spd, m, false), SolveLower(m, m), general.inverse(m), LogDeterminantSPD(spd),
			matrixExp(m), qr(m, n).Fields[0], svd(m).Fields[0], eigendecompose(spd).Fields[0], generalizedInverse(m),
		} {
			g.AddTarget(v.Vec)
		}
		return g.Zeros(0)
	}, graph.Options{})
	if err != nil {
		t.Fatal(err)
	}
	machine, x, gradient := program.NewMachine(), randomMatrix(new(graph.Graph), n, n).Floats(), make([]float64, n*n)
	allocations := testing.AllocsPerRun(200, func() {
		if _, err := machine.Forward(x); err != nil {
			t.Fatal(err)
		}
		machine.Reverse(gradient, nil)
	})
	if allocations > 0 {
		t.Errorf("a gradient allocates %v times", allocations)
	}
}
