package bayes

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bayesq/bayesq/internal/bayes/exact"
	"github.com/bayesq/bayesq/pkg/bayes"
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

func TestTheReportOfACoinStatesItsPosterior(t *testing.T) {
	coin, err := exact.FromCounts(exact.Binomial, []float64{67}, []float64{100}, "")
	if err != nil {
		t.Fatal(err)
	}
	analyses, err := coin.Analyze(exact.Question{Prior: bayes.BetaBinomial{Alpha: 1, Beta: 1}, Predict: 1, Steps: 10})
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := ReportConjugate(&page, "coin", analyses, []string{"a row was left out"}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"about 0.6667, and lies between 0.5728 and 0.7544", "Beta(68, 34)", "a row was left out", "<svg"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
