package solve

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// A problem gives the sizes of an equation y' = f(t, y, θ), and says which sensitivities of y are
// wanted besides those to θ.
type problem struct {
	states, parameters int
	byInitial, byStart bool // to the initial state, and to the initial time
}

// columns returns the number of sensitivities of each state.
func (p problem) columns() int {
	columns := p.parameters
	if p.byInitial {
		columns += p.states
	}
	if p.byStart {
		columns++
	}
	return columns
}

func (p problem) size() int { return p.states * (1 + p.columns()) }

// A system is the equation for z, a matrix whose first column is y. The others are the
// sensitivities s, in the order of [problem], which follow s' = ∂f/∂y s + ∂f/∂θ.
type system struct {
	problem
	f        function
	point    []float64  // t, y and θ
	partials vec.Matrix // column i is the gradient of f[i] at the point
	seed     []float64
}

func newSystem(p problem, f function) *system {
	inputs := 1 + p.states + p.parameters
	return &system{p, f, make([]float64, inputs), vec.NewMatrix(inputs, p.states), make([]float64, p.states)}
}

// start fixes θ, and stores the initial z.
func (s *system) start(z []float64, t float64, initial, parameters []float64) error {
	n := s.states
	copy(s.point[1+n:], parameters)
	clear(z)
	copy(z, initial)
	for i := 0; i < n && s.byInitial; i++ {
		z[(1+s.parameters+i)*n+i] = 1
	}
	if !s.byStart {
		return nil
	}
	last := z[len(z)-n:]
	err := s.slope(last, t, z)
	vec.MulScalar(last, last, -1)
	return err
}

// slope stores y' alone.
func (s *system) slope(dy []float64, t float64, z []float64) error {
	s.point[0] = t
	copy(s.point[1:], z[:s.states])
	f, err := s.f.evaluate(s.point)
	copy(dy, f)
	return err
}

// differentiate computes the partials at the point of the latest slope.
func (s *system) differentiate() {
	for i := range s.seed {
		s.seed[i] = 1
		s.f.Reverse(s.partials.Col(i), s.seed)
		s.seed[i] = 0
	}
}

// derivative stores z'.
func (s *system) derivative(dz []float64, t float64, z []float64) error {
	n := s.states
	if err := s.slope(dz, t, z); err != nil || len(z) == n {
		return err
	}
	s.differentiate()
	for i := range n {
		partials := s.partials.Col(i)
		byState, byParameter := partials[1:1+n], partials[1+n:]
		for column, at := 0, n; at < len(z); column, at = column+1, at+n {
			sum := 0.0
			if column < len(byParameter) {
				sum = byParameter[column]
			}
			for j, sensitivity := range z[at : at+n] {
				sum = math.FMA(byState[j], sensitivity, sum)
			}
			dz[at+i] = sum
		}
	}
	return nil
}
