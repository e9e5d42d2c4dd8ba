package mcmc

import (
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// ladder is non-reversible parallel tempering (Syed, Bouchard-Côté, Deligiannidis and Doucet, 2022) with
// two legs that meet at the density (Surjanovic, Syed, Bouchard-Côté and Campbell, 2022). A rung holds a
// point of density^β × foot^(1-β), and the foot of a leg can be drawn from:
//
//   - The near leg stands on a mixture of the modes' patches. It is short, and moves between the known
//     modes at almost every scan, however their widths differ.
//   - The far leg stands on the wide patch. It is long and slow, and brings in modes that the search missed.
//
// Poor patches only cost speed: the top rung has the density itself.
type ladder struct {
	*terrain
	ladderState
	land       *Landscape
	opts       Options
	patches    []*patch
	wide       *patch
	logWeights []float64 // of the patches in the mixture
	kernel     *Chain    // moves one rung after another, over blend
	blend      blend

	// Scratch space.
	shares   []float64 // each patch's part of the mixture at the point last weighed
	ratio    float64   // the least by which that point's log density passes what a patch leads one to expect
	trial    rung
	farShape metric
}

// ladderState is what a checkpoint holds of a ladder. Its field names, and those of the types within, are the format.
type ladderState struct {
	Top       rung
	Near, Far leg
	Scans     int
	// The far leg takes part in one scan of FarEvery.
	FarEvery int
}

// rung is a point, with its log density under the terrain and under each foot.
type rung struct {
	Q                  []float64
	Z                  []int
	Height, Near, Wide float64
}

func (r rung) clone() rung {
	r.Q, r.Z = slices.Clone(r.Q), slices.Clone(r.Z)
	return r
}

// leg is the rungs from a foot, where β is 0, up to just below the top.
type leg struct {
	Far   bool
	Betas []float64
	Rungs []rung
	Steps []float64 // the step size of each rung of the far leg
	// Refused sums the chances that a swap of each rung with the next was refused, in Tried tries.
	Refused, Tried []float64
}

// lift returns the derivative by β of the log density of a point on the leg.
func (g *leg) lift(r *rung) float64 {
	if g.Far {
		return r.Height - r.Wide
	}
	return r.Height - r.Near
}

func newLadder(t *terrain, land *Landscape, opts Options) (*ladder, error) {
	l := &ladder{terrain: t, land: land, opts: opts, wide: t.newPatch(land.Wide), shares: make([]float64, len(land.Modes))}
	for _, m := range land.Modes {
		// Every mode is proposed now and then, in case its mass was badly underestimated.
		const even = 0.1
		l.patches = append(l.patches, t.newPatch(m.Patch))
		l.logWeights = append(l.logWeights, vec.Log(float64((1-even)*m.Mass)+even/float64(len(land.Modes))))
	}
	l.blend = blend{terrain: t, footGrad: make([]float64, t.Dim())}
	l.trial = rung{Q: make([]float64, t.Dim()), Z: make([]int, t.NumInts())}
	l.farShape = newMetric(make([]float64, t.Dim()), nil, nil)
	var err error
	l.kernel, err = allocateChain(&l.blend, Options{MaxDepth: opts.MaxDepth})
	return l, err
}

// start puts every rung in a mode.
func (l *ladder) start() error {
	l.Near = leg{Betas: []float64{0, 0.3, 0.7}}
	l.Far = leg{Far: true, Betas: []float64{0, 1e-5, 1e-4, 1e-3, 0.01, 0.04, 0.15, 0.4}}
	l.FarEvery = 1
	for _, g := range []*leg{&l.Near, &l.Far} {
		n := len(g.Betas)
		g.Steps, g.Refused, g.Tried = slices.Repeat([]float64{l.kernel.naturalStepSize()}, n), make([]float64, n), make([]float64, n)
		for range n {
			g.Rungs = append(g.Rungs, l.firstRung())
		}
	}
	l.Top = l.firstRung()
	if notFinite(l.Top.Height) {
		return errors.New("mcmc: the modes are not those of this density")
	}
	return nil
}

// firstRung returns the top of a mode drawn by its mass.
func (l *ladder) firstRung() rung {
	for k, m := range l.land.Modes {
		l.shares[k] = m.Mass
	}
	m := l.land.Modes[l.kernel.rng.pick(l.shares)]
	r := rung{Q: l.fold(m.Position), Z: slices.Clone(m.Ints)}
	l.weigh(&r)
	return r
}

// weigh sets the log densities of a rung, and l.shares and l.ratio.
func (l *ladder) weigh(r *rung) {
	r.Height = l.heightOf(r.Q, r.Z)
	r.Wide = l.wide.logProb(nil, r.Q, r.Z)
	l.share(r)
}

// share is weigh for a rung whose Height and Wide are known.
func (l *ladder) share(r *rung) {
	l.ratio = math.Inf(1)
	for k, p := range l.patches {
		logProb := p.logProb(nil, r.Q, r.Z)
		l.shares[k] = logProb + l.logWeights[k]
		l.ratio = min(l.ratio, r.Height-logProb-l.land.Modes[k].Ceiling)
	}
	largest := slices.Max(l.shares)
	vec.AddScalar(l.shares, l.shares, -largest)
	vec.ExpTo(l.shares, l.shares)
	sum := vec.Sum(l.shares)
	vec.DivScalar(l.shares, l.shares, sum)
	r.Near = largest + vec.Log(sum)
}

// astray reports whether the point last weighed is in none of the known modes.
func (l *ladder) astray() bool {
	const excess = 10
	return l.ratio > excess
}

// mode returns the index of the mode that the top rung is in, or -1.
func (l *ladder) mode() int {
	l.share(&l.Top)
	if l.astray() {
		return -1
	}
	return slices.Index(l.shares, slices.Max(l.shares))
}

// scan moves every rung, and has neighbours swap: first the even pairs and then the odd, so that a point
// keeps travelling in one direction until a swap is refused. The top moves last.
func (l *ladder) scan(tuning bool) Stats {
	legs := []*leg{&l.Near, &l.Far}
	if l.Scans%l.FarEvery != 0 {
		legs = legs[:1]
	}
	l.Scans++
	for _, g := range legs {
		l.drawFoot(g)
		for i := 1; i < len(g.Rungs); i++ {
			if g.Far {
				l.moveFar(i, tuning)
			} else {
				l.moveNear(&g.Rungs[i], g.Betas[i])
			}
		}
	}
	for parity := range 2 {
		for side, g := range legs {
			for i := len(g.Rungs) - 1 - (parity+side)%2; i >= 0; i -= 2 {
				l.swap(g, i)
			}
		}
	}
	return l.moveNear(&l.Top, 1)
}

// drawFoot replaces the lowest rung of a leg with a fresh draw. Among relabellings a foot is confined to the
// standard one, and the rung stays if no draw has that.
func (l *ladder) drawFoot(g *leg) {
	const mostTries = 30
	for range mostTries {
		foot := l.wide
		if !g.Far {
			vec.ExpTo(l.shares, l.logWeights)
			foot = l.patches[l.kernel.rng.pick(l.shares)]
		}
		foot.draw(l.trial.Q, l.trial.Z, &l.kernel.rng)
		if l.standard(l.trial.Q) {
			l.weigh(&l.trial)
			g.Rungs[0], l.trial = l.trial, g.Rungs[0]
			return
		}
	}
}

// swap offers rung i of a leg the place of the one above it.
func (l *ladder) swap(g *leg, i int) {
	lower, upper, beta := &g.Rungs[i], &l.Top, 1.0
	if i+1 < len(g.Rungs) {
		upper, beta = &g.Rungs[i+1], g.Betas[i+1]
	}
	if notFinite(g.lift(lower)) {
		return // a draw outside the support, which no closer spacing of the rungs would help
	}
	accept := vec.Exp(min(0, (beta-g.Betas[i])*(g.lift(lower)-g.lift(upper))))
	g.Refused[i] += 1 - accept
	g.Tried[i]++
	if l.kernel.rng.uniform() < accept {
		*lower, *upper = *upper, *lower
	}
}

// innerDepth bounds the trajectories below the top, which only have to shift a point's height.
const innerDepth = 3

// moveNear moves a rung of the near leg, or the top. It draws a patch k by its share at the point, and
// moves as if the foot were that patch alone, in its metric. Those moves are reversible, so to accept each
// with probability (share of k after / share of k before)^β makes them exact (Liu, 2001, section 9.4).
func (l *ladder) moveNear(r *rung, beta float64) Stats {
	c := l.kernel
	l.share(r)
	if beta == 1 && l.astray() {
		return l.moveAstray(r)
	}
	k := c.rng.pick(l.shares)
	share := l.shares[k]
	settle := func() {
		l.weighTrial()
		if beta == 1 && l.astray() || notFinite(l.trial.Height) || !(vec.Log(c.rng.uniform()) < beta*vec.Log(l.shares[k]/share)) {
			return
		}
		*r, l.trial, share = l.trial, *r, l.shares[k]
	}
	l.blend.foot, l.blend.beta = l.patches[k], beta
	c.metric, c.stepSize, c.opts.MaxDepth = l.patches[k].shape, l.land.Modes[k].StepSize, l.opts.MaxDepth
	if beta < 1 {
		c.opts.MaxDepth = min(c.opts.MaxDepth, innerDepth+1)
	}
	stats := l.glide(r)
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
	l.share(&rung{Q: l.kernel.trial.q, Z: l.kernel.ints})
	return l.shares[k] < mostly
}

// moveFar moves rung i of the far leg. Its metric blends the wide patch with a mode chosen blindly.
func (l *ladder) moveFar(i int, tuning bool) {
	c, r, beta := l.kernel, &l.Far.Rungs[i], l.Far.Betas[i]
	mode := l.patches[c.rng.between(0, len(l.patches)-1)]
	for j, wide := range l.wide.Scale {
		l.farShape.Scale[j] = 1 / math.Sqrt(beta/(mode.Scale[j]*mode.Scale[j])+(1-beta)/(wide*wide))
	}
	l.blend.foot, l.blend.beta = l.wide, beta
	// Steps of many sizes suit modes of many widths.
	const span, target, gain = 1.5, 0.7, 0.5
	c.metric, c.stepSize, c.opts.MaxDepth = l.farShape, l.Far.Steps[i]*vec.Exp(span*(c.rng.uniform()-0.5)), innerDepth
	stats := l.glide(r)
	if tuning && len(r.Q) > 0 {
		l.Far.Steps[i] *= vec.Exp(gain * (stats.Accept - target))
	}
	l.takeTrial(r)
	if l.discrete != nil {
		l.sweepInts(r)
		l.takeTrial(r)
	}
}

// moveAstray moves the top within a mode that has no patch, by slice sampling, which needs no scale.
// It never leaves for a known mode, just as moveNear never enters from one.
func (l *ladder) moveAstray(r *rung) Stats {
	const mostCoordinates = 32
	c := l.kernel
	settle := func() {
		l.weighTrial()
		if l.astray() {
			*r, l.trial = l.trial, *r
		}
	}
	l.blend.beta = 1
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
	copy(c.at.q, r.Q)
	copy(c.ints, r.Z)
	l.blend.SetInts(c.ints)
	c.evaluate(c.at)
}

// glide has the kernel make one move of the reals from a rung's point.
func (l *ladder) glide(r *rung) Stats {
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
	copy(l.trial.Q, l.kernel.at.q)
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

// blend is the density terrain^beta × foot^(1-beta), which a ladder's kernel moves over.
type blend struct {
	*terrain
	foot     *patch
	beta     float64
	footGrad []float64
}

func (b *blend) LogProb(grad, q []float64) (float64, error) {
	logProb, err := b.terrain.LogProb(grad, q)
	if err != nil || b.beta == 1 {
		return logProb, err
	}
	// The foot's integers are independent of its reals, so they are a constant here.
	foot := b.foot.logProb(b.footGrad, q, nil)
	if grad != nil {
		vec.MulScalar(grad, grad, b.beta)
		vec.Axpy(grad, 1-b.beta, b.footGrad)
	}
	return float64(b.beta*logProb) + float64((1-b.beta)*foot), nil
}

func (b *blend) IntLogProb(i, value int) float64 {
	logProb := b.terrain.IntLogProb(i, value)
	if b.beta == 1 {
		return logProb
	}
	return float64(b.beta*logProb) + float64((1-b.beta)*b.foot.intLogProb(i, value))
}
