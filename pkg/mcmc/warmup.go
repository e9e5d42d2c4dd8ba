package mcmc

import (
	"cmp"
	"errors"
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// warmup is the state of adaptation. Iterations fall into windows of growing length. At the end of
// each, the metric is fitted to the last two, which are about the later half of all so far. A closing
// stretch then tunes the step size alone. The fields are exported for checkpoints.
type warmup struct {
	Iter         int
	WindowEnd    int // 0 in the closing stretch
	End          int // 0 until it is known
	Older, Newer window
	Tuner        stepTuner
}

// schedule gives the lengths of a sampler's warm-up, in iterations.
type schedule struct {
	window   int // the shortest window
	early    int // until here the chain is taken to be still far from the bulk of the density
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
	return schedule{window: 8, early: 40, shortest: 120, longest: 900, closing: 50}
}

var errNoStep = errors.New("no step is small enough to be accepted; the density may be discontinuous, or its gradient wrong")

// startWarmup sets the first metric and step size.
func (c *Chain) startWarmup() {
	dim, o := len(c.at.q), c.opts
	scale := make([]float64, dim)
	for i := range scale {
		scale[i] = 1
		if o.Sampler.UsesGradient() && o.Warmup != NoWarmup {
			// The Fisher fit to a single point, taken to be at distance 1 from the mean.
			scale[i] = 1 / math.Sqrt(max(math.Abs(c.at.grad[i]), 1))
		}
	}
	c.metric = newMetric(scale, nil, nil)
	c.stepSize = cmp.Or(o.StepSize, c.naturalStepSize())
	if o.Warmup == NoWarmup || dim == 0 && c.discrete == nil {
		return
	}
	c.warmup = &warmup{End: o.Warmup}
	c.planWindow()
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
		return min(c.opts.MaxDepth, 4+w.Iter/16)
	}
	return c.opts.MaxDepth
}

func (c *Chain) tunesStepSize() bool {
	return c.opts.StepSize == 0 && c.opts.Sampler != Gibbs && len(c.at.q) > 0
}

func (c *Chain) fitsMetric() bool {
	return len(c.at.q) > 0 && (c.opts.StepSize == 0 || c.opts.Sampler.UsesGradient())
}

// adapt learns from the iteration just run.
func (c *Chain) adapt(stats Stats) error {
	w := c.warmup
	w.Iter++
	if c.tunesStepSize() {
		c.stepSize = w.Tuner.update(c.stepSize, c.acceptanceError(stats))
	}
	if w.WindowEnd > 0 {
		w.Newer.add(c.at, stats.Steps, c.keepsPoint())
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

// keepsPoint reports whether the fit of the metric needs the present point itself.
func (c *Chain) keepsPoint() bool {
	// Neighbouring points of a random walk say nearly the same.
	return c.fitsCorrelations() && (c.opts.Sampler != Metropolis || c.warmup.Iter%min(len(c.at.q), walkDimLimit) == 0)
}

// acceptanceError is positive if the step size could be larger.
func (c *Chain) acceptanceError(stats Stats) float64 {
	return stats.Accept - c.opts.TargetAccept
}

func (c *Chain) endWindow() error {
	w, plan := c.warmup, c.schedule()
	if c.fitsMetric() {
		c.metric = c.fitMetric(&w.Older, &w.Newer)
	}
	if w.End == 0 && (w.Iter >= plan.longest || w.Iter >= plan.shortest && settled(&w.Older, &w.Newer)) {
		w.End = w.Iter + plan.closing
	}
	w.Older, w.Newer = w.Newer, window{}
	c.planWindow()
	return c.restartStepSize()
}

// planWindow sets the end of the next window, or begins the closing stretch.
func (c *Chain) planWindow() {
	w, plan := c.warmup, c.schedule()
	length := max(plan.window, w.Iter*2/5)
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
	case w.Iter > c.schedule().early:
		return nil
	case c.opts.Sampler == Metropolis:
		c.stepSize = c.naturalStepSize()
		return nil
	}
	return c.searchStepSize()
}

// settled reports whether the chain has stopped drifting, and its metric has stopped improving.
func settled(older, newer *window) bool {
	drift := newer.LogProb.mean(0) - older.LogProb.mean(0)
	spread := min(older.LogProb.variance(0), newer.LogProb.variance(0))
	return drift*drift <= spread && newer.meanSteps() >= 0.7*older.meanSteps()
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
