package bo_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bayesq/bayesq/pkg/bo"
)

const fullSteps = 40

// train runs a trial by a curve, and returns how many steps it took.
func (s tester) train(trial bo.Trial, curve func(step float64) float64) int {
	s.Helper()
	for step := 1; step <= fullSteps; step++ {
		state, err := s.Report(trial.Number, float64(100*step), curve(float64(step)))
		s.must(err)
		if state == bo.Stopped {
			return step
		}
	}
	s.must(s.Tell(trial.Number, curve(fullSteps)))
	return fullSteps
}

func TestPoorCurvesAreStoppedAndSlowStartersAreNot(t *testing.T) {
	noise := rand.New(rand.NewPCG(1, 1))
	decay := func(end, time float64) func(float64) float64 {
		return func(step float64) float64 { return end + (3-end)*math.Exp(-step/time) }
	}
	for name, c := range map[string]struct {
		curve       func(float64) float64
		least, most int
	}{
		"poor":            {decay(2, 2), 3, 8},
		"diverging":       {func(step float64) float64 { return 3 + step*step }, 3, 5},
		"never learning":  {func(float64) float64 { return 3 }, 3, 15},
		"slow but better": {decay(0.5, 15), fullSteps, fullSteps},
		"straight":        {func(step float64) float64 { return 3 - 2.1*step/fullSteps }, fullSteps, fullSteps},
		"warming up":      {func(step float64) float64 { return 0.5 + 2.5/(1+math.Exp((step-15)/3)) }, fullSteps, fullSteps},
		"noisy and slow":  {func(step float64) float64 { return decay(0.5, 12)(step) + 0.02*noise.NormFloat64() }, fullSteps, fullSteps},
	} {
		for _, sign := range []float64{1, -1} {
			s := newTester(t, square, bo.Options{EarlyStopping: true, Maximize: sign < 0})
			s.train(s.ask(), func(step float64) float64 { return sign * decay(1, 2)(step) })
			if steps := s.train(s.ask(), func(step float64) float64 { return sign * c.curve(step) }); steps < c.least || steps > c.most {
				t.Errorf("%s, sign %g: ran %d steps, want %d to %d", name, sign, steps, c.least, c.most)
			}
		}
	}
}

func TestStoppedTrialsTeachTheSearch(t *testing.T) {
	s, steps := newTester(t, square, bo.Options{EarlyStopping: true}), 0
	for range 25 {
		trial := s.ask()
		steps += s.train(trial, func(step float64) float64 { return 10*bowl(trial.Point) + 1/step })
	}
	best, _ := s.Best()
	stopped := s.count(func(t bo.Trial) bool { return t.State == bo.Stopped })
	surrogate, _ := s.Surrogate()
	corner := bo.Point{0.9, 0.1} // where no trial ran to its end
	if estimate := surrogate.Predict(corner).Value; bowl(best.Point) > 2e-3 || stopped < 8 || math.Abs(estimate-10*bowl(corner)) > 2.5 {
		t.Errorf("best %+v after %d steps, %d stopped, and %g estimated for %g", best.Point, steps, stopped, estimate, 10*bowl(corner))
	}
}

func TestOnlyAFeasibleOrDominatingTrialStopsAnother(t *testing.T) {
	poor := func(step float64) float64 { return 5 + 1/step }
	finish := func(s tester, values []float64, cost float64) {
		s.must(s.Record(s.ask().Number, bo.Outcome{
			State: bo.Complete, Values: values, Metrics: map[string]float64{"cost": cost},
			Curve: []bo.Progress{{Step: 100, Value: values[0] + 1}, {Step: 200, Value: values[0]}, {Step: 100 * fullSteps, Value: values[0]}},
		}))
	}
	s := newTester(t, square, bo.Options{EarlyStopping: true, Constraints: []string{"cost <= 1"}})
	finish(s, []float64{0}, 2)
	if steps := s.train(s.ask(), poor); steps < fullSteps {
		t.Errorf("a trial that is not feasible stopped another at step %d", steps)
	}

	// The objectives are 1 - x1 and x1, and then a trial turns out worse than that in the first.
	s = newTester(t, square, bo.Options{EarlyStopping: true, Objectives: []bo.Objective{{Name: "a"}, {Name: "b"}}})
	for _, x := range []float64{0.3, 0.45, 0.6, 0.75, 0.9} {
		trial, err := s.Add(bo.Point{x, 0.5})
		s.must(err)
		_, _ = s.Report(trial.Number, 100, 2-x)
		_, _ = s.Report(trial.Number, 200, 1-x)
		_, _ = s.Report(trial.Number, 100*fullSteps, 1-x)
		s.must(s.Record(trial.Number, bo.Outcome{State: bo.Complete, Values: []float64{1 - x, x}}))
	}
	for x, want := range map[float64]bool{0.1: false, 0.8: true} {
		trial, err := s.Add(bo.Point{x, 0.5})
		s.must(err)
		var curve []bo.Progress
		for step := 1.0; step <= 15; step++ {
			curve = append(curve, bo.Progress{Step: 100 * step, Value: poor(step)})
		}
		if got := s.ShouldStop(trial.Number, curve); got != want {
			t.Errorf("at x1 = %g, ShouldStop = %v", x, got)
		}
	}
}
