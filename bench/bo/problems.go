package main

import (
	"math"

	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/pkg/bo"
)

// A problem is a function with a budget of trials. The value NaN stands for a crash.
type problem struct {
	testfunc.Function
	budget int
	// excess, unless nil, is a metric that must not be above 0.
	excess func(bo.Point) float64
	// second, unless nil, is a second objective.
	second func(bo.Point) float64
}

// options adds to a study's options what the problem needs.
func (p problem) options(o bo.Options) bo.Options {
	if p.excess != nil {
		o.Constraints = []string{"excess <= 0"}
	}
	if p.second != nil {
		o.Objectives = []bo.Objective{{Name: "first"}, {Name: "second"}}
	}
	return o
}

func standardProblems() []problem {
	budgets := map[string]int{
		"branin": 40, "hartmann6": 80, "rosenbrock4": 60, "levy5": 60, "ackley5": 60,
		"hartmann3_noisy": 50, "mixed6": 50, "hartmann6_in20": 100,
	}
	var problems []problem
	for _, f := range testfunc.All() {
		problems = append(problems, problem{Function: f, budget: budgets[f.Name]})
	}
	return problems
}

// crashingProblems each crash on about a third of their space.
func crashingProblems() []problem {
	unit := testfunc.Box(0, 1, 0, 1, 0, 1, 0, 1)
	return []problem{
		{Function: testfunc.Function{Name: "diverging4", Space: unit, Value: diverging}, budget: 50},
		{Function: testfunc.Function{Name: "out_of_memory4", Space: unit, Value: outOfMemory}, budget: 50},
	}
}

func square(v float64) float64 { return v * v }

// diverging has its minimum at (0.47, 0.6, 0.25, 0.7), well inside the region that works.
func diverging(x bo.Point) float64 {
	if x[0]+0.3*x[2] > 0.8 {
		return math.NaN()
	}
	return math.Log1p(40*square(x[0]-0.35-0.2*x[1])) + 2*square(x[1]-0.6) + square(x[2]-0.25) + square(math.Sin(math.Pi*(x[3]-0.7)))/2
}

// outOfMemory improves with size until just before it crashes: its minimum at (0.7, 0.55, 0.3, 0.4)
// is 0.02 from the edge.
func outOfMemory(x bo.Point) float64 {
	if x[0]*(0.5+x[1]) > 0.76 || x[2] > 0.85 {
		return math.NaN()
	}
	return 3*square(x[0]-0.7) + 2*square(x[1]-0.55) + math.Log1p(20*square(x[2]-0.3-0.4*(x[0]-0.7))) + square(math.Sin(math.Pi*(x[3]-0.4)))
}
