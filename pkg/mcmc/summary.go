package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// Summary describes the draws of one variable. The diagnostics are those of Vehtari, Gelman,
// Simpson, Carpenter and Bürkner (2021). They are NaN for a constant, or with fewer than four draws
// a chain; everything is NaN if a draw is.
type Summary struct {
	Mean, SD  float64
	Quantiles []float64 // at the probabilities asked for, interpolated as R and NumPy do
	MCSE      float64   // the Monte Carlo standard error of Mean
	ESSBulk   float64   // the effective sample size of the rank-normalised draws
	ESSTail   float64   // the smaller of those of the 5% and 95% quantiles
	RHat      float64   // rank-normalised and split: the larger of the plain and the folded
	Constant  bool      // all draws are equal, but for rounding
}

// Summarizer computes summaries. It keeps its working space from one call to the next, so one should
// serve many variables. The zero value is ready, and is for one goroutine at a time.
type Summarizer struct {
	// values holds the halves of the chains one after another, then the middle draws of odd chains.
	values []float64
	halves halves
	ranks  ranking
}

// Summarize describes a variable from its draws in each chain, with quantiles at the given
// probabilities. Chains longer than the shortest are cut to its length.
func (s *Summarizer) Summarize(chains [][]float64, probabilities ...float64) Summary {
	nan := math.NaN()
	sum := Summary{nan, nan, slices.Repeat([]float64{nan}, len(probabilities)), nan, nan, nan, nan, false}
	s.split(chains)
	if len(s.values) == 0 || !vec.Within(s.values, math.Inf(-1), math.Inf(1)) {
		return sum
	}
	s.ranks.sort(s.values)
	sorted := s.ranks.sorted
	for i, p := range probabilities {
		sum.Quantiles[i] = Quantile(sorted, p)
	}
	lo, hi := sorted[0], sorted[len(sorted)-1]
	const rounding = 16 * 0x1p-52
	if lo == hi || hi-lo < rounding*math.Abs(lo) {
		sum.Mean, sum.SD, sum.MCSE, sum.Constant = Quantile(sorted, 0.5), 0, 0, true
		return sum
	}
	sum.Mean = vec.Sum(s.values) / float64(len(s.values))
	deviations := s.halves.series[:len(s.values)]
	vec.AddScalar(deviations, s.values, -sum.Mean)
	sum.SD = math.Sqrt(vec.Dot(deviations, deviations) / float64(len(s.values)-1))
	if s.halves.length >= 2 {
		s.diagnose(&sum)
	}
	return sum
}

func (s *Summarizer) split(chains [][]float64) {
	n := math.MaxInt
	for _, chain := range chains {
		n = min(n, len(chain))
	}
	s.values = s.values[:0]
	for _, chain := range chains {
		s.values = append(append(s.values, chain[:n/2]...), chain[n-n/2:n]...)
	}
	for _, chain := range chains {
		s.values = append(s.values, chain[n/2:n-n/2]...)
	}
	s.halves.reset(2*len(chains), n/2, len(s.values))
}

// diagnose expects the draws, less their mean, in the series.
func (s *Summarizer) diagnose(sum *Summary) {
	h, r := &s.halves, &s.ranks
	h.centre()
	sum.MCSE = sum.SD / math.Sqrt(h.ess())

	low, high := Quantile(r.sorted, 0.05), Quantile(r.sorted, 0.95)
	r.keepFirst(len(h.series))
	sum.ESSTail = min(s.quantileESS(low), s.quantileESS(high))

	r.normalise(h.series, r.sorted, r.order)
	h.centre()
	sum.RHat, sum.ESSBulk = h.rhat(), h.ess()

	distances, order := r.fold()
	r.normalise(h.series, distances, order)
	h.centre()
	// Two values equally far from the median fold into one, and leave a NaN to pass over.
	if folded := h.rhat(); folded > sum.RHat {
		sum.RHat = folded
	}
}

// quantileESS returns the effective sample size of the indicator of draws at or below the quantile.
func (s *Summarizer) quantileESS(quantile float64) float64 {
	sorted, order := s.ranks.sorted, s.ranks.order
	below, _ := slices.BinarySearch(sorted, math.Nextafter(quantile, math.Inf(1)))
	// The complement has the same autocorrelations, so mark whichever side is the smaller.
	marked := order[:below]
	if 2*below > len(order) {
		marked = order[below:]
	}
	clear(s.halves.series)
	for _, i := range marked {
		s.halves.series[i] = 1
	}
	s.halves.centre()
	return s.halves.ess()
}

// Quantile returns the p-quantile of sorted values, interpolated as R and NumPy do by default.
// It is NaN if there are no values, or p is not from 0 to 1.
func Quantile(sorted []float64, p float64) float64 {
	if len(sorted) == 0 || !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	whole, fraction := math.Modf(p * float64(len(sorted)-1))
	a := sorted[int(whole)]
	if fraction == 0 || math.IsInf(a, 0) {
		return a
	}
	return a + fraction*(sorted[int(whole)+1]-a)
}

// EBFMI returns the energy Bayesian fraction of missing information of one chain (Betancourt, 2016).
// Below about 0.3, fresh momenta move the chain too slowly between levels of energy.
func EBFMI(energy []float64) float64 {
	mean := vec.Sum(energy) / float64(len(energy))
	var jumps, spread float64
	for i, e := range energy {
		spread += (e - mean) * (e - mean)
		if i > 0 {
			jumps += (e - energy[i-1]) * (e - energy[i-1])
		}
	}
	return jumps / spread
}

// resized returns a slice of length n, with undefined contents, that reuses s if it can.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
