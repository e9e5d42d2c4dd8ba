// Package lbfgs maximises smooth functions by limited-memory BFGS (Nocedal and Wright, 2006, chapter 7),
// within bounds. Draws depend on it, so unlike gonum's it gives the same bits on every processor.
package lbfgs

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A Problem is a smooth function to maximise.
type Problem struct {
	// Eval returns the function at x and fills grad. It may return -Inf where it is undefined.
	Eval func(grad, x []float64) float64
	// Low and High are the bounds. Both are nil if there are none.
	Low, High []float64
	// Scale is the distance along each axis over which the function changes appreciably.
	Scale []float64
	// The search ends when two steps running gain less than Tolerance, or after MaxSteps.
	Tolerance float64
	MaxSteps  int
	// Memory is the number of steps whose curvature is remembered, up to MostMemory. The default is 10.
	Memory int
	// Visit, if set, sees the point after each step. It keeps and changes neither slice.
	Visit func(x, grad []float64, value float64)
}

// MostMemory bounds Problem.Memory.
const MostMemory = 100

const (
	defaultMemory  = 10
	maxBacktracks  = 12
	sufficientGain = 1e-4 // Armijo's constant
)

// A secant is one step, and the fall of the gradient over it.
type secant struct {
	step, fall []float64
	curvature  float64 // their product
}

// Maximize climbs from x, leaves the best point in x, and returns its value and whether the climb
// came to rest within MaxSteps. Coordinates that press on a bound are held there, and the rest take a
// quasi-Newton step.
func (p *Problem) Maximize(x []float64) (value float64, rested bool) {
	n := len(x)
	grad, nextGrad, next, direction := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	p.project(x)
	value = p.Eval(grad, x)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return value, false
	}
	past := history{memory: min(cmp.Or(p.Memory, defaultMemory), MostMemory)}
	for steps, stalls := 0, 0; stalls < 2; steps++ {
		if steps == p.MaxSteps || math.IsInf(value, 0) {
			return value, false
		}
		if !p.ascent(direction, x, grad, past.secants) {
			break
		}
		nextValue, ok := p.lineSearch(next, nextGrad, x, grad, direction, value)
		if !ok {
			if len(past.secants) == 0 {
				break
			}
			past.secants, stalls = nil, stalls+1
			continue
		}
		past.remember(x, next, grad, nextGrad)
		stalls++
		if nextValue-value >= p.Tolerance {
			stalls = 0
		}
		copy(x, next)
		copy(grad, nextGrad)
		value = nextValue
		if p.Visit != nil {
			p.Visit(x, grad, value)
		}
	}
	return value, true
}

func (p *Problem) project(x []float64) {
	for i, low := range p.Low {
		x[i] = min(max(x[i], low), p.High[i])
	}
}

// zeroAtBounds zeroes the entries of v whose coordinates cannot follow the gradient.
func (p *Problem) zeroAtBounds(v, x, grad []float64) {
	for i := range p.Low {
		if x[i] <= p.Low[i] && grad[i] <= 0 || x[i] >= p.High[i] && grad[i] >= 0 {
			v[i] = 0
		}
	}
}

// ascent sets d to the step to try, by the two-loop recursion, and reports whether it leads up.
func (p *Problem) ascent(d, x, grad []float64, history []secant) bool {
	copy(d, grad)
	p.zeroAtBounds(d, x, grad)
	var weights [MostMemory]float64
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
	for i, s := range p.Scale {
		d[i] *= length * s * s
	}
	for k, s := range history {
		vec.Axpy(d, weights[k]-vec.Dot(s.fall, d)/s.curvature, s.step)
	}
	p.zeroAtBounds(d, x, grad)
	return vec.Dot(d, grad) > 0
}

func (p *Problem) scaledSquare(grad []float64) float64 {
	sum := 0.0
	for i, s := range p.Scale {
		sum += float64(grad[i] * grad[i] * s * s)
	}
	return sum
}

// lineSearch shortens the step until its projection gains enough. It fills next and nextGrad.
func (p *Problem) lineSearch(next, nextGrad, x, grad, direction []float64, value float64) (float64, bool) {
	length := 1.0
	for try := range maxBacktracks {
		copy(next, x)
		vec.Axpy(next, length, direction)
		p.project(next)
		expected := 0.0
		for i, g := range grad {
			expected += float64(g * (next[i] - x[i]))
		}
		nextValue := p.Eval(nextGrad, next)
		gain := nextValue - value
		if gain > 0 && gain >= sufficientGain*expected {
			if try == 0 && p.Low == nil {
				return p.lengthen(next, nextGrad, x, direction, nextValue, expected), true
			}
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

// lengthen stretches a whole step, whose slope began as given, for as long as the slope at its end has
// hardly fallen (Wolfe's second condition). Without bounds, the top may lie any number of scales away.
func (p *Problem) lengthen(next, nextGrad, x, direction []float64, value, slope float64) float64 {
	const factor, longest, steep = 3, 1e12, 0.9
	for length := float64(factor); length < longest && vec.Dot(nextGrad, direction) > steep*slope; length *= factor {
		further, furtherGrad := slices.Clone(x), make([]float64, len(x))
		vec.Axpy(further, length, direction)
		higher := p.Eval(furtherGrad, further)
		if !(higher > value) {
			break
		}
		value = higher
		copy(next, further)
		copy(nextGrad, furtherGrad)
	}
	return value
}

// history is the latest secants, oldest first.
type history struct {
	memory  int
	secants []secant
	spare   secant // the memory of one that was dropped
}

// remember adds the step from x to next, unless the function was not concave along it.
func (h *history) remember(x, next, grad, nextGrad []float64) {
	if h.spare.step == nil {
		both := make([]float64, 2*len(x))
		h.spare = secant{step: both[:len(x)], fall: both[len(x):]}
	}
	s := h.spare
	vec.Sub(s.step, next, x)
	vec.Sub(s.fall, grad, nextGrad)
	for i, moved := range s.step {
		if moved == 0 {
			s.fall[i] = 0 // a held coordinate says nothing of the curvature among the free ones
		}
	}
	s.curvature = vec.Dot(s.step, s.fall)
	if !(s.curvature > 0) {
		return
	}
	h.spare = secant{}
	if len(h.secants) == h.memory {
		h.spare = h.secants[0]
		h.secants = slices.Delete(h.secants, 0, 1)
	}
	h.secants = append(h.secants, s)
}
