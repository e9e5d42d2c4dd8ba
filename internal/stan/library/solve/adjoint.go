package solve

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// adjointSignature is that of ode_adjoint_tol_ctl.
const adjointSignature = "(func(real, vector, ...) vector, vector, real, real[], data real, data vector, data real, data vector, " +
	"data real, data real, data int, data int, data int, data int, data int, ...) vector[]"

// solveForAdjoint carries the sensitivities forward like any other solver, at the tightest of the call's tolerances.
func solveForAdjoint(c *library.Call) library.Value {
	const (
		relativeForward = 4 + iota
		absoluteForward
		relativeBackward
		absoluteBackward
		relativeQuadrature
		absoluteQuadrature
		maxSteps
		_ // the steps between checkpoints
		_ // the kind of interpolation
		solverForward
		solverBackward
		passedOn
	)
	for _, i := range []int{absoluteForward, absoluteBackward} {
		if got, want := c.Args[i].Len(), c.Args[1].Len(); got != want {
			graph.Failf("there are %d absolute tolerances for a state of size %d", got, want)
		}
	}
	m := adams
	for _, solver := range c.Args[solverForward : solverBackward+1] {
		library.Domain{Lo: 1, Hi: 2, Words: "1 for Adams or 2 for BDF"}.Require("the choice of solver", solver)
		if solver.Int() == 2 {
			m = bdf
		}
	}
	least := func(a, b, d int) library.Value {
		return library.Scalar(c.G.Const(slices.Min(slices.Concat(c.Args[a].Floats(), c.Args[b].Floats(), c.Args[d].Floats()))))
	}
	relative, absolute := least(relativeForward, relativeBackward, relativeQuadrature), least(absoluteForward, absoluteBackward, absoluteQuadrature)
	return m.solve(c, passedOn, len(c.Args), []library.Value{relative, absolute, c.Args[maxSteps]})
}
