package mcmc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// Stats describe one iteration. A field that the sampler has no use for is zero.
type Stats struct {
	LogProb  float64
	Accept   float64 // the mean acceptance probability
	StepSize float64
	Depth    int // how often NUTS doubled its trajectory
	Steps    int // leapfrog steps
	// Divergent marks a trajectory that became unstable. One that ran into a wall, where the density
	// jumps to nothing or rejects, has not: it ends there with a vast EnergyError, and that biases nothing.
	Divergent bool
	Energy    float64 // the Hamiltonian at the draw
	// EnergyError is the most that the Hamiltonian rose along the trajectory.
	EnergyError float64
	// LogJacobian is what the chain adds to LogProb, if it holds effects partly centred.
	// Energy includes it.
	LogJacobian float64
}

// point is a position, with its log density and, for the samplers that use it, the gradient.
// All three are in the chain's coordinates, which differ from the density's only in a funnel.
type point struct {
	q, grad []float64
	logProb float64
	own     *point // the same in the density's coordinates, once they differ
}

func newPoint(dim int, gradient bool) *point {
	p := &point{q: make([]float64, dim)}
	if gradient {
		p.grad = make([]float64, dim)
	}
	return p
}

// Chain is a Markov chain. It is for one goroutine at a time.
type Chain struct {
	density  Density
	discrete Discrete // nil without integer parameters
	opts     Options
	// coordinates are those of the centring or the funnels; nil without either.
	coordinates Coordinates

	// What a checkpoint holds.
	rng         random
	at          *point
	ints        []int
	centring    Centring // nil if the density is held as written
	funnels     []funnel
	metric      metric
	stepSize    float64
	warmup      *warmup // nil once it has ended
	draws       int
	evaluations int64

	// Scratch space, which carries nothing from one iteration to the next.
	trial   *point
	tree    tree
	weights []float64
	noise   []float64
	calm    bool // whether the latest leapfrog step ended at an ordinary speed
}

// NewChain starts a chain at a point where the density and its gradient are finite.
func NewChain(d Density, opts Options) (*Chain, error) {
	c, err := allocateChain(d, opts)
	if err != nil {
		return nil, err
	}
	variate.Reseed(&c.rng.PCG, opts.Seed, opts.Chain)
	if err := c.findStart(); err != nil {
		return nil, err
	}
	err = c.startWarmup()
	if err := cmp.Or(fatal(d), err); err != nil {
		return nil, err
	}
	return c, nil
}

func allocateChain(d Density, opts Options) (*Chain, error) {
	dim := d.Dim()
	opts, err := opts.resolve(dim)
	if err != nil {
		return nil, err
	}
	gradient := opts.Sampler.usesGradient()
	c := &Chain{density: d, opts: opts, at: newPoint(dim, gradient), trial: newPoint(dim, gradient)}
	c.noise = make([]float64, dim)
	if gradient {
		c.tree = newTree(dim)
	}
	if discrete, ok := d.(Discrete); ok && discrete.NumInts() > 0 {
		c.discrete, c.ints = discrete, make([]int, discrete.NumInts())
	}
	return c, nil
}

const startAttempts = 100

func (c *Chain) findStart() error {
	var err error
	for range startAttempts {
		drawn := c.drawStart()
		if err = c.checkPosition(); err == nil {
			return nil
		}
		if err := fatal(c.density); err != nil {
			return err
		}
		if !drawn {
			return fmt.Errorf("cannot start at the initial values: %w", c.explain(err))
		}
	}
	return fmt.Errorf("found no valid starting point in %d attempts; at the last: %w", startAttempts, c.explain(err))
}

// drawStart moves to the given initial values, and reports whether any had to be drawn.
func (c *Chain) drawStart() (drawn bool) {
	for i := range c.at.q {
		if c.opts.Init != nil && !math.IsNaN(c.opts.Init[i]) {
			c.at.q[i] = c.opts.Init[i]
			continue
		}
		c.at.q[i], drawn = 2*c.opts.InitRadius*(c.rng.uniform()-0.5), true
	}
	for i := range c.ints {
		var given bool
		if c.ints[i], given = c.opts.InitInts[i]; !given {
			c.ints[i], drawn = c.rng.between(c.discrete.IntRange(i)), true
		}
	}
	return drawn
}

