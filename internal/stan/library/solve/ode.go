package solve

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/vec"
)

// controls are the tolerances of an ODE solver, and the most steps it may take between two outputs.
type controls struct{ relative, absolute, maxSteps float64 }

// A method is an ODE solver with Stan's default controls.
type method struct {
	newStepper func(s *system, c controls) stepper
	defaults   controls
}

var (
	rk45 = method{newDormandPrince, controls{1e-6, 1e-6, 1e6}}
	bdf  = method{newBackwardDifferences, controls{1e-10, 1e-10, 1e8}}
	// A solver's name promises a tolerance, and whether it copes with stiffness. So two steppers serve for all of Stan's.
	adams = method{rk45.newStepper, bdf.defaults}
)

func defineODEs(t *library.Table) {
	const (
		current = "(func(real, vector, ...) vector, vector, real, real[]"
		old     = "(func(real, real[], real[], real[], int[]) real[], real[], real, real[], real[], data real[], data int[]"
	)
	for name, m := range map[string]method{"rk45": rk45, "ckrk": rk45, "adams": adams, "bdf": bdf} {
		t.Define("ode_"+name, func(c *library.Call) library.Value {
			return m.solve(c, 4, len(c.Args), nil)
		}, current+", ...) vector[]")
		t.Define("ode_"+name+"_tol", func(c *library.Call) library.Value {
			return m.solve(c, 7, len(c.Args), c.Args[4:7])
		}, current+", data real, data real, data int, ...) vector[]")
		if name != "ckrk" { // which came after this form
			t.Define("integrate_ode_"+name, m.solveOld, old+") real[,]", old+", data real, data real, data real) real[,]")
		}
	}
	t.Define("ode_adjoint_tol_ctl", solveForAdjoint, adjointSignature)
	t.Define("integrate_ode", rk45.solveOld, old+") real[,]")
}

func (m method) solveOld(c *library.Call) library.Value { return m.solve(c, 4, 7, c.Args[7:]) }

func (m method) controls(given []library.Value) controls {
	if len(given) == 0 {
		return m.defaults
	}
	library.PositiveFinite.Require("the relative tolerance", given[0])
	library.PositiveFinite.Require("the absolute tolerance", given[1])
	library.Positive.Require("the largest number of steps", given[2])
	return controls{given[0].Float(), given[1].Float(), given[2].Float()}
}

// solve passes the arguments of the call from first up to end on to the user's function.
func (m method) solve(c *library.Call, first, end int, givenControls []library.Value) library.Value {
	initial, start, times := c.Args[1], c.Args[2], c.Args[3]
	n, controls := initial.Len(), m.controls(givenControls)
	if n == 0 || times.Len() == 0 {
		graph.Failf("the initial state and the output times must not be empty")
	}
	if c.Impatient {
		const each, shared = 50, 1000 // steps to an output time
		// Tight tolerances take more steps everywhere: at fifth order, as their fifth root.
		tightness := max(1, vec.Pow(1e-6/controls.relative, 0.2))
		controls.maxSteps = min(controls.maxSteps, tightness*(each+shared/float64(times.Len())))
	}
	library.Finite.Require("the initial state", initial)
	library.Finite.Require("the initial time", start)
	library.Finite.Require("the output times", times)

	// Stan's choice of steps heeds the sensitivity to all that has the type of a parameter, even if
	// it is constant. Heeding the same gives the same numbers at loose tolerances too.
	var autodiff uint64
	if slices.ContainsFunc(c.Args[1:end], func(v library.Value) bool { return !v.Known() }) {
		autodiff = c.Autodiff
	}
	state := library.Value{Dims: []int{n}, Base: initial.Base}
	callback, parameters := trace(c, 1+n, func(x graph.Vec) []library.Value {
		return []library.Value{library.Scalar(x.At(0)), state.With(x.Slice(1, 1+n))}
	}, extras{c.Args[first:end], autodiff >> first}, n)

	p := problem{states: n, parameters: parameters.Len(), byInitial: !initial.Known() || autodiff&2 != 0, byStart: !start.Known()}
	const working = 16 // copies of the system that a stepper keeps, at most
	c.G.Afford(float64(p.size())*float64(times.Len()+working) + float64(n)*float64(n+parameters.Len()))
	var tangents *register.TangentProgram
	if c.G.Recording() { // otherwise it would serve only once
		tangents = p.tangentProgram(callback)
	}
	solution := c.G.Block(times.Len()*n, func(varies []bool) graph.Kernel {
		s := newSystem(p, callback.newFunction(), tangents)
		return &odeKernel{system: s, stepper: m.newStepper(s, controls), maxSteps: controls.maxSteps, byTimes: varies[inTimes]}
	}, parameters, initial.Vec, start.Vec, times.Vec)
	return library.Value{Vec: solution, Dims: []int{times.Len(), n}}
}

