package mcmc

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/lbfgs"
	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// ClimbOptions configure the optimizer, for [Climb] and [FindPath].
type ClimbOptions struct {
	// MaxSteps limits a climb. The default is 10,000, and for a path 1,000.
	MaxSteps int `json:"max_steps,omitempty"`
	// History is the number of steps whose curvature is remembered, up to 100. The default is as
	// many as are worth their arithmetic, and for a path 6.
	History int `json:"history,omitempty"`
	// Visit, if set, sees the start and each later point of a Climb. It keeps and changes no q.
	Visit func(q []float64, logProb float64) `json:"-"`
}

// An Ending says why a climb stopped.
type Ending string

// The endings.
const (
	AtRest     Ending = "at_rest"      // no step gains anything
	OutOfSteps Ending = "out_of_steps" // it was still rising
	Unbounded  Ending = "unbounded"    // it rose as far as arithmetic allows, so there is no mode that way
)

// An Optimum is the end of a climb.
type Optimum struct {
	Position    []float64
	LogProb     float64
	Ending      Ending
	Steps       int
	Evaluations int64
}

// ErrDiscrete refuses a density with integer parameters, which have no gradient to follow.
var ErrDiscrete = errors.New("integer parameters have no gradient to follow; sum them out, or sample with the default sampler")

// slope is a density as an optimizer sees it. Once its context has ended, it is -Inf everywhere.
type slope struct {
	*terrain
	ctx context.Context
}

func (s slope) height(grad, q []float64) float64 {
	if s.ctx.Err() != nil {
		return math.Inf(-1)
	}
	return s.terrain.height(grad, q)
}

// err says why no height can be trusted.
func (s slope) err() error { return cmp.Or(s.ctx.Err(), fatal(s.own)) }

// startClimb returns a chain at its first point, without warm-up.
func startClimb(d Density, opts Options) (*Chain, error) {
	opts.Sampler = NUTS
	c, err := allocateChain(d, opts)
	if err != nil {
		return nil, err
	}
	if c.discrete != nil {
		return nil, ErrDiscrete
	}
	variate.Reseed(&c.rng.PCG, opts.Seed, opts.Chain)
	return c, c.findStart()
}

// Climb finds a local maximum of a density by L-BFGS, from where a chain with these Options would start.
// It goes on until no step gains more than rounding does.
func Climb(ctx context.Context, d Density, opts Options, climb ClimbOptions) (Optimum, error) {
	const defaultSteps, roundSteps, negligible = 10_000, 500, 1e-14
	c, err := startClimb(d, opts)
	if err != nil {
		return Optimum{}, err
	}
	s, dim, budget := slope{newTerrain(d), ctx}, d.Dim(), cmp.Or(climb.MaxSteps, defaultSteps)
	top := Optimum{Position: c.at.q, LogProb: c.at.logProb, Ending: OutOfSteps}
	visit := func(q, _ []float64, logProb float64) {
		top.Steps++
		if climb.Visit != nil {
			climb.Visit(q, logProb)
		}
	}
	visit(top.Position, nil, top.LogProb)
	top.Steps = 0
	ones := slices.Repeat([]float64{1}, dim)
	problem := lbfgs.Problem{Eval: s.height, Scale: ones, Visit: visit, Memory: cmp.Or(climb.History, max(30, s.Cost()/(8*dim+1))), Tolerance: roughly}
	// Rounds start afresh, by turns on the axes as they are and scaled by their curvature over each span.
	// That holds still a coordinate near a kink, as under a Laplace prior, while the others move.
	spans := []float64{0, 1, 1e4, 1e2}
	for round, idle := 0, 0; top.Steps < budget && s.err() == nil; round++ {
		before := top.LogProb
		problem.MaxSteps = min(roundSteps*(1+round), budget-top.Steps)
		top.LogProb, _ = problem.Maximize(top.Position)
		problem.Tolerance = negligible * max(1, math.Abs(top.LogProb))
		idle++
		if round == 0 || top.LogProb-before > 1e4*problem.Tolerance {
			idle = 0
		}
		if idle == len(spans) || dim == 0 {
			top.Ending = AtRest
			break
		}
		problem.Scale = ones
		if span := spans[(round+1)%len(spans)]; span > 0 {
			problem.Scale = s.widthsAt(top.Position, span, &c.rng)
		}
	}
	if s.onSpike(top, &c.rng) || s.atEndOfExp(top.Position) {
		top.Ending = Unbounded
	}
	top.Evaluations = c.evaluations + s.evaluations
	return top, s.err()
}

// widthsAt estimates the width of each coordinate, from differences that are span times the shortest.
func (s slope) widthsAt(q []float64, span float64, rng *random) []float64 {
	_, bend := s.bendAt(q)
	longer := make([]float64, len(q))
	return probedWidths(len(q), func(dst, direction []float64) {
		vec.MulScalar(longer, direction, span)
		bend(dst, longer)
		vec.DivScalar(dst, dst, span)
	}, rng)
}

// onSpike reports whether a climb ended only for want of digits: far out, or where the last few change the density.
func (s slope) onSpike(top Optimum, rng *random) bool {
	const lastDigits, far = 1e-12, 1e30
	if !vec.Within(top.Position, -far, far) {
		return true
	}
	nudge, moved := make([]float64, len(top.Position)), make([]float64, len(top.Position))
	rng.normals(nudge)
	for _, side := range []float64{-lastDigits, lastDigits} {
		for i, x := range top.Position {
			moved[i] = x + float64(side*nudge[i]*max(1, math.Abs(x)))
		}
		if top.LogProb-s.height(nil, moved) < 1e-3*max(1, 1e-9*math.Abs(top.LogProb)) {
			return false
		}
	}
	return true
}

// atEndOfExp reports whether a climb was still rising when the exponential of a coordinate, or the square of
// that, left the range of float64: as when a positive parameter goes to 0 under a density with a pole there.
func (s slope) atEndOfExp(q []float64) bool {
	const near, past, rising = 300, 750, 1e-3
	grad, moved := make([]float64, len(q)), slices.Clone(q)
	s.height(grad, q)
	for i, x := range q {
		if size := math.Abs(x); size > near && size < past && grad[i]*math.Copysign(1, x) > rising {
			moved[i] = math.Copysign(past, x)
			if notFinite(s.height(make([]float64, len(q)), moved)) {
				return true
			}
			moved[i] = x
		}
	}
	return false
}

// Highest returns the index of the best of some optima: the highest, of those that are bounded if any is.
func Highest(optima []Optimum) (best int) {
	for i, o := range optima {
		bounded, bestBounded := o.Ending != Unbounded, optima[best].Ending != Unbounded
		if bounded && !bestBounded || bounded == bestBounded && o.LogProb > optima[best].LogProb {
			best = i
		}
	}
	return best
}
