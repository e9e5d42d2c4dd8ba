package mcmc

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// calibrate runs simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018):
// a parameter drawn from the prior has a uniform rank among posterior draws given data drawn from it.
// It returns the smallest p-value of uniformity over the real, the integer and the log density.
// spoil may change the model, and step runs one iteration.
func calibrate(t *testing.T, opts Options, top int, spoil func(*shiftModel), step func(*Chain)) float64 {
	const replications, ranks, thin = 1000, 10, 10
	rng := rand.New(rand.NewPCG(7, uint64(top)))
	var counts [3][ranks]float64
	for opts.Chain = range replications {
		m, x, k := simulateShift(rng, top)
		truth := *m
		truth.k = k
		logProb, _ := truth.LogProb(nil, []float64{x})
		spoil(m)
		c := newChain(t, m, opts)
		for c.WarmingUp() {
			step(c)
		}
		// Jitter breaks the integer's ties at random.
		want := [3]float64{x, float64(k) + rng.Float64(), logProb}
		var rank [3]int
		for range ranks - 1 {
			for range thin {
				step(c)
			}
			for i, got := range [3]float64{c.at.q[0], float64(m.k) + rng.Float64(), c.at.logProb} {
				if got < want[i] {
					rank[i]++
				}
			}
		}
		for i, r := range rank {
			counts[i][r]++
		}
	}
	p := 1.0
	for _, histogram := range counts {
		const expected = replications / ranks
		chi2 := 0.0
		for _, n := range histogram {
			chi2 += (n - expected) * (n - expected) / expected
		}
		p = min(p, distuv.ChiSquared{K: ranks - 1}.Survival(chi2))
	}
	return p
}

const calibrationLevel = 1e-3

func TestSamplersAreCalibrated(t *testing.T) {
	for _, sampler := range samplers {
		// No integer, one that is enumerated, and one with too large a support for that.
		for _, top := range []int{0, 3, 100 * mostEnumerated} {
			t.Run(fmt.Sprint(sampler, "/", top), func(t *testing.T) {
				opts := Options{Sampler: sampler, Warmup: 60, Seed: 1}
				if p := calibrate(t, opts, top, func(*shiftModel) {}, func(c *Chain) { step(t, c) }); p < calibrationLevel {
					t.Errorf("ranks are not uniform: p = %.2g", p)
				}
			})
		}
	}
}

func TestBiasedSamplersFailCalibration(t *testing.T) {
	t.Run("Metropolis that retries a rejection", func(t *testing.T) {
		retry := func(c *Chain) {
			for before := c.at.q[0]; c.at.q[0] == before; {
				step(t, c)
			}
		}
		opts := Options{Sampler: Metropolis, StepSize: 5, Warmup: 60}
		if p := calibrate(t, opts, 0, func(*shiftModel) {}, retry); p >= calibrationLevel {
			t.Errorf("passed with p = %.2g", p)
		}
	})
	t.Run("integer steps that are too sure", func(t *testing.T) {
		sharpen := func(m *shiftModel) { m.temper = 2 }
		if p := calibrate(t, Options{Warmup: 60}, 3, sharpen, func(c *Chain) { step(t, c) }); p >= calibrationLevel {
			t.Errorf("passed with p = %.2g", p)
		}
	})
}
