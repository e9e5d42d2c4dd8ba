//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/tablefile"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// storedDir has the inputs of some small jobs, and a folder of their runs for each release that changed a format.
const storedDir = "testdata/stored"

// Every later version must read and resume what a release wrote. It may sample and search otherwise,
// so these tests demand that stored work is kept exactly, and only that the rest is right.
func TestStoredRuns(t *testing.T) {
	if *record != "" && !t.Run("record", func(t *testing.T) { recordRuns(t, *record) }) {
		return
	}
	checkStoredRuns(t, map[string]func(storedRun){
		"mcmc": checkFinishedMCMC, "mcmc-interrupted": checkInterruptedMCMC, "mcmc-in-warmup": checkMCMCInWarmup,
		"bo": checkFinishedStudy, "bo-interrupted": checkInterruptedStudy, "bo-by-hand": checkStudyByHand,
		"ngram": checkStoredNGram, "naive-bayes": checkStoredNaiveBayes,
	})
}

// checkStoredRuns checks the run of each name, in every release that has one.
func checkStoredRuns(t *testing.T, checks map[string]func(storedRun)) {
	for name, check := range checks {
		runs, _ := filepath.Glob(storedDir + "/v*/" + name)
		if len(runs) == 0 {
			t.Fatalf("no release has stored the run %s", name)
		}
		for _, stored := range runs {
			t.Run(filepath.Base(filepath.Dir(stored))+"/"+name, func(t *testing.T) {
				t.Parallel()
				s := openStoredRun(t, stored)
				s.ok("report", s.out, "-o", s.path("report.html"))
				check(s)
			})
		}
	}
}

func TestARunOfALaterFormatIsRefused(t *testing.T) {
	s := openStoredRun(t, storedDir+"/v0.1.0/mcmc")
	for _, name := range []string{run.ResultFile, ".bayesq/run.json"} {
		failOn(t, os.WriteFile(filepath.Join(s.out, name), []byte(`{"format_version": 1000}`), 0o666))
	}
	expectExit(t, clitest.Run(t, "mcmc", "summary", s.out), 2, "newer release")
	expectExit(t, clitest.Run(t, "run", s.path("mcmc.yaml"), "-o", s.out), 2, "newer release")
}

// A storedRun is a copy of one, beside a copy of its inputs.
type storedRun struct {
	*testing.T
	dir, out string
}

func copyStoredInputs(t *testing.T) string {
	dir := t.TempDir()
	failOn(t, os.CopyFS(dir, os.DirFS(storedDir+"/inputs")))
	return dir
}

func openStoredRun(t *testing.T, stored string) storedRun {
	dir := copyStoredInputs(t)
	s := storedRun{t, dir, filepath.Join(dir, "runs", "stored")}
	failOn(t, os.CopyFS(s.out, os.DirFS(stored)))
	return s
}

func (s storedRun) path(name string) string { return filepath.Join(s.dir, name) }

func (s storedRun) ok(args ...string) string {
	s.Helper()
	return clitest.OK(s, args...).Stdout
}

// decode runs a command for its JSON.
func (s storedRun) decode(into any, args ...string) {
	s.Helper()
	failOn(s.T, json.Unmarshal([]byte(s.ok(append(args, "--format", "json")...)), into))
}

func (s storedRun) wantStatus(want run.Status) {
	s.Helper()
	if status := statusAt(s.T, s.out); status != want {
		s.Fatalf("the run is %s, want %s", status, want)
	}
}

// wantNothingToDo gives the job's command again.
func (s storedRun) wantNothingToDo(job string) {
	s.Helper()
	expectExit(s.T, clitest.Run(s, "run", s.path(job), "-o", s.out), 0, "already complete")
}

// resume runs the job to its end. Blobs are named after the attempt that wrote them, so work done again would replace them.
func (s storedRun) resume(job string, flags ...string) {
	s.Helper()
	before := keptBlobs(s.T, s.out)
	expectExit(s.T, clitest.Run(s, append([]string{"run", s.path(job), "-o", s.out}, flags...)...), 0, "Resuming")
	s.wantStatus(run.Complete)
	for _, name := range before {
		if _, err := os.Stat(name); err != nil {
			s.Errorf("stored work was thrown away: %v", err)
		}
	}
}

