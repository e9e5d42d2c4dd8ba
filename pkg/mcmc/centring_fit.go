package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/variate"
)

// FitCentring fits the degree of every effect to the curvature of d at some points, at the cost of a few
// gradients for each. A dozen suit it, from where d has its mass; they may repeat. No group is left as written.
func FitCentring(d Hierarchical, points [][]float64, seed uint64) Centring {
	var rng random
	variate.Reseed(&rng.PCG, seed, 0)
	centring := NonCentred(d)
	const rounds = 3
	for range rounds {
		centring, _ = refitCentring(d, centring, points, &rng)
	}
	return centring
}

// refitCentring measures what the rest of the density tells of each effect, and counts the gradients
// that it took. The rest includes the effects below, which follow their parents as old has them do. So each
// call is a step of policy iteration, which for a normal tree or random walk is Newton's method on the
// messages of belief propagation (Kleinman, 1968). old must leave no group as written.
//
// All effects are nudged at once, each in a random direction, and the change in the pull on each is
// regressed on its own move (Hutchinson, 1989). That gives its precision with the other coordinates fixed,
// which is what bounds the step size.
func refitCentring(d Hierarchical, old Centring, points [][]float64, rng *random) (_ Centring, gradients int) {
	const nudge = 1.0 / 1024
	centred, effects := NewCentred(d, old), slices.Concat(d.Effects()...)
	held, grad := make([]float64, d.Dim()), make([]float64, d.Dim())
	before, after := newPulls(len(effects)), newPulls(len(effects))
	responses := make([]response, len(effects))
	for _, q := range points {
		if centred.Fold(held, q) != nil {
			continue
		}
		gradients += 2
		ok := before.measure(centred, grad, held)
		for _, i := range effects {
			held[i] += float64(nudge * float64(2*int(rng.Uint64()&1)-1))
		}
		if !after.measure(centred, grad, held) || !ok {
			continue
		}
		for k := range responses {
			responses[k].add(before.position[k], before.pull[k], after.position[k]-before.position[k], after.pull[k]-before.pull[k])
		}
	}
	fitted := NonCentred(d)
	for g, degree := range fitted {
		for j := range degree.Precision {
			precision, estimate := responses[j].fit()
			if notFinite(precision) || notFinite(estimate) {
				precision, estimate = old[g].Precision[j], old[g].Estimate[j]
			}
			degree.Precision[j], degree.Estimate[j] = precision, estimate
		}
		responses = responses[len(degree.Precision):]
	}
	return fitted, gradients
}

// pulls are, for each effect, its gauge and the derivative by that of all the log density but its own prior.
type pulls struct{ position, pull []float64 }

func newPulls(n int) pulls { return pulls{make([]float64, n), make([]float64, n)} }

// measure fills in p at a held point, with grad for room, and reports whether the density is defined there.
func (p pulls) measure(c *Centred, grad, held []float64) bool {
	if logProb, err := c.LogProb(grad, held); err != nil || notFinite(logProb) || c.density.Place(c.places, c.own.q) != nil {
		return false
	}
	if c.centring.warpsAny(c.density) && c.density.(Warped).WarpedSlopes(c.own.grad, grad, c.own.q, c.centring) != nil {
		return false
	}
	k := 0
	for g, group := range c.density.Effects() {
		warped := warps(c.density, g)
		for j, i := range group {
			multiplier := c.places.Multiplier[k]
			p.position[k] = c.places.gauge(k, c.own.q[i])
			slope := grad[i] / width(c.centring[g].Precision[j], c.places.Scale[k], multiplier)
			if warped {
				slope = c.own.grad[i]
			}
			p.pull[k] = (slope - c.places.Slope[k]) / multiplier
			k++
		}
	}
	return !slices.ContainsFunc(p.pull, notFinite)
}

// response sums, over some points, how the pull on an effect changed when it was moved.
type response struct {
	count, position, pull    float64
	moves, products, changes float64 // the sums of move², move × change and change²
}

func (r *response) add(position, pull, move, change float64) {
	r.count++
	r.position += position
	r.pull += pull
	r.moves += float64(move * move)
	r.products += float64(move * change)
	r.changes += float64(change * change)
}

// fit returns the normal likelihood that pulls as the rest of the density does.
func (r *response) fit() (precision, estimate float64) {
	precision = -r.products / r.moves
	// Too low a precision causes divergences, and too high a one only slower mixing. So where the moves
	// of other effects drown the slope, its standard error stands in for it.
	residual := max(0, r.changes/r.moves-float64(precision*precision))
	precision = max(precision, math.Sqrt(residual/r.count))
	if precision == 0 {
		return 0, 0
	}
	// A likelihood that is nearly linear has its peak far away, where no effect should be drawn to.
	const mostDeviations = 4
	reach := mostDeviations / math.Sqrt(precision)
	return precision, r.position/r.count + min(max(r.pull/r.count/precision, -reach), reach)
}
