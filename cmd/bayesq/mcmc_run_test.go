package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func (f fit) sameDraws(other fit) {
	f.t.Helper()
	for _, name := range []string{"draws.parquet", sampling.SummaryFile} {
		if !bytes.Equal(f.bytes(name), other.bytes(name)) {
			f.t.Errorf("%s differs", name)
		}
	}
}

func TestDrawsDoNotDependOnWorkersOrCheckpoints(t *testing.T) {
	one := newFit(t)
	one.sample(0, "outputs", "--workers", "1")
	for _, args := range [][]string{
		{"--workers", "4"},
		{"--checkpoint-every", "200us"},
		{"--nats", clitest.StartCluster(t, 2).URL},
	} {
		other := newFit(t)
		other.sample(0, "outputs", args...)
		one.sameDraws(other)
	}
}

func TestMoreDrawsGiveWhatOneLongerRunWould(t *testing.T) {
	for _, sampler := range []string{"nuts", "hmc", "metropolis", "gibbs"} {
		once, twice := newFit(t), newFit(t)
		args := []string{"--sampler", sampler, "--thin", "3", "--max-rhat", "9", "--min-ess", "0", "--draws"}
		once.sample(0, "outputs", append(args, "500")...)
		twice.sample(0, "outputs", append(args, "200")...)
		twice.sample(0, "outputs", append(args, "500")...)
		once.sameDraws(twice)
		if a, b := once.result(), twice.result(); a.Draws != 167 || a.GradientEvaluations != b.GradientEvaluations {
			t.Errorf("%s: %d draws in %d evaluations, against %d", sampler, a.Draws, a.GradientEvaluations, b.GradientEvaluations)
		}
	}
}

func TestChainsGrowUntilTheCheckPasses(t *testing.T) {
	f := newFit(t)
	wantPrinted(t, f.sample(3, "outputs", "--min-ess", "9000", "--max-draws", "1500"), "effective sample size is below 9000")
	f.sample(0, "outputs", "--min-ess", "9000", "--max-draws", "64000")
	unbroken := newFit(t)
	unbroken.sample(0, "outputs", "--min-ess", "9000", "--max-draws", "64000")
	f.sameDraws(unbroken)
	if r := f.result(); !r.Converged || r.MinESSBulk < 9000 || r.Draws > 8000 {
		t.Errorf("ESS %v in %d draws", r.MinESSBulk, r.Draws)
	}
}

func TestAKilledRunCanBeReadAndResumesExactly(t *testing.T) {
	args := []string{"--sampler", "gibbs", "--chains", "2", "--draws", "60000", "--thin", "50", "--checkpoint-every", "10ms"}
	killed, unbroken := newFit(t), newFit(t)
	process := clitest.Start(t, append([]string{"mcmc", "sample", "testdata/mcmc/outputs.stan", "-o", killed.dir, "--seed", "1"}, args...)...)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		r := clitest.Run(t, "mcmc", "summary", killed.dir)
		if strings.Contains(r.Stderr, "The run is unfinished") {
			wantPrinted(t, r.Stdout, "m[2,1]")
			break
		}
		if r.Code != 2 || time.Now().After(deadline) {
			t.Fatalf("never saw the run in progress: %s", r.Stderr)
		}
	}
	process.Kill()
	process.Wait()
	if _, err := os.Stat(filepath.Join(killed.dir, "draws.parquet")); err == nil {
		t.Fatal("the run had finished when it was killed")
	}
	wantPrinted(t, killed.sample(0, "outputs", args...), "Resuming")
	unbroken.sample(0, "outputs", args[:8]...)
	killed.sameDraws(unbroken)
}

func TestAnInterruptedRunWarnsOfItsDivergences(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	f := newFit(t)
	process := clitest.Start(t, "mcmc", "sample", "testdata/mcmc/centred.stan", "--data", "../../configs/eight-schools.json",
		"-o", f.dir, "--seed", "1", "--chains", "1", "--step-size", "0.5", "--draws", "10000000", "--checkpoint-every", "10ms")
	clitest.Eventually(t, "a divergence", func() bool {
		r := clitest.Run(t, "mcmc", "summary", f.dir)
		return strings.Contains(r.Stderr, "draws diverged")
	})
	process.Signal(os.Interrupt)
	process.Wait()
	wantPrinted(t, strings.Join(f.result().Failures, "\n"), "diverged")
}

func TestOnlyANegligibleModeIsLeft(t *testing.T) {
	const model = `parameters { real x; } model { target += log_sum_exp(normal_lpdf(x | -50, 1) - %d, normal_lpdf(x | 50, 1)); }`
	once, twice, given, equal := newFit(t), newFit(t), newFit(t), newFit(t)
	args := []string{"--chains", "8", "--init-radius", "60", "--max-rhat", "1.05", "--min-ess", "0", "--draws"}
	minor := fmt.Sprintf(model, 30)
	wantPrinted(t, once.sample(0, minor, append(args, "300")...), "separate modes", "started again from the higher")
	once.posterior("x", 50, 1)
	twice.sample(0, minor, append(args, "200")...)
	twice.sample(0, minor, append(args, "300")...)
	once.sameDraws(twice)
	wantPrinted(t, given.sample(3, minor, append(args, "300", "--warmup", "200")...), "may be a minor mode")
	wantPrinted(t, equal.sample(3, fmt.Sprintf(model, 3), append(args, "300")...), "separate modes, and more draws will not help")
}

