package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/pkg/bo"
)

// goalSeeds is how many of Optuna's studies are run on the problems of this file.
const goalSeeds = 40

// constrainedProblem is a simulated network, whose loss falls with its size and whose latency, bounded by 20, rises.
func constrainedProblem() problem {
	space := bo.Space{
		{Name: "width", Type: bo.Int, Low: 16, High: 1024, Step: 16}, {Name: "depth", Type: bo.Int, Low: 1, High: 12},
		{Name: "rate", Type: bo.Float, Low: 1e-5, High: 1, Log: true}, {Name: "dropout", Type: bo.Float, High: 0.7},
	}
	size := func(width, depth float64) float64 { return 8/math.Sqrt(width) + 0.9/depth }
	latency := func(width, depth float64) float64 { return 2 + depth*(0.8+square(width)/20000) }
	p := problem{budget: 35, Function: testfunc.Function{Name: "latency4", Space: space, Minimum: math.Inf(1), Value: func(x bo.Point) float64 {
		return size(x[0], x[1]) + 0.3*math.Log1p(square(math.Log10(x[2]*x[0]/256)+2.5)) + square(x[3]-0.15)
	}}}
	p.excess = func(x bo.Point) float64 { return latency(x[0], x[1]) - 20 }
	for width := 16.0; width <= 1024; width += 16 {
		for depth := 1.0; depth <= 12; depth++ {
			if latency(width, depth) <= 20 {
				p.Minimum = min(p.Minimum, size(width, depth))
			}
		}
	}
	return p
}

// conditionalProblem is a simulated choice of optimizer, each with settings of its own. The minimum, 0, is SGD's with
// a cosine schedule, though Adam is the easier to tune.
func conditionalProblem() problem {
	when := func(name string, values ...string) map[string][]string { return map[string][]string{name: values} }
	space := bo.Space{
		{Name: "optimizer", Type: bo.Choice, Values: []string{"sgd", "adam", "rmsprop"}},
		{Name: "rate", Type: bo.Float, Low: 1e-5, High: 1, Log: true},
		{Name: "decay", Type: bo.Float, Low: 1e-6, High: 0.1, Log: true},
		{Name: "momentum", Type: bo.Float, High: 1, When: when("optimizer", "sgd", "rmsprop")},
		{Name: "beta", Type: bo.Float, High: 1, When: when("optimizer", "adam")},
		{Name: "schedule", Type: bo.Choice, Values: []string{"constant", "cosine"}, When: when("optimizer", "sgd")},
		{Name: "warmup", Type: bo.Float, High: 1, When: when("schedule", "cosine")},
	}
	return problem{budget: 45, Function: testfunc.Function{Name: "optimizers7", Space: space, Value: func(x bo.Point) float64 {
		rate, loss := math.Log10(x[1]), 0.03*square(math.Log10(x[2])+4)
		switch {
		case x[0] == 1:
			return loss + 0.1 + 0.3*math.Log1p(square(rate+3.2)) + 0.5*square(x[4]-0.8)
		case x[0] == 2:
			return loss + 0.2 + 0.3*math.Log1p(square(rate+2.8)) + 0.5*square(x[3]-0.3)
		case x[5] == 0:
			loss += 0.15
		default:
			loss += 0.4 * square(x[6]-0.2)
		}
		return loss + 0.3*math.Log1p(square(rate+0.9+x[3])) + 0.6*square(x[3]-0.85)
	}}}
}

// checkAgainstBest returns the check of our mean regret against that of the best of Optuna's methods.
func checkAgainstBest(p problem, methods ...string) func(*bench) error {
	return func(b *bench) error {
		outcomes, err := b.runOurs(p, 1)
		if err != nil {
			return err
		}
		ours, best := stat.Mean(regrets(outcomes), nil), math.Inf(1)
		for _, method := range methods {
			theirs, err := b.peers.get(p, method, 1, goalSeeds)
			if err != nil {
				return err
			}
			mean := stat.Mean(regrets(theirs), nil)
			best = min(best, mean)
			fmt.Printf("%-16s ours %-8.3g %-10s %.3g\n", p.Name, ours, method, mean)
		}
		b.Judge(ours <= 0.7*best, "%s: mean regret is %.2f of Optuna's best (at most 0.7)", p.Name, ours/best)
		return nil
	}
}
