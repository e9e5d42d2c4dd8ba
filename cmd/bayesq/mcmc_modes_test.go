package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// twoRoots has a flat prior, and modes at -1 and 7 whose masses are in the ratio of their widths: 2 to 1.
// The integer tells them apart.
const twoRoots = `parameters { real x; int<lower=0, upper=1> far; }
model { if (far) target += -2 * square(x - 7) * 100; else target += -0.5 * square(x + 1) * 100; }`

func TestModesAreFoundAndWeighedByDefault(t *testing.T) {
	f := newFit(t)
	wantPrinted(t, f.sample(0, twoRoots), "Found 2 modes", "tempering")
	r := f.result()
	if !r.Converged || !r.Tempered || len(r.Modes) != 2 || len(r.Chains) != 4 {
		t.Fatalf("%+v", r)
	}
	for i, want := range []struct{ mass, x float64 }{{2.0 / 3, -1}, {1.0 / 3, 7}} {
		wantWithin(t, "a mass", float64(r.Modes[i].Mass), want.mass, 4*float64(r.Modes[i].MCSE))
		wantWithin(t, "its error", float64(r.Modes[i].MCSE), 0, 0.01)
		wantWithin(t, "a place", float64(r.Modes[i].At["x"]), want.x, 0.02)
	}
	wantWithin(t, "the share of the draws", f.row("far").Mean, float64(r.Modes[1].Mass), 1e-12)
	summary := clitest.OK(t, "mcmc", "summary", f.dir)
	wantPrinted(t, summary.Stdout+summary.Stderr, "has 2 modes")
	wantPrinted(t, string(f.bytes("report.html")), "has 2 modes")
}

func TestNUTSOrInitMeansPlainChains(t *testing.T) {
	const model = `parameters { real x; } model { 7 ~ normal(x^2 - 6 * x, 0.5); }`
	for _, args := range [][]string{{"--sampler", "nuts"}, {"--init", "1"}} {
		f := newFit(t)
		f.sample(0, model, args...)
		if r := f.result(); r.Tempered || r.Modes != nil || math.Abs(f.row("x").Mean+1) > 0.1 {
			t.Errorf("%v: %+v", args, r)
		}
	}
}

func TestRelabellingsAreCalledThat(t *testing.T) {
	for name, model := range map[string]string{
		"a vector": `parameters { vector[2] m; } model { m ~ normal(0, 5); for (y in {-3, -3, 3, 3}) target += log_sum_exp(-2 * square(y - m)); }`,
		"scalars":  `parameters { real a; real b; } model { [a, b] ~ normal(0, 5); for (y in {-3, -3, 4, 4}) target += log_sum_exp(-2 * square(y - [a, b])); }`,
	} {
		f := newFit(t)
		f.sample(0, model)
		if r := f.result(); len(r.Modes) != 2 || r.Modes[1].RelabellingOf != 1 || math.Abs(float64(r.Modes[0].Mass)-0.5) > 0.04 {
			t.Errorf("%s: %+v", name, r.Modes)
		}
		wantPrinted(t, string(f.bytes("report.html")), "only relabellings")
	}
}

func TestTemperedDrawsDoNotDependOnWorkersRoundsOrKills(t *testing.T) {
	args := []string{"--sampler", "tempered", "--chains", "2", "--ladders", "3", "--thin", "3", "--max-rhat", "2", "--min-ess", "0"}
	with := func(more ...string) []string { return append(more, args...) }
	once, extended, killed := newFit(t), newFit(t), newFit(t)
	once.sample(0, twoRoots, with("--draws", "2500", "--workers", "1")...)

	// The first run ends in the midst of a ladder's turn.
	extended.sample(0, twoRoots, with("--draws", "500", "--workers", "3", "--checkpoint-every", "2ms")...)
	extended.sample(0, twoRoots, with("--draws", "2500", "--workers", "3")...)
	once.sameDraws(extended)
	if a, b := once.result().GradientEvaluations, extended.result().GradientEvaluations; a != b {
		t.Errorf("%d gradients in one run, and %d in two", a, b)
	}

	process := clitest.Start(t, with("mcmc", "sample", killed.input("model.stan", twoRoots), "-o", killed.dir, "--seed", "1", "--draws", "2500", "--checkpoint-every", "2ms")...)
	clitest.Eventually(t, "a checkpoint of a second ladder", func() bool {
		entries, _ := os.ReadDir(filepath.Join(killed.dir, ".bayesq", "journal"))
		for _, entry := range entries {
			if strings.Contains(entry.Name(), "draws-335-") {
				return true
			}
		}
		return false
	})
	process.Kill()
	process.Wait()
	killed.sample(0, twoRoots, with("--draws", "2500")...)
	once.sameDraws(killed)
}
