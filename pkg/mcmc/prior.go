package mcmc

import "math/rand/v2"

// Bayesian is a Density that offers its prior. The likelihood is the density over the prior, up to a constant.
type Bayesian interface {
	Density
	// Prior returns the prior, or nil if it cannot be had. It belongs to the density's goroutine.
	Prior() Prior
}

// Prior is a distribution that can be drawn from, over the coordinates of a [Bayesian] density.
//
// A coordinate whose prior is improper, or cannot be drawn from, is left to the caller: the Prior is
// then the distribution of the other coordinates given those. Integer parameters are always drawn,
// and a Prior that has any is a [Discrete].
//
// LogProb is the density of what Draw draws, with its constants and its Jacobian, so that it
// integrates to 1 over the drawn coordinates. That must hold exactly, and it must not be 0 where the
// posterior has mass. It need only be near the model's own prior, since the rest counts as likelihood.
type Prior interface {
	Density
	// Drawn reports whether Draw sets coordinate i.
	Drawn(i int) bool
	// Draw sets z and the drawn coordinates of q, given the others. An error means a point
	// that cannot be represented, as when a scale underflows: treat it as one of likelihood 0.
	Draw(q []float64, z []int, random *rand.Rand) error
}
