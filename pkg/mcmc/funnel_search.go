package mcmc

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

const (
	// fewestMembers leaves two members to confirm the line that two others give.
	fewestMembers = 4
	// mostNecks limits the coordinates tried as a neck, at a gradient each.
	mostNecks = 256
	// nudge is the shift of a neck, which is a logarithm, and of a member in units of its prior scale.
	nudge = 1.0 / 64
)

// searchesFunnels reports whether the window just ended is the one after which to look for the funnels of a
// density that names no effects: the first in the bulk of the density, if enough of the warm-up is left to start over.
func (c *Chain) searchesFunnels() bool {
	w, plan := c.warmup, c.schedule()
	return c.opts.Metric == Auto && c.opts.Sampler.usesGradient() && c.tunesStepSize() && len(c.at.q) > fewestMembers &&
		!c.fitsCentring() && !w.Searched && w.Iter-w.Arrival > plan.early && (w.End == 0 || w.End-w.Iter >= plan.shortest+plan.closing)
}

// searchFunnels finds the density's funnels, and changes the chain's coordinates to suit them.
func (c *Chain) searchFunnels() {
	c.warmup.Searched = true
	var found []funnel
	taken := make([]bool, len(c.at.q))
	for _, neck := range c.likelyNecks() {
		f, ok := c.funnelAt(neck)
		if !ok || taken[neck] || slices.ContainsFunc(f.Members, func(i int) bool { return taken[i] }) {
			continue
		}
		found, taken[neck] = append(found, f), true
		for _, i := range f.Members {
			taken[i] = true
		}
	}
	if len(found) == 0 {
		return
	}
	scale := slices.Clone(c.metric.Scale)
	for _, f := range found {
		width, _ := f.width(c.at.q)
		for _, i := range f.Members {
			c.at.q[i], scale[i] = (c.at.q[i]-f.Centre)/width, 1
		}
	}
	c.setFunnels(found)
	c.metric = newMetric(scale, nil, nil)
	c.evaluate(c.at)
	c.warmup.Arrival = c.warmup.Iter // the points so far are in other coordinates
}

// likelyNecks returns the coordinates that have ranged furthest beyond what their gradients would allow
// if the others stood still. The product of the two variances is 1 for an independent normal.
func (c *Chain) likelyNecks() []int {
	w := c.warmup
	position, gradient := pooled(w.Older.Position, w.Newer.Position), pooled(w.Older.Gradient, w.Newer.Gradient)
	necks := make([]int, len(c.at.q))
	for i := range necks {
		necks[i] = i
	}
	slices.SortStableFunc(necks, func(a, b int) int {
		return cmp.Compare(position.variance(b)*gradient.variance(b), position.variance(a)*gradient.variance(a))
	})
	return necks[:min(len(necks), mostNecks)]
}

// funnelAt tries a coordinate as a neck. Shifting a neck changes the prior precision, and with it the
// gradient of each member in proportion to its distance from the centre, and of nothing else.
func (c *Chain) funnelAt(neck int) (f funnel, ok bool) {
	q, f := c.at.q, funnel{Neck: neck}
	change := c.gradientChange(func(q []float64) { q[neck] += nudge })
	for i, d := range change {
		if d != 0 && i != neck {
			f.Members = append(f.Members, i)
		}
	}
	if len(f.Members) < fewestMembers {
		return f, false
	}
	byPosition := func(a, b int) int { return cmp.Compare(q[a], q[b]) }
	low, high := slices.MinFunc(f.Members, byPosition), slices.MaxFunc(f.Members, byPosition)
	rise := change[low] - change[high]
	gained := rise / (q[high] - q[low]) // in precision
	f.Centre = q[low] + change[low]/gained
	const tolerance = 1e-6
	if slices.ContainsFunc(f.Members, func(i int) bool {
		return !(math.Abs(change[i]+float64(gained*(q[i]-f.Centre))) <= tolerance*math.Abs(rise))
	}) {
		return f, false
	}

	// The slope is -2 if the neck is the logarithm of a scale, -1 of a variance, and 1 of a precision.
	// Rounding gives a scale with an upper bound the slope that it has near 0.
	change = c.gradientChange(func(q []float64) { q[neck] += 2 * nudge })
	f.Slope = math.Round(vec.Log((change[low]-change[high])/rise-1) / nudge)
	prior := gained / (vec.Exp(f.Slope*nudge) - 1)
	f.Level = vec.Log(prior) - float64(f.Slope*q[neck])
	if notFinite(f.Level) {
		return f, false
	}
	f.DataPrecision = max(0, c.meanPrecision(f.Members, nudge/math.Sqrt(prior))-prior)
	return f, !notFinite(f.DataPrecision)
}

// meanPrecision estimates the mean curvature of the log density along some coordinates. They are
// shifted by alternating signs, so that what they have in common cancels.
func (c *Chain) meanPrecision(members []int, shift float64) float64 {
	signed := func(k int) float64 { return float64(shift * float64(1-k%2*2)) }
	change := c.gradientChange(func(q []float64) {
		for k, i := range members {
			q[i] += signed(k)
		}
	})
	sum := 0.0
	for k, i := range members {
		sum -= change[i] / signed(k)
	}
	return sum / float64(len(members))
}

// gradientChange returns how the gradient changes when move is applied to the chain's position, or
// zeros if the point is rejected. The slice is valid until the next evaluation.
func (c *Chain) gradientChange(move func(q []float64)) []float64 {
	copy(c.trial.q, c.at.q)
	move(c.trial.q)
	c.evaluate(c.trial)
	if notFinite(c.trial.logProb) {
		copy(c.trial.grad, c.at.grad)
	}
	vec.Sub(c.trial.grad, c.trial.grad, c.at.grad)
	return c.trial.grad
}