func keptBlobs(t *testing.T, out string) []string {
	names, err := filepath.Glob(filepath.Join(out, ".bayesq", "blobs", "*", "kept", "*"))
	failOn(t, err)
	return names
}

// chains holds draws by column, and then by chain.
type chains map[string][2][]float64

func (s storedRun) draws() chains {
	s.Helper()
	t, err := tablefile.Load(s.Context(), filepath.Join(s.out, "draws.parquet"))
	failOn(s.T, err)
	floats := func(name string) []float64 {
		column, err := t.Column(name)
		failOn(s.T, err)
		values, err := column.Floats()
		failOn(s.T, err)
		return values
	}
	all, ids := chains{}, floats(".chain")
	for _, name := range []string{"lp__", "stepsize__", "mu[1]", "mu[2]", "pair[1]", "pair[2]", "coin", "gap"} {
		var byChain [2][]float64
		for row, x := range floats(name) {
			byChain[int(ids[row])-1] = append(byChain[int(ids[row])-1], x)
		}
		all[name] = byChain
	}
	return all
}

// wantDraws demands that each chain starts with the stored draws, and goes on to n with new ones from the exact posterior.
func (s storedRun) wantDraws(stored chains, n int) {
	s.Helper()
	added := map[string][]float64{}
	for name, byChain := range s.draws() {
		for chain, values := range byChain {
			kept := stored[name][chain]
			if len(values) != n || !slices.Equal(values[:len(kept)], kept) {
				s.Fatalf("chain %d has %d draws of %s, want %d that start with the %d stored", chain+1, len(values), name, n, len(kept))
			}
			added[name] = append(added[name], values[len(kept):]...)
		}
	}
	const precision = 4 + 1/100.0 // of four observations and the prior
	for name, exact := range map[string]struct{ mean, variance float64 }{
		"mu[1]": {8 / precision, 1 / precision}, "gap": {16 / precision, 2 / precision}, "pair[2]": {0, 1.01}, "coin": {0.3, 0.21},
	} {
		mean, sd := stat.MeanStdDev(added[name], nil)
		// Five standard errors, if half the draws count.
		tolerance := 5 * math.Sqrt(exact.variance/float64(len(added[name])/2))
		wantWithin(s.T, "the mean of "+name, mean, exact.mean, tolerance)
		wantWithin(s.T, "the standard deviation of "+name, sd, math.Sqrt(exact.variance), tolerance)
	}
}

// readDraws tries every command that reads draws, and compares the answers with draws.parquet.
func (s storedRun) readDraws(stored chains) {
	s.Helper()
	gap := slices.Concat(stored["gap"][0], stored["gap"][1])
	type row struct {
		Variable, Label string
		Mean            float64
	}
	summarize := func(paths ...string) (rows []row) {
		r := clitest.Run(s, append([]string{"mcmc", "summary", "--variables", "mu,gap", "--format", "json"}, paths...)...)
		if json.Unmarshal([]byte(r.Stdout), &rows) != nil || len(rows) != 3 || r.Code != 0 && r.Code != 3 {
			s.Fatalf("the summary of %v is %+v", paths, r)
		}
		wantWithin(s.T, "the mean of gap", rows[2].Mean, stat.Mean(gap, nil), 1e-5)
		return rows
	}
	if label := summarize(s.out)[1].Label; label != "mu[birch]" {
		s.Errorf("mu[2] is labelled %q", label)
	}
	s.ok("mcmc", "export", s.out, s.path("csv"))
	summarize(s.path("csv/chain-1.csv"), s.path("csv/chain-2.csv"))

	var answer struct{ Probability float64 }
	s.decode(&answer, "mcmc", "prob", s.out, "gap > 4")
	above := slices.DeleteFunc(slices.Clone(gap), func(x float64) bool { return x <= 4 })
	wantWithin(s.T, "P(gap > 4)", answer.Probability, float64(len(above))/float64(len(gap)), 1e-12)

	wantPrinted(s.T, s.ok("mcmc", "ppc", s.out, "--by", "group"), "birch", "y ~ normal(mu[group], 1)")
	wantPrinted(s.T, s.ok("mcmc", "compare", s.out), "over 8 observations")
	var predicted []row
	failOn(s.T, os.WriteFile(s.path("new.csv"), []byte("group\nbirch\n"), 0o666))
	s.decode(&predicted, "mcmc", "predict", s.out, "--data", s.path("new.csv"), "--observed", "y", "-o", s.path("predictions"))
	wantWithin(s.T, "the prediction for birch", predicted[0].Mean, 6, 0.8)
}

