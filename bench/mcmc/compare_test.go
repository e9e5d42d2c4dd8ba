package main

import (
	"slices"
	"testing"
)

func TestOnlyANormalDensityOfDataCountsAsANormalLikelihood(t *testing.T) {
	for model, want := range map[string]bool{
		"y ~ normal(mu, 1);": true, "y[1] ~ lognormal(mu, 1);": true, "target += normal_lpdf(y | mu, 1);": true,
		"mu ~ normal(0, 1); y ~ cauchy(mu, 1);": false, "// y ~ normal(mu, 1);\n": false,
	} {
		if got := hasNormalLikelihood([]byte("data { vector[3] y; } parameters { real mu; } model { " + model + " }")); got != want {
			t.Errorf("%s gives %t", model, got)
		}
	}
}

func TestDrawsDoubleUntilEveryRHatPasses(t *testing.T) {
	var tried []int
	f, err := untilConverged(func(_ *fit, d *diagnosis, draws int) error {
		tried = append(tried, draws)
		d.add(900, 1)
		d.add(500, 1+30/float64(draws))
		return nil
	})
	if err != nil || f.ESS != 500 || !slices.Equal(tried, []int{1000, 2000, 4000}) {
		t.Errorf("got %+v, %v, after %v", f, err, tried)
	}
}
