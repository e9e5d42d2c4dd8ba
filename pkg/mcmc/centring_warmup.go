package mcmc

import "slices"

// hierarchy returns the density, if warm-up fits its centring. A step size that is given is meant for the
// coordinates as written; and a chain that was stored with funnels keeps those.
func (c *Chain) hierarchy() Hierarchical {
	h, ok := c.density.(Hierarchical)
	if !ok || len(h.Effects()) == 0 || !c.opts.Sampler.usesGradient() || !c.tunesStepSize() || len(c.funnels) > 0 {
		return nil
	}
	return h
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
	if len(points) < fewest || w.Older.LogProb.Count > 0 && w.Older.LogProbs == nil {
		return // the second is a window that was stored without its points
	}
	var positions [][]float64
	for _, p := range spread(points, probed) {
		positions = append(positions, p.q)
	}
	if w.Fitted == nil {
		w.Fitted = NonCentred(h)
	}
	var gradients int
	w.Fitted, gradients = refitCentring(h, w.Fitted, positions, &c.rng)
	c.evaluations += int64(gradients)

	jury, here := newJury(h, spread(points, judged)), newPriors(h.Effects())
	if len(jury.points) < fewest || here.at(h, c.Position()) != nil {
		return
	}
	old, chosen := c.centring, jury.choose(w.Fitted)
	chosen.fold(c.trial.q, c.Position(), h.Effects(), here)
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
	held, view, at := &window{Steps: w.Steps}, newView(h, c.centring), newPriors(h.Effects())
	for _, p := range w.points() {
		if at.at(h, p.q) != nil {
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