// checkPosition evaluates the density where the chain is, and says why it cannot be there.
func (c *Chain) checkPosition() (err error) {
	for i, z := range c.ints {
		if lo, hi := c.discrete.IntRange(i); z < lo || z > hi {
			return fmt.Errorf("integer parameter %d is %d, outside %d to %d", i+1, z, lo, hi)
		}
	}
	if c.discrete != nil {
		c.discrete.SetInts(c.ints)
	}
	if c.at.logProb, err = c.logProb(c.at); err != nil {
		return err
	}
	if notFinite(c.at.logProb) {
		return fmt.Errorf("the log density is %v", c.at.logProb)
	}
	if i := slices.IndexFunc(c.at.grad, notFinite); i >= 0 {
		return fmt.Errorf("the gradient is %v in coordinate %d", c.at.grad[i], i+1)
	}
	return nil
}

// explain replaces an error of checkPosition with the density's own account, if it has one.
func (c *Chain) explain(err error) error {
	if explainer, ok := c.density.(Explainer); ok {
		return cmp.Or(explainer.Explain(c.at.q), err)
	}
	return err
}

func notFinite(x float64) bool { return x-x != 0 }

// logProb returns the log density of a position that the chain holds, and fills in any gradient.
func (c *Chain) logProb(p *point) (float64, error) {
	c.evaluations++
	if c.coordinates == nil {
		return c.density.LogProb(p.grad, p.q)
	}
	if p.own == nil {
		p.own = newPoint(len(p.q), true)
	}
	return logProbThrough(c.density, c.coordinates, p.grad, p.q, p.own)
}

// own returns the chain's position in the density's coordinates.
func (c *Chain) own() *point {
	if c.coordinates == nil {
		return c.at
	}
	return c.at.own
}

// evaluate fills in p from its position. A rejected point gets a log density of -Inf.
func (c *Chain) evaluate(p *point) {
	logProb, err := c.logProb(p)
	if err != nil || notFinite(logProb) {
		logProb = math.Inf(-1)
	}
	p.logProb = logProb
}

// Step runs one iteration. After warm-up it allocates nothing.
// An error means that the chain cannot go on, as on a density that does not integrate.
func (c *Chain) Step() (Stats, error) {
	stats, err := c.step()
	return stats, cmp.Or(fatal(c.density), err)
}

func (c *Chain) step() (Stats, error) {
	stats := c.moveReals()
	if c.discrete != nil {
		c.moveInts()
	}
	stats.LogProb = c.own().logProb
	stats.LogJacobian = c.at.logProb - stats.LogProb
	if !vec.Within(c.at.q, -farthest, farthest) || !vec.Within(c.Position(), -farthest, farthest) {
		return stats, ErrImproper
	}
	if c.warmup == nil {
		c.draws++
		return stats, nil
	}
	return stats, c.adapt(stats)
}

// farthest bounds a position, so that its square can still be summed.
const farthest = 1e150

// ErrImproper is the error of a chain that runs off to infinity.
var ErrImproper = errors.New("the chain runs off to infinity, so the posterior seems improper; give every parameter a proper prior")

func (c *Chain) moveReals() Stats {
	switch {
	case len(c.at.q) == 0:
		return Stats{Accept: 1}
	case c.opts.Sampler == HMC:
		return c.hmc()
	case c.opts.Sampler == Metropolis:
		return c.metropolis()
	case c.opts.Sampler == Gibbs:
		return c.sliceSweep()
	}
	return c.nuts()
}

// Position returns the continuous parameters. The slice is the chain's own, until the next Step.
func (c *Chain) Position() []float64 { return c.own().q }

// Ints returns the integer parameters. The slice is the chain's own, until the next Step.
func (c *Chain) Ints() []int { return c.ints }

// WarmingUp reports whether the next Step belongs to warm-up.
func (c *Chain) WarmingUp() bool { return c.warmup != nil }

// Draws returns the number of iterations since warm-up ended.
func (c *Chain) Draws() int { return c.draws }

// Evaluations counts the calls of LogProb, warm-up included.
func (c *Chain) Evaluations() int64 { return c.evaluations }

// Sample warms up a new chain and returns n draws of the continuous parameters, a row each.
func Sample(d Density, opts Options, n int) ([][]float64, error) {
	c, err := NewChain(d, opts)
	if err != nil {
		return nil, err
	}
	draws := make([][]float64, 0, max(n, 0))
	for len(draws) < n {
		if _, err := c.Step(); err != nil {
			return nil, err
		}
		if c.Draws() > 0 {
			draws = append(draws, slices.Clone(c.Position()))
		}
	}
	return draws, nil
}
