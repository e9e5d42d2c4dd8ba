//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

var record = flag.String("record", "", "first write this code's runs to testdata/stored/`RELEASE`")

// The settings that make mcmc.yaml last long enough to be interrupted, and still store little.
var (
	longSampling = []string{"--set", "draws=120000", "--set", "thin=400"}
	longWarmup   = []string{"--set", "warmup=20000", "--set", "save_warmup=true", "--set", "target_accept=0.9999", "--set", "draws=6000", "--set", "thin=20"}
)

// beginRecording returns the folder of a release, and moves to one of inputs outside any checkout.
// Runs are made there by relative paths, so that they say nothing of this machine.
func beginRecording(t *testing.T, release string) (target, dir string) {
	target, err := filepath.Abs(filepath.Join(storedDir, release))
	failOn(t, err)
	dir = copyStoredInputs(t)
	t.Chdir(dir)
	return target, dir
}

// recordRuns makes the stored runs of a release.
func recordRuns(t *testing.T, release string) {
	target, dir := beginRecording(t, release)
	for _, kind := range []string{"mcmc", "ngram", "bo", "naive-bayes"} {
		clitest.OK(t, "run", kind+".yaml")
	}
	clitest.OK(t, "bo", "ask", "runs/bo-by-hand", "--param", "x=float:0:1", "--count", "3", "--seed", "1")
	clitest.OK(t, "bo", "tell", "runs/bo-by-hand", "1", "7.5")
	clitest.OK(t, "bo", "tell", "runs/bo-by-hand", "2", "--failed")

	failOn(t, os.WriteFile("hold", nil, 0o666))
	interruptWhen(t, "bo.yaml", "runs/bo-interrupted", nil, func(string) bool {
		_, err := os.Stat("held")
		return err == nil
	})
	often := []string{"--set", "checkpoint_every=20ms", "--workers", "2"}
	interruptWhen(t, "mcmc.yaml", "runs/mcmc-interrupted", slices.Concat(longSampling, often), func(out string) bool {
		var chains []struct{ Draws int }
		listing := clitest.Run(t, "mcmc", "export", out, "csv", "--format", "json").Stdout
		return json.Unmarshal([]byte(listing), &chains) == nil && len(chains) == 2 && chains[0].Draws >= 30
	})
	interruptWhen(t, "mcmc.yaml", "runs/mcmc-in-warmup", slices.Concat(longWarmup, often), func(out string) bool {
		return len(keptBlobs(t, out)) >= 3
	})
	keepRecorded(t, target, dir)
}

// keepRecorded puts the runs that were made into the folder of a release, in place of any of their names.
func keepRecorded(t *testing.T, target, dir string) {
	runs, _ := filepath.Glob("runs/*")
	refits, _ := filepath.Glob("runs/*/refits/*")
	for _, out := range slices.Concat(runs, refits) {
		// The report is most of a run's bytes, and is made from the rest.
		folder, err := run.Open(t.Context(), out)
		failOn(t, err)
		failOn(t, folder.Remove(t.Context(), run.ReportFile))
	}
	for name, content := range filesUnder(t, "runs") {
		count := func(text string) int { return bytes.Count(content, []byte(text)) }
		if count(filepath.Base(filepath.Dir(dir))) > 0 || count(`"worker":`) > count(`"worker":"local"`) {
			t.Fatalf("%s names this machine or one of its folders", name)
		}
	}
	for _, out := range runs {
		failOn(t, os.RemoveAll(filepath.Join(target, filepath.Base(out))))
	}
	failOn(t, os.CopyFS(target, os.DirFS("runs")))
}

func interruptWhen(t *testing.T, job, out string, flags []string, ready func(out string) bool) {
	process := clitest.Start(t, append([]string{"run", job, "-o", out}, flags...)...)
	clitest.Eventually(t, "the moment to interrupt "+out, func() bool { return process.Exited() || ready(out) })
	process.Signal(os.Interrupt)
	expectExit(t, process.Wait(), 130)
}

func filesUnder(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	failOn(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}
