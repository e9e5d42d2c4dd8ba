package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// zipfLines returns simulated text in which many words are rare.
func zipfLines(seed uint64, lines int) string {
	r := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for range lines {
		for range 12 {
			fmt.Fprintf(&text, "w%d ", int(math.Pow(5000, r.Float64())))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func TestNGramUnknownWordsGetTheirShare(t *testing.T) {
	dir := t.TempDir()
	// Of 10 tokens and 2 ends, 4 are words seen once. So <unk> has 4/12, and each unknown word a quarter of that.
	corpus, dev := writeFile(t, dir, "corpus.txt", "cat cat cat x y\ndog dog dog z w\n"), writeFile(t, dir, "dev.txt", "cat yak <unk>\n")
	for _, narrowing := range [][]string{{"--min-count", "2"}, {"--vocab-size", "2"}, {"--vocab", writeFile(t, dir, "words.txt", "cat 1\ndog 2\n")}} {
		model, summary := ngramTrain(t, slices.Concat([]string{corpus, "--order", "1", "--smoothing", "mle", "--arpa", "--dev", dev}, narrowing)...)
		want := math.Log10(3.0 / 12 * 1 / 12 * 4 / 12 * 2 / 12)
		ngramNear(t, "the score", ngramQuery(t, "", "score", model, dev)[0].Log10Prob, want)
		ngramNear(t, "the score in a list", ngramQuery(t, "", "rerank", model, dev)[0].Log10Prob, want)
		ngramNear(t, "the unknown word's score", ngramQuery(t, "", "score", model, dev, "--words")[1].Log10Prob, math.Log10(1.0/12))
		ngramNear(t, "the dev perplexity", summary.Dev[0].Perplexity, math.Pow(10, -want/4))
		rows := ngramQuery(t, "", "perplexity", model, filepath.Join(model, "model.arpa"), "--text", dev)
		ngramNear(t, "the perplexity", rows[0].Perplexity, math.Pow(10, -want/4))
		ngramNear(t, "the ARPA file's perplexity", rows[1].Perplexity, math.Pow(10, -(want+math.Log10(4))/4))
	}
}

func TestNGramFilterDropsJunkAndEmptyRecords(t *testing.T) {
	dir := t.TempDir()
	model, _ := ngramTrain(t, writeFile(t, dir, "corpus.txt", zipfLines(1, 500)), "--min-count", "2")
	ordinary := zipfLines(2, 40)
	rows := ngramQuery(t, ordinary, "score", model)
	worst := slices.MaxFunc(rows, func(a, b ngramRow) int { return int(a.Perplexity - b.Perplexity) }).Perplexity
	junk := strings.ReplaceAll(ordinary, "w", "zq") + "\n \n\u00a0\n<s> </s>\n"
	if r := clitest.RunInput(t, junk+ordinary, "ngram", "filter", model, "--max-perplexity", fmt.Sprint(worst+1)); r.Stdout != ordinary {
		t.Errorf("the filter gave %+v", r)
	}
}

// asStoredByTheFirstRelease takes from a run's result what was not written then.
func asStoredByTheFirstRelease(t *testing.T, dir string) string {
	newer := regexp.MustCompile(`"normalize": true,|"narrowing": \{[^}]*\},`)
	result := readFile(t, dir, "result.json")
	if len(newer.FindAllString(result, -1)) != 2 {
		t.Fatalf("the result is %s", result)
	}
	failOn(t, os.Remove(filepath.Join(dir, "result.json")))
	writeFile(t, dir, "result.json", newer.ReplaceAllString(result, ""))
	return dir
}

func TestNGramNarrowedRunsGiveTheJoinedTextOrAreRefused(t *testing.T) {
	dir := t.TempDir()
	a, b := writeFile(t, dir, "a.txt", zipfLines(1, 40)), writeFile(t, dir, "b.txt", zipfLines(2, 40))
	list, fewer := writeFile(t, dir, "list.txt", "w1 w2 w3 absent"), writeFile(t, dir, "fewer.txt", "w1 w2")
	train := func(args ...string) string {
		out, _ := ngramTrain(t, args...)
		return out
	}
	rareA, rareB := train(a, "--min-count", "3"), asStoredByTheFirstRelease(t, train(b, "--min-count", "3"))
	listedA, listedB := train(a, "--vocab", list), asStoredByTheFirstRelease(t, train(b, "--vocab", list))
	for _, c := range []struct{ from, text []string }{
		{[]string{"--from", rareB, "--min-count", "4"}, []string{b, "--min-count", "4"}},
		{[]string{"--from", listedA, "--from", listedB}, []string{a, b, "--vocab", list}},
		{[]string{"--from", rareA, "--from", listedB, "--vocab", fewer}, []string{a, b, "--vocab", fewer}},
	} {
		if !maps.Equal(ngramFiles(t, train(c.from...)), ngramFiles(t, train(c.text...))) {
			t.Errorf("%s differs from %s", c.from, c.text)
		}
	}
	for _, from := range [][]string{
		{"--from", rareA, "--from", rareB},
		{"--from", rareB, "--from", rareB, "--min-count", "3"},
		{"--from", rareB, "--min-count", "2"},
		{"--from", train("--from", rareA), "--vocab-size", "1000"},
		{"--from", rareA, "--vocab", list},
		{"--from", listedA, "--min-count", "2"},
		{"--from", listedA, "--from", rareB},
	} {
		expectExit(t, clitest.Run(t, slices.Concat([]string{"ngram", "train", "-o", t.TempDir()}, from)...), 2, "as <unk>")
	}
}

func TestNGramOnlyNewModelsNormalize(t *testing.T) {
	dir := t.TempDir()
	decomposed := writeFile(t, dir, "a.txt", "e\u0301te\u0301\u00a0chaud\n")
	model, _ := ngramTrain(t, decomposed, "--arpa")
	verbatim, _ := ngramTrain(t, decomposed, "--verbatim")
	for path, want := range map[string]int64{model: 0, filepath.Join(model, "model.arpa"): 0, verbatim: 2} {
		rows := ngramQuery(t, "été chaud\n"+readFile(t, decomposed), "score", path)
		if rows[0].OOVs != want || rows[1].OOVs != 0 {
			t.Errorf("%s gave %+v", path, rows)
		}
	}
	expectExit(t, clitest.Run(t, "ngram", "train", "--from", model, "--from", verbatim, "-o", t.TempDir()), 2, "as they were written")
	if got := ngramQuery(t, "a\u00a0b", "score", storedDir+"/v0.1.0/ngram")[0].Tokens; got != 2 {
		t.Errorf("a stored model sees %d tokens", got)
	}
}
