package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// A workspace is a folder in which commands run, with @ for its path.
type workspace struct {
	*testing.T
	dir string
}

func newWorkspace(t *testing.T, files map[string]string) workspace {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	for name, text := range files {
		failOn(t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o666))
	}
	return w
}

func (w workspace) run(line string, code int, words ...string) {
	w.Helper()
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "@", w.dir+"/")
	}
	expectExit(w.T, clitest.Run(w, args...), code, words...)
}

func (w workspace) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(data)
}

// spares checks that a command is refused, and leaves a file as it was.
func (w workspace) spares(name, line string) {
	w.Helper()
	before := w.read(name)
	w.run(line, 2)
	if before == "" || w.read(name) != before {
		w.Errorf("%s does not spare %s", line, name)
	}
}

func TestCommandsOnDrawsReplaceOnlyTheirOwnOutput(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"m.stan":      "data { int N; vector[N] y; } parameters { real mu; } model { y ~ normal(mu, 1); }",
		"chain-1.csv": "y\n1\n0\n1\n",
	})
	w.run("mcmc sample @m.stan --data @chain-1.csv --seed 1 -o @four", 0)
	w.run("mcmc sample @m.stan --data @chain-1.csv --seed 1 --chains 2 -o @two", 0)
	for range 2 {
		w.run("report @two -o @page.html", 0)
		w.run("report @two -o @two/report.html", 0)
		w.run("mcmc predict @two --data @chain-1.csv -o @two/new", 0)
		w.run("bayes conjugate beta-binomial --data @chain-1.csv --report @page.html", 0)
		w.run("mcmc export @four @csv", 0)
		w.run("mcmc export @two @csv", 0)
	}
	if w.read("csv/chain-2.csv") == "" || w.read("csv/chain-3.csv") != "" {
		t.Error("the export of two chains has not exactly two files")
	}
	w.spares("chain-1.csv", "mcmc export @two @")
	w.spares("chain-1.csv", "bayes conjugate beta-binomial --data @chain-1.csv --report @chain-1.csv")
	w.spares("m.stan", "report @two -o @m.stan")
	w.spares("four/report.html", "report @two -o @four/report.html")
	w.spares("two/new/summary.parquet", "mcmc predict @two --data @two/new/summary.parquet -o @two/new")
	w.spares("two/draws.parquet", "mcmc sample @two/model.stan --data @chain-1.csv --force -o @two")
	failOn(t, os.Link(filepath.Join(w.dir, "four/draws.parquet"), filepath.Join(w.dir, "draws.parquet")))
	w.spares("draws.parquet", "mcmc predict @two --data @chain-1.csv -o @")
}

func TestAnNGramModelOutlastsExportsAndARefusedJob(t *testing.T) {
	const text = "the cat sat on the mat\nthe dog sat on the rug\n"
	w := newWorkspace(t, map[string]string{"corpus.txt": text, "latin.txt": text + "caf\xe9\n", "names.txt": "ann\nbob\n"})
	w.run("ngram train @corpus.txt --arpa -o @run", 0)
	w.run("ngram train @names.txt -o @other", 0)
	for range 2 {
		w.run("ngram export @run @m.arpa.gz", 0)
		w.run("ngram export @run @words.txt --as words", 0)
		w.run("ngram export @run @counts.tsv --as counts", 0)
	}
	w.spares("corpus.txt", "ngram export @run @corpus.txt")
	w.spares("names.txt", "ngram export @run @names.txt --as words")
	w.spares("m.arpa.gz", "ngram export @m.arpa.gz @m.arpa.gz")
	w.spares("run/model.arpa", "ngram export @other @run/model.arpa")
	w.spares("run/model.arpa", "ngram train @latin.txt --force -o @run")
	w.run("ngram train @corpus.txt --arpa -o @run", 0, "already complete")
	w.run("ngram train @names.txt --force -o @run", 0)
	if _, err := os.Stat(filepath.Join(w.dir, "run/.bayesq/replaced")); err == nil || w.read("run/model.arpa") != "" {
		t.Error("the old run has outlasted the one that replaced it")
	}
}

func TestAStudyWithAFileMissingKeepsItsTrials(t *testing.T) {
	w := newWorkspace(t, nil)
	const study = "bo run --function branin -o @run --trials "
	w.run(study+"3", 0)
	w.spares("run/trials.parquet", study+"2 --force --history @run/trials.parquet")
	failOn(t, os.Remove(filepath.Join(w.dir, "run/job.yaml")))
	w.run(study+"3", 0, "Resuming")
	failOn(t, os.Remove(filepath.Join(w.dir, "run/.bayesq/journal/proposal-2.plan.json")))
	w.spares("run/trials.parquet", study+"4")
	failOn(t, os.RemoveAll(filepath.Join(w.dir, "run/.bayesq/journal")))
	w.spares("run/trials.parquet", study+"4")
	failOn(t, os.Remove(filepath.Join(w.dir, "run/job.yaml")))
	w.spares("run/trials.parquet", study+"4")
}
