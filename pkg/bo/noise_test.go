package bo_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/bayesq/bayesq/pkg/bo"
)

var dozen = bo.Space{{Name: "n", Type: bo.Int, Low: 1, High: 12}}

// runUntilExhausted returns how many of at most n trials were run.
func (s tester) runUntilExhausted(n int, f func(bo.Point) float64) int {
	for done := range n {
		trial, err := s.Ask()
		if errors.Is(err, bo.ErrExhausted) {
			return done
		}
		s.must(errors.Join(err, s.Tell(trial.Number, f(trial.Point))))
	}
	return n
}

func TestOnlyNoiseKeepsAUsedUpSpaceGoing(t *testing.T) {
	smooth := func(x bo.Point) float64 { return (x[0] - 5) * (x[0] - 5) / 20 }
	rough := func(x bo.Point) float64 { return smooth(x) + 0.5*float64(int(x[0])%2) }
	random := rand.New(rand.NewPCG(1, 1))
	noisy := func(x bo.Point) float64 { return smooth(x) + 0.3*random.NormFloat64() }
	no := false
	for name, c := range map[string]struct {
		f     func(bo.Point) float64
		noisy *bool
		want  int
	}{"smooth": {smooth, nil, 12}, "rough, which costs one repeat": {rough, nil, 13}, "rough, and said to be exact": {rough, &no, 12}} {
		if got := newTester(t, dozen, bo.Options{Noisy: c.noisy}).runUntilExhausted(40, c.f); got != c.want {
			t.Errorf("%s: %d trials, want %d", name, got, c.want)
		}
	}
	s := newTester(t, dozen, bo.Options{})
	done := s.runUntilExhausted(40, noisy)
	if promising := s.count(func(t bo.Trial) bool { return t.Number > 12 && smooth(t.Point) < 0.5 }); done != 40 || promising < 20 {
		t.Errorf("with noise, %d trials, of which %d are repeats of promising points", done, promising)
	}
}

func TestTheIntervalOfTheRecommendedTrialHoldsItsTrueValue(t *testing.T) {
	const studies = 60
	missed, width := 0, 0.0
	for seed := range uint64(studies) {
		noise := rand.New(rand.NewPCG(seed, 7))
		s := newTester(t, square, bo.Options{Seed: seed, Acquisition: bo.Random})
		s.run(30, func(x bo.Point) float64 { return bowl(x) + 0.1*noise.NormFloat64() })
		surrogate, _ := s.Surrogate()
		trial, estimate := surrogate.Recommend()
		if exact := bowl(trial.Point); !(exact >= estimate.Low && exact <= estimate.High) {
			missed++
		}
		width += (estimate.High - estimate.Low) / studies
	}
	// One value alone gives an interval 0.39 wide.
	if missed > 8 || width > 0.3 {
		t.Errorf("%d of %d intervals miss, and their mean width is %g", missed, studies, width)
	}
}