// The inputs of an odeKernel.
const (
	inParameters = iota
	inInitial
	inStart
	inTimes
)

// A stepper advances a system by steps of its own choice.
type stepper interface {
	// start sets out from z at time t, towards the time end.
	start(t, end float64, z []float64) error
	// step takes one step, and returns the time that it has reached.
	step() (float64, error)
	// interpolate stores the solution at a time within the latest step.
	interpolate(z []float64, t float64)
}

var errStepSize = errors.New("the ODE solver's step size fell to zero: the solution may be infinite or undefined")

// An odeKernel solves an equation together with its sensitivities, so that Reverse is only a product.
type odeKernel struct {
	system   *system
	stepper  stepper
	maxSteps float64
	byTimes  bool
	path     vec.Matrix // a column of the system's values for each output time
	slopes   vec.Matrix // of the state at those times, if they vary
	gradient []float64  // a number for each row of z
}

func (k *odeKernel) Heed(cancel <-chan struct{}) { k.system.f.Heed(cancel) }

func (k *odeKernel) Forward(out []float64, in [][]float64) error {
	s, t, times := k.system, in[inStart][0], in[inTimes]
	if !(t < times[0]) || !slices.IsSorted(times) || !finite(times) {
		return fmt.Errorf("the output times must be in increasing order, and later than the initial time, %v", t)
	}
	if k.path.Data == nil {
		k.path, k.slopes, k.gradient = vec.NewMatrix(s.size(), len(times)), vec.NewMatrix(s.states, len(times)), make([]float64, s.width())
	}
	z := k.path.Col(0)
	if err := s.start(z, t, in[inInitial], in[inParameters]); err != nil {
		return err
	}
	err := k.stepper.start(t, times[len(times)-1], z)
	for i, wanted := range times {
		for steps := 0.0; err == nil && t < wanted; steps++ {
			if steps >= k.maxSteps {
				return fmt.Errorf("the ODE solver did not reach time %v in %v steps; allow more, or use ode_bdf if the system is stiff", wanted, k.maxSteps)
			}
			if graph.Canceled(s.f.cancel) {
				return graph.ErrCanceled
			}
			t, err = k.stepper.step()
		}
		if err != nil {
			return err
		}
		k.stepper.interpolate(k.path.Col(i), wanted)
		s.state(out[i*s.states:], k.path.Col(i))
		if k.byTimes {
			var slopes []float64
			slopes, err = s.slopes(wanted, k.path.Col(i))
			copy(k.slopes.Col(i), slopes)
		}
	}
	return err
}

func (k *odeKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	s := k.system
	clear(k.gradient)
	for i := range k.path.Cols {
		adj := outAdj[i*s.states:][:s.states]
		vec.AddMatVec(k.gradient, 1, k.path.Col(i), adj)
		if inAdj[inTimes] != nil {
			inAdj[inTimes][i] += vec.Dot(adj, k.slopes.Col(i))
		}
	}
	vec.Add(inAdj[inParameters], inAdj[inParameters], k.gradient[1:])
	vec.Add(inAdj[inInitial], inAdj[inInitial], k.gradient[1+s.parameters:])
	if inAdj[inStart] != nil {
		inAdj[inStart][0] += k.gradient[len(k.gradient)-1]
	}
}
