package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestEveryMCMCCommandGivesTheSameWhenDetached(t *testing.T) {
	t.Parallel()
	_, url := clitest.StartServer(t, "--dir", t.TempDir(), "--listen", "127.0.0.1:0")
	inputs, out := t.TempDir(), t.TempDir()
	model := writeFile(t, inputs, "m.stan", "data { int N; vector[N] y; } parameters { real mu; } model { mu ~ normal(0, 2); y ~ normal(mu, 1); }")
	story := writeFile(t, inputs, "g.stan", "data { int N; } generated quantities { real mu = normal_rng(0, 2); array[N] real y = normal_rng(rep_vector(mu, N), 1); }")
	data := writeFile(t, inputs, "d.csv", "shop,y\na,1\na,2\nb,-1\n")
	common := []string{model, "--data", data, "--seed", "1"}
	jobs := map[string][]string{
		"fits.parquet":  withFlags([]string{"mcmc", "sample", "--by", "shop"}, common...),
		"ranks.parquet": withFlags([]string{"mcmc", "calibrate", "--generator", story, "--fits", "20", "--chains", "2"}, common...),
		"draws.parquet": withFlags([]string{"mcmc", "optimize"}, common...),
	}
	ids := map[string]string{}
	for result, args := range jobs {
		clitest.OK(t, withFlags(args, "-o", filepath.Join(out, "local", result))...)
		ids[result] = strings.TrimSpace(clitest.OK(t, withFlags(args, "-o", filepath.Join(out, "detached", result), "--nats", url, "--detach")...).Stdout)
	}
	failOn(t, os.RemoveAll(inputs))
	clitest.Start(t, "worker", "--nats", url)
	for result, id := range ids {
		clitest.OK(t, "jobs", "fetch", id, "--nats", url, "-o", filepath.Join(out, "fetched", result))
		if readFile(t, out, "fetched", result, result) != readFile(t, out, "local", result, result) {
			t.Errorf("the %s of %v differs when it is detached", result, jobs[result][:2])
		}
	}
}
