package calibrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// bins is the number of values that a rank can take.
const bins = maxRank + 1

// A histogram counts the fits that gave each rank.
type histogram [bins]int

func (h *histogram) total() (n int) {
	for _, count := range h {
		n += count
	}
	return n
}

// coverage returns the share of true values within the central interval of a probability.
func (h *histogram) coverage(level float64) float64 {
	outside, inside := int(math.Round(bins*(1-level)/2)), 0
	for _, count := range h[outside : bins-outside] {
		inside += count
	}
	return float64(inside) / float64(h.total())
}

// scores holds the normal quantile of each rank.
var scores = func() (s [bins]float64) {
	for r := range s {
		s[r] = distuv.UnitNormal.Quantile((float64(r) + 0.5) / bins)
	}
	return s
}()

// moments tests whether the ranks' normal scores have the mean and the spread of uniform ones. That sees a
// posterior which is shifted, or too narrow or wide, with fewer fits than their distribution function does.
// shift and spread are positive if the true values lie too high, and too far out.
func (h *histogram) moments() (shift, pShift, spread, pSpread float64) {
	var second, fourth, sum, squares float64
	for r, s := range scores {
		second, fourth = second+s*s/bins, fourth+s*s*s*s/bins
		sum, squares = sum+float64(h[r])*s, squares+float64(h[r])*s*s
	}
	n, variance := float64(h.total()), fourth-second*second
	shift = sum / n
	ofSquares := distuv.Gamma{Alpha: n * second * second / variance, Beta: second / variance}
	pShift = 2 * distuv.UnitNormal.Survival(math.Abs(sum)/math.Sqrt(n*second))
	return shift, pShift, (squares/n-shift*shift)/second - 1, 2 * min(ofSquares.CDF(squares), ofSquares.Survival(squares))
}

// An envelope judges the distribution function of n ranks as a whole, as Säilynoja, Bürkner and Vehtari (2022) do.
// The number of ranks up to each value is binomial, and the statistic is the least of those tail probabilities.
type envelope struct {
	n int
	// tails[r][c] is the smaller tail probability of c ranks up to r.
	tails [bins - 1][]float64
}

func newEnvelope(n int) *envelope {
	e, masses := &envelope{n: n}, make([]float64, n+1)
	for r := range e.tails {
		count, tails := distuv.Binomial{N: float64(n), P: float64(r+1) / bins}, make([]float64, n+1)
		below, above := 0.0, 0.0
		for c := range masses {
			masses[c] = count.Prob(float64(c))
			below += masses[c]
			tails[c] = below
		}
		for c, mass := range slices.Backward(masses) {
			above += mass
			tails[c] = min(tails[c], above)
		}
		e.tails[r] = tails
	}
	return e
}

// pValue returns the chance that uniform ranks stray as far as these.
func (e *envelope) pValue(h *histogram) float64 {
	least, count := 1.0, 0
	for r, tails := range e.tails {
		count += h[r]
		least = min(least, tails[count])
	}
	return e.leaves(least)
}

// band returns, for each rank, the least and greatest counts whose tail probabilities are above a limit.
func (e *envelope) band(limit float64) (low, high [bins - 1]int) {
	for r, tails := range e.tails {
		low[r] = slices.IndexFunc(tails, func(p float64) bool { return p > limit })
		for high[r] = low[r]; high[r] >= 0 && high[r] < e.n && tails[high[r]+1] > limit; {
			high[r]++
		}
	}
	return low, high
}

// leaves returns the chance that uniform ranks leave the band of a limit. The counts of the ranks are independent
// Poisson variates given their sum, so the chance of staying is a convolution for each rank, cut to the band.
func (e *envelope) leaves(limit float64) float64 {
	if bound := 2 * (bins - 1) * limit; bound < 1e-9 { // the difference from 1 would be rounding
		return bound
	}
	low, high := e.band(limit)
	if slices.Contains(low[:], -1) {
		return 1
	}
	each, steps := distuv.Poisson{Lambda: float64(e.n) / bins}, make([]float64, e.n+1)
	for k := range steps {
		steps[k] = each.Prob(float64(k))
	}
	staying, first := []float64{1}, 0
	for r := range bins {
		from, to := e.n, e.n
		if r < bins-1 {
			from, to = low[r], high[r]
		}
		next := make([]float64, to-from+1)
		for i, p := range staying {
			for c := max(from, first+i); c <= to; c++ {
				next[c-from] += p * steps[c-first-i]
			}
		}
		staying, first = next, from
	}
	return max(0, 1-staying[0]/distuv.Poisson{Lambda: float64(e.n)}.Prob(float64(e.n)))
}

// bandAt returns the narrowest band that uniform ranks leave with at most a chance.
func (e *envelope) bandAt(chance float64) (low, high [bins - 1]int) {
	const halvings = 12
	safe, unsafe := chance/(2*bins), chance
	for range halvings {
		if middle := math.Sqrt(safe * unsafe); e.leaves(middle) <= chance {
			safe = middle
		} else {
			unsafe = middle
		}
	}
	return e.band(safe)
}
