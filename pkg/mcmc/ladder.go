package mcmc

import (
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// ladder is non-reversible parallel tempering (Syed, Bouchard-Côté, Deligiannidis and Doucet, 2022) with
// two legs that meet at the density (Surjanovic, Syed, Bouchard-Côté and Campbell, 2022). A rung holds a
// point of density^β × reference^(1-β), and the reference of a leg can be drawn from:
//
//   - The near leg starts from a mixture of the modes' patches. It is short, and moves between the known
//     modes at almost every scan, however their widths differ.
//   - The far leg starts from the wide patch. It is long and slow, and brings in modes that the search missed.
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
	// shorter scales the step sizes of the modes, if more acceptance is asked for than they were tuned to.
	shorter float64
	kernel  *Chain // moves one rung after another, over blend
	blend   blend

	// Scratch space.
	shares   []float64 // each patch's part of the mixture at the point last weighed
	excess   float64   // the least by which that point's log density passes what a patch leads one to expect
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

// rung is a point in the density's own coordinates, with its log density and that under each reference.
type rung struct {
	Q                  []float64
	Z                  []int
	Height, Near, Wide float64
}

func (r rung) clone() rung {
	r.Q, r.Z = slices.Clone(r.Q), slices.Clone(r.Z)
	return r
}

// leg is the rungs from a reference, where β is 0, up to just below the top.
type leg struct {
	Far   bool
	Betas []float64
	Rungs []rung
	Steps []float64 // the step size of each rung of the far leg
	// Refused sums the chances that a swap of each rung with the next was refused, in Tried tries.
	Refused, Tried []float64
}

// logRatio returns the derivative by β of the log density of a point on the leg.
func (g *leg) logRatio(r *rung) float64 {
	if g.Far {
		return r.Height - r.Wide
	}
	return r.Height - r.Near
}

func newLadder(t *terrain, land *Landscape, opts Options) (*ladder, error) {
	l := &ladder{terrain: t, land: land, opts: opts, wide: t.placePatch(land.Wide), shares: make([]float64, len(land.Modes))}
	for _, m := range land.Modes {
		// Every mode is proposed now and then, in case its mass was badly underestimated.
		const even = 0.1
		l.patches = append(l.patches, t.placePatch(m.Patch))
		l.logWeights = append(l.logWeights, vec.Log(float64((1-even)*m.Mass)+even/float64(len(land.Modes))))
	}
	// The rate of rejection goes with the square of the step size.
	l.shorter = 1
	if opts.StepSize == 0 && opts.TargetAccept > land.TargetAccept {
		l.shorter = math.Sqrt((1 - opts.TargetAccept) / (1 - land.TargetAccept))
	}
	l.blend = blend{terrain: t, referenceGrad: make([]float64, t.Dim())}
	l.trial = rung{Q: make([]float64, t.Dim()), Z: make([]int, t.NumInts())}
	l.farShape = newMetric(make([]float64, t.Dim()), nil, nil)
	var err error
	l.kernel, err = allocateChain(&l.blend, Options{MaxDepth: opts.MaxDepth})
	return l, err
}

// start puts all the rungs in one mode. It is drawn far more evenly than by mass, so that ladders which cannot
// move between the modes disagree, and do not merely repeat the survey's estimate.
func (l *ladder) start() error {
	for k, m := range l.land.Modes {
		l.shares[k] = math.Sqrt(math.Sqrt(m.Mass))
	}
	mode := l.land.Modes[l.kernel.rng.pick(l.shares)]
	l.Top = rung{Q: slices.Clone(mode.Position), Z: slices.Clone(mode.Ints)}
	l.weigh(&l.Top)
	l.Near = leg{Betas: []float64{0, 0.3, 0.7}}
	l.Far = leg{Far: true, Betas: []float64{0, 1e-5, 1e-4, 1e-3, 0.01, 0.04, 0.15, 0.4}}
	l.FarEvery = 1
	for _, g := range []*leg{&l.Near, &l.Far} {
		n := len(g.Betas)
		g.Steps, g.Refused, g.Tried = slices.Repeat([]float64{l.kernel.naturalStepSize()}, n), make([]float64, n), make([]float64, n)
		for range n {
			g.Rungs = append(g.Rungs, l.Top.clone())
		}
	}
	if notFinite(l.Top.Height) {
		return errors.New("mcmc: the modes are not those of this density")
	}
	return nil
}

// weigh sets the log densities of a rung, and l.shares and l.excess.
func (l *ladder) weigh(r *rung) {
	r.Height = l.heightOf(r.Q, r.Z)
	r.Wide = l.wide.ownLogProb(r.Q, r.Z)
	l.share(r)
}

// share is weigh for a rung whose Height and Wide are known.
func (l *ladder) share(r *rung) {
	l.excess = math.Inf(1)
	for k, p := range l.patches {
		logProb := p.ownLogProb(r.Q, r.Z)
		l.shares[k] = logProb + l.logWeights[k]
		l.excess = min(l.excess, r.Height-logProb-l.land.Modes[k].Ceiling)
	}
	largest := slices.Max(l.shares)
	vec.AddScalar(l.shares, l.shares, -largest)
	vec.ExpTo(l.shares, l.shares)
	sum := vec.Sum(l.shares)
	vec.DivScalar(l.shares, l.shares, sum)
	r.Near = largest + vec.Log(sum)
}

// outsideModes reports whether the point last weighed is in none of the known modes.
func (l *ladder) outsideModes() bool {
	const most = 10
	return l.excess > most
}

// mode returns the index of the mode that the top rung is in, or -1.
func (l *ladder) mode() int {
	l.share(&l.Top)
	if l.outsideModes() {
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
		l.drawReference(g)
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

// drawReference replaces the lowest rung of a leg with a fresh draw. Among relabellings a reference is confined to the
// standard one, and the rung stays if no draw has that.
func (l *ladder) drawReference(g *leg) {
	const mostTries = 30
	for range mostTries {
		reference := l.wide
		if !g.Far {
			vec.ExpTo(l.shares, l.logWeights)
			reference = l.patches[l.kernel.rng.pick(l.shares)]
		}
		reference.drawOwn(l.trial.Q, l.trial.Z, &l.kernel.rng)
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
	if notFinite(g.logRatio(lower)) {
		return // a draw outside the support, which no closer spacing of the rungs would help
	}
	accept := vec.Exp(min(0, (beta-g.Betas[i])*(g.logRatio(lower)-g.logRatio(upper))))
	g.Refused[i] += 1 - accept
	g.Tried[i]++
	if l.kernel.rng.uniform() < accept {
		*lower, *upper = *upper, *lower
	}
}
