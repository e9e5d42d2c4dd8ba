package bayes

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestANarrowBeliefKeepsItsPeakOnAWideAxis(t *testing.T) {
	narrow := distuv.StudentsT{Mu: 1, Sigma: 0.4, Nu: 1.2}
	if _, _, peak := densityCurve(narrow, -700, 1000); !(math.Abs(peak/narrow.Prob(1)-1) <= 0.05) {
		t.Errorf("the peak is %v, want %v", peak, narrow.Prob(1))
	}
	if _, _, peak := densityCurve(distuv.Beta{Alpha: 0.5, Beta: 0.5}, 0, 1); peak < 1 || peak > 5 {
		t.Errorf("a density that is infinite at its ends is drawn up to %v", peak)
	}
}