func checkFinishedMCMC(s storedRun) {
	stored := s.draws()
	s.readDraws(stored)
	s.wantNothingToDo("mcmc.yaml")
	s.resume("mcmc.yaml", "--set", "draws=500")
	s.wantDraws(stored, 500)
}

func checkInterruptedMCMC(s storedRun) {
	s.wantStatus(run.Partial)
	stored := s.draws()
	if n := len(stored["gap"][1]); n == 0 || n > 200 || len(keptBlobs(s.T, s.out)) == 0 {
		s.Fatalf("the run was not interrupted early in its sampling: it has %d draws a chain", n)
	}
	s.readDraws(stored)
	s.resume("mcmc.yaml", longSampling...)
	s.wantDraws(stored, 300)
}

func checkMCMCInWarmup(s storedRun) {
	s.wantStatus(run.Partial)
	if r := clitest.Run(s, "mcmc", "summary", s.out); r.Code != 2 || len(keptBlobs(s.T, s.out)) == 0 {
		s.Fatalf("the run was not interrupted in its warm-up: %+v", r)
	}
	s.resume("mcmc.yaml", longWarmup...)
	s.wantDraws(nil, 300)
}

type storedTrial struct {
	Trial          int
	State, Started string
	Value          float64
	X              float64 `json:"params_x"`
	Shape          string  `json:"params_shape"`
	Twice          float64 `json:"metrics_twice"`
}

// announcement is the first line that trial.sh prints.
func (t storedTrial) announcement() string { return fmt.Sprintln("trying", t.X, t.Shape) }

// trials demands n trials, of which the first are the given ones, and each with the outcome that trial.sh gives.
func (s storedRun) trials(first []storedTrial, n int) (all []storedTrial) {
	s.Helper()
	s.decode(&all, "bo", "trials", s.out)
	if len(all) != n || !slices.Equal(all[:len(first)], first) {
		s.Fatalf("want %d trials that start with\n%+v\ngot\n%+v", n, first, all)
	}
	least, tried := math.Inf(1), map[storedTrial]bool{}
	for i, trial := range all {
		point := storedTrial{X: trial.X, Shape: trial.Shape}
		if trial.Trial != i+1 || tried[point] || (trial.State == "failed") != (trial.Trial == 2) {
			s.Errorf("trial %d is %+v", i+1, trial)
		}
		tried[point] = true
		if trial.State != "failed" {
			wantWithin(s.T, "a trial's value", trial.Value, (trial.X-0.3)*(trial.X-0.3), 1e-8)
			wantWithin(s.T, "a trial's metric", trial.Twice, 2*trial.X, 1e-8)
			least = min(least, trial.Value)
		}
	}
	var best struct{ Value float64 }
	s.decode(&best, "bo", "best", s.out)
	wantWithin(s.T, "the best value", best.Value, least, 0)
	wantPrinted(s.T, s.ok("bo", "logs", s.out, "1"), all[0].announcement())
	return all
}

func checkFinishedStudy(s storedRun) {
	stored := s.trials(nil, 8)
	s.wantNothingToDo("bo.yaml")
	s.resume("bo.yaml", "--set", "trials=10")
	s.trials(stored, 10)

	var asHistory []storedTrial
	s.ok("run", s.path("bo.yaml"), "-o", s.path("next"), "--set", "trials=1", "--set", "history="+filepath.Join(s.out, "trials.parquet"))
	s.decode(&asHistory, "bo", "trials", s.path("next"))
	if len(asHistory) != 11 {
		s.Errorf("with the study as its history, another has %+v", asHistory)
	}
}

