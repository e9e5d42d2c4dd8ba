package mcmc

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// warmup is the state of adaptation. Iterations fall into windows of growing length. At the end of
// each, the metric is fitted to the last two, which are about the later half of all so far. A closing
// stretch then tunes the step size alone. The fields are exported for checkpoints.
type warmup struct {
	Iter         int
	Arrival      int // when the chain was last seen far from the bulk of the density
	WindowEnd    int // 0 in the closing stretch
	End          int // 0 until it is known
	Older, Newer window
	Target       float64 // the acceptance rate
	Tuner        stepTuner
	Searched     bool     // for funnels
	Fitted       Centring // of every group, whichever the chain holds so; nil if it fits none
}

// schedule gives the lengths of a sampler's warm-up, in iterations.
type schedule struct {
	window   int // the shortest window
	early    int // until here a new metric may call for quite another step size
	shortest int // the earliest that an automatic warm-up fixes its metric
	longest  int // and the latest
	closing  int
}

func (c *Chain) schedule() schedule {
	if c.opts.Sampler == Metropolis {
		// A random walk needs some multiple of the dimension to move as far as one trajectory.
		n := min(len(c.at.q), walkDimLimit) + 3
		return schedule{window: 10 * n, early: 60 * n, shortest: 300 * n, longest: 1000 * n, closing: 500}
	}
	plan := schedule{window: 8, early: 20, shortest: 100, longest: 900, closing: 50}
	if c.fitsCentring() && c.takesCare() {
		plan.shortest *= 3
	}
	if c.opts.Metric == Dense {
		// A fit sees about half of the iterations so far.
		plan.shortest = max(plan.shortest, 2*drawsPerDirection*(len(c.at.q)+2))
		plan.longest = max(plan.longest, plan.shortest)
	}
	return plan
}

var errNoStep = errors.New("no step is small enough to be accepted; the density may be discontinuous, or its gradient wrong")

// startWarmup sets the first metric and step size.
func (c *Chain) startWarmup() (err error) {
	dim, o := len(c.at.q), c.opts
	scale := slices.Repeat([]float64{1}, dim)
	if o.Sampler.usesGradient() && o.Warmup != NoWarmup && dim > 0 {
		c.climb()
		// The Fisher fit to a single point, taken to be at distance 1 from the mean.
		for i, g := range c.at.grad {
			scale[i] = 1 / math.Sqrt(max(math.Abs(g), 1))
		}
	}
	c.metric = newMetric(scale, nil, nil)
	if o.InverseMetric != nil || o.Metric == Fixed {
		c.metric, err = givenMetric(o.InverseMetric, dim)
	}
	c.stepSize = cmp.Or(o.StepSize, c.naturalStepSize())
	if err != nil || o.Warmup == NoWarmup || dim == 0 && c.discrete == nil {
		return err
	}
	c.warmup = &warmup{End: o.Warmup, Target: o.TargetAccept}
	if o.Metric != Fixed {
		c.startCentring()
	}
	c.planWindow()
	return nil
}

// far is a change in the log density that a chain in equilibrium does not make.
func (c *Chain) far() float64 { return float64(10 + len(c.at.q) + len(c.ints)) }

// climb follows the gradient for as long as each step gains far more than a chain in equilibrium could.
// A random start can lie so low that trajectories from it overshoot, or lose their energy in rounding.
func (c *Chain) climb() {
	const mostSteps, longest = 100, 0.5
	length := 0.25 // of a step, in the steepest coordinate
	for range mostSteps {
		steepest := max(slices.Max(c.at.grad), -slices.Min(c.at.grad))
		vec.MulScalar(c.noise, c.at.grad, length/steepest)
		promised := vec.Dot(c.noise, c.at.grad)
		if !(promised > c.far()) {
			return
		}
		vec.Add(c.trial.q, c.at.q, c.noise)
		c.evaluate(c.trial)
		if c.trial.logProb-c.at.logProb > c.far() && !slices.ContainsFunc(c.trial.grad, notFinite) {
			c.at, c.trial, length = c.trial, c.at, min(2*length, longest)
		} else {
			length /= 4
		}
	}
}

