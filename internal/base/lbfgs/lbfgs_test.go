package lbfgs

import (
	"math"
	"testing"
)

func rosenbrock(grad, x []float64) float64 {
	valley := x[1] - x[0]*x[0]
	grad[0], grad[1] = 400*x[0]*valley+2*(1-x[0]), -200*valley
	return -100*valley*valley - (1-x[0])*(1-x[0])
}

func TestClimbStopsOnABound(t *testing.T) {
	p := Problem{Eval: rosenbrock, Low: []float64{-2, -2}, High: []float64{0.5, 2}, Scale: []float64{1, 1}, Tolerance: 1e-14, MaxSteps: 200}
	x := []float64{-1.2, 1}
	if _, rested := p.Maximize(x); !rested || x[0] != 0.5 || math.Abs(x[1]-0.25) > 1e-6 {
		t.Errorf("ended at %v, rested %v; want to rest at [0.5 0.25]", x, rested)
	}
}

func TestClimbCrossesALongEvenSlope(t *testing.T) {
	const top = 1e6
	p := Problem{Scale: []float64{1}, Tolerance: 1e-10, MaxSteps: 100, Eval: func(grad, x []float64) float64 {
		distance := math.Hypot(x[0]-top, 1)
		grad[0] = (top - x[0]) / distance
		return -distance
	}}
	x := []float64{0}
	if _, rested := p.Maximize(x); !rested || math.Abs(x[0]-top) > 1e-3 {
		t.Errorf("ended at %v, rested %v; want to rest at %v", x, rested, top)
	}
}

func TestClimbSaysWhenItRanOutOfSteps(t *testing.T) {
	p := Problem{Eval: rosenbrock, Scale: []float64{1, 1}, Tolerance: 1e-14, MaxSteps: 5}
	if value, rested := p.Maximize([]float64{-1.2, 1}); rested {
		t.Errorf("rested at a value of %v, after 5 steps", value)
	}
}
