package mcmc

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// A funnel is a group of effects that a chain has found by itself, in a density that is not [Hierarchical]. They
// are normal about a fixed centre, with a scale that another coordinate, the neck, sets. The chain holds them by
// the [Degree] whose every Estimate is the centre:
//
//	member = Centre + held / sqrt(prior precision + DataPrecision).
//
// The fields are exported for checkpoints.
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

// funnelCoordinates are the Coordinates of some funnels.
type funnelCoordinates struct {
	funnels []funnel
	held    []float64 // of the latest Unfold
}

func (c *Chain) setFunnels(funnels []funnel) {
	if len(funnels) > 0 {
		c.funnels, c.coordinates = funnels, &funnelCoordinates{funnels: funnels}
	}
}

func (c *funnelCoordinates) Unfold(q, held []float64) (logJacobian float64, _ error) {
	c.held = held
	copy(q, held)
	for _, f := range c.funnels {
		width, _ := f.width(held)
		for _, i := range f.Members {
			q[i] = f.Centre + float64(width*held[i])
		}
		logJacobian += float64(float64(len(f.Members)) * vec.Log(width))
	}
	return logJacobian, nil
}

func (c *funnelCoordinates) Cost() int { return 4 * len(c.held) }

func (c *funnelCoordinates) Pull(heldGrad, grad []float64) {
	copy(heldGrad, grad)
	for _, f := range c.funnels {
		width, growth := f.width(c.held)
		byLogWidth := float64(len(f.Members))
		for _, i := range f.Members {
			heldGrad[i] *= width
			byLogWidth += float64(heldGrad[i] * c.held[i])
		}
		heldGrad[f.Neck] += float64(growth * byLogWidth)
	}
}