// WarmupLeft returns how many iterations of warm-up remain, at the least.
func (c *Chain) WarmupLeft() int {
	w, plan := c.warmup, c.schedule()
	if w == nil {
		return 0
	}
	return cmp.Or(w.End, max(w.WindowEnd, plan.shortest)+plan.closing) - w.Iter
}

// naturalStepSize suits a standard normal density.
func (c *Chain) naturalStepSize() float64 {
	dim := float64(max(len(c.at.q), 1))
	switch c.opts.Sampler {
	case Metropolis:
		return 2.38 / math.Sqrt(dim)
	case Gibbs:
		return 3
	}
	return 1 / math.Sqrt(math.Sqrt(dim))
}

// maxDepth limits trajectories harder while the metric is poor, since a better metric is a cheaper
// way to travel far.
func (c *Chain) maxDepth() int {
	if w := c.warmup; w != nil && w.WindowEnd > 0 {
		return min(c.opts.MaxDepth, 3+w.Iter/20)
	}
	return c.opts.MaxDepth
}

func (c *Chain) tunesStepSize() bool {
	return c.opts.StepSize == 0 && c.opts.Sampler != Gibbs && len(c.at.q) > 0
}

func (c *Chain) fitsMetric() bool {
	return len(c.at.q) > 0 && c.opts.Metric != Fixed && (c.opts.StepSize == 0 || c.opts.Sampler.usesGradient())
}

// adapt learns from the iteration just run.
func (c *Chain) adapt(stats Stats) error {
	w := c.warmup
	w.Iter++
	if c.tunesStepSize() {
		c.stepSize = w.Tuner.update(c.stepSize, c.acceptError(stats))
	}
	if w.WindowEnd > 0 {
		c.observe(stats)
	}
	switch w.Iter {
	case w.End:
		if c.tunesStepSize() {
			c.stepSize = w.Tuner.average()
		}
		c.warmup = nil
	case 1:
		return c.restartStepSize()
	case w.WindowEnd:
		return c.endWindow()
	}
	return nil
}

// observe adds the present point to the window.
func (c *Chain) observe(stats Stats) {
	w := c.warmup
	w.Newer.add(c.at, stats)
	switch {
	case !c.keepsPoint():
	case c.centring != nil:
		w.Newer.keep(c.at.own)
	default:
		w.Newer.keep(c.at)
	}
}

// keepsPoint reports whether the fit of the metric or of the centring needs the present point itself.
func (c *Chain) keepsPoint() bool {
	w := c.warmup
	if c.fitsCorrelations() {
		// Neighbouring points of a random walk say nearly the same.
		return c.opts.Sampler != Metropolis || w.Iter%min(len(c.at.q), walkDimLimit) == 0
	}
	// Scales need few points, and in many dimensions more would swell every checkpoint.
	const enough = 24
	left := w.WindowEnd - w.Iter
	return c.fitsCentring() && left%(1+(w.Newer.LogProb.Count+left)/enough) == 0
}

func (c *Chain) endWindow() error {
	w := c.warmup
	if c.travelling() {
		// The windows start over, since points passed on the way would swamp every later fit.
		w.Arrival, w.Older = w.Iter, window{}
	}
	older, newer := &w.Older, &w.Newer
	if c.fitsCentring() {
		h, changed := c.density.(Hierarchical), c.centring != nil
		if w.Arrival != w.Iter {
			c.recentre(h)
		}
		if changed || c.centring != nil {
			older, newer = c.held(h, older), c.held(h, newer)
		}
	}
	if c.fitsMetric() {
		c.metric = c.fitMetric(older, newer)
	}
	if c.searchesFunnels() {
		c.searchFunnels()
	}
	if w.End == 0 && c.settled() {
		w.End = w.Iter + c.schedule().closing
	}
	if err := c.restartStepSize(); err != nil {
		return err
	}
	caution := w.caution()
	w.Older, w.Newer = w.Newer, window{}
	if w.Arrival == w.Iter {
		w.Older = window{}
	}
	c.planWindow()
	if w.WindowEnd == 0 && c.tunesStepSize() {
		// The rate of rejection goes with the square of the step size.
		w.Target, c.stepSize = 1-(1-w.Target)/caution, c.stepSize/math.Sqrt(caution)
	}
	return nil
}

