package bo_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/floats"

	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/pkg/bo"
)

var square = testfunc.Box(0, 1, 0, 1)

func bowl(x bo.Point) float64 { return (x[0]-0.3)*(x[0]-0.3) + (x[1]-0.8)*(x[1]-0.8) }

type tester struct {
	*testing.T
	*bo.Study
}

func newTester(t *testing.T, space bo.Space, options bo.Options) tester {
	t.Helper()
	study, err := bo.NewStudy(space, options)
	if err != nil {
		t.Fatal(err)
	}
	return tester{t, study}
}

func (s tester) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s tester) ask() bo.Trial {
	s.Helper()
	trial, err := s.Ask()
	s.must(err)
	return trial
}

// run runs n trials one at a time, and returns the best so far.
func (s tester) run(n int, f func(bo.Point) float64) bo.Trial {
	s.Helper()
	for range n {
		trial := s.ask()
		s.must(s.Tell(trial.Number, f(trial.Point)))
	}
	best, _ := s.Best()
	return best
}

func (s tester) count(keep func(bo.Trial) bool) int {
	return len(slices.DeleteFunc(s.Trials(), func(t bo.Trial) bool { return !keep(t) }))
}

func TestEveryRuleWorksInBothDirections(t *testing.T) {
	for _, options := range []bo.Options{
		{}, {Acquisition: bo.ProbabilityOfImprovement}, {Acquisition: bo.ConfidenceBound}, {SampleHyperparameters: true},
	} {
		low := newTester(t, square, options).run(22, bowl)
		options.Maximize = true
		high := newTester(t, square, options).run(22, func(x bo.Point) float64 { return -bowl(x) })
		if low.Value > 5e-4 || high.Value != -low.Value {
			t.Errorf("%+v: minimum %g and mirrored maximum %g, want both near 0", options, low.Value, high.Value)
		}
	}
}

func TestRandomSearchIgnoresResults(t *testing.T) {
	s := newTester(t, square, bo.Options{Acquisition: bo.Random})
	s.run(1000, bowl)
	if n := s.count(func(t bo.Trial) bool { return t.Point[0] < 0.5 && t.Point[1] > 0.5 }); n < 200 || n > 300 {
		t.Errorf("%d of 1000 trials are in the best quarter", n)
	}
}

func TestRunningTrialsAreKeptApart(t *testing.T) {
	s := newTester(t, square, bo.Options{})
	s.run(7, bowl)
	var batch []bo.Point
	for range 6 {
		point := s.ask().Point
		for _, other := range batch {
			if floats.Distance(point, other, 2) < 0.01 {
				t.Errorf("%v and %v run at once", point, other)
			}
		}
		batch = append(batch, point)
	}
}

func TestFailuresAreAvoided(t *testing.T) {
	s := newTester(t, square, bo.Options{})
	best := s.run(40, func(x bo.Point) float64 {
		if x[0] < 0.27 || x[1] < 0.3 { // half of the space
			return math.NaN()
		}
		return bowl(x)
	})
	if failed := s.count(func(t bo.Trial) bool { return t.State == bo.Failed }); failed >= 10 || best.Value > 1e-3 {
		t.Errorf("%d of 40 trials failed, and the best is %g", failed, best.Value)
	}
}

func TestConvergedSearchLooksElsewhere(t *testing.T) {
	s := newTester(t, square, bo.Options{})
	s.run(50, bowl)
	far := s.count(func(t bo.Trial) bool { return t.Number > 30 && t.Value > 0.01 })
	if far < 5 {
		t.Errorf("only %d of 20 trials after convergence are away from the best", far)
	}
}

func TestFiniteSpaceIsUsedUpWithoutRepeats(t *testing.T) {
	space := bo.Space{
		{Name: "n", Type: bo.Int, Low: 1, High: 4, Log: true},
		{Name: "x", Type: bo.Float, Low: 0.1, High: 0.35, Step: 0.1},
		{Name: "size", Type: bo.Choice, Values: []string{"s", "m"}, Ordered: true},
		{Name: "kind", Type: bo.Choice, Values: []string{"a", "b"}},
	}
	for _, acquisition := range []bo.Acquisition{bo.ExpectedImprovement, bo.Random} {
		s, seen := newTester(t, space, bo.Options{Acquisition: acquisition}), make(map[string]bool)
		s.run(48, func(x bo.Point) float64 {
			seen[fmt.Sprint(x)] = true
			return floats.Sum(x)
		})
		if _, err := s.Ask(); len(seen) != 48 || !seen["[4 0.3 1 1]"] || !errors.Is(err, bo.ErrExhausted) {
			t.Errorf("%s: %d distinct points of 48, then %v", acquisition, len(seen), err)
		}
	}
}

