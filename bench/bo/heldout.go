package main

import (
	"math"

	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/pkg/bo"
)

// heldOutProblems show whether the defaults carry over to problems that had no part in choosing them,
// so never tune on these. No optimum is near the centre of its box.
func heldOutProblems() []problem {
	boostingSpace := bo.Space{
		{Name: "rate", Type: bo.Float, Low: 1e-3, High: 1, Log: true},
		{Name: "trees", Type: bo.Int, Low: 10, High: 1000, Log: true},
		{Name: "depth", Type: bo.Int, Low: 1, High: 12},
		{Name: "subsample", Type: bo.Float, Low: 0.2, High: 1},
		{Name: "loss", Type: bo.Choice, Values: []string{"squared", "huber", "absolute"}},
	}
	return []problem{
		{Function: testfunc.Function{Name: "goldstein_price2", Space: testfunc.Box(-1.2, 2.8, -1.7, 2.3), Minimum: 3, Value: goldsteinPrice}, budget: 36},
		{Function: testfunc.Function{Name: "styblinski4", Space: testfunc.Box(-5, 4, -4.2, 5, -6, 3.5, -4.5, 4.5), Minimum: 4 * -39.16616570377, Value: styblinski}, budget: 40},
		{Function: testfunc.Function{Name: "rastrigin3", Space: testfunc.Box(-2, 6, -6.5, 1.5, -3, 5), Value: rastrigin}, budget: 40},
		{Function: testfunc.Function{Name: "boosting5", Space: boostingSpace, Noise: 0.01, Value: boosting}, budget: 36},
	}
}

func goldsteinPrice(p bo.Point) float64 {
	x, y := p[0], p[1]
	return (1 + square(x+y+1)*(19-14*x+3*x*x-14*y+6*x*y+3*y*y)) * (30 + square(2*x-3*y)*(18-32*x+12*x*x+48*y-36*x*y+27*y*y))
}

func styblinski(x bo.Point) (sum float64) {
	for _, v := range x {
		sum += (square(v*v) - 16*v*v + 5*v) / 2
	}
	return sum
}

func rastrigin(x bo.Point) (sum float64) {
	for _, v := range x {
		sum += v*v + 10*(1-math.Cos(2*math.Pi*v))
	}
	return sum
}

// boosting imitates boosted trees, where rate trades off against their number. It is 0 at (0.02, 500, 4, 0.8, huber).
func boosting(x bo.Point) float64 {
	learning := math.Log10(x[0] * x[1] / 10)
	return 1 - math.Exp(-learning*learning) + 0.08*square(math.Log10(x[1]/500)) + 0.15*square(math.Log(x[2]/4)) +
		0.6*square(x[3]-0.8) + [...]float64{0.06, 0, 0.15}[int(x[4])]
}

func (b *bench) checkHeldOut() error {
	for _, inFlight := range []int{1, 8} {
		t, err := b.tally(heldOutProblems(), inFlight)
		if err != nil {
			return err
		}
		b.Judge(t.worse == 0, "%d in flight: worse on %d (target 0), better on %d, mean ratio %.3f", inFlight, t.worse, t.better, t.ratio)
	}
	return nil
}
