package main

import (
	"math"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestConjugatePosteriorsAgreeWithTheSampler(t *testing.T) {
	data := tableFile(t, "won,n,y,k\n1,3,0.5,1\n0,0,-0.7,3\n1,5,2.3,1\n1,2,1.4,2\n0,1,1.7,1\n1,4,0.2,1\n1,2,0.9,3\n")
	for _, c := range []struct {
		exact, model string
		parameters   []string
	}{
		{
			"beta-binomial --prior 2,3 --column won",
			"array[N] int won; } parameters { real<lower=0, upper=1> p; } model { p ~ beta(2, 3); won ~ bernoulli(p); }",
			[]string{"p"},
		},
		{
			"gamma-poisson --prior 2,0.5 --column n",
			"array[N] int n; } parameters { real<lower=0> rate; } model { rate ~ gamma(2, 0.5); n ~ poisson(rate); }",
			[]string{"rate"},
		},
		{
			"normal --prior -1,0.8 --sigma 1.5 --column y",
			"vector[N] y; } parameters { real mu; } model { mu ~ normal(-1, 0.8); y ~ normal(mu, 1.5); }",
			[]string{"mu"},
		},
		{
			"normal --prior -1,2,9,4 --column y",
			"vector[N] y; } parameters { real mu; real<lower=0> v; } model { v ~ inv_gamma(9, 4); mu ~ normal(-1, sqrt(v / 2)); y ~ normal(mu, sqrt(v)); }",
			[]string{"mu", "v"},
		},
		{
			"dirichlet-multinomial --prior 1,2,3 --column k",
			"array[N] int k; } parameters { simplex[3] p; } model { p ~ dirichlet([1, 2, 3]'); k ~ categorical(p); }",
			[]string{"p[1]", "p[2]", "p[3]"},
		},
	} {
		t.Run(c.exact, func(t *testing.T) {
			const leastESS = 4000
			dir := t.TempDir()
			out := filepath.Join(dir, "run")
			clitest.OK(t, "mcmc", "sample", writeFile(t, dir, "m.stan", "data { int N; "+c.model), "--data", data, "-o", out, "--seed", "1", "--min-ess", "4000")
			draws, err := table.ParseParquet("draws", []byte(readFile(t, out, "draws.parquet")))
			if err != nil {
				t.Fatal(err)
			}
			exact := askBayes[conjugateOutput](t, "conjugate "+c.exact, "--data", data).Parameters
			for i, name := range c.parameters {
				want := exact[i]
				values, err := table.Read[float64](draws, name)
				if err != nil {
					t.Fatal(err)
				}
				mean, sd := stat.MeanStdDev(values, nil)
				wantWithin(t, "mean of "+name, mean, want.Mean, 4*want.SD/math.Sqrt(leastESS))
				wantWithin(t, "sd of "+name, sd, want.SD, 0.07*want.SD)
			}
		})
	}
}
