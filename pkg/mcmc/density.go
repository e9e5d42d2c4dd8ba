// Package mcmc draws from probability densities with Markov chains, and judges the draws.
//
// A [Chain] moves over a [Density] by NUTS, fixed-length HMC, Metropolis-Hastings or slice
// sampling, with Gibbs steps for any integer parameters. The caller owns the loop, and can
// checkpoint between any two steps. A chain depends on its density and its [Options] alone:
// never on the clock, the processor, or where a checkpoint fell.
package mcmc

// Density is an unnormalised probability density over all of R^Dim.
// A chain calls it from one goroutine at a time.
type Density interface {
	Dim() int
	// LogProb returns the log density at q and fills grad with its gradient; grad is nil when
	// only the value is needed. An error rejects the point. It keeps and changes no q.
	LogProb(grad, q []float64) (float64, error)
}

// Discrete is a Density that also has bounded integer parameters, whose values it holds.
type Discrete interface {
	Density
	NumInts() int
	// IntRange returns the bounds of integer i, both included.
	IntRange(i int) (lo, hi int)
	SetInts(z []int)
	// IntLogProb sets integer i to value and returns the log density at the q of the latest
	// LogProb call, up to terms that do not depend on integer i; or -Inf if that is rejected.
	// A chain ends each update by calling it with the value chosen.
	IntLogProb(i, value int) float64
}

// Costed is a Density that knows how much work a gradient is. The automatic metric uses that to
// judge how much linear algebra is worth doing.
type Costed interface {
	Density
	// Cost estimates the arithmetic operations in one gradient. It must not be measured by a
	// clock, since the draws depend on it.
	Cost() int
}

// Explainer is a Density that can say, in its user's terms, why a chain cannot start at a point.
type Explainer interface {
	Density
	// Explain names what makes the log density or its gradient at q not finite, or returns nil.
	Explain(q []float64) error
}

// Failing is a Density some of whose errors do more than reject a point: they show a mistake in
// it, or that it has been told to stop. A chain then returns that error, and cannot go on.
type Failing interface {
	Density
	// Fatal returns the first such error, or nil.
	Fatal() error
}

// fatal returns the fatal error of d, if it has one.
func fatal(d Density) error {
	if failing, ok := d.(Failing); ok {
		return failing.Fatal()
	}
	return nil
}