func TestDamagedDrawsAreSampledAgain(t *testing.T) {
	damaged, sound := newFit(t), newFit(t)
	damaged.sample(0, "outputs", "--draws", "1000")
	batches, _ := filepath.Glob(filepath.Join(damaged.dir, ".bayesq/blobs/*/kept/chain-2-*"))
	failOn(t, os.Truncate(batches[0], 100))
	damaged.sample(0, "outputs", "--draws", "1200")
	sound.sample(0, "outputs", "--draws", "1200")
	damaged.sameDraws(sound)
}

func TestColumnsOfTheDraws(t *testing.T) {
	all, some := newFit(t), newFit(t)
	all.sample(0, "outputs", "--warmup", "150", "--draws", "1000")
	some.sample(0, "outputs", "--warmup", "150", "--draws", "1000", "--thin", "2", "--variables", "m,noise", "--exclude", "m[1,1]", "--save-warmup", "--max-rhat", "1.05")
	head := strings.Fields(".chain .iteration .draw lp__ accept_stat__ stepsize__ treedepth__ n_leapfrog__ divergent__ energy__")
	for file, tail := range map[*table.File]string{
		all.parquet("draws.parquet"):   "m[1,1] m[2,1] m[1,2] m[2,2] k total noise",
		some.parquet("draws.parquet"):  "m[2,1] m[1,2] m[2,2] noise",
		some.parquet("warmup.parquet"): "m[2,1] m[1,2] m[2,2] noise",
	} {
		if want := slices.Concat(head, strings.Fields(tail)); !slices.Equal(file.Names(), want) {
			t.Errorf("columns %v, want %v", file.Names(), want)
		}
	}
	if n := some.parquet("warmup.parquet").Len(); n != 4*75 || !all.parquet("draws.parquet").IsInt("k") {
		t.Errorf("%d rows of warm-up, or k is no integer", n)
	}
	noise := all.column("noise")
	for i, x := range some.column("noise") {
		if x != noise[2*i] {
			t.Fatalf("thinning changed draw %d", 2*i+1)
		}
	}
	if noise[0] == noise[1000] || all.column(".draw")[1000] != 1001 || all.column(".iteration")[1000] != 1 || all.column(".chain")[1000] != 2 {
		t.Error("the second chain does not start afresh at row 1001")
	}
}

func TestVerdicts(t *testing.T) {
	t.Run("separate modes", func(t *testing.T) {
		f := newFit(t)
		left, right := f.input("left.json", `{"x": -20}`), f.input("right.json", `{"x": 20}`)
		stderr := f.sample(3, "modes", "--draws", "500", "--init", left, "--init", right, "--init", right, "--init", left, "--exclude", "x")
		wantPrinted(t, stderr, "R-hat is above 1.01 for x", "in chains 1 and 4", "separate modes")
		if r := f.result(); r.Converged || r.Status != run.Complete {
			t.Errorf("%+v", r)
		}
	})
	t.Run("constants", func(t *testing.T) {
		f := newFit(t)
		f.sample(0, "constants")
		for _, name := range []string{"Omega[1,1]", "Omega[2,2]", "whole[1]", "sure", "seven", "never"} {
			wantPrinted(t, string(f.row(name).Verdict), "constant")
		}
		if r := f.result(); !r.Converged || len(r.Warnings) > 0 {
			t.Errorf("%+v", r)
		}
	})
	t.Run("a parameter that never moves", func(t *testing.T) {
		f := newFit(t)
		wantPrinted(t, f.sample(3, "modes", "--step-size", "1e9", "--init", "0", "--draws", "50"), "x never moved")
	})
	t.Run("one chain fails", func(t *testing.T) {
		f := newFit(t)
		good, bad := f.input("good.json", `{"x": 0}`), f.input("bad.json", `{"x": 99}`)
		stderr := f.sample(3, `parameters { real x; } model { if (x > 50) reject("too far: ", x); x ~ normal(0, 1); }`,
			"--chains", "3", "--init", good, "--init", bad, "--init", good)
		wantPrinted(t, stderr, "Chain 2 failed", "too far: 99")
		if r := f.result(); r.Converged || r.Status != run.Partial || !slices.Equal(slices.Compact(f.column(".chain")), []float64{1, 3}) {
			t.Errorf("%+v", r)
		}
		if r := clitest.Run(t, "mcmc", "summary", f.dir); r.Code != 3 {
			t.Errorf("mcmc summary exits with %d", r.Code)
		}
	})
	t.Run("the one init file is rejected", func(t *testing.T) {
		f := newFit(t)
		wantPrinted(t, f.sample(2, `parameters { real x; } model { 1 ~ exponential(x); }`, "--init", f.input("bad.json", `{"x": -1}`)), "bad.json: cannot start")
		wantPrinted(t, f.sample(2, `parameters { real x; } model { 1 ~ exponential(x); }`, "--init", f.input("1", `{"x": -1}`)), "1: cannot start")
	})
	t.Run("every chain fails", func(t *testing.T) {
		f := newFit(t)
		wantPrinted(t, f.sample(1, "parameters { real x; }\nmodel { x ~ normal(0, -1 - x^2); }"), "every chain failed", "model.stan:2:")
	})
	t.Run("no parameters", func(t *testing.T) {
		f := newFit(t)
		wantPrinted(t, f.sample(0, `generated quantities { real y = normal_rng(3, 2); int Y = 1; }`), "y and Y differ only in case")
		f.posterior("y", 3, 2)
	})
	t.Run("no outputs", func(t *testing.T) {
		wantPrinted(t, newFit(t).sample(2, "model {}"), "model.stan has nothing to sample")
	})
	t.Run("generated quantities that reject", func(t *testing.T) {
		f := newFit(t)
		wantPrinted(t, f.sample(0, `parameters { real x; } model { x ~ normal(0, 1); } generated quantities { int n = poisson_rng(x); }`), "generated quantities failed in")
	})
}