func checkInterruptedStudy(s storedRun) {
	s.wantStatus(run.Partial)
	stored, cutShort := s.trials(nil, 5), s.ok("bo", "logs", s.out, "6")
	s.resume("bo.yaml")
	again := s.trials(stored, 8)[5]
	wantPrinted(s.T, cutShort, again.announcement())
}

func checkStudyByHand(s storedRun) {
	var stored, all []storedTrial
	s.decode(&stored, "bo", "trials", s.out)
	s.ok("bo", "tell", s.out, "3", "2.5")
	s.ok("bo", "ask", s.out)
	s.decode(&all, "bo", "trials", s.out)
	if len(stored) != 3 || len(all) != 4 || stored[0].Value != 7.5 || stored[1].State != "failed" || !slices.Equal(all[:2], stored[:2]) ||
		all[2].X != stored[2].X || all[2].Value != 2.5 || all[3].State != "running" {
		s.Errorf("the study had\n%+v\nand now has\n%+v", stored, all)
	}
}

func checkStoredNGram(s storedRun) {
	corpus, fresh, again := s.path("corpus.txt"), s.path("fresh"), s.path("again")
	s.ok("run", s.path("ngram.yaml"), "-o", fresh)
	s.ok("ngram", "train", "--from", s.out, "-o", again)
	for _, query := range [][]string{
		{"score", corpus, "--words"}, {"next", "The Cat"}, {"generate", "--temperature", "0"}, {"rerank", corpus}, {"correct", corpus}, {"top"},
	} {
		var want, got, fromCounts any
		for model, into := range map[string]*any{fresh: &want, s.out: &got, again: &fromCounts} {
			s.decode(into, slices.Concat([]string{"ngram", query[0], model}, query[1:])...)
		}
		if diff := cmp.Diff([]any{want, want}, []any{got, fromCounts}, cmpopts.EquateApprox(0, 1e-5)); diff != "" {
			s.Errorf("%s differs between a new model and the stored one, or one from its counts:\n%s", query[0], diff)
		}
	}
	wantPrinted(s.T, s.ok("ngram", "export", s.out, "--as", "counts"), "\nthe cat\t3\n", "\nthe cat sat\t2\n")
	wantPrinted(s.T, s.ok("ngram", "filter", s.out, corpus, "--max-perplexity", "100"), "A dog saw a cat\n")

	s.wantNothingToDo("ngram.yaml")
	s.resume("ngram.yaml", "--set", "arpa=true")
	var models []struct{ Perplexity float64 }
	s.decode(&models, "ngram", "perplexity", fresh, s.out, filepath.Join(s.out, "model.arpa"), "--text", corpus)
	wantWithin(s.T, "the perplexity", models[1].Perplexity, models[0].Perplexity, 1e-4)
	wantWithin(s.T, "the perplexity of the ARPA file", models[2].Perplexity, models[0].Perplexity, 1e-4)
}

func checkStoredNaiveBayes(s storedRun) {
	// Of the 11 words, spam has win twice among 6, and ham never among 10. Lengths have means 4 and 6, and variances 1 and 8/3.
	spam := 2.0 / 5 * (2 + 1) / (6 + 11) * (2 + 1) / (2 + 2) * math.Exp(-0.5)
	ham := 3.0 / 5 * (0 + 1) / (10 + 11) * (1 + 1) / (3 + 2) * math.Exp(-0.5*3/8) / math.Sqrt(8.0/3)
	failOn(s.T, os.WriteFile(s.path("new.csv"), []byte("message,sender,length\nwin,stranger,5\n"), 0o666))
	var rows []struct{ Probabilities map[string]float64 }
	s.decode(&rows, "bayes", "classify", s.out, s.path("new.csv"))
	wantWithin(s.T, "P(spam)", rows[0].Probabilities["spam"], spam/(spam+ham), 1e-7)
	s.wantNothingToDo("naive-bayes.yaml")
}
