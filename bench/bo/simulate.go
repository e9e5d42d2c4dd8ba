package main

import (
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/pkg/bo"
)

// An optimizer is either tool. It is told NaN for a trial that crashed.
type optimizer interface {
	Ask() (bo.Trial, error)
	Record(number int, outcome bo.Outcome) error
}

// An outcome is how one study ended.
type outcome struct {
	// regret is the noise-free value of the trial that looked best, less the minimum.
	regret float64
	failed int
}

func (p problem) outcome(x bo.Point, value float64) bo.Outcome {
	o := bo.Outcome{State: bo.Complete, Values: []float64{value}}
	if p.second != nil {
		o.Values = append(o.Values, p.second(x))
	}
	if p.excess != nil {
		o.Metrics = map[string]float64{"excess": p.excess(x)}
	}
	return o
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
		told := p.outcome(trial.Point, seen)
		if math.IsNaN(seen) {
			result.failed++
		} else if seen < best && told.Metrics["excess"] <= 0 {
			best, result.regret = seen, exact-p.Minimum
		}
		if err := o.Record(trial.Number, told); err != nil {
			return result, err
		}
	}
	return result, nil
}
