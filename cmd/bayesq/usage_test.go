package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestBadUsageExitsWith2AndWritesNothing(t *testing.T) {
	out := filepath.Join(t.TempDir(), "run")
	for args, want := range map[string]string{
		"porbe":                   `did you mean "probe"`,
		"probe --tsaks 1":         `did you mean "--tasks"`,
		"probe --tasks many":      "--tasks: tasks must be a whole number",
		"probe --workers 0":       "--workers must be",
		"probe --memory 5":        "such as 256M",
		"probe --store gs://b":    "neither a folder nor s3://",
		"run missing.yaml":        "missing.yaml",
		"run missing.yaml --seed": "--set seed=VALUE",
	} {
		words := strings.Fields(args)
		if len(words) > 1 {
			words = append(words, "-o", out)
		}
		expectExit(t, clitest.Run(t, words...), 2, want)
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("a run folder was made")
	}
}

func TestInitWritesJobsThatRunAnywhere(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"mcmc", "ngram", "bo", "naive-bayes"} {
		dir := t.TempDir()
		_, file, _ := strings.Cut(strings.TrimSpace(clitest.OK(t, "init", kind, dir).Stdout), "Next: bayesq run ")
		clitest.OK(t, "run", file, "-o", filepath.Join(dir, "run"))
		failOn(t, os.WriteFile(file, []byte("edited"), 0o666))
		expectExit(t, clitest.Run(t, "init", kind, dir), 2, "exists")
	}
}

func TestCompletionKnowsTheValuesOfKeys(t *testing.T) {
	if got := clitest.OK(t, "__complete", "mcmc", "sample", "--sampler", "").Stdout; !strings.Contains(got, "metropolis\n") {
		t.Errorf("got %q", got)
	}
	if got := clitest.OK(t, "completion", "bash").Stdout; !strings.Contains(got, "__start_bayesq") {
		t.Errorf("got %.200q", got)
	}
}

func TestANewcomersSlipIsAnsweredWithTheCommandThatWasMeant(t *testing.T) {
	stored := t.TempDir() + "/"
	failOn(t, os.CopyFS(stored, os.DirFS(storedDir+"/v0.1.0")))
	for args, want := range map[string]string{
		"sample model.stan":            `did you mean "bayesq mcmc sample"`,
		"init":                         "one of mcmc, ngram, bo, naive-bayes",
		"run model.stan":               "bayesq mcmc sample model.stan --data",
		"run " + stored + "mcmc":       "job.yaml -o " + stored + "mcmc",
		"run " + stored + "bo":         "the command that began it",
		"run " + stored + "bo-by-hand": "bayesq bo ask " + stored + "bo-by-hand",
		"bo ask " + stored + "bo-by-hand --direction maximize": "leave out --direction",
		"ngram train text -o 5":                                "--order 5",
		"bo run --param x=float:0:1 python3 train.py --x={x}":  "put -- before the command",
		"ngram perplexity " + stored + "ngram main.go":         "put --text before it",
	} {
		expectExit(t, clitest.Run(t, strings.Fields(args)...), 2, want)
	}
}

func TestAKeysFlagMayBeRepeatedForAListOfMaps(t *testing.T) {
	r := clitest.OK(t, "bo", "ask", t.TempDir(), "--param", "x=float:0:1", "--initial", "{x: 0.1}", "--initial", "{x: 0.2}", "-n", "2", "--format", "csv")
	wantPrinted(t, r.Stdout, "1,0.1\n2,0.2\n")
}
