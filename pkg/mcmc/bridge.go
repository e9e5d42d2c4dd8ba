package mcmc

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// A bridge compares a density with a proposal whose integral is 1, at draws from each (Meng and Wong, 1996).
// The proposal is fitted to the first half of each chain, and the second halves are compared, since draws
// that did both would bias the result.
//
// Where the two hardly overlap, as in many dimensions, each draw is first annealed towards the other side
// through densities in between (Neal, 2001). The same equation then holds for the work done on the way (Crooks, 2000).
type bridge struct {
	*terrain
	proposal   *mixture
	fitted     []Point   // in held coordinates, as are the chains
	chains     [][]Point // the second halves
	efficiency float64   // the share of the draws that are effective
	rng        random
}

func newBridge(t *terrain, chains [][]Point, seed uint64) (*bridge, error) {
	b := &bridge{terrain: t}
	variate.Reseed(&b.rng.PCG, seed, bridgeStream)
	t.centred = nil
	standard := make([][]Point, len(chains))
	for c, chain := range chains {
		for _, p := range chain {
			p = Point{slices.Clone(p.Position), slices.Clone(p.Ints)}
			t.standardise(p.Position, p.Ints)
			standard[c] = append(standard[c], p)
		}
	}
	var err error
	if b.efficiency, err = judge(standard); err != nil {
		return nil, err
	}
	for _, chain := range standard {
		b.fitted, b.chains = append(b.fitted, chain[:len(chain)/2]...), append(b.chains, chain[len(chain)/2:])
	}
	if h := t.hierarchy(); h != nil {
		const enough = 32
		var positions [][]float64
		for _, p := range evenly(b.fitted, enough) {
			positions = append(positions, p.Position)
		}
		t.SetInts(b.fitted[0].Ints)
		t.centred = NewCentred(h, FitCentring(h, positions, seed))
	}
	for _, p := range slices.Concat(standard...) {
		copy(p.Position, t.fold(p.Position))
		if notFinite(t.heightOf(p.Position, p.Ints)) {
			return nil, errors.New("mcmc: the density is not finite at one of its draws")
		}
	}
	b.proposal = fitMixture(t, b.fitted, b.efficiency)
	return b, nil
}

// evenly returns at most n of the points, evenly spaced.
func evenly(points []Point, n int) []Point {
	chosen := make([]Point, min(n, len(points)))
	for i := range chosen {
		chosen[i] = points[i*len(points)/len(chosen)]
	}
	return chosen
}

// logRatio returns the log of the density over the proposal.
func (b *bridge) logRatio(p Point) float64 {
	return b.heightOf(p.Position, p.Ints) - b.proposal.logProb(nil, p.Position, p.Ints)
}

// misses reports whether the draws left out a mode: the density then passes the proposal by more at its top than at any draw.
func (b *bridge) misses(land *Landscape) bool {
	const leastMass, slack = 1e-3, 0.5
	highest := math.Inf(-1)
	for _, p := range b.fitted {
		highest = max(highest, b.logRatio(p))
	}
	return slices.ContainsFunc(land.Modes, func(m Mode) bool {
		return m.Mass > leastMass && b.logRatio(Point{b.fold(m.Position), m.Ints}) > highest+slack
	})
}

// refresh moves every draw a few times, as far as that is cheap, and fits the proposal again. A sampler that
// is slow to enter the neck of a funnel can pass every check with too few draws there, and that would bias
// the estimate by more than its error. In the held coordinates there is no neck.
func (b *bridge) refresh(ctx context.Context) {
	const mostMoves, operations = 6, 1e9
	a, points := &annealer{bridge: b}, slices.Concat(b.fitted, slices.Concat(b.chains...))
	a.tune()
	moves := min(mostMoves, b.affordable(operations)/int64(len(points)*(a.leaps+1)))
	if moves == 0 {
		return
	}
	for _, p := range points {
		if ctx.Err() != nil || !a.standAt(p) {
			continue
		}
		for range moves {
			a.moveReals(p.Ints, 1)
		}
		copy(p.Position, a.at.q)
	}
	b.proposal = fitMixture(b.terrain, b.fitted, b.efficiency)
}

// The work on an estimate goes on while its error is above the first figure and little has been spent,
// or above the second and the work is still that of a long fit.
const goodError, fairError = 0.025, 0.1

