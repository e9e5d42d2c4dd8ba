package bo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestExpectedHypervolumeGainAgreesWithMonteCarlo(t *testing.T) {
	e, points, losses := sampleData(12)
	random := rand.New(rand.NewPCG(3, 4))
	for objectives := 2; objectives <= MaxObjectives; objectives++ {
		var models []*model
		var processes []*gp
		for range objectives {
			random.Shuffle(len(losses), func(i, j int) { losses[i], losses[j] = losses[j], losses[i] })
			m := &model{values: make([]float64, len(losses))}
			m.warp = newWarp(m.values, losses, 0)
			models, processes = append(models, m), append(processes, newGP(e, sampleHyper, points, m.values))
		}
		front := make([][]float64, 6)
		for i := range front {
			for range objectives {
				front[i] = append(front[i], 0.6+random.NormFloat64()/2)
			}
		}
		h := newHypervolumeGain(models, processes, front, slices.Repeat([]float64{1.5}, objectives))
		u := []float64{0.83, 0.41, 0.5}
		checkGradient(t, "hypervolume gain", (&search{acquisition: h}).rate, u)

		// The gain is the integral, over the points that the front leaves, of the probability that the trial dominates them.
		const samples = 50_000
		sum := 0.0
		var beliefs []belief
		for _, g := range processes {
			beliefs = append(beliefs, g.at(u))
		}
		z := make([]float64, objectives)
		for range samples {
			chance := 1.0
			for m, b := range beliefs {
				low := min(b.mean-3.5*b.sd, 1)
				z[m] = low + (1.5-low)*random.Float64()
				chance *= normalCDF((z[m]-b.mean)/b.sd) * (1.5 - low) * models[m].warp.sd
			}
			if !slices.ContainsFunc(front, func(point []float64) bool { return dominates(point, z) }) {
				sum += chance
			}
		}
		near(t, "ratio of gains", math.Exp(h.add(nil, u))/(sum/samples), 1, 0.1)
	}
}
