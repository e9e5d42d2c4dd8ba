package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestARunHoldsWhatItsModelIncludes(t *testing.T) {
	t.Parallel()
	f, library := newFit(t), t.TempDir()
	writeFile(t, library, "mean.stan", "y ~ normal(mu, 1);\n#include /prior.stan\n")
	writeFile(t, library, "prior.stan", "mu ~ normal(0, 1000); // no newline")
	const model = "data { int N; vector[N] y; } parameters { real mu; } model {\n#include /mean.stan\n}"
	data := f.input("y.csv", "y\n2\n2.5\n3.5\n4\n")
	wantPrinted(t, f.sample(2, model, "--data", data), "include_paths")
	f.sample(0, model, "--data", data, "--include-paths", library)
	f.posterior("mu", 3, 0.5)

	for _, gone := range []string{library, filepath.Join(f.dir, ".bayesq")} {
		failOn(t, os.RemoveAll(gone))
	}
	clitest.OK(t, "mcmc", "check", filepath.Join(f.dir, "model.stan"), "--data", filepath.Join(f.dir, "data.json"))
	f.ask("ppc")
}

func TestMistakesEndARunAndRejectionsAreNamed(t *testing.T) {
	t.Parallel()
	const rare = "transformed data { vector[2] v = [1, 2]'; }\nparameters { real a; } model { a ~ std_normal(); if (a > 2.5) target += v[3]; }"
	wantPrinted(t, newFit(t).sample(2, rare), "model.stan:2:", "index 3 is out of range")

	f := newFit(t)
	path := f.input("m.stan", "parameters { real s; }\nmodel { s ~ normal(0.3, 1);\n0.5 ~ cauchy(0, s); }")
	r := clitest.Run(t, "mcmc", "sample", path, "--seed", "1", "--draws", "500", "--init", f.input("init.json", `{"s": 1}`), "-o", f.dir)
	wantPrinted(t, r.Stderr, "rejected a proposal", "m.stan:3:", "must be positive")
}

func TestAWorkerLoadsAModelWithinItsMemory(t *testing.T) {
	t.Parallel()
	c, f := clitest.StartCluster(t, 1, "--memory", "64M"), newFit(t)
	path := f.input("m.stan", "transformed data { vector[10000000] v = rep_vector(1, 10000000); }\nparameters { real mu; } model { mu ~ normal(v[1], 1); }")
	r := clitest.Run(t, "mcmc", "sample", path, "--chains", "1", "-o", f.dir, "--nats", c.URL, "--workers", "0")
	expectExit(t, r, 2, "cannot load the model")
	wantPrinted(t, r.Stderr, "m.stan:1:", "Raise --memory")
}

func TestStuckChainsInFilesHaveNotConverged(t *testing.T) {
	t.Parallel()
	f, files := newFit(t), filepath.Join(t.TempDir(), "csv")
	f.sample(3, "modes", "--step-size", "1e9", "--init", "0", "--draws", "50", "--chains", "1")
	clitest.OK(t, "mcmc", "export", f.dir, files)
	paths, err := filepath.Glob(filepath.Join(files, "*.csv"))
	failOn(t, err)
	expectExit(t, clitest.Run(t, append([]string{"mcmc", "summary"}, paths...)...), 3, "Nothing moved")
}

func TestSlowTransformedDataAreComputedOnceForAJob(t *testing.T) {
	t.Parallel()
	const model = `transformed data { real m = 1; for (i in 1:10000000) m = cos(m); print("fixed at ", m); }
		parameters { real mu; } model { mu ~ normal(m, 0.01); }`
	c, f := clitest.StartCluster(t, 1), newFit(t)
	r := clitest.Start(t, "mcmc", "sample", f.input("model.stan", model), "-o", f.dir, "--seed", "1", "--nats", c.URL, "--workers", "0", "--threads", "1").Wait()
	expectExit(t, r, 0, "fixed at 0.739")
	f.posterior("mu", 0.739085, 0.01)
	if log := c.Workers[0].Stderr(); strings.Contains(log, "fixed at") {
		t.Errorf("the worker computed them again:\n%s", log)
	}
}
