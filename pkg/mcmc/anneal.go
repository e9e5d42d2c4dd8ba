package mcmc

import (
	"context"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// An annealer moves points over density^β × proposal^(1-β). Every move is reversible, and none adapts, as the
// equation of a bridge needs.
type annealer struct {
	*bridge
	stepSize float64
	leaps    int

	// The log densities at the latest point that was evaluated, and their gradients.
	at, trial spot
	// Scratch space.
	grad, force, momentum, move []float64
}

// A spot is a position with the log density and the log proposal there.
type spot struct {
	q, heightGrad, footGrad []float64
	height, foot            float64
	shares                  []float64 // of the proposal's patches
}

func (a *annealer) newSpot() spot {
	dim := a.Dim()
	return spot{q: make([]float64, dim), heightGrad: make([]float64, dim), footGrad: make([]float64, dim), shares: make([]float64, len(a.proposal.patches))}
}

// evaluate fills in a spot, and reports whether the density is finite there.
func (a *annealer) evaluate(s *spot, z []int) bool {
	s.height, s.foot = a.height(s.heightGrad, s.q), a.proposal.logProb(s.footGrad, s.q, z)
	copy(s.shares, a.proposal.shares)
	return !notFinite(s.height) && !notFinite(s.foot) && a.standard(s.q)
}

// standAt starts a path at a point, and reports whether it can move from there.
func (a *annealer) standAt(p Point) bool {
	a.SetInts(p.Ints)
	copy(a.at.q, p.Position)
	return a.evaluate(&a.at, p.Ints)
}

// tune fits the step size at the density itself, which is narrower than the proposal if anything.
func (a *annealer) tune() {
	const trials, wanted, length, mostLeaps = 100, 0.75, 1.3, 24
	dim := a.Dim()
	a.at, a.trial = a.newSpot(), a.newSpot()
	a.grad, a.force, a.momentum, a.move = make([]float64, dim), make([]float64, dim), make([]float64, dim), make([]float64, dim)
	a.stepSize = 1 / math.Pow(float64(dim+1), 0.25)
	for i, p := range evenly(a.fitted, trials) {
		a.leaps = int(min(math.Ceil(length/a.stepSize), mostLeaps))
		if a.standAt(p) {
			a.stepSize = min(a.stepSize*math.Exp(3*(a.moveReals(p.Ints, 1)-wanted)/math.Sqrt(float64(i+4))), length)
		}
	}
}

// work carries p from the proposal up to the density, or down, past so many rungs. It returns the sum, over
// the steps in β, of each step times the log of the density over the proposal.
func (a *annealer) work(ctx context.Context, p Point, rungs int, up bool) (work float64) {
	if ctx.Err() != nil {
		return 0
	}
	ratio := a.logRatio(p)
	if rungs == 0 || notFinite(ratio) || !a.standAt(p) {
		return ratio
	}
	beta := func(k int) float64 {
		if !up {
			k = rungs + 1 - k
		}
		return math.Pow(float64(k)/float64(rungs+1), 1.5) // closer at the proposal, whose tails may be far too wide
	}
	for k := range rungs + 1 {
		// Going down, the moves come in the reverse order.
		if k > 0 && up {
			a.moveReals(p.Ints, beta(k))
			a.moveInts(p.Ints, beta(k))
		} else if k > 0 {
			a.moveInts(p.Ints, beta(k))
			a.moveReals(p.Ints, beta(k))
		}
		work += math.Abs(beta(k+1)-beta(k)) * (a.at.height - a.at.foot)
	}
	return work
}

// moveReals makes one Hamiltonian move, and returns its chance of acceptance. Its metric is that of a patch, chosen
// by its share of the proposal at the start, so the share at the end enters the chance.
func (a *annealer) moveReals(z []int, beta float64) (chance float64) {
	if a.Dim() == 0 {
		return 1
	}
	k := a.rng.pick(a.at.shares)
	shape, step := &a.proposal.patches[k].shape, a.stepSize*(0.5+0.75*a.rng.uniform())
	kick := func(s *spot, time float64) {
		vec.MulScalar(a.grad, s.heightGrad, beta)
		vec.Axpy(a.grad, 1-beta, s.footGrad)
		shape.pull(a.force, a.grad)
		vec.Axpy(a.momentum, time, a.force)
	}
	logJoint := func(s *spot) float64 {
		return beta*s.height + (1-beta)*s.foot + math.Log(s.shares[k]) - vec.Dot(a.momentum, a.momentum)/2
	}
	a.rng.normals(a.momentum)
	before, from := logJoint(&a.at), &a.at
	for range a.leaps {
		kick(from, step/2)
		vec.MulScalar(a.move, a.momentum, step)
		copy(a.grad, from.q)
		shape.push(a.trial.q, a.grad, a.move)
		if !a.evaluate(&a.trial, z) {
			return 0
		}
		from = &a.trial
		kick(from, step/2)
	}
	change := logJoint(from) - before
	if math.IsNaN(change) {
		return 0
	}
	chance = math.Exp(min(change, 0))
	if a.rng.uniform() < chance {
		a.at, a.trial = a.trial, a.at
	}
	return chance
}

// moveInts makes Metropolis moves on integers chosen at random, by steps of any order of size.
func (a *annealer) moveInts(z []int, beta float64) {
	if len(z) == 0 {
		return
	}
	a.height(nil, a.at.q) // a move that was refused has left the density elsewhere
	shares := slices.Clone(a.at.shares)
	for range len(z) {
		i := a.rng.between(0, len(z)-1)
		lo, hi := a.IntRange(i)
		value := z[i] + (2*a.rng.between(0, 1)-1)*int(math.Pow(float64(hi-lo+1), a.rng.uniform()))
		if value < lo || value > hi {
			continue
		}
		for k, p := range a.proposal.patches {
			a.trial.shares[k] = shares[k] * math.Exp(p.intLogProb(i, value)-p.intLogProb(i, z[i]))
		}
		footRatio, before := vec.Sum(a.trial.shares), a.IntLogProb(i, z[i])
		if math.Log(a.rng.uniform()) < beta*(a.IntLogProb(i, value)-before)+(1-beta)*math.Log(footRatio) {
			z[i] = value
			vec.MulScalar(shares, a.trial.shares, 1/footRatio)
		} else {
			a.IntLogProb(i, z[i])
		}
	}
	a.evaluate(&a.at, z)
}