// travelling reports whether the log density has lately moved much further than it does in
// equilibrium, where its standard deviation is the root of half the dimension for a normal density.
func (c *Chain) travelling() bool {
	return pooled(c.warmup.Older.LogProb, c.warmup.Newer.LogProb).variance(0) > c.far()*c.far()
}

// settled reports whether an automatic warm-up can fix its metric: the chain has stopped drifting, and
// trajectories have stopped getting shorter.
func (c *Chain) settled() bool {
	w, plan := c.warmup, c.schedule()
	if w.Iter-w.Arrival < plan.shortest {
		return w.Iter >= plan.longest
	}
	older, newer := w.Older.LogProb, w.Newer.LogProb
	drift := newer.Mean[0] - older.Mean[0]
	return w.Iter >= plan.longest || drift*drift <= min(older.variance(0), newer.variance(0)) && w.Newer.meanSteps() >= 0.7*w.Older.meanSteps()
}

// caution returns how many times lower than its target the final rate of rejection should be. Under a
// normal density, a step tuned to the target almost never makes a large error in energy. Where it often
// does, curvature varies from place to place, and some trajectories would diverge. Those are too rare
// to count during warm-up; large errors are not.
func (w *warmup) caution() float64 {
	share := float64(w.Older.Rough+w.Newer.Rough) / float64(w.Older.LogProb.Count+w.Newer.LogProb.Count)
	const harmless, most = 0.025, 3
	return min(max(1, math.Sqrt(share/harmless)), most)
}

// planWindow sets the end of the next window, or begins the closing stretch.
func (c *Chain) planWindow() {
	w, plan := c.warmup, c.schedule()
	length := max(plan.window, (w.Iter-w.Arrival)*2/5)
	w.WindowEnd = w.Iter + length
	if w.End == 0 {
		return
	}
	last := w.End - plan.closing
	if c.opts.Warmup > 0 {
		last = w.End - max(min(plan.closing, w.End/3), w.End/8)
	}
	switch {
	case last-w.Iter < plan.window:
		w.WindowEnd, w.Older = 0, window{}
	case last-w.WindowEnd < max(length/2, plan.window):
		w.WindowEnd = last
	}
}

// restartStepSize lets the step size follow a new metric.
func (c *Chain) restartStepSize() error {
	w := c.warmup
	if !c.tunesStepSize() {
		return nil
	}
	c.stepSize, w.Tuner = w.Tuner.average(), stepTuner{}
	switch {
	case w.Iter-w.Arrival > c.schedule().early:
		return nil
	case c.opts.Sampler == Metropolis:
		c.stepSize = c.naturalStepSize()
		return nil
	}
	return c.searchStepSize()
}

// stepTuner finds the step size at which an error averages zero, by stochastic approximation on its
// logarithm (Robbins and Monro, 1951), with an average that favours the later iterates.
type stepTuner struct {
	Count   int
	MeanLog float64
}

func (t *stepTuner) update(stepSize, err float64) float64 {
	t.Count++
	n := float64(t.Count)
	logStep := vec.Log(stepSize) + 2*err/math.Sqrt(n+2)
	t.MeanLog += 2 * (logStep - t.MeanLog) / (n + 1)
	return vec.Exp(logStep)
}

func (t *stepTuner) average() float64 { return vec.Exp(t.MeanLog) }
