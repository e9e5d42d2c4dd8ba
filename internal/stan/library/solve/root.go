package solve

import (
	"errors"
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/vec"
)

// A rootMethod solves f(y, θ) = 0 for y. Where Newton's step does not bring f nearer 0, it tries shorter ones.
type rootMethod struct {
	// dogleg bends those towards steepest descent, and remembers the length that served (Powell, 1970).
	dogleg bool
}

// rootControls say when a search for a root ends.
type rootControls struct {
	step     float64 // a step this small beside each unknown is the last
	residual float64 // the norm of f at which a search that can go no further has succeeded
	maxSteps float64
}

// A looser tolerance for steps would save one or two, and leave the density rough.
var defaultRootControls = rootControls{step: 1e-10, residual: 1e-6, maxSteps: 200}

func defineRoots(t *library.Table) {
	const (
		current = "(func(vector, ...) vector, vector"
		old     = "(func(vector, vector, real[], int[]) vector, vector, vector, data real[], data int[]"
	)
	for _, m := range []struct {
		rootMethod
		name, oldName string
	}{
		{rootMethod{dogleg: false}, "solve_newton", "algebra_solver_newton"},
		{rootMethod{dogleg: true}, "solve_powell", "algebra_solver"},
	} {
		t.Define(m.name, func(c *library.Call) library.Value {
			return m.solve(c, c.Args[2:], nil)
		}, current+", ...) vector")
		t.Define(m.name+"_tol", func(c *library.Call) library.Value {
			return m.solve(c, c.Args[5:], c.Args[2:5])
		}, current+", data real, data real, data int, ...) vector")
		t.Define(m.oldName, func(c *library.Call) library.Value {
			return m.solve(c, c.Args[2:5], c.Args[5:])
		}, old+") vector", old+", data real, data real, data real) vector")
	}
}

func (m rootMethod) solve(c *library.Call, passed, given []library.Value) library.Value {
	guess, controls := c.Args[1], defaultRootControls
	if len(given) > 0 {
		library.Nonnegative.Require("the tolerance for steps", given[0])
		library.Nonnegative.Require("the tolerance for the function", given[1])
		library.Positive.Require("the largest number of steps", given[2])
		controls = rootControls{min(controls.step, given[0].Float()), given[1].Float(), given[2].Float()}
	}
	n := guess.Len()
	if n == 0 {
		return guess
	}
	library.Finite.Require("the guess", guess)
	callback, parameters := trace(c, n, func(y graph.Vec) []library.Value {
		return []library.Value{library.Vector(y)}
	}, extras{values: passed}, n)
	const matrices = 4 // the Jacobian, its transpose and its factors
	c.G.Afford(matrices * float64(n) * float64(n))
	return library.Vector(c.G.Block(n, func([]bool) graph.Kernel {
		return newRootFinder(callback.newFunction(), m, controls, n, parameters.Len())
	}, parameters, guess.Vec))
}

// A rootFinder is the kernel of a rootMethod. Its inputs are θ and the guess.
type rootFinder struct {
	rootMethod
	rootControls
	f               *function
	point, gradient []float64 // y and θ; the gradient there
	y, residuals    []float64 // the best so far, and f there
	jacobian        vec.Matrix
	transposed      vec.Matrix
	factors         *algebra.LU
	radius          float64 // the longest step to try

	newton, descent, move, work []float64
}

func newRootFinder(f *function, m rootMethod, c rootControls, n, parameters int) *rootFinder {
	v := vec.NewMatrix(n, 6)
	return &rootFinder{
		rootMethod: m, rootControls: c, f: f, point: make([]float64, n+parameters), gradient: make([]float64, n+parameters),
		jacobian: vec.NewMatrix(n, n), transposed: vec.NewMatrix(n, n), factors: algebra.NewLU(n),
		y: v.Col(0), residuals: v.Col(1), newton: v.Col(2), descent: v.Col(3), move: v.Col(4), work: v.Col(5),
	}
}

func (r *rootFinder) Heed(cancel <-chan struct{}) { r.f.Heed(cancel) }

func (r *rootFinder) Forward(out []float64, in [][]float64) error {
	copy(r.y, in[1])
	copy(r.point[len(r.y):], in[0])
	r.radius = math.Inf(1)
	if err := r.evaluateAtY(); err != nil {
		return err
	}
	located, err := r.search()
	if err == nil {
		err = r.evaluateAtY() // for Reverse
	}
	if residual := norm(r.residuals); err == nil && !located && !(residual <= r.residual) {
		return fmt.Errorf("the algebraic solver found no root in at most %v steps: the function's norm is still %.3g, for a tolerance of %v; try another guess",
			r.maxSteps, residual, r.residual)
	}
	copy(out, r.y)
	return err
}

