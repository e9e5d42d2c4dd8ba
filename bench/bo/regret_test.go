package main

import (
	"math"
	"testing"
)

func TestRankSumAllowsForTies(t *testing.T) {
	// U is 1 of 9 pairs, and the tie of three takes the variance from 21/4 to 93/20.
	if got, want := rankSum([]float64{1, 2, 2}, []float64{2, 3, 4}), -3.5/math.Sqrt(93.0/20); math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := rankSum([]float64{1, 1}, []float64{1}); got != 0 {
		t.Errorf("equal samples give %v", got)
	}
}
