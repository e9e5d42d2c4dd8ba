package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// sliceSweep redraws each continuous coordinate in turn from its conditional distribution.
func (c *Chain) sliceSweep() Stats {
	for i, scale := range c.metric.Scale {
		c.slice(i, float64(c.stepSize*scale))
	}
	return Stats{Accept: 1, StepSize: c.stepSize}
}

// slice updates coordinate i by stepping out and shrinking (Neal, 2003, figures 3 and 5).
func (c *Chain) slice(i int, width float64) {
	const mostSteps = 64
	start := c.at.q[i]
	level := c.at.logProb + vec.Log(c.rng.uniform())
	inside := func(x float64) bool {
		c.at.q[i] = x
		c.evaluate(c.at)
		return c.at.logProb >= level
	}
	lo := start - float64(width*c.rng.uniform())
	hi := lo + width
	left := int(mostSteps * c.rng.uniform())
	for n := left; n > 0 && inside(lo); n-- {
		lo -= width
	}
	for n := mostSteps - 1 - left; n > 0 && inside(hi); n-- {
		hi += width
	}
	for {
		x := lo + float64((hi-lo)*c.rng.uniform())
		switch {
		case inside(x) || x == start:
			return
		case x < start:
			lo = x
		default:
			hi = x
		}
	}
}

// mostEnumerated is the largest support whose conditional distribution is computed in full.
// Enumeration jumps between separate modes, which local steps rarely do.
const mostEnumerated = 512

// moveInts redraws each integer parameter in turn from its conditional distribution.
func (c *Chain) moveInts() {
	// The density's latest point is some other one of the trajectory.
	c.evaluate(&point{q: c.at.q, own: c.at.own})
	changed := false
	for i, old := range c.ints {
		c.moveInt(i)
		changed = changed || c.ints[i] != old
	}
	if changed {
		c.evaluate(c.at)
	}
}

func (c *Chain) moveInt(i int) {
	if lo, hi := c.discrete.IntRange(i); hi-lo < mostEnumerated {
		c.ints[i] = c.enumerateInt(i, lo, hi)
	} else {
		c.ints[i] = c.sliceInt(i, lo, hi)
	}
}

func (c *Chain) intLogProb(i, value int) float64 {
	if logProb := c.discrete.IntLogProb(i, value); !notFinite(logProb) {
		return logProb
	}
	return math.Inf(-1)
}

func (c *Chain) enumerateInt(i, lo, hi int) int {
	w := c.weights[:0]
	for value := lo; value <= hi; value++ {
		w = append(w, c.intLogProb(i, value))
	}
	c.weights = w
	vec.AddScalar(w, w, -slices.Max(w))
	vec.ExpTo(w, w)
	// The old value stands if rounding leaves some of the sum over.
	chosen, rest := c.ints[i], float64(c.rng.uniform()*vec.Sum(w))
	for k, weight := range w {
		rest -= weight
		if rest < 0 {
			chosen = lo + k
			break
		}
	}
	if chosen != hi {
		c.discrete.IntLogProb(i, chosen)
	}
	return chosen
}

// sliceInt shrinks the whole support towards the old value, so its first tries are long jumps.
func (c *Chain) sliceInt(i, lo, hi int) int {
	old := c.ints[i]
	level := c.intLogProb(i, old) + vec.Log(c.rng.uniform())
	for {
		value := c.rng.between(lo, hi)
		switch {
		case c.intLogProb(i, value) >= level || value == old:
			return value
		case value < old:
			lo = value + 1
		default:
			hi = value - 1
		}
	}
}
