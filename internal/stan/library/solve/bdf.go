package solve

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/vec"
)

const maxOrder = 5

// harmonic[k] is 1 + 1/2 + ... + 1/k.
var harmonic = [maxOrder + 1]float64{0, 1, 3. / 2, 11. / 6, 25. / 12, 137. / 60}

// backwardDifferences solves stiff systems by the backward differentiation formulas, of variable
// order and with a step that changes now and then, as in Shampine and Reichelt (1997).
type backwardDifferences struct {
	system *system
	controls
	t, h       float64
	order      int
	equalSteps int // since the order or the step last changed
	// Column k of differences is the backward difference of order k of z, at spacing h, at time t.
	differences vec.Matrix

	// Newton's method multiplies every row of z by the inverse of (I - c ∂f/∂y)'.
	newton          *algebra.LU
	inverse         vec.Matrix
	factoredFor     float64 // the c of the factors, or 0 to renew them
	convergenceRate float64

	z, history, correction, residual, update, weights, scaled []float64
}

func newBackwardDifferences(s *system, c controls) stepper {
	n := s.size()
	vectors := vec.NewMatrix(n, 7)
	return &backwardDifferences{
		system: s, controls: c, differences: vec.NewMatrix(n, maxOrder+3),
		newton: algebra.NewLU(s.states), inverse: vec.NewMatrix(s.states, s.states),
		z: vectors.Col(0), history: vectors.Col(1), correction: vectors.Col(2), residual: vectors.Col(3),
		update: vectors.Col(4), weights: vectors.Col(5), scaled: vectors.Col(6),
	}
}

func (b *backwardDifferences) start(t, end float64, z []float64) error {
	b.t, b.order, b.equalSteps, b.factoredFor = t, 1, 0, 0
	clear(b.differences.Data)
	copy(b.differences.Data, z)
	slope := b.differences.Col(1)
	if err := b.system.derivative(slope, t, z); err != nil {
		return err
	}
	b.setWeights()
	b.h = max(min(1e-4*(end-t), 0.01/(math.Sqrt(b.relative)*b.norm(slope))), 1e-12*math.Abs(t))
	vec.MulScalar(slope, slope, b.h)
	return nil
}

func (b *backwardDifferences) setWeights() {
	for i, z := range b.differences.Col(0) {
		b.weights[i] = 1 / math.FMA(b.relative, math.Abs(z), b.absolute)
	}
}

// norm returns the largest element of v as a multiple of its tolerance.
func (b *backwardDifferences) norm(v []float64) float64 {
	vec.Mul(b.scaled, v, b.weights)
	return largest(b.scaled)
}

// growth returns by how much the formula of an order could lengthen the step, given the next difference.
func (b *backwardDifferences) growth(order int, next []float64) float64 {
	const aim = 0.25 // of the tolerance
	return vec.Exp(vec.Log(aim*float64(order+1)/b.norm(next)) / float64(order+1))
}

func (b *backwardDifferences) step() (float64, error) {
	b.setWeights()
	if b.equalSteps > b.order {
		b.adapt()
	}
	for b.t+b.h > b.t {
		converged, err := b.correct()
		switch {
		case err != nil:
			return 0, err
		case !converged:
			b.rescale(0.25)
		case b.norm(b.correction) > float64(b.order+1):
			b.rescale(max(0.2, b.growth(b.order, b.correction)))
		default:
			b.accept()
			return b.t, nil
		}
	}
	return 0, errStepSize
}

// adapt moves to the neighbouring order that allows the longest step, if the gain is worth a change.
func (b *backwardDifferences) adapt() {
	best, most := b.order, 0.0
	for order := max(1, b.order-1); order <= min(maxOrder, b.order+1); order++ {
		if growth := b.growth(order, b.differences.Col(order+1)); growth > most {
			best, most = order, growth
		}
	}
	if best != b.order || most < 0.9 || most > 1.2 {
		b.order = best
		b.rescale(min(most, 10))
	}
}

