package mcmc

import "github.com/bayesq/bayesq/internal/vec"

// metropolis proposes a Gaussian step, shaped by the metric.
func (c *Chain) metropolis() Stats {
	c.rng.normals(c.noise)
	vec.MulScalar(c.noise, c.noise, c.stepSize)
	c.metric.push(c.trial.q, c.at.q, c.noise)
	c.evaluate(c.trial)
	accept := min(1, vec.Exp(c.trial.logProb-c.at.logProb))
	if c.rng.uniform() < accept {
		c.at, c.trial = c.trial, c.at
	}
	return Stats{Accept: accept, StepSize: c.stepSize}
}
