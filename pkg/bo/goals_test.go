package bo_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/pkg/bo"
)

var optimizers = bo.Space{
	{Name: "nesterov", Type: bo.Flag, When: map[string][]string{"momentum": {"1", "2"}}},
	{Name: "optimizer", Type: bo.Choice, Values: []string{"sgd", "adam"}},
	{Name: "momentum", Type: bo.Int, High: 2, When: map[string][]string{"optimizer": {"sgd"}}},
}

func TestAConditionalSpaceIsUsedUpWithoutRepeats(t *testing.T) {
	s, seen := newTester(t, optimizers, bo.Options{}), make(map[string]bool)
	s.run(6, func(x bo.Point) float64 {
		seen[fmt.Sprint(x)] = true
		return x[1]
	})
	for _, want := range []string{"[NaN 1 NaN]", "[NaN 0 0]", "[0 0 1]", "[1 0 1]", "[0 0 2]", "[1 0 2]"} {
		if !seen[want] {
			t.Errorf("%s is not among %v", want, seen)
		}
	}
	if _, err := s.Ask(); !errors.Is(err, bo.ErrExhausted) {
		t.Errorf("then got %v", err)
	}
}

func TestTheModelIgnoresAnInactiveParameter(t *testing.T) {
	space := bo.Space{square[0], {Name: "deep", Type: bo.Flag}, {Name: "x2", Type: bo.Float, High: 1, When: map[string][]string{"deep": {"true"}}}}
	s := newTester(t, space, bo.Options{})
	best := s.run(30, func(x bo.Point) float64 {
		if x[1] == 0 {
			return bowl(bo.Point{x[0], 0.5})
		}
		return bowl(bo.Point{x[0], x[2]})
	})
	surrogate, _ := s.Surrogate()
	if a, b := surrogate.Predict(bo.Point{0.4, 0, 0.1}), surrogate.Predict(bo.Point{0.4, 0, math.NaN()}); a != b || best.Value > 1e-3 {
		t.Errorf("estimates %v and %v, best %g", a, b, best.Value)
	}
}

func TestBadConditionsAreRefused(t *testing.T) {
	for want, when := range map[string]map[string][]string{
		`did you mean "optimizer"`: {"optimiser": {"sgd"}},
		"one of sgd, adam":         {"optimizer": {"lion"}},
		"circle":                   {"p": {"true"}},
		"x1 is a float":            {"x1": {"1"}},
	} {
		space := bo.Space{square[0], optimizers[1], {Name: "p", Type: bo.Flag, When: when}}
		if err := space.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", when, err, want)
		}
	}
}

