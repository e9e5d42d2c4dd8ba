package mcmc

import "math/rand/v2"

// Bayesian is a Density that offers its prior.
type Bayesian interface {
	Density
	// Prior returns the prior, or nil if it cannot be had. It belongs to the density's goroutine.
	Prior() Prior
}

// Prior is a distribution that can be drawn from, over the coordinates of a [Bayesian] density. It need only be
// near the model's own prior: it spreads the starts of a search, and no result depends on it.
//
// A coordinate whose prior is improper, or cannot be drawn from, is left to the caller: the Prior is
// then the distribution of the other coordinates given those. Integer parameters are always drawn.
type Prior interface {
	// Drawn reports whether Draw sets coordinate i.
	Drawn(i int) bool
	// Draw sets z and the drawn coordinates of q, given the others. An error means a point that the prior rejects.
	Draw(q []float64, z []int, random *rand.Rand) error
}
