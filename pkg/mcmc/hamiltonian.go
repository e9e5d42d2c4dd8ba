package mcmc

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// Trajectories run in whitened coordinates x, where q = origin + A x for the metric's map A and the
// origin is where the iteration began. The mass matrix is then the identity, and A is never inverted.

// phase is a point of a trajectory: the whitened position and its momentum.
type phase struct{ x, p []float64 }

func newPhase(dim int) *phase {
	both := make([]float64, 2*dim)
	return &phase{both[:dim:dim], both[dim:]}
}

// divergence is the error in energy past which a trajectory is abandoned, as in Stan.
const divergence = 1000

// countStep adds the latest leapfrog step to stats.
func (c *Chain) countStep(stats *Stats, energyError float64) {
	stats.Steps++
	stats.EnergyError = max(stats.EnergyError, energyError)
	// An instability shows in the momentum, even if it ends in an overflow. A wall shows only in the density.
	stats.Divergent = stats.abandoned() && !c.calm
}

// abandoned reports whether the trajectory can go no further.
func (s *Stats) abandoned() bool { return s.EnergyError > divergence }

// launch puts start at the chain's position with a fresh momentum, sets force to the whitened
// gradient there, and returns the energy.
func (c *Chain) launch(start *phase, force []float64) float64 {
	clear(start.x)
	c.rng.normals(start.p)
	c.metric.pull(force, c.at.grad)
	return float64(vec.Dot(start.p, start.p)/2) - c.at.logProb
}

// leapfrog takes one step, updates force from the old position's to the new one's, and leaves the
// new position in c.trial. It returns the energy there, which is +Inf at a rejected point.
func (c *Chain) leapfrog(to, from *phase, force []float64, step float64) float64 {
	vec.KickDrift(to.x, to.p, from.x, from.p, force, step)
	c.metric.push(c.trial.q, c.at.q, to.x)
	c.evaluate(c.trial)
	var kinetic float64
	if notFinite(c.trial.logProb) {
		kinetic = vec.Dot(to.p, to.p) / 2
	} else {
		c.metric.pull(force, c.trial.grad)
		kinetic = vec.Kick(to.p, force, step) / 2
	}
	const ample = 100 // beyond the dimension, which is twice the mean kinetic energy
	c.calm = kinetic < float64(ample+len(to.p))
	energy := float64(kinetic) - c.trial.logProb
	if math.IsNaN(energy) {
		return math.Inf(1)
	}
	return energy
}

// hmc follows a trajectory of a fixed number of steps, and accepts or rejects its end.
func (c *Chain) hmc() Stats {
	stats := Stats{StepSize: c.stepSize}
	steps := c.opts.Steps
	if steps == 0 {
		// A third of the period of a standard normal, which is what the metric aims at.
		const duration = 2
		steps = int(min(math.Ceil(duration/c.stepSize), float64(int(1)<<c.maxDepth()-1)))
	}
	if c.opts.StepSize == 0 {
		// A length that never varied could match a period of the density, and go nowhere.
		stats.StepSize *= 0.7 + float64(0.6*c.rng.uniform())
	}
	end, force := c.tree.ends[0], c.tree.forces[0]
	stats.Energy = c.launch(end, force)
	energy := stats.Energy
	for stats.Steps < steps && !stats.abandoned() {
		energy = c.leapfrog(end, end, force, stats.StepSize)
		c.countStep(&stats, energy-stats.Energy)
	}
	stats.Accept = min(1, vec.Exp(stats.Energy-energy))
	if c.rng.uniform() < stats.Accept {
		c.at, c.trial, stats.Energy = c.trial, c.at, energy
	}
	return stats
}

// searchStepSize doubles or halves the step size until a single step is just accepted.
func (c *Chain) searchStepSize() error {
	const largest, smallest = 1e30, 1e-300
	end, force := c.tree.ends[0], c.tree.forces[0]
	accepted := func(step float64) bool {
		start := c.launch(end, force)
		return c.leapfrog(end, end, force, step)-start < math.Ln2/2
	}
	for accepted(c.stepSize) {
		c.stepSize *= 2
		if c.stepSize > largest {
			return ErrImproper
		}
	}
	for c.stepSize /= 2; !accepted(c.stepSize); c.stepSize /= 2 {
		if c.stepSize < smallest {
			return errNoStep
		}
	}
	return nil
}