func TestConstraintsAreArithmetic(t *testing.T) {
	space := bo.Space{
		{Name: "drop-rate", Type: bo.Float, High: 1}, {Name: "width", Type: bo.Choice, Values: []string{"64", "128"}},
		{Name: "act", Type: bo.Choice, Values: []string{"relu"}}, {Name: "off", Type: bo.Int, High: 9},
	}
	x, metrics := bo.Point{0.1, 1, 0, math.NaN()}, map[string]float64{"ms": 20, "val/loss": 2}
	for text, want := range map[string]string{
		"ms <= 20": "true", "ms < 20": "false", "20>=ms": "true", "drop-rate + 0.2 <= 0.3": "true", "drop-rate-1 > -1e0": "true",
		"2 + 3 * 2 ^ 3 ** 1 - -2^2 == width - 98": "true", "width % 48 == 0": "false", "(width - 28) / 4 / 5 != 5": "false",
		"`val/loss` * ms >= 40": "true", "missing <= 1": "false", "off > 100": "true",
		"ms": "ends where one of", "ms <= 20ms": `"ms" where its end`, "1 < ms < 2": "one comparison", "(ms <= 2": "where ) should",
		"1 < 2": "names no", "act < 1": "no number", "ms == 3": "can only be bounded", "ms = 3": `"= 3" where`,
	} {
		c, err := bo.ParseConstraint(text, space)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(c.Holds(x, metrics))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// The nearest point to (0.3, 0.8) with x1 + x2 <= 0.7 is (0.1, 0.6), where the bowl is 0.08.
func TestAConstraintOnParametersIsNeverViolated(t *testing.T) {
	for _, acquisition := range []bo.Acquisition{bo.ExpectedImprovement, bo.Random} {
		s := newTester(t, square, bo.Options{Acquisition: acquisition, Constraints: []string{"x1 + x2 <= 0.7"}})
		best := s.run(25, bowl)
		if n := s.count(func(t bo.Trial) bool { return t.Point[0]+t.Point[1] > 0.7+1e-9 }); n > 0 || acquisition != bo.Random && best.Value > 0.081 {
			t.Errorf("%s: %d violations, and the best is %g", acquisition, n, best.Value)
		}
	}
	newTester(t, square, bo.Options{Constraints: []string{"x1 + x2 <= 0.01"}}).run(12, bowl)
	if _, err := bo.NewStudy(square, bo.Options{Constraints: []string{"x1 + x2 < 0"}}); err == nil {
		t.Error("a constraint that nothing meets was taken")
	}
}

func TestAConstraintOnAMetricIsLearnt(t *testing.T) {
	// In the second, half a percent of the space is feasible, and the best there is 0.58, at (0, 0.1).
	for bound, want := range map[float64]float64{0.7: 0.08, 0.1: 0.58} {
		s := newTester(t, square, bo.Options{Constraints: []string{fmt.Sprint("cost <= ", math.Exp(3*bound))}})
		for range 30 {
			trial := s.ask()
			cost := math.Exp(3 * (trial.Point[0] + trial.Point[1]))
			s.must(s.Record(trial.Number, bo.Outcome{State: bo.Complete, Values: []float64{bowl(trial.Point)}, Metrics: map[string]float64{"cost": cost}}))
		}
		best, ok := s.Best()
		if !ok || best.Value < want-1e-9 || best.Value > want+0.01 {
			t.Fatalf("bound %g: the best is %+v, want %g", bound, best, want)
		}
		surrogate, _ := s.Surrogate()
		if recommended, _ := surrogate.Recommend(); !recommended.Feasible {
			t.Errorf("recommended %+v", recommended)
		}
	}
}

// The front is x2 = 0.5, where the objectives are x1 and -(1 - x1)², and its hypervolume up to (1, -1) is 2/3.
func TestTheFrontOfTwoObjectivesIsFound(t *testing.T) {
	s := newTester(t, square, bo.Options{Objectives: []bo.Objective{{Name: "a"}, {Name: "b", Maximize: true}}})
	for range 30 {
		trial := s.ask()
		x, off := trial.Point[0], 2*(trial.Point[1]-0.5)*(trial.Point[1]-0.5)
		s.must(s.Record(trial.Number, bo.Outcome{State: bo.Complete, Values: []float64{x + off, -(1-x)*(1-x) - off}}))
	}
	volume, floor := 0.0, -1.0
	for _, trial := range s.Front() {
		if trial.Values[1] < floor && floor > -1 {
			t.Errorf("trial %d is dominated", trial.Number)
		}
		volume += max(1-trial.Values[0], 0) * max(trial.Values[1]-floor, 0)
		floor = max(floor, trial.Values[1])
	}
	if volume < 0.635 {
		t.Errorf("the hypervolume is %g of 0.667", volume)
	}
	if err := s.Tell(s.ask().Number, 1); err == nil {
		t.Error("one value was taken for two objectives")
	}
}

func TestTrialsOfAWiderSpaceGuideANarrowerOne(t *testing.T) {
	wide := newTester(t, square, bo.Options{})
	wide.run(20, bowl)
	narrow := newTester(t, bo.Space{{Name: "x1", Type: bo.Float, Low: 0.5, High: 1}, square[1]}, bo.Options{})
	for _, trial := range wide.Trials() {
		_, err := narrow.Carry(trial.Point)
		narrow.must(errors.Join(err, narrow.Tell(trial.Number, trial.Value)))
	}
	if next := narrow.ask().Point; next[0] < 0.5 || bowl(next) > 0.06 {
		t.Errorf("the next trial is at %v, want it near (0.5, 0.8)", next)
	}
}

func TestAForgottenTrialMayBeTriedAgain(t *testing.T) {
	s := newTester(t, optimizers[1:2], bo.Options{})
	best := s.run(2, func(x bo.Point) float64 { return x[0] })
	s.must(s.Forget(best.Number))
	if now, _ := s.Best(); now.Value != 1 || s.ask().Point[0] != 0 {
		t.Errorf("the best is now %+v", now)
	}
}
