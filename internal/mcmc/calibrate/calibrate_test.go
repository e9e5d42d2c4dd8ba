package calibrate_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/calibrate"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const (
	head      = "data { int N; vector[N] x; vector[N] y; } parameters { real b; real<lower=0> s; } "
	generator = `data { int N; vector[N] x; } generated quantities { real b = normal_rng(0, 1); real s = lognormal_rng(0, 1); array[N] real y = normal_rng(b * x, s); }`
)

// check runs a small calibration. The generator may be empty.
func check(t *testing.T, model, generator string, flags ...string) (r clitest.Result, result calibrate.Result, out string) {
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	out = filepath.Join(dir, "run")
	args := []string{"mcmc", "calibrate", write("m.stan", model), "--data", write("d.csv", "x\n1\n-1\n0.5\n"), "--seed", "1", "-o", out,
		"--fits", "100", "--chains", "1", "--draws", "600", "--sampler", "nuts", "--min-ess", "0", "--max-rhat", "1.2"}
	if generator != "" {
		args = append(args, "--generator", write("g.stan", generator))
	}
	if r = clitest.Run(t, append(args, flags...)...); r.Code != 2 {
		folder, err := run.Open(t.Context(), out)
		if err == nil {
			_, err = folder.Result(t.Context(), &result)
		}
		if err != nil {
			t.Fatal(err, r.Stderr)
		}
	}
	return r, result, out
}

func TestARightModelPassesAndAWrongOneIsToldWhy(t *testing.T) {
	for _, c := range []struct{ name, model, generator, meaning string }{
		{"right", "b ~ normal(0, 1); s ~ lognormal(0, 1); y ~ normal(b * x, s);", generator, ""},
		{"its own", "b ~ normal(0, 1); s ~ lognormal(0, 1); y ~ normal(b * x, s);", "", ""},
		{"a bound that cuts off a share that varies", "b ~ normal(0, 1); s ~ normal(2 * b, 1); y ~ normal(b * x, 0.5 + s);", "", ""},
		{"a small scale", "b ~ normal(0, 1); s ~ lognormal(0, 1); y ~ normal(b * x, 0.6 * s);", generator, "s: The posterior is too high"},
		{"no Jacobian", "b ~ normal(0, 1); log(s) ~ normal(0, 1); y ~ normal(b * x, s);", generator, "s: The posterior is too high"},
		{"data counted often", "b ~ normal(0, 1); s ~ lognormal(0, 1); target += 4 * normal_lpdf(y | b * x, s);", generator, "b: The posterior is too narrow"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, result, out := check(t, head+"model {"+c.model+"}", c.generator)
			page, _ := os.ReadFile(filepath.Join(out, "report.html"))
			if right := c.meaning == ""; result.Calibrated != right || (r.Code == 0) != right || !strings.Contains(r.Stderr, c.meaning) ||
				len(result.Variables) != 3 || !strings.Contains(string(page), "ECDF difference") {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestContractionAndCoverageMatchTheClosedForm(t *testing.T) {
	const model = `data { int N; vector[N] x; array[N] real y; } parameters { real b; int<lower=0, upper=1> coin; }
		transformed parameters { real twice = 2 * b; } model { b ~ normal(0, 1); y ~ normal(b * x, 1); }`
	r, result, _ := check(t, model, "", "--set", "fits=300", "--variables", "coin,twice")
	if !result.Calibrated || len(result.Variables) != 3 {
		t.Fatalf("got %+v", r)
	}
	for i, want := range []float64{0, 1 - 1/(1+2.25)} {
		if v := result.Variables[i]; math.Abs(float64(v.Contraction)-want) > 0.08 || math.Abs(v.Coverage90-0.9) > 0.06 {
			t.Errorf("got %+v, want a contraction of %v", v, want)
		}
	}
}

func TestAModelThatCannotSimulateItsDataIsRefused(t *testing.T) {
	for want, model := range map[string]string{
		"also a predictor": "b ~ normal(0, 1); s ~ exponential(1); y[1] ~ normal(0, s); y[2:N] ~ normal(b * y[1:N - 1], s);",
		"in a prior":       "b ~ normal(0, sd(y)); s ~ exponential(1); y ~ normal(b * x, s);",
		"has more terms":   "b ~ normal(0, 1); s ~ exponential(1); y ~ normal(b * x, s); target += 2 * normal_lpdf(x | b, 1);",
		"improper prior":   "s ~ exponential(1); y ~ normal(b * x, s);",
		"y[3]":             "b ~ normal(0, 1); s ~ exponential(1); y[1:2] ~ normal(b, s);",
		"--generator":      "b ~ normal(0, 1); s ~ exponential(1); target += -dot_self(y - b);",
	} {
		if r, _, _ := check(t, head+"model {"+model+"}", ""); r.Code != 2 || !strings.Contains(r.Stderr, want) {
			t.Errorf("want %q, got %+v", want, r)
		}
	}
}
