package solve

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/vec"
)

// A problem gives the sizes of an equation y' = f(t, y, θ), and says which sensitivities of y are
// wanted besides those to θ.
type problem struct {
	states, parameters int
	byInitial, byStart bool // to the initial state, and to the initial time
}

// width returns how many numbers the solver follows for each state: itself and its sensitivities.
func (p problem) width() int {
	width := 1 + p.parameters
	if p.byInitial {
		width += p.states
	}
	if p.byStart {
		width++
	}
	return width
}

func (p problem) size() int { return p.states * p.width() }

// tangentProgram returns a program for z' that needs no Jacobian, or nil if f is not a short formula.
func (p problem) tangentProgram(f callback) *register.TangentProgram {
	const mostWork = 1 << 19 // values times directions
	inputs := 1 + p.states + p.parameters
	if p.width() == 1 || f.fast.Slow() {
		return nil
	}
	formula, ok := graph.Flatten(inputs, mostWork/max(16, p.width()), f.source)
	if !ok {
		return nil
	}
	return register.Differentiate(formula, inputs, register.TangentLayout{
		Directions: p.width() - 1, First: 1, Stride: p.width(), FirstGiven: 1, FirstFree: 1 + p.states,
	})
}

// A system is the equation for z, a matrix with a column for each state. Its first row is y. The
// others are the sensitivities s, in the order of [problem], which follow s' = ∂f/∂y s + ∂f/∂θ.
type system struct {
	problem
	f        *function
	point    []float64  // t, y and θ
	partials vec.Matrix // column i is the gradient of f[i] at the point
	seed     []float64

	tangents *register.Tangents // or nil
	// unseen is set while f has yet to be evaluated at the point, since the tangents were.
	unseen bool
}

func newSystem(p problem, f *function, tangents *register.TangentProgram) *system {
	inputs := 1 + p.states + p.parameters
	s := &system{problem: p, f: f, point: make([]float64, inputs), partials: vec.NewMatrix(inputs, p.states), seed: make([]float64, p.states)}
	if tangents != nil {
		s.tangents = tangents.NewMachine()
	}
	return s
}

// start fixes θ, and stores the initial z.
func (s *system) start(z []float64, t float64, initial, parameters []float64) error {
	width := s.width()
	copy(s.point[1+s.states:], parameters)
	for i := 0; s.tangents != nil && i < len(parameters); i++ {
		s.tangents.Set(1+s.states+i, parameters[i])
	}
	clear(z)
	for i, y := range initial {
		z[i*width] = y
		if s.byInitial {
			z[i*width+1+s.parameters+i] = 1
		}
	}
	if !s.byStart {
		return nil
	}
	slopes, err := s.slopes(t, z)
	for i, slope := range slopes {
		z[(i+1)*width-1] = -slope
	}
	return err
}

// state stores the first row of z.
func (s *system) state(y, z []float64) {
	width := s.width()
	for i := range s.states {
		y[i] = z[i*width]
	}
}

// slopes returns y' alone, valid until the next evaluation.
func (s *system) slopes(t float64, z []float64) ([]float64, error) {
	s.point[0], s.unseen = t, false
	s.state(s.point[1:], z)
	return s.f.evaluate(s.point)
}

// differentiate computes the partials at the point of the latest slopes or derivative.
func (s *system) differentiate() {
	if s.unseen {
		_, _ = s.f.evaluate(s.point) // the tangents have passed its checks
		s.unseen = false
	}
	for i := range s.seed {
		s.seed[i] = 1
		s.f.machine.Reverse(s.partials.Col(i), s.seed)
		s.seed[i] = 0
	}
}

// derivative stores z'.
func (s *system) derivative(dz []float64, t float64, z []float64) error {
	if s.tangents != nil && s.followTangents(dz, t, z) {
		return nil
	}
	n, width := s.states, s.width()
	slopes, err := s.slopes(t, z)
	if err != nil || width == 1 {
		copy(dz, slopes)
		return err
	}
	s.differentiate()
	clear(dz)
	for i, slope := range slopes {
		column, partials := dz[i*width:][:width], s.partials.Col(i)
		copy(column[1:], partials[1+n:])
		vec.AddMatVec(column, 1, z, partials[1:1+n])
		column[0] = slope
	}
	return nil
}

// followTangents stores z', unless f rejects the point or something is not finite, which
// may be only in a branch that is not taken.
func (s *system) followTangents(dz []float64, t float64, z []float64) bool {
	width := s.width()
	s.point[0], s.unseen = t, true
	s.tangents.Set(0, t)
	for i := range s.states {
		s.point[1+i] = z[i*width]
		s.tangents.Set(1+i, z[i*width])
	}
	if !s.tangents.Run(dz, z) {
		return false
	}
	for i := range s.states {
		dz[i*width] = s.tangents.Result(i)
	}
	return finite(dz)
}