func TestAwkwardValuesDoNoHarm(t *testing.T) {
	for name, f := range map[string]func(bo.Point) float64{
		"constant": func(bo.Point) float64 { return 1 },
		"huge":     func(x bo.Point) float64 { return math.Copysign(math.MaxFloat64, x[0]-0.5) },
		"tiny":     func(x bo.Point) float64 { return bowl(x) * 1e-310 },
		"outliers": func(x bo.Point) float64 { return bowl(x) + 1e30*math.Floor(x[0]+0.2) },
	} {
		s, seen := newTester(t, square, bo.Options{}), make(map[string]bool)
		best := s.run(30, func(x bo.Point) float64 {
			seen[fmt.Sprint(x)] = true
			return f(x)
		})
		surrogate, _ := s.Surrogate()
		if _, estimate := surrogate.Recommend(); len(seen) != 30 || math.IsNaN(estimate.Value) || name == "outliers" && best.Value > 0.01 {
			t.Errorf("%s: %d distinct points, best %g, estimate %v", name, len(seen), best.Value, estimate)
		}
	}
}

func TestRebuiltStudyGoesOnExactly(t *testing.T) {
	f, _ := testfunc.Lookup("mixed6")
	original, rebuilt := newTester(t, f.Space, bo.Options{Seed: 3}), newTester(t, f.Space, bo.Options{Seed: 3})
	original.run(17, f.Value)
	for _, trial := range original.Trials() {
		_, err := rebuilt.Add(trial.Point)
		rebuilt.must(errors.Join(err, rebuilt.Tell(trial.Number, trial.Value)))
	}
	rebuilt.SetFit(original.Fit())
	rebuilt.Surrogate()
	original.run(5, f.Value)
	rebuilt.run(5, f.Value)
	if diff := cmp.Diff(original.Trials(), rebuilt.Trials()); diff != "" {
		t.Error(diff)
	}
}

func TestSurrogateSeesThroughNoise(t *testing.T) {
	noise := rand.New(rand.NewPCG(1, 1))
	truth := func(x bo.Point) float64 { return 10 - 8*(x[0]-0.3)*(x[0]-0.3) }
	s := newTester(t, square, bo.Options{Maximize: true, Acquisition: bo.Random})
	luckiest := s.run(300, func(x bo.Point) float64 { return truth(x) + 0.3*noise.NormFloat64() })
	surrogate, _ := s.Surrogate()
	trial, estimate := surrogate.Recommend()
	if exact := truth(trial.Point); exact < 9.9 || estimate.Low > exact || estimate.High < exact || estimate.High > luckiest.Value {
		t.Errorf("recommended a trial worth %g as %+v; the luckiest gave %g", exact, estimate, luckiest.Value)
	}
	if shares := surrogate.Importances(); shares[0] < 0.95 {
		t.Errorf("importances are %v, but only the first parameter matters", shares)
	}
	values, estimates := surrogate.Along(0, trial.Point, 5)
	for i, x := range values {
		if want := truth(bo.Point{x}); x != float64(i)/4 || !(math.Abs(estimates[i].Value-want) <= 0.4) {
			t.Errorf("at %g the estimate is %g, want %g", x, estimates[i].Value, want)
		}
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	for want, p := range map[string]bo.Param{
		"empty range":       {Type: bo.Float, Low: 1, High: 1},
		"finite range":      {Type: bo.Float, High: math.Inf(1)},
		"must be above 0":   {Type: bo.Float, Low: -1, High: 1, Log: true},
		"whole numbers":     {Type: bo.Int, High: 2.5},
		"at most high":      {Type: bo.Float, High: 1, Step: 2},
		"log scale and":     {Type: bo.Int, Low: 1, High: 9, Step: 2, Log: true},
		"too fine":          {Type: bo.Float, High: 1, Step: 1e-320},
		"no values":         {Type: bo.Choice},
		`value "a" twice`:   {Type: bo.Choice, Values: []string{"a", "a"}},
		"float, int, choic": {},
	} {
		p.Name = "p"
		if _, err := bo.NewStudy(bo.Space{p}, bo.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", p, err, want)
		}
	}
}

func TestOneFeasiblePointLeadsOutOfASpaceThatMostlyFails(t *testing.T) {
	for dims, halfWidth := range map[int]float64{2: 0.07, 5: 0.2} { // 2% and 1% of the space work
		for seed := range uint64(3) {
			s := newTester(t, testfunc.Box(slices.Repeat([]float64{0, 1}, dims)...), bo.Options{Seed: seed})
			start := slices.Repeat([]float64{0.7}, dims)
			f := func(x bo.Point) float64 {
				if floats.Distance(x, start, math.Inf(1)) > halfWidth {
					return math.NaN()
				}
				return floats.Distance(x, slices.Repeat([]float64{0.7 + halfWidth/2}, dims), 2)
			}
			_, err := s.Add(start)
			s.must(errors.Join(err, s.Tell(1, f(start))))
			best := s.run(49, f)
			if complete := s.count(func(t bo.Trial) bool { return t.State == bo.Complete }); complete < 20 || best.Value > f(start)/3 {
				t.Errorf("%d parameters, seed %d: %d of 50 trials are complete, and the best is %g, from %g", dims, seed, complete, best.Value, f(start))
			}
		}
	}
}
