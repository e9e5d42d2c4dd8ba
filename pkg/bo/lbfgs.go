package bo

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A boxProblem is a smooth function to maximise between bounds.
type boxProblem struct {
	// eval returns the function at x and fills grad. It may return -Inf where it is undefined.
	eval      func(grad, x []float64) float64
	low, high []float64
	// scale is the distance along each axis over which the function changes appreciably.
	scale []float64
	// The search ends when two steps running gain less than tolerance, or after maxSteps.
	tolerance float64
	maxSteps  int
}

const (
	lbfgsMemory    = 10
	maxBacktracks  = 12
	sufficientGain = 1e-4 // Armijo's constant
)

// A secant is one step, and the fall of the gradient over it.
type secant struct {
	step, fall []float64
	curvature  float64 // their product
}

// maximize climbs from x by projected L-BFGS, leaves the best point in x, and returns its value.
// Coordinates that press on a bound are held there, and the rest take a quasi-Newton step.
func (p *boxProblem) maximize(x []float64) float64 {
	n := len(x)
	grad, nextGrad, next, direction := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	p.project(x)
	value := p.eval(grad, x)
	var history []secant
	for steps, stalls := 0, 0; steps < p.maxSteps && stalls < 2 && isFinite(value); steps++ {
		if !p.ascent(direction, x, grad, history) {
			break
		}
		nextValue, ok := p.lineSearch(next, nextGrad, x, grad, direction, value)
		if !ok {
			if len(history) == 0 {
				break
			}
			history, stalls = nil, stalls+1
			continue
		}
		history = remember(history, x, next, grad, nextGrad)
		if stalls++; nextValue-value >= p.tolerance {
			stalls = 0
		}
		copy(x, next)
		copy(grad, nextGrad)
		value = nextValue
	}
	return value
}

func (p *boxProblem) project(x []float64) {
	for i, v := range x {
		x[i] = min(max(v, p.low[i]), p.high[i])
	}
}

// hold zeroes the entries of v whose coordinates cannot follow the gradient.
func (p *boxProblem) hold(v, x, grad []float64) {
	for i := range v {
		if x[i] <= p.low[i] && grad[i] <= 0 || x[i] >= p.high[i] && grad[i] >= 0 {
			v[i] = 0
		}
	}
}

// ascent sets d to the step to try, by the two-loop recursion, and reports whether it leads up.
func (p *boxProblem) ascent(d, x, grad []float64, history []secant) bool {
	copy(d, grad)
	p.hold(d, x, grad)
	var weights [lbfgsMemory]float64
	for k, s := range slices.Backward(history) {
		weights[k] = vec.Dot(s.step, d) / s.curvature
		vec.Axpy(d, -weights[k], s.fall)
	}
	var length float64
	if len(history) == 0 {
		length = 0.5 / max(math.Sqrt(p.scaledSquare(d)), 1)
	} else {
		last := history[len(history)-1]
		length = last.curvature / p.scaledSquare(last.fall)
	}
	for i, s := range p.scale {
		d[i] *= length * s * s
	}
	for k, s := range history {
		vec.Axpy(d, weights[k]-vec.Dot(s.fall, d)/s.curvature, s.step)
	}
	p.hold(d, x, grad)
	return vec.Dot(d, grad) > 0
}

func (p *boxProblem) scaledSquare(grad []float64) float64 {
	sum := 0.0
	for i, s := range p.scale {
		sum += grad[i] * grad[i] * s * s
	}
	return sum
}

// lineSearch shortens the step until its projection gains enough. It fills next and nextGrad.
func (p *boxProblem) lineSearch(next, nextGrad, x, grad, direction []float64, value float64) (float64, bool) {
	length := 1.0
	for range maxBacktracks {
		copy(next, x)
		vec.Axpy(next, length, direction)
		p.project(next)
		expected := 0.0
		for i, g := range grad {
			expected += g * (next[i] - x[i])
		}
		nextValue := p.eval(nextGrad, next)
		gain := nextValue - value
		if gain > 0 && gain >= sufficientGain*expected {
			return nextValue, true
		}
		// Go to the top of the parabola through what is known, within reason.
		if top := expected / (2 * (expected - gain)); top > 0.1 {
			length *= min(top, 0.5)
		} else {
			length *= 0.1
		}
	}
	return value, false
}

// remember adds the step from x to next to the history, unless the function was not concave along it.
func remember(history []secant, x, next, grad, nextGrad []float64) []secant {
	both := make([]float64, 2*len(x))
	s := secant{step: both[:len(x)], fall: both[len(x):]}
	vec.Sub(s.step, next, x)
	vec.Sub(s.fall, grad, nextGrad)
	for i, moved := range s.step {
		if moved == 0 {
			s.fall[i] = 0 // a held coordinate says nothing of the curvature among the free ones
		}
	}
	if s.curvature = vec.Dot(s.step, s.fall); !(s.curvature > 0) {
		return history
	}
	if len(history) == lbfgsMemory {
		history = slices.Delete(history, 0, 1)
	}
	return append(history, s)
}