func TestBadMCMCInputStartsNothing(t *testing.T) {
	for want, args := range map[string][]string{
		`did you mean "noise"`:      {"--variables", "noize"},
		"missing.json":              {"--init", "missing.json"},
		"2 init files for 4 chains": {"--init", "a.json", "--init", "b.json"},
		"only to sampler: hmc":      {"--steps", "5"},
	} {
		f := newFit(t)
		wantPrinted(t, f.sample(2, "outputs", args...), want)
		if _, err := os.Stat(f.dir); err == nil {
			t.Errorf("%v left a run folder", args)
		}
	}
}

func TestExportedFilesSummariseAlike(t *testing.T) {
	f, dir := newFit(t), t.TempDir()
	f.sample(0, "outputs")
	clitest.OK(t, "mcmc", "export", f.dir, dir)
	exported, _ := filepath.Glob(filepath.Join(dir, "*.csv"))
	want := clitest.OK(t, "mcmc", "summary", f.dir, "--format", "json").Stdout
	wantPrinted(t, want, `"m[2,1]"`, `"q97_5"`, `"ess_bulk"`)
	for _, files := range [][]string{exported, {filepath.Join(f.dir, "draws.parquet")}} {
		if got := clitest.OK(t, append([]string{"mcmc", "summary", "--format", "json"}, files...)...).Stdout; got != want {
			t.Errorf("%v give\n%s\nwant\n%s", files, got, want)
		}
	}
	wantPrinted(t, clitest.OK(t, "mcmc", "summary", f.dir, "--level", "0.5", "--variables", "k,m[2,1]", "--format", "csv").Stdout, "q25,q50,q75", "\nk,", `"m[2,1]"`)
}

func TestCheckAndLogp(t *testing.T) {
	f := newFit(t)
	model := []string{"../../configs/coin.stan", "--data", "../../configs/coin.csv", "--format", "json"}
	wantPrinted(t, clitest.OK(t, append([]string{"mcmc", "check"}, model...)...).Stdout, `"dimensions"`)
	wantPrinted(t, clitest.OK(t, append([]string{"mcmc", "profile"}, model...)...).Stdout, `"coin.stan:`)
	for jacobian, flags := range [][]string{{"--no-jacobian"}, nil} {
		var got struct {
			LP       float64
			Gradient []float64
		}
		r := clitest.OK(t, slices.Concat([]string{"mcmc", "logp", "--at", f.input("at.json", `{"theta": 0.25}`)}, model, flags)...)
		failOn(t, json.Unmarshal([]byte(r.Stdout), &got))
		heads, tails := float64(67+jacobian), float64(33+jacobian)
		wantWithin(t, "lp", got.LP, heads*math.Log(0.25)+tails*math.Log(0.75), 1e-10)
		wantWithin(t, "the gradient", got.Gradient[0], heads*0.75-tails*0.25, 1e-10)
	}
	for want, args := range map[string][]string{
		"no value for theta": append([]string{"mcmc", "logp", "--at", f.input("empty.json", "{}")}, model...),
		"bad.stan:1:9":       {"mcmc", "check", f.input("bad.stan", "model { x ~ normal(0, 1); }")},
	} {
		r := clitest.Run(t, args...)
		wantPrinted(t, r.Stderr, want)
		if r.Code != 2 {
			t.Errorf("%v exits with %d", args, r.Code)
		}
	}
}
