//go:build unix

package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/tablefile"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// These runs hold what the first release had not: searches for modes, ladders, centrings, relabellings, restarts,
// approximations and jobs of many fits.
func TestStoredRunsOfLaterSamplers(t *testing.T) {
	if *record != "" && !t.Run("record", func(t *testing.T) { recordSamplers(t, *record) }) {
		return
	}
	checkStoredRuns(t, map[string]func(storedRun){
		"tempered": checkTempered, "tempered-interrupted": checkInterruptedTempering,
		"centred": checkCentred, "centred-in-warmup": checkCentringInWarmup, "restarted": checkRestarted, "pathfinder": checkPathfinder,
		"by-group-interrupted": checkInterruptedGroups, "calibration": checkCalibration, "refitted": checkRefits,
	})
}

// The settings that make those jobs last long enough to be interrupted.
var (
	longTempering = []string{"--set", "draws=1000", "--set", "thin=5"}
	longCentring  = []string{"--set", "warmup=8000", "--set", "save_warmup=true", "--set", "draws=30000", "--set", "thin=150"}
	longGroups    = []string{"--set", "draws=400000", "--set", "thin=4000"}
)

func recordSamplers(t *testing.T, release string) {
	target, dir := beginRecording(t, release)
	for _, job := range []string{"tempered", "centred", "restarted", "pathfinder", "calibration", "refitted"} {
		clitest.OK(t, "run", job+".yaml")
	}
	clitest.OK(t, "mcmc", "compare", "runs/refitted", "--folds", "2")
	hasBlobs := func(part string, least int) func(string) bool {
		return func(out string) bool {
			return len(slices.DeleteFunc(keptBlobs(t, out), func(name string) bool { return !strings.Contains(name, part) })) >= least
		}
	}
	often := []string{"--set", "checkpoint_every=10ms", "--workers", "2"}
	interruptWhen(t, "tempered.yaml", "runs/tempered-interrupted", slices.Concat(longTempering, often), hasBlobs("draws-1-500", 2))
	interruptWhen(t, "centred.yaml", "runs/centred-in-warmup", slices.Concat(longCentring, often), hasBlobs("chain", 1))
	interruptWhen(t, "by-group.yaml", "runs/by-group-interrupted", slices.Concat(longGroups, often), hasBlobs("chain", 4))
	keepRecorded(t, target, dir)
}

func (s storedRun) column(file, name string) []float64 {
	s.Helper()
	t, err := tablefile.Load(s.Context(), filepath.Join(s.out, file))
	failOn(s.T, err)
	column, err := t.Column(name)
	failOn(s.T, err)
	values, err := column.Floats()
	failOn(s.T, err)
	return values
}

// wantMoments allows five standard errors, if half the values count.
func (s storedRun) wantMoments(name string, values []float64, mean, variance float64) {
	s.Helper()
	gotMean, sd := stat.MeanStdDev(values, nil)
	tolerance := 5 * math.Sqrt(variance/float64(len(values)/2))
	wantWithin(s.T, "the mean of "+name, gotMean, mean, tolerance)
	wantWithin(s.T, "the standard deviation of "+name, sd, math.Sqrt(variance), tolerance)
}

// wantShapes demands n draws of shapes.stan that start with the stored values of x, and go on from the exact posterior.
func (s storedRun) wantShapes(stored []float64, n int, far float64) {
	s.Helper()
	if x := s.column("draws.parquet", "x"); len(x) != n || !slices.Equal(x[:len(stored)], stored) {
		s.Fatalf("there are %d draws, want %d that start with the %d stored", len(x), n, len(stored))
	}
	for name, exact := range map[string]struct{ mean, variance float64 }{
		"x": {0.3 * far, 1 + 0.21*far*far}, "log_scale": {0, 2.25}, "standard": {0, 1}, "pair[1]": {0, 37}, "heads": {0.9, 0.63},
	} {
		s.wantMoments(name, s.column("draws.parquet", name)[len(stored):], exact.mean, exact.variance)
	}
}

type storedResult struct {
	Tempered bool
	Modes    []struct {
		RelabellingOf int `json:"relabelling_of"`
	}
	Restarts []struct{ Divergences int }
}

func (s storedRun) result() (r storedResult) {
	failOn(s.T, json.Unmarshal([]byte(readFile(s.T, s.out, run.ResultFile)), &r))
	return r
}

