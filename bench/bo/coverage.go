package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/pkg/bo"
)

// noisyProblems differ in their shapes, and in how far the noise hides them.
func noisyProblems() []problem {
	with := func(name string, noise float64, budget int) problem {
		f, _ := testfunc.Lookup(name)
		f.Noise = noise
		return problem{Function: f, budget: budget}
	}
	bowl := func(x bo.Point) float64 { return square(x[0]-0.3) + square(x[1]-0.7) }
	grid := bo.Space{{Name: "depth", Type: bo.Int, Low: 1, High: 6}, {Name: "kind", Type: bo.Choice, Values: []string{"a", "b", "c"}}}
	return []problem{
		with("hartmann3_noisy", 0.2, 50), with("branin", 2, 40), with("mixed6", 0.1, 50),
		{Function: testfunc.Function{Name: "bowl2", Space: testfunc.Box(0, 1, 0, 1), Noise: 0.1, Value: bowl}, budget: 30},
		{Function: testfunc.Function{Name: "quiet_bowl2", Space: testfunc.Box(0, 1, 0, 1), Noise: 0.01, Value: bowl}, budget: 30},
		{Function: testfunc.Function{Name: "grid18", Space: grid, Noise: 0.3, Value: func(x bo.Point) float64 { return square(x[0]-4)/8 + x[1]/5 }}, budget: 40},
	}
}

// checkCoverage counts how often the interval of the recommended trial holds that trial's true value.
func (b *bench) checkCoverage() error {
	covered, problems := 0, noisyProblems()
	for k, p := range problems {
		below, above := 0, 0
		for i := range b.seeds {
			study, err := bo.NewStudy(p.Space, b.optionsFor(i))
			if err == nil {
				err = runNoisy(study, p, rand.New(rand.NewPCG(uint64(b.firstSeed+i), uint64(k))))
			}
			if err != nil {
				return err
			}
			surrogate, _ := study.Surrogate()
			trial, estimate := surrogate.Recommend()
			if exact := p.Value(trial.Point); exact < estimate.Low {
				below++
			} else if exact > estimate.High || math.IsNaN(estimate.Value) {
				above++
			}
		}
		covered += b.seeds - below - above
		fmt.Printf("%-16s of %d true values, %d are below the interval and %d above\n", p.Name, b.seeds, below, above)
	}
	studies := b.seeds * len(problems)
	share := float64(covered) / float64(studies)
	b.Judge(share >= 0.92 && share <= 0.98, "the 95%% interval covers %.1f%% of %d noisy studies (92 to 98)", 100*share, studies)
	return nil
}

func runNoisy(study *bo.Study, p problem, noise *rand.Rand) error {
	for range p.budget {
		trial, err := study.Ask()
		if errors.Is(err, bo.ErrExhausted) {
			break
		} else if err == nil {
			err = study.Tell(trial.Number, p.Value(trial.Point)+p.Noise*noise.NormFloat64())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