// Reverse follows from the implicit function theorem: dy/dθ = -(∂f/∂y)⁻¹ ∂f/∂θ.
func (r *rootFinder) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	if inAdj[0] == nil {
		return
	}
	r.differentiate()
	r.factors.Factor(r.transposed.Data)
	r.factors.Solve(vec.AsMatrix(len(outAdj), 1, outAdj))
	r.f.machine.Reverse(r.gradient, outAdj)
	vec.Axpy(inAdj[0], -1, r.gradient[len(outAdj):])
}

func (r *rootFinder) evaluateAtY() error {
	copy(r.point, r.y)
	residuals, err := r.f.evaluate(r.point)
	copy(r.residuals, residuals)
	return err
}

// differentiate computes the transposed Jacobian at the latest point.
func (r *rootFinder) differentiate() {
	clear(r.work)
	for i := range r.work {
		r.work[i] = 1
		r.f.machine.Reverse(r.gradient, r.work)
		copy(r.transposed.Col(i), r.gradient)
		r.work[i] = 0
	}
}

// search moves y, and reports whether Newton's step there is negligible. That marks a root whatever the scale of f.
func (r *rootFinder) search() (located bool, err error) {
	for steps, moved := 0.0, true; moved && err == nil && steps < r.maxSteps && largest(r.residuals) > 0; steps++ {
		if graph.Canceled(r.f.cancel) {
			return false, graph.ErrCanceled
		}
		r.differentiate()
		if !finite(r.transposed.Data) {
			break
		}
		vec.Transpose(r.jacobian, r.transposed)
		r.factors.Factor(r.jacobian.Data)
		vec.MulScalar(r.newton, r.residuals, -1)
		r.factors.Solve(vec.AsMatrix(len(r.y), 1, r.newton))
		if r.negligible(r.newton) {
			vec.Add(r.y, r.y, r.newton)
			return true, nil
		}
		moved, err = r.advance()
	}
	return false, err
}

func (r *rootFinder) negligible(step []float64) bool {
	for i, d := range step {
		if !(math.Abs(d) <= r.step*math.Abs(r.y[i])) {
			return false
		}
	}
	return true
}

// advance takes the longest step that it finds to lower the norm of f, if there is one.
func (r *rootFinder) advance() (moved bool, err error) {
	const mostHalvings, sufficient = 60, 1e-4
	before := norm(r.residuals)
	if !r.dogleg {
		r.radius = math.Inf(1)
	}
	for range mostHalvings {
		r.chooseMove()
		length := norm(r.move)
		if !(length > 0x1p-52*norm(r.y)) && r.negligible(r.move) || !finite(r.move) {
			break
		}
		copy(r.work, r.residuals)
		vec.AddMatVec(r.work, 1, r.jacobian.Data, r.move)
		promised := before - norm(r.work)

		vec.Add(r.point[:len(r.y)], r.y, r.move)
		residuals, err := r.f.evaluate(r.point)
		if errors.Is(err, graph.ErrFatal) || errors.Is(err, graph.ErrCanceled) {
			return false, err
		}
		r.radius = length / 2 // as also where the function rejects the point
		if gain := before - norm(residuals); err == nil && gain > max(0, sufficient*promised) {
			if gain > promised/4 {
				r.radius = 2 * length
			}
			copy(r.y, r.point)
			copy(r.residuals, residuals)
			return true, nil
		}
	}
	return false, nil
}

// chooseMove finds where the path to Newton's point leaves the radius. A singular Jacobian has no such point.
func (r *rootFinder) chooseMove() {
	singular, length := !finite(r.newton), norm(r.newton)
	if !singular && (length <= r.radius || !r.dogleg) {
		vec.MulScalar(r.move, r.newton, min(1, r.radius/length))
		return
	}
	// The path bends at Cauchy's point, where the linearised f is least along steepest descent.
	vec.MatVec(r.descent, r.transposed.Data, r.residuals)
	vec.MatVec(r.work, r.jacobian.Data, r.descent)
	vec.MulScalar(r.descent, r.descent, -vec.Dot(r.descent, r.descent)/vec.Dot(r.work, r.work))
	bend := norm(r.descent)
	if singular || bend >= r.radius {
		vec.MulScalar(r.move, r.descent, min(1, r.radius/bend))
		return
	}
	vec.Sub(r.work, r.newton, r.descent)
	along, room := vec.Dot(r.descent, r.work), float64((r.radius-bend)*(r.radius+bend))
	copy(r.move, r.descent)
	vec.Axpy(r.move, room/(along+math.Sqrt(math.FMA(along, along, room*vec.Dot(r.work, r.work)))), r.work)
}

// norm returns the Euclidean length of x, whose squares may overflow or underflow.
func norm(x []float64) float64 {
	scale := largest(x)
	if scale == 0 || math.IsInf(scale, 0) {
		return scale
	}
	sum := 0.0
	for _, xi := range x {
		sum = math.FMA(xi/scale, xi/scale, sum)
	}
	return float64(scale * math.Sqrt(sum))
}
