package main

import (
	"encoding/json"
	"math"
	"path/filepath"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// The posterior is beta(4, 8). Its mode is 3/10, and on the logit scale 4/12.
const tenTosses = `parameters { real<lower=0, upper=1> p; } model { 3 ~ binomial(10, p); } generated quantities { real odds = p / (1 - p); }`

func TestOptimizeFindsTheModeOnEitherScale(t *testing.T) {
	t.Parallel()
	plain, adjusted := newFit(t), newFit(t)
	r := clitest.OK(t, "mcmc", "optimize", plain.input("coin.stan", tenTosses), "-o", plain.dir, "--save-warmup")
	wantPrinted(t, r.Stdout, "estimate", "without the Jacobian, from 4 of 4 starts")
	wantWithin(t, "the odds at the mode", plain.column("odds")[0], 3.0/7, 1e-7)
	wantWithin(t, "its log density", plain.column("lp__")[0], 3*math.Log(0.3)+7*math.Log(0.7), 1e-12)
	if steps := plain.parquet("warmup.parquet").Len(); steps < 2 {
		t.Errorf("the climb has %d steps", steps)
	}
	plain.refuses("one point", "prob", "p > 0.2")
	plain.refuses("one point", "compare")
	adjusted.sample(0, tenTosses, "--sampler", "optimize", "--jacobian", "--init", filepath.Join(plain.dir, "draws.parquet"))
	wantWithin(t, "the mode with the Jacobian", adjusted.column("p")[0], 1.0/3, 1e-7)
}

func TestOptimizeSaysWhatItDidNotFind(t *testing.T) {
	t.Parallel()
	optimize := func(code int, model string, flags ...string) string {
		return newFit(t).sample(code, model, append(flags, "--sampler", "optimize")...)
	}
	wantPrinted(t, optimize(3, `parameters { real mu; real<lower=0> sigma; } model { 0.3 ~ normal(mu, sigma); }`), "rises without bound")
	wantPrinted(t, optimize(3, tenTosses, "--max-steps", "1"), "still rising")
	wantPrinted(t, optimize(2, `parameters { int<lower=1, upper=3> k; }`), "integer parameters")
	wantPrinted(t, optimize(2, `parameters { real x; } model { if (x < 100) reject("never"); }`), "every start failed", "never")
	wantPrinted(t, optimize(0, `parameters { real x; } model { target += log_mix(0.3, normal_lpdf(x | -1, 0.2), normal_lpdf(x | 1, 0.2)); }`, "--starts", "12"), "lower down")
	wantPrinted(t, newFit(t).sample(2, tenTosses, "--jacobian=false"), "jacobian applies only")
}

func TestApproximateDrawsAreLabelledEverywhere(t *testing.T) {
	t.Parallel()
	for sampler, sd := range map[string]float64{"pathfinder": math.Sqrt(0.2838 + 0.1331), "laplace": math.Sqrt(1.0/4 + 1.0/8)} {
		f := newFit(t)
		const logit = `parameters { real x; } model { target += 4 * log_inv_logit(x) + 8 * log1m_inv_logit(x); }`
		f.sample(0, logit, "--sampler", sampler, "--draws", "50")
		f.sample(0, logit, "--sampler", sampler, "--draws", "8000")
		wantWithin(t, "the sd under "+sampler, f.row("x").SD, sd, 0.02)
		var result struct {
			Converged     bool
			Approximation struct {
				Method string
				K      float64 `json:"pareto_k"`
			}
		}
		failOn(t, json.Unmarshal(f.bytes("result.json"), &result))
		if a := result.Approximation; result.Converged || a.Method != sampler || a.K == 0 || f.row("x").Verdict != "approximate" {
			t.Errorf("the result is %+v, and the verdict %s", result, f.row("x").Verdict)
		}
		for _, text := range []string{
			clitest.OK(t, "mcmc", "prob", f.dir, "x > 0").Stderr, string(f.bytes("report.html")), clitest.OK(t, "mcmc", "summary", f.dir).Stdout,
			clitest.OK(t, "mcmc", "summary", filepath.Join(f.dir, "draws.parquet")).Stdout,
		} {
			wantPrinted(t, text, "Approximate: 8000 draws from "+sampler, "Pareto k is")
		}
	}
	const funnel = `parameters { real v; vector[9] x; } model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }`
	wantPrinted(t, newFit(t).sample(3, funnel, "--sampler", "laplace"), "The approximation is poor")
}

func TestFastAnswersWorkByGroup(t *testing.T) {
	t.Parallel()
	for _, sampler := range []string{"optimize", "laplace", "pathfinder"} {
		f := newFit(t)
		f.sample(0, knownScale, "--data", f.input("y.csv", "shop,y\na,1\nb,10\na,3\nb,14\n"), "--by", "shop", "--sampler", sampler)
		var rows []struct {
			Group, Verdict string
			Mean           float64
		}
		failOn(t, json.Unmarshal([]byte(clitest.OK(t, "mcmc", "summary", f.dir, "--format", "json").Stdout), &rows))
		wantWithin(t, "the mean of a under "+sampler, rows[0].Mean, 2, 0.1)
		wantWithin(t, "the mean of b under "+sampler, rows[1].Mean, 12, 0.1)
		if f.result().Converged || rows[1].Group != "b" || rows[1].Verdict != "approximate" {
			t.Errorf("%s gives %+v", sampler, rows)
		}
	}
}
