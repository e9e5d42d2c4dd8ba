package mcmc

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// A funnel is a group of coordinates that are normal about a fixed centre, with a scale that another
// coordinate, the neck, sets: random effects, as they are usually written. Their width changes with the
// neck, so no one metric suits them. A chain therefore holds each member in units of its width,
//
//	member = Centre + held / sqrt(prior precision + DataPrecision),
//
// which is the non-centred form where the prior is the stronger, and the centred form where the data are
// (Papaspiliopoulos, Roberts and Sköld, 2007). Any values of the fields give a change of variables that
// is exact; poor ones only cost speed. The fields are exported for checkpoints.
type funnel struct {
	Neck    int
	Members []int
	Centre  float64
	// The prior precision is exp(Level + Slope × neck).
	Level, Slope  float64
	DataPrecision float64
}

// width returns the unit of the members, and the derivative of its logarithm by the neck.
func (f *funnel) width(held []float64) (width, growth float64) {
	prior := vec.Exp(f.Level + float64(f.Slope*held[f.Neck]))
	precision := prior + f.DataPrecision
	return 1 / math.Sqrt(precision), -f.Slope * prior / precision / 2
}

// unfold returns the density's own coordinates of a position that the chain holds. The slice is valid
// until the next call.
func (c *Chain) unfold(held []float64) []float64 {
	if len(c.funnels) == 0 {
		return held
	}
	q := append(c.unfolded[:0], held...)
	for _, f := range c.funnels {
		width, _ := f.width(held)
		for _, i := range f.Members {
			q[i] = f.Centre + float64(width*held[i])
		}
	}
	c.unfolded = q
	return q
}

// logProb returns the log density of a position that the chain holds, and fills in any gradient.
func (c *Chain) logProb(p *point) (float64, error) {
	c.evaluations++
	logProb, err := c.density.LogProb(p.grad, c.unfold(p.q))
	if err != nil || len(c.funnels) == 0 {
		return logProb, err
	}
	for _, f := range c.funnels {
		if p.grad != nil {
			f.foldGradient(p)
		}
	}
	return logProb + c.logJacobian(p.q), nil
}

// foldGradient applies the chain rule, and adds the gradient of the Jacobian.
func (f *funnel) foldGradient(p *point) {
	width, growth := f.width(p.q)
	byLogWidth := float64(len(f.Members))
	for _, i := range f.Members {
		p.grad[i] *= width
		byLogWidth += float64(p.grad[i] * p.q[i])
	}
	p.grad[f.Neck] += float64(growth * byLogWidth)
}

func (c *Chain) logJacobian(held []float64) (sum float64) {
	for _, f := range c.funnels {
		width, _ := f.width(held)
		sum += float64(float64(len(f.Members)) * vec.Log(width))
	}
	return sum
}
