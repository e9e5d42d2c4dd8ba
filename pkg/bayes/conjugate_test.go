package bayes

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g", what, got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// sciPy holds what testdata/reference.py printed.
func sciPy(t *testing.T) (reference struct {
	Summaries map[string][][5]float64
	Greater   map[string]float64
}) {
	data, err := os.ReadFile("testdata/scipy.json")
	if err == nil {
		err = json.Unmarshal(data, &reference)
	}
	if err != nil {
		t.Fatal(err)
	}
	return reference
}

func TestPosteriorsAgreeWithSciPy(t *testing.T) {
	var sample Data
	for _, y := range []float64{
		0.566, -0.707, 2.2891, -0.5729, 1.4485, 1.7318, 0.2496, 0.7106, 1.5744, 0.8982,
		0.1143, 0.9569, 1.0097, 1.6501, 1.0213, -0.4433, 0.3563, 0.0076, 2.091, 2.2975,
	} {
		sample.Add(y)
	}
	for name, c := range map[string]struct {
		prior Conjugate
		data  Data
	}{
		"coin":             {BetaBinomial{1, 1}, Data{N: 100, Sum: 67}},
		"rare":             {BetaBinomial{0.5, 0.5}, Data{N: 40}},
		"huge":             {BetaBinomial{1, 1}, Data{N: 1e7, Sum: 3e6}},
		"poisson":          {GammaPoisson{2, 0.5}, Data{N: 12.5, Sum: 47}},
		"normal":           {Normal{0.5, 2, 1.5}, sample},
		"unknown variance": {NormalInverseGamma{0.5, 2, 3, 4}, sample},
		"dirichlet":        {DirichletMultinomial{[]string{"a", "b", "c"}, []float64{1, 2, 3}}, Data{Counts: []float64{12, 5, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			posterior, err := c.prior.Update(c.data)
			if err != nil {
				t.Fatal(err)
			}
			var got []Summary
			for _, m := range posterior.Marginals() {
				got = append(got, m.Summary())
			}
			got = append(got, posterior.Predict(10)...)
			want := sciPy(t).Summaries[name]
			if len(got) != len(want) {
				t.Fatalf("got %d summaries, want %d", len(got), len(want))
			}
			for i, s := range got {
				for j, x := range []float64{s.Mean, s.SD, s.Lower, s.Median, s.Upper} {
					near(t, s.Name, x, want[i][j], 1e-9*math.Abs(want[i][j]))
				}
			}
		})
	}
}

func TestProbabilityGreaterAgreesWithSciPy(t *testing.T) {
	for name, pair := range map[string][2]Distribution{
		"beta":    {distuv.Beta{Alpha: 68, Beta: 34}, distuv.Beta{Alpha: 51, Beta: 51}},
		"unequal": {distuv.Beta{Alpha: 3001, Beta: 7001}, distuv.Beta{Alpha: 0.5, Beta: 3.5}},
		"huge":    {newBeta(2e5, 1e9), newBeta(200300, 1e9)},
		"gamma":   {distuv.Gamma{Alpha: 49, Beta: 13}, distuv.Gamma{Alpha: 3, Beta: 1}},
		"student": {distuv.StudentsT{Mu: 1, Sigma: 0.5, Nu: 3}, distuv.StudentsT{Sigma: 1, Nu: 5}},
	} {
		want := sciPy(t).Greater[name]
		near(t, name, ProbabilityGreater(pair[0], pair[1]), want, 1e-8)
		near(t, name+", reversed", ProbabilityGreater(pair[1], pair[0]), 1-want, 1e-8)
	}
}

func TestPriorsNearZero(t *testing.T) {
	for _, d := range []Distribution{newBeta(0.001, 5), newBeta(5, 0.001), distuv.Gamma{Alpha: 0.001, Beta: 3}} {
		near(t, "P(one twin is greater)", ProbabilityGreater(d, d), 0.5, 0.01)
	}
	lopsided := DirichletMultinomial{[]string{"a", "b"}, []float64{5, 1e-20}}
	near(t, "mean", lopsided.Marginals()[0].Summary().Mean, 1, 1e-15)
}

func TestUpdatingInPartsIsUpdatingAtOnce(t *testing.T) {
	var all Data
	var stepwise Conjugate = NormalInverseGamma{1e9, 0.1, 1, 1}
	for _, y := range []float64{1e9 + 1, 1e9 - 2, 1e9 + 4} {
		all.Add(y)
		stepwise, _ = stepwise.Update(Data{N: 1, Sum: y})
	}
	atOnce, _ := NormalInverseGamma{1e9, 0.1, 1, 1}.Update(all)
	near(t, "scale", stepwise.(NormalInverseGamma).Scale, atOnce.(NormalInverseGamma).Scale, 1e-5)
}

func TestBadPriorsAndDataAreNamed(t *testing.T) {
	for want, c := range map[string]struct {
		prior Conjugate
		data  Data
	}{
		"Beta(0, 1) needs both numbers above 0": {BetaBinomial{0, 1}, Data{}},
		"5 successes cannot come from 3 trials": {BetaBinomial{1, 1}, Data{N: 3, Sum: 5}},
		"are counts":                            {BetaBinomial{1, 1}, Data{N: 3, Sum: 0.5}},
		"from an exposure of 0":                 {GammaPoisson{1, 1}, Data{Sum: 2}},
		"standard deviations above 0":           {Normal{0, 1, 0}, Data{}},
		"must be finite":                        {NormalInverseGamma{0, 1, 1, 1}, Data{N: 1, Sum: math.NaN()}},
		"each of the 2 categories":              {DirichletMultinomial{[]string{"a", "b"}, []float64{1}}, Data{}},
	} {
		_, err := c.prior.Update(c.data)
		wantError(t, err, want)
	}
}
