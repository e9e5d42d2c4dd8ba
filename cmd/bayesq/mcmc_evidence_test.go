package main

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const coinProgram = `data { int n; int k; real a; } parameters { real<lower=0, upper=1> p; } model { p ~ beta(a, a); k ~ binomial(n, p); }`

func TestEvidenceWeighsModelsOfTheSameData(t *testing.T) {
	t.Parallel()
	coin := func(exit int, data string, flags ...string) fit {
		f := newFit(t)
		f.sample(exit, coinProgram, append(flags, "--data", f.input("coin.json", data))...)
		return f
	}
	flat := coin(0, `{"n": 4, "k": 1, "a": 1}`)
	unconverged := coin(3, `{"n": 4, "k": 1, "a": 2}`, "--sampler", "metropolis", "--draws", "20")
	r := clitest.OK(t, "mcmc", "evidence", flat.dir, unconverged.dir, "--format", "json")
	wantPrinted(t, r.Stderr, "The draws of "+unconverged.dir+" are too few", "k ~ binomial(n, p)")
	var rows []struct {
		Log             float64 `json:"log_evidence"`
		SE, Probability float64
	}
	failOn(t, json.Unmarshal([]byte(r.Stdout), &rows))
	wantWithin(t, "the evidence of beta(1, 1)", rows[0].Log, math.Log(7.0/35), 4*rows[0].SE)
	wantWithin(t, "the evidence of beta(2, 2)", rows[1].Log, math.Log(8.0/35), 4*rows[1].SE)
	wantWithin(t, "the first one's probability", rows[0].Probability, 7.0/15, 0.005)

	flat.refuses("only on the same data", "evidence", coin(0, `{"n": 4, "k": 2, "a": 1}`).dir)
	improper := newFit(t)
	improper.sample(0, knownScale, "--data", improper.input("y.csv", "y\n2\n3\n"))
	improper.refuses("improper prior on mu", "evidence")
}

func TestPriorOnlyGivesAPriorPredictiveCheck(t *testing.T) {
	t.Parallel()
	f := newFit(t)
	data := f.input("y.csv", "y\n40\n41\n42\n43\n")
	f.sample(0, `data { int N; vector[N] y; } parameters { real mu; } transformed parameters { real twice = 2 * mu; }
		model { mu ~ normal(1, 2); y ~ normal(twice, 1); }`, "--data", data, "--prior-only")
	f.posterior("twice", 2, 4)
	rows, prose := f.ask("ppc")
	wantWithin(t, "the median of the replicates' means", rows[0].Q50, 2, 0.5)
	wantPrinted(t, rows[0].Verdict+prose, "extreme", "the prior alone")
	_, prose = f.ask("summary")
	wantPrinted(t, prose, "of the prior alone")
	wantPrinted(t, readFile(t, f.dir, "report.html"), "of the prior alone", "Prior predictive check of y")
	f.refuses("without prior_only", "compare")
	f.refuses("without prior_only", "evidence")

	// Half of these rates give a count past 2³¹.
	vague := newFit(t)
	vague.sample(0, `data { array[2] int y; } parameters { real a; } model { a ~ normal(21.49, 10); y ~ poisson_log(a); }`,
		"--data", vague.input("counts.csv", "y\n1\n2\n"), "--prior-only")
	rows, prose = vague.ask("ppc")
	wantWithin(t, "the log of the median count", math.Log(rows[0].Q50), 21.49-6.745, 1)
	wantPrinted(t, prose, "of 4000 draws of the prior gave no replicate")
	newFit(t).sample(2, knownScale, "--data", data, "--prior-only")
}
