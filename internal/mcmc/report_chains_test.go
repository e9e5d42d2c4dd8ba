package mcmc

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestRanksShowDisagreementButNotTies(t *testing.T) {
	for name, c := range map[string]struct {
		chain, other []float64
		want         float64 // below the middle rank
	}{
		"apart":    {[]float64{1, 2, 3, 4}, []float64{5, 6, 7, 8}, 1},
		"mixed":    {[]float64{1, 3, 5, 7}, []float64{2, 4, 6, 8}, 0.5},
		"all tied": {[]float64{1, 1, 1, 2}, []float64{1, 1, 1, 2}, 0.5},
	} {
		if got := shareBelow(c.chain, sortedSample(slices.Concat(c.chain, c.other)), 4); !(math.Abs(got-c.want) <= 1e-12) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTracesKeepEveryExcursion(t *testing.T) {
	values := make([]float64, 10007)
	values[4321], values[10006] = 9, -9
	xs, ys := extremes(values, 100)
	if len(xs) > 200 || xs[floats.MaxIdx(ys)] != 4322 || xs[floats.MinIdx(ys)] != 10007 {
		t.Errorf("got %v at %v", ys, xs)
	}
}

func TestWholeNumbersGetABarEach(t *testing.T) {
	values := []float64{43, 45, 45, 46, math.NaN()}
	b := newBins(values, sortedSample(values), 36)
	if !slices.Equal(b.centres(), []float64{43, 44, 45, 46}) || !floats.EqualApprox(b.shares(values), []float64{0.2, 0, 0.4, 0.2}, 1e-12) {
		t.Errorf("got %v at %v", b.shares(values), b.centres())
	}
}

func TestAFarTailDoesNotSqueezeAHistogram(t *testing.T) {
	values := append(floats.Span(make([]float64, 1000), 0, 1), 1e9)
	if b := newBins(values, sortedSample(values), 36); slices.Max(b.shares(values)) > 0.05 {
		t.Errorf("got shares %v", b.shares(values))
	}
}
