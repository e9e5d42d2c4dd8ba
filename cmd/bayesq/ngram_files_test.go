//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestNGramOutputOverSeveralFilesNamesEach(t *testing.T) {
	model, _ := ngramTrain(t, ngramTrainText)
	dir := t.TempDir()
	const header, good, bad = "id;text\r\n", "1;\"the cat sat on the mat .\"\r\n", "2;mat the on . sat\r\n"
	a, b := writeFile(t, dir, "a.csv", header+bad+good), writeFile(t, dir, "b.csv", header+good)
	writeFile(t, dir, "README.md", "the cat sat on the mat .\n")
	r := clitest.OK(t, "ngram", "filter", model, dir, "--max-perplexity", "20")
	if r.Stdout != header+good+good || !strings.Contains(r.Stderr, "README.md") {
		t.Errorf("filtering two tables gave %+v", r)
	}
	for command, want := range map[string][]string{
		"score": {a, a, b}, "correct": {a, a, b}, "filter --max-perplexity 20": {a, b},
		"score --words": slices.Concat(slices.Repeat([]string{a}, 14), slices.Repeat([]string{b}, 8)),
	} {
		var rows []struct{ File string }
		r := clitest.OK(t, slices.Concat([]string{"ngram"}, strings.Fields(command), []string{model, a, b, "--format", "json"})...)
		failOn(t, json.Unmarshal([]byte(r.Stdout), &rows))
		if !slices.EqualFunc(rows, want, func(row struct{ File string }, file string) bool { return row.File == file }) {
			t.Errorf("%s printed %s", command, r.Stdout)
		}
	}
	if out := clitest.OK(t, "ngram", "score", model, a, "--format", "csv").Stdout; !strings.HasPrefix(out, "line,log10_prob,perplexity,tokens,oovs\n2,") {
		t.Errorf("scoring one file printed %s", out)
	}
	expectExit(t, clitest.Run(t, "ngram", "filter", model, a, ngramTestText, "--max-perplexity", "20"), 2, "same header")
	expectExit(t, clitest.RunInput(t, "\xff\n", "ngram", "score", model, "--skip-invalid"), 2, "no line could be read")
}

func TestNGramTakesPipesForFiles(t *testing.T) {
	pipe := func(content string) string {
		path := filepath.Join(t.TempDir(), "pipe")
		failOn(t, syscall.Mkfifo(path, 0o600))
		go func() { _ = os.WriteFile(path, []byte(content), 0o600) }()
		return path
	}
	model, summary := ngramTrain(t, pipe("the cat sat\nthe dog sat\n"), "--vocab", pipe("the\ncat\ndog\nsat\n"), "--dev", pipe("the cat sat\n"), "--arpa")
	arpa := readFile(t, model, "model.arpa")
	got := ngramQuery(t, "", "perplexity", pipe(arpa), "--text", pipe("the cat sat\n"))[0]
	ngramNear(t, "the perplexity through pipes", got.Perplexity, float64(summary.Dev[2].Perplexity))
	if out := clitest.OK(t, "ngram", "export", pipe(arpa)).Stdout; out != arpa {
		t.Errorf("the export is %s", out)
	}
	for _, list := range []string{
		"id,text,score\n7,the cat sat,-50\n7,sat the,0\n",
		`{"id": 7, "text": "the cat sat", "score": -50}` + "\n" + `{"id": 7, "text": "sat the", "score": 0}`,
	} {
		if best := ngramQuery(t, "", "rerank", model, pipe(list))[0]; best.ID != "7" || best.Text != "sat the" {
			t.Errorf("the best of %s is %+v", list, best)
		}
	}
}
