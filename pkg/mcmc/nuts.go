package mcmc

import (
	"math/bits"

	"github.com/bayesq/bayesq/internal/vec"
)

// tree is the working space of the multinomial no-U-turn sampler (Hoffman and Gelman, 2014;
// Betancourt, 2017). Buffers change hands by pointer, so a step copies nothing.
type tree struct {
	ends   [2]*phase    // the trajectory's earliest and latest point
	forces [2][]float64 // the whitened gradient at each

	// The leaves of the branch being grown are numbered from 0. A later U-turn check needs only
	// those that open or close a subtree still unmerged: opens[k] is the latest leaf whose number
	// is an odd multiple of 2^k, and closes[k] the latest one just before such a number.
	first         *phase
	opens, closes []*phase

	// The draw so far from the whole trajectory, and from the branch being grown.
	chosen, candidate            *point
	startEnergy, candidateEnergy float64
}

func newTree(dim int) tree {
	return tree{
		ends:      [2]*phase{newPhase(dim), newPhase(dim)},
		forces:    [2][]float64{make([]float64, dim), make([]float64, dim)},
		first:     newPhase(dim),
		chosen:    newPoint(dim, true),
		candidate: newPoint(dim, true),
	}
}

// leaf returns where leaf i of the branch is kept.
func (t *tree) leaf(i uint) **phase {
	switch {
	case i == 0:
		return &t.first
	case i%2 == 0:
		return &t.opens[bits.TrailingZeros(i)]
	}
	return &t.closes[bits.TrailingZeros(i+1)]
}

// nuts doubles a trajectory, forwards or backwards at random, until it turns back or diverges.
func (c *Chain) nuts() Stats {
	t := &c.tree
	t.startEnergy = c.launch(t.ends[0], t.forces[0])
	clear(t.ends[1].x)
	copy(t.ends[1].p, t.ends[0].p)
	copy(t.forces[1], t.forces[0])

	stats := Stats{StepSize: c.stepSize, Energy: t.startEnergy}
	weight, moved := 1.0, false
	directions := c.rng.Uint64()
	for limit := c.maxDepth(); stats.Depth < limit; directions >>= 1 {
		side := directions & 1
		step := c.stepSize * float64(2*int(side)-1)
		size := uint(1) << stats.Depth
		branchWeight, ok := c.growBranch(side, step, size, &stats)
		if !ok {
			break
		}
		stats.Depth++
		// Favouring the new branch keeps the density invariant and moves the chain further.
		if branchWeight >= weight || c.rng.uniform()*weight < branchWeight {
			t.chosen, t.candidate = t.candidate, t.chosen
			stats.Energy, moved = t.candidateEnergy, true
		}
		weight += branchWeight

		last := t.leaf(size - 1)
		if turned(t.ends[1-side], t.ends[side], t.first, *last, size, step) {
			break
		}
		t.ends[side], *last = *last, t.ends[side]
	}
	if moved {
		c.at, t.chosen = t.chosen, c.at
	}
	stats.Accept /= float64(stats.Steps)
	return stats
}

// growBranch adds size leaves to one side of the trajectory, and draws t.candidate among them.
// It returns the sum of their weights, or false if the branch was abandoned or turned back on itself.
func (c *Chain) growBranch(side uint64, step float64, size uint, stats *Stats) (weight float64, ok bool) {
	// No trajectory in equilibrium loses this much energy; the cap keeps sums finite on the way there.
	const largestLogWeight = 600
	t := &c.tree
	for len(t.opens) < bits.Len(size) {
		t.opens = append(t.opens, newPhase(len(c.at.q)))
		t.closes = append(t.closes, newPhase(len(c.at.q)))
	}
	from := t.ends[side]
	for i := range size {
		to := *t.leaf(i)
		energy := c.leapfrog(to, from, t.forces[side], step)
		c.countStep(stats, energy-t.startEnergy)
		if stats.abandoned() {
			return 0, false
		}
		w := vec.Exp(min(t.startEnergy-energy, largestLogWeight))
		stats.Accept += min(w, 1)
		weight += w
		if i == 0 || c.rng.uniform()*weight < w {
			t.candidate, c.trial, t.candidateEnergy = c.trial, t.candidate, energy
		}
		// Leaf i completes a subtree for each trailing one in its binary digits.
		for half := uint(1); i&half != 0; half *= 2 {
			if turned(*t.leaf(i + 1 - 2*half), *t.leaf(i - half), *t.leaf(i + 1 - half), to, half, step) {
				return 0, false
			}
		}
		from = to
	}
	return weight, true
}

// turned reports whether joining the stretches a0..a1 and b0..b1, of size leaves each, makes a
// U-turn. Like Stan it also checks each stretch with the nearest leaf of the other, since the two
// ends alone can miss a turn.
func turned(a0, a1, b0, b1 *phase, size uint, step float64) bool {
	return approach(a0, b1, step) || size > 1 && (approach(a0, b0, step) || approach(a1, b1, step))
}

// approach reports whether either of two points, b reached from a by steps of the given sign,
// would come closer to the other if the trajectory went on past it.
func approach(a, b *phase, step float64) bool {
	alongA, alongB := vec.SpanDots(a.x, b.x, a.p, b.p)
	return alongA*step <= 0 || alongB*step <= 0
}
