package main

import (
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/pkg/bo"
)

// An optimizer is either tool. It is told NaN for a trial that crashed.
type optimizer interface {
	Ask() (bo.Trial, error)
	Tell(number int, value float64) error
}

// An outcome is how one study ended.
type outcome struct {
	// regret is the noise-free value of the trial that looked best, less the minimum.
	regret float64
	failed int
}

// simulate spends the problem's budget, keeping inFlight trials running and finishing the oldest first.
func simulate(o optimizer, p problem, inFlight, seed int) (outcome, error) {
	noise := rand.New(rand.NewPCG(uint64(seed), 1))
	result, best := outcome{regret: math.Inf(1)}, math.Inf(1)
	var running []bo.Trial
	for finished := range p.budget {
		for len(running) < min(inFlight, p.budget-finished) {
			trial, err := o.Ask()
			if err != nil {
				return result, err
			}
			running = append(running, trial)
		}
		trial := running[0]
		running = running[1:]
		exact := p.Value(trial.Point)
		seen := exact + p.Noise*noise.NormFloat64()
		if math.IsNaN(seen) {
			result.failed++
		} else if seen < best {
			best, result.regret = seen, exact-p.Minimum
		}
		if err := o.Tell(trial.Number, seen); err != nil {
			return result, err
		}
	}
	return result, nil
}
