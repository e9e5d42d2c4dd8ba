package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const subwordData, kenlmData = "../../internal/ngram/subword/testdata/", "../../internal/ngram/kenlm/testdata/"

func TestNGramSubwordsAreStoredWithTheModel(t *testing.T) {
	dir, cluster := t.TempDir(), clitest.StartCluster(t, 1)
	tokenizer, text, pieces := subwordData+"bpe.model", subwordData+"sentences.txt", subwordData+"bpe.pieces"
	writeFile(t, dir, "own.model", readFile(t, tokenizer))
	writeFile(t, dir, "text.txt", readFile(t, text))
	model, summary := ngramTrain(t, writeFile(t, dir, "job.yaml", "{kind: ngram, corpus: text.txt, dev: text.txt, tokenizer: own.model, arpa: true}"), "--nats", cluster.URL)
	writeFile(t, dir, "own.model", "changed")
	ofPieces, _ := ngramTrain(t, pieces, "--verbatim")
	again, _ := ngramTrain(t, "--from", model, "--arpa")
	if !maps.Equal(ngramFiles(t, again), ngramFiles(t, model)) || readFile(t, again, "tokenizer.model") != readFile(t, tokenizer) {
		t.Error("the model's counts give another model")
	}
	mixed := filepath.Join(dir, "mixed")
	clitest.OK(t, "ngram", "mix", filepath.Join(model, "model.arpa"), again, "--dev", text, "-o", mixed)
	want := float64(ngramQuery(t, "", "perplexity", ofPieces, "--text", pieces)[0].Perplexity)
	ngramNear(t, "the dev perplexity", summary.Dev[2].Perplexity, want)
	ngramNear(t, "the perplexity with a given tokenizer", ngramQuery(t, "", "perplexity", ofPieces, "--text", text, "--tokenizer", tokenizer)[0].Perplexity, want)
	for _, row := range ngramQuery(t, "", "perplexity", model, filepath.Join(model, "model.arpa"), mixed, "--text", text) {
		ngramNear(t, "the perplexity", row.Perplexity, want)
	}
	if out := clitest.OK(t, "ngram", "generate", model, "--prompt", "the cat", "--temperature", "0", "-n", "1").Stdout; !strings.HasPrefix(out, "the cat sat") {
		t.Errorf("generated %q", out)
	}
	clitest.OK(t, "ngram", "score", ofPieces, text, "--tokenizer", tokenizer, "-o", filepath.Join(dir, "scored"), "--nats", cluster.URL)
	_, rows := filterOutput(t, filepath.Join(dir, "scored"))
	ngramNear(t, "a worker's score", rows[1].Log10Prob, float64(ngramQuery(t, "", "score", model, text)[1].Log10Prob))

	expectExit(t, clitest.Run(t, "ngram", "train", "--from", model, "--tokenizer", subwordData+"unigram.model", "-o", t.TempDir()), 2, "other tokens")
	expectExit(t, clitest.Run(t, "ngram", "train", text, "--tokenizer", pieces, "-o", t.TempDir()), 2, "not a SentencePiece model")
	expectExit(t, clitest.Run(t, "ngram", "train", text, "--tokenizer", "word", "-o", t.TempDir()), 2, `"words"`)
}

func TestNGramKenLMBinariesAreModels(t *testing.T) {
	for _, cache := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(cache, t.TempDir())
	}
	dir, binary, text := t.TempDir(), kenlmData+"probing.bin", kenlmData+"sentences.txt"
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(readFile(t, binary)))
	failOn(t, w.Close())
	var want float64
	for word := range slices.Chunk(strings.Fields(readFile(t, kenlmData, "words.tsv")), 3) {
		prob, err := strconv.ParseFloat(word[2], 64)
		failOn(t, err)
		want += prob
		if strings.HasPrefix(word[0], "</s>=") {
			break
		}
	}
	for _, model := range []string{binary, writeFile(t, dir, "model.bin.gz", packed.Bytes())} {
		ngramNear(t, "the score", ngramQuery(t, "", "score", model, text)[0].Log10Prob, want)
	}
	first, _, _ := strings.Cut(readFile(t, text), "\n")
	record := fmt.Sprintf(`{"text": %q}`, strings.Replace(strings.ToUpper(first), " ", " \n", 1))
	ngramNear(t, "the score under ccnet", ngramQuery(t, record, "score", binary, "--ccnet")[0].Log10Prob, want)
	clitest.OK(t, "ngram", "score", binary, text, "-o", filepath.Join(dir, "run"), "--nats", clitest.StartCluster(t, 1).URL)
	_, rows := filterOutput(t, filepath.Join(dir, "run"))
	ngramNear(t, "a worker's score", rows[0].Log10Prob, want)
	var sum float64
	for _, next := range ngramQuery(t, "", "next", binary, "the cat", "--top", "0") {
		sum += next.Probability
	}
	if math.Abs(sum-1) > 1e-5 {
		t.Errorf("the next words sum to %g", sum)
	}
	expectExit(t, clitest.Run(t, "ngram", "score", kenlmData+"trie.bin", text), 2, "trie.bin", `type "trie"`)
	expectExit(t, clitest.Run(t, "ngram", "export", binary), 2, "give its ARPA file")
}
