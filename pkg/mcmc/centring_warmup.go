package mcmc

import "slices"

// startCentring decides whether warm-up fits a centring. A step size that is given is meant for the
// coordinates as written.
func (c *Chain) startCentring() {
	if h, ok := c.density.(Hierarchical); ok && c.opts.Sampler.usesGradient() && c.tunesStepSize() {
		c.warmup.Fitted = NonCentred(h)
	}
}

// fitsCentring reports whether the chain is warming up and fits a centring. One that was stored by
// a release without centrings goes on without.
func (c *Chain) fitsCentring() bool { return c.warmup != nil && c.warmup.Fitted != nil }

// takesCare reports whether the target of acceptance is so high as to show that divergences are feared.
// The centring then gets a longer warm-up, and is preferred to the form as written.
func (c *Chain) takesCare() bool { return c.opts.TargetAccept >= carefulAccept }

// acceptError returns by how much an iteration's acceptance passed its target. Between the terms of a mixture a warped
// density has ledges, which cost some acceptance however short the step. A short step that is stable is not cut for those.
func (c *Chain) acceptError(stats Stats) float64 {
	const short, stable = 1.0 / 16, 20
	off := stats.Accept - c.warmup.Target
	h, _ := c.density.(Hierarchical)
	if c.centring.warpsAny(h) && c.stepSize < short*c.naturalStepSize() && stats.EnergyError < stable {
		return max(off, 0)
	}
	return off
}

// Centring returns the centring of a [Hierarchical] density that warm-up has fitted so far, or nil if the
// chain holds the density as written.
func (c *Chain) Centring() Centring { return c.centring }

func (c *Chain) setCentring(h Hierarchical, centring Centring) {
	c.centring, c.coordinates = nil, nil
	if !centring.asWritten() {
		c.centring, c.coordinates = centring, h.Coordinates(centring)
	}
}

// recentre fits the centring to the last two windows, and moves the chain into the new coordinates.
func (c *Chain) recentre(h Hierarchical) {
	const fewest, probed, judged = 6, 10, 32
	w := c.warmup
	points := slices.Concat(w.Older.points(), w.Newer.points())
	if len(points) < fewest {
		return
	}
	var positions [][]float64
	for _, p := range spread(points, probed) {
		positions = append(positions, p.q)
	}
	var gradients int
	w.Fitted, gradients = refitCentring(h, w.Fitted, positions, &c.rng)
	c.evaluations += int64(gradients)

	jury, here := newJury(h, spread(points, judged)), newPlaces(h.Effects())
	if len(jury.points) < fewest || h.Place(here, c.Position()) != nil {
		return
	}
	old, chosen := c.centring, jury.choose(w.Fitted, c.takesCare())
	if chosen.fold(h, c.trial.q, c.Position(), here) != nil {
		return
	}
	c.setCentring(h, chosen)
	c.evaluate(c.trial)
	if notFinite(c.trial.logProb) || slices.ContainsFunc(c.trial.grad, notFinite) {
		c.setCentring(h, old)
		return
	}
	c.at, c.trial = c.trial, c.at
}

// spread returns at most n of the points, evenly spaced, with the last among them.
func spread(points []point, n int) []point {
	chosen := make([]point, min(n, len(points)))
	for i := range chosen {
		chosen[i] = points[(i+1)*len(points)/len(chosen)-1]
	}
	return chosen
}

// held returns a window with its points in the chain's coordinates, and works out its moments anew from them.
func (c *Chain) held(h Hierarchical, w *window) *window {
	held, view, at := &window{Steps: w.Steps}, newView(h, c.centring), newPlaces(h.Effects())
	for _, p := range w.points() {
		if h.Place(at, p.q) != nil {
			continue
		}
		if p, ok := view.of(p, at); ok {
			held.add(p, Stats{})
			held.keep(p)
		}
	}
	if held.LogProb.Count == 0 {
		return w
	}
	// The points stand for all the window's iterations.
	count := w.LogProb.Count
	w.Position, w.Gradient, w.LogProb = held.Position.weighted(count), held.Gradient.weighted(count), held.LogProb.weighted(count)
	return held
}