// remove deletes the files of the run that match some patterns.
func (s storedRun) remove(patterns ...string) {
	s.Helper()
	for _, pattern := range patterns {
		names, _ := filepath.Glob(filepath.Join(s.out, pattern))
		if len(names) == 0 {
			s.Fatalf("the run has no %s", pattern)
		}
		for _, name := range names {
			failOn(s.T, os.Remove(name))
		}
	}
}

// wantRemade demands that a result which is lost is made again from the journal, just as it was.
func (s storedRun) wantRemade(job, file, column string) []float64 {
	s.Helper()
	stored := s.column(file, column)
	s.remove(file)
	s.resume(job)
	if again := s.column(file, column); !slices.Equal(again, stored) {
		s.Errorf("%s had %v, and now has %v", file, stored, again)
	}
	return stored
}

func checkTempered(s storedRun) {
	// As if it had stopped at the end of the search, whose parts are otherwise never read again.
	searched := openStoredRun(s.T, s.out)
	searched.remove(".bayesq/journal/modes-survey.*", ".bayesq/journal/chain-*", "draws.parquet", run.ResultFile)
	searched.ok("run", searched.path("tempered.yaml"), "-o", searched.out)
	searched.wantShapes(nil, 60, 15)

	stored := s.column("draws.parquet", "x")
	wantPrinted(s.T, s.ok("mcmc", "summary", s.out), "4 modes")
	s.wantNothingToDo("tempered.yaml")
	s.resume("tempered.yaml", "--set", "draws=2000")
	s.wantShapes(stored, 200, 15)
	if r := s.result(); !r.Tempered || len(r.Modes) != 4 {
		s.Errorf("the longer run has %+v", r)
	}
}

func checkInterruptedTempering(s storedRun) {
	s.wantStatus(run.Partial)
	stored := s.column("draws.parquet", "x")
	if len(stored) == 0 || len(stored) >= 100 {
		s.Fatalf("the run was not interrupted within its first turn: it has %d draws", len(stored))
	}
	s.resume("tempered.yaml", longTempering...)
	s.wantShapes(stored, 200, 15)
}

func checkCentred(s storedRun) {
	stored := s.column("draws.parquet", "x")
	s.resume("centred.yaml", "--set", "draws=4000")
	s.wantShapes(stored, 400, 0)
	if r := s.result(); r.Tempered || len(r.Modes) != 2 || r.Modes[1].RelabellingOf != 1 {
		s.Errorf("the longer run has %+v", r)
	}
}

func checkCentringInWarmup(s storedRun) {
	s.wantStatus(run.Partial)
	if r := clitest.Run(s, "mcmc", "summary", s.out); r.Code != 2 || len(keptBlobs(s.T, s.out)) == 0 {
		s.Fatalf("the run was not interrupted in its warm-up: %+v", r)
	}
	s.resume("centred.yaml", longCentring...)
	s.wantShapes(nil, 200, 0)
}

func checkRestarted(s storedRun) {
	restarts := s.result().Restarts
	// A standard normal below 1, but for the little that passes the wall.
	s.wantMoments("x", s.wantRemade("restarted.yaml", "draws.parquet", "x"), -0.28, 0.63)
	if len(restarts) == 0 || !slices.Equal(s.result().Restarts, restarts) {
		s.Errorf("the run had the restarts %v, and now has %v", restarts, s.result().Restarts)
	}
}

func checkPathfinder(s storedRun) {
	const precision = 8 + 1/100.0
	s.wantMoments("mu", s.wantRemade("pathfinder.yaml", "draws.parquet", "mu"), 32/precision, 1/precision)
}

func checkInterruptedGroups(s storedRun) {
	const precision = 4 + 1/100.0
	s.wantStatus(run.Partial)
	if len(keptBlobs(s.T, s.out)) == 0 {
		s.Fatal("the run has no checkpoints")
	}
	s.resume("by-group.yaml", longGroups...)
	s.wantMoments("mu of ash", s.column("draws/part-001.parquet", "mu"), 8/precision, 1/precision)
	s.wantMoments("mu of birch", s.column("draws/part-002.parquet", "mu"), 24/precision, 1/precision)
}

func checkCalibration(s storedRun) {
	if ranks := s.wantRemade("calibration.yaml", "ranks.parquet", "rank"); len(ranks) != 2*20 {
		s.Errorf("there are %d ranks", len(ranks))
	}
}

func checkRefits(s storedRun) {
	expectExit(s.T, clitest.Run(s, "mcmc", "compare", s.out, "--folds", "2"), 0, "already complete")
	s.out = filepath.Join(s.out, "refits", "2-folds")
	s.wantRemade("runs/stored/refits/2-folds/job.yaml", "points.parquet", "elpd")
}
