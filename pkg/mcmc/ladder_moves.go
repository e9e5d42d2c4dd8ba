package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// innerDepth bounds the trajectories below the top, which only have to shift a point's height.
const innerDepth = 3

// moveNear moves a rung of the near leg, or the top. It draws a patch k by its share at the point, and
// moves as if the reference were that patch alone, in its metric. Those moves are reversible, so to accept each
// with probability (share of k after / share of k before)^β makes them exact (Liu, 2001, section 9.4).
func (l *ladder) moveNear(r *rung, beta float64) Stats {
	c := l.kernel
	l.share(r)
	if beta == 1 && l.outsideModes() {
		return l.moveOutsideModes(r)
	}
	k := c.rng.pick(l.shares)
	share := l.shares[k]
	settle := func() {
		l.weighTrial()
		if beta == 1 && l.outsideModes() || notFinite(l.trial.Height) || !(vec.Log(c.rng.uniform()) < beta*vec.Log(l.shares[k]/share)) {
			return
		}
		*r, l.trial, share = l.trial, *r, l.shares[k]
	}
	l.blend.reference, l.blend.beta = l.patches[k], beta
	c.metric, c.stepSize, c.opts.MaxDepth = l.patches[k].shape, l.land.Modes[k].StepSize*l.shorter, l.opts.MaxDepth
	if beta < 1 {
		c.opts.MaxDepth = min(c.opts.MaxDepth, innerDepth+1)
	}
	stats := l.moveReals(r)
	if stats.Divergent && beta == 1 {
		stats.Divergent = !l.enteredAnother(k)
	}
	settle()
	if l.discrete != nil {
		l.sweepInts(r)
		settle()
	}
	return stats
}

// enteredAnother reports whether the trajectory that just diverged did so in a mode other than k. A
// narrower mode throws it off, but that biases nothing: the swaps lead there.
func (l *ladder) enteredAnother(k int) bool {
	const mostly = 0.5
	own, _ := l.patches[k].terrain.unfold(l.kernel.trial.q)
	l.share(&rung{Q: slices.Clone(own), Z: l.kernel.ints})
	return l.shares[k] < mostly
}

// moveFar moves rung i of the far leg. Its metric blends the wide patch with a mode chosen blindly.
func (l *ladder) moveFar(i int, tuning bool) {
	c, r, beta := l.kernel, &l.Far.Rungs[i], l.Far.Betas[i]
	mode := l.patches[c.rng.between(0, len(l.patches)-1)]
	for j, wide := range l.wide.Scale {
		l.farShape.Scale[j] = 1 / math.Sqrt(beta/(mode.Scale[j]*mode.Scale[j])+(1-beta)/(wide*wide))
	}
	l.blend.reference, l.blend.beta = l.wide, beta
	// Steps of many sizes suit modes of many widths.
	const span, target, gain = 1.5, 0.7, 0.5
	c.metric, c.stepSize, c.opts.MaxDepth = l.farShape, l.Far.Steps[i]*vec.Exp(span*(c.rng.uniform()-0.5)), innerDepth
	stats := l.moveReals(r)
	if tuning && len(r.Q) > 0 {
		l.Far.Steps[i] *= vec.Exp(gain * (stats.Accept - target))
	}
	l.takeTrial(r)
	if l.discrete != nil {
		l.sweepInts(r)
		l.takeTrial(r)
	}
}

// moveOutsideModes moves the top within a mode that has no patch, by slice sampling, which needs no scale.
// It never leaves for a known mode, just as moveNear never enters from one.
func (l *ladder) moveOutsideModes(r *rung) Stats {
	const mostCoordinates = 32
	c := l.kernel
	settle := func() {
		l.weighTrial()
		if l.outsideModes() {
			*r, l.trial = l.trial, *r
		}
	}
	l.blend.reference, l.blend.beta = l.wide, 1
	l.load(r)
	for range min(2*len(r.Q), mostCoordinates) {
		i := c.rng.between(0, len(r.Q)-1)
		c.slice(i, l.wide.Scale[i])
	}
	settle()
	if l.discrete != nil {
		l.sweepInts(r)
		settle()
	}
	return Stats{Accept: 1}
}

// load puts the kernel at a rung's point.
func (l *ladder) load(r *rung) {
	c := l.kernel
	copy(c.at.q, l.blend.reference.terrain.fold(r.Q))
	copy(c.ints, r.Z)
	l.blend.SetInts(c.ints)
	c.evaluate(c.at)
}

// moveReals has the kernel make one move of the reals from a rung's point.
func (l *ladder) moveReals(r *rung) Stats {
	l.load(r)
	return l.kernel.moveReals()
}

// sweepInts has the kernel redraw the integers from a rung's point. It goes forwards or backwards at
// random, which makes it reversible.
func (l *ladder) sweepInts(r *rung) {
	c := l.kernel
	l.load(r)
	backwards := c.rng.Uint64()&1 == 1
	for i := range c.ints {
		if backwards {
			i = len(c.ints) - 1 - i
		}
		c.moveInt(i)
	}
}

// weighTrial sets l.trial to where the kernel is.
func (l *ladder) weighTrial() {
	own, _ := l.blend.reference.terrain.unfold(l.kernel.at.q)
	copy(l.trial.Q, own)
	copy(l.trial.Z, l.kernel.ints)
	l.weigh(&l.trial)
}

// takeTrial moves a rung to where the kernel is, unless that is another labelling.
func (l *ladder) takeTrial(r *rung) {
	l.weighTrial()
	if !notFinite(l.trial.Height) {
		*r, l.trial = l.trial, *r
	}
}

// blend is density^beta × reference^(1-beta) in the coordinates of the reference, which a ladder's kernel moves over.
type blend struct {
	*terrain
	reference     *patch
	beta          float64
	referenceGrad []float64
}

func (b *blend) LogProb(grad, q []float64) (float64, error) {
	b.evaluations++
	logProb, err := b.reference.terrain.LogProb(grad, q)
	if err != nil || b.beta == 1 {
		return logProb, err
	}
	// The reference's integers are independent of its reals, so they are a constant here.
	reference := b.reference.logProb(b.referenceGrad, q, nil)
	if grad != nil {
		vec.MulScalar(grad, grad, b.beta)
		vec.Axpy(grad, 1-b.beta, b.referenceGrad)
	}
	return float64(b.beta*logProb) + float64((1-b.beta)*reference), nil
}

func (b *blend) IntLogProb(i, value int) float64 {
	logProb := b.terrain.IntLogProb(i, value)
	if b.beta == 1 {
		return logProb
	}
	return float64(b.beta*logProb) + float64((1-b.beta)*b.reference.intLogProb(i, value))
}