var (
	proposalEffort = effort{gradients: 4000, operations: 1e8}
	goodEffort     = effort{gradients: 100_000, operations: 2e10}
	fairEffort     = effort{gradients: 3_000_000, operations: 1e11}
)

// estimate returns the log of the density's integral, and its standard error.
func (b *bridge) estimate(ctx context.Context) (logMass, se float64) {
	const mostProposals, paths, growth = 40_000, 512, 3
	a := &annealer{bridge: b}
	logMass, se = a.compare(ctx, b.chains, int(min(proposalEffort.on(b.terrain), mostProposals)), 0)
	if se <= goodError {
		return logMass, se
	}
	a.tune()
	var thinned [][]Point
	for _, chain := range b.chains {
		thinned = append(thinned, evenly(chain, max(paths/len(b.chains), 8)))
	}
	for rungs := 8; ctx.Err() == nil; rungs *= growth {
		cost := int64(2 * paths * rungs * (a.leaps + 1))
		if (se <= goodError || cost > goodEffort.on(b.terrain)) && (se <= fairError || cost > fairEffort.on(b.terrain)) {
			break
		}
		// A poor overlap understates its own error, so only a fair one can stand against a later estimate.
		if later, laterSE := a.compare(ctx, thinned, paths, rungs); laterSE < se || se > fairError {
			logMass, se = later, laterSE
		}
	}
	return logMass, se
}

// compare anneals draws from the density and from the proposal, and solves for the integral.
func (a *annealer) compare(ctx context.Context, chains [][]Point, proposals, rungs int) (logMass, se float64) {
	inDensity, inProposal := make([][]float64, len(chains)), make([]float64, proposals)
	p := Point{make([]float64, a.Dim()), make([]int, a.NumInts())}
	for c, chain := range chains {
		for _, draw := range chain {
			copy(p.Position, draw.Position)
			copy(p.Ints, draw.Ints)
			inDensity[c] = append(inDensity[c], a.work(ctx, p, rungs, false))
		}
	}
	for i := range inProposal {
		a.proposal.draw(p.Position, p.Ints, &a.rng)
		inProposal[i] = a.work(ctx, p, rungs, true)
	}
	return solveBridge(inDensity, inProposal)
}

// solveBridge returns the log of a density's integral Z and its standard error, given the log of its ratio r to a
// proposal at draws from each. With s the density's share of the effective draws, the best bridge makes
//
//	mean over the proposal of (r/Z) / (s r/Z + 1 - s) = mean over the density of 1 / (s r/Z + 1 - s).
//
// The error is that of the ratio of the two means (Frühwirth-Schnatter, 2004).
func solveBridge(inDensity [][]float64, inProposal []float64) (logMass, se float64) {
	var summarizer Summarizer
	all := slices.Concat(inDensity...)
	effective := float64(len(all))
	if ess := summarizer.Summarize(inDensity).ESSBulk; ess < effective {
		effective = ess
	}
	odds := effective / float64(len(inProposal))
	logMass = bridgedLogMass(all, inProposal, odds)

	shift := logMass - math.Log(odds)
	var proposed moments
	for _, ratio := range inProposal {
		proposed.add([]float64{vec.InvLogit(ratio - shift)})
	}
	terms := make([][]float64, len(inDensity))
	for c, chain := range inDensity {
		for _, ratio := range chain {
			terms[c] = append(terms[c], vec.InvLogit(shift-ratio))
		}
	}
	drawn := summarizer.Summarize(terms)
	se = math.Hypot(math.Sqrt(proposed.variance(0)/float64(proposed.Count))/proposed.Mean[0], drawn.MCSE/drawn.Mean)
	if math.IsNaN(se) {
		se = math.Inf(1)
	}
	return logMass, se
}

// bridgedLogMass solves the equation of [solveBridge], which is Bennett's (1976), by bisection. odds is s / (1 - s).
func bridgedLogMass(inDensity, inProposal []float64, odds float64) float64 {
	const reach, halvings = 100, 40
	low, high := slices.Min(inDensity)-reach, slices.Max(inDensity)+reach
	for range halvings {
		middle := (low + high) / 2
		shift, proposed, drawn := middle-vec.Log(odds), 0.0, 0.0
		for _, ratio := range inProposal {
			proposed += vec.InvLogit(ratio - shift)
		}
		for _, ratio := range inDensity {
			drawn += vec.InvLogit(shift - ratio)
		}
		if proposed/float64(len(inProposal)) > odds*drawn/float64(len(inDensity)) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}