// correct solves for z at the next step: correction + history = c z', with z = prediction + correction.
func (b *backwardDifferences) correct() (converged bool, err error) {
	const iterations, tolerance = 4, 0.1
	s, c := b.system, b.h/harmonic[b.order]
	ones := [maxOrder + 1]float64{1, 1, 1, 1, 1, 1}
	vec.MatVec(b.z, b.differences.Data, ones[:b.order+1])
	vec.MatVec(b.history, b.differences.Data, harmonic[:b.order+1])
	vec.DivScalar(b.history, b.history, harmonic[b.order])
	clear(b.correction)
	previous := 0.0
	for i := range iterations {
		if err := s.derivative(b.residual, b.t+b.h, b.z); err != nil {
			return false, err
		}
		if c != b.factoredFor || i == 2 {
			b.factor(c)
		}
		for j, slope := range b.residual {
			b.residual[j] = math.FMA(c, slope, -b.history[j]) - b.correction[j]
		}
		for j := range s.states {
			vec.MatVec(b.update[j*s.width():][:s.width()], b.residual, b.inverse.Col(j))
		}
		vec.Add(b.z, b.z, b.update)
		vec.Add(b.correction, b.correction, b.update)
		size := b.norm(b.update)
		if i > 0 {
			b.convergenceRate = max(0.3*b.convergenceRate, size/previous)
		}
		if size*min(1, b.convergenceRate) <= tolerance {
			return true, nil
		}
		if !(size <= math.MaxFloat64) || i > 1 && size > 2*previous {
			break
		}
		previous = size
	}
	return false, nil
}

// factor renews Newton's matrix at the point of the latest derivative.
func (b *backwardDifferences) factor(c float64) {
	s := b.system
	if s.width() == 1 || s.unseen {
		s.differentiate()
	}
	for i := range s.states {
		column := b.inverse.Col(i)
		vec.MulScalar(column, s.partials.Col(i)[1:], -c)
		column[i]++
	}
	b.newton.Factor(b.inverse.Data)
	clear(b.inverse.Data)
	for i := range s.states {
		b.inverse.Set(i, i, 1)
	}
	b.newton.Solve(b.inverse)
	b.factoredFor, b.convergenceRate = c, 1
}

// accept moves the differences on by one step. The correction is the one after the order's own.
func (b *backwardDifferences) accept() {
	const stale = 20 // steps, after which Newton's matrix is renewed
	d := b.differences
	b.t += b.h
	b.equalSteps++
	if b.equalSteps%stale == 0 {
		b.factoredFor = 0
	}
	vec.Sub(d.Col(b.order+2), b.correction, d.Col(b.order+1))
	copy(d.Col(b.order+1), b.correction)
	for k := b.order; k >= 0; k-- {
		vec.Add(d.Col(k), d.Col(k), d.Col(k+1))
	}
}

// newtonWeights returns what multiplies each backward difference in Newton's interpolation formula.
func newtonWeights(steps float64) (weights [maxOrder + 1]float64) {
	weights[0] = 1
	for k := range maxOrder {
		weights[k+1] = weights[k] * (float64(steps) + float64(k)) / float64(k+1)
	}
	return weights
}

func (b *backwardDifferences) interpolate(z []float64, t float64) {
	weights := newtonWeights((t - b.t) / b.h)
	vec.MatVec(z, b.differences.Data, weights[:b.order+1])
}

// rescale multiplies the step by factor, and takes the differences of the same polynomial at the
// new spacing. It differences the weights, not the values, to spare the small ones from cancellation.
func (b *backwardDifferences) rescale(factor float64) {
	var weights [maxOrder + 1][maxOrder + 1]float64
	for back := range b.order + 1 {
		weights[back] = newtonWeights(-factor * float64(back))
	}
	for k := 1; k <= b.order; k++ {
		for back := b.order; back >= k; back-- {
			vec.Sub(weights[back][:], weights[back-1][:], weights[back][:])
		}
		// A difference of order k has no share of the terms of lower degree.
		vec.MatVec(b.update, b.differences.Data[k*b.differences.Stride:], weights[k][k:b.order+1])
		copy(b.differences.Col(k), b.update)
	}
	b.h, b.equalSteps = float64(b.h*factor), 0
}
