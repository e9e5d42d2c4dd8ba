package main

import (
	"encoding/json"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestNGramMixIsCloseToMixingWordByWord(t *testing.T) {
	dir := t.TempDir()
	texts := []string{readFile(t, ngramTrainText), zipfLines(1, 1500)}
	vocab, dev := writeFile(t, dir, "vocab.txt", strings.Join(strings.Fields(texts[0]+texts[1]), "\n")), writeFile(t, dir, "dev.txt", readFile(t, ngramTestText)+zipfLines(2, 10))
	small, _ := ngramTrain(t, ngramTrainText, "--vocab", vocab)
	large, _ := ngramTrain(t, writeFile(t, dir, "large.txt", texts[1]), ngramTestText, "--vocab", vocab, "--order", "2", "--arpa")
	mixed := filepath.Join(dir, "mixed")
	var summary lmfile.Summary
	r := clitest.OK(t, "ngram", "mix", small, filepath.Join(large, "model.arpa"), "--dev", dev, "--arpa", "-o", mixed, "--format", "json", "--nats", clitest.StartCluster(t, 1).URL)
	failOn(t, json.Unmarshal([]byte(r.Stdout), &summary))
	first, second := ngramQuery(t, "", "score", small, dev, "--words"), ngramQuery(t, "", "score", large, dev, "--words")
	var sum float64
	for i := range first {
		sum += math.Log10(summary.Weights[0]*math.Pow(10, float64(first[i].Log10Prob)) + summary.Weights[1]*math.Pow(10, float64(second[i].Log10Prob)))
	}
	want := math.Pow(10, -sum/float64(len(first)))
	for _, row := range ngramQuery(t, "", "perplexity", mixed, filepath.Join(mixed, "model.arpa"), "--text", dev) {
		ngramNear(t, "the perplexity", row.Perplexity, float64(summary.Dev[2].Perplexity))
		if float64(row.Perplexity) > 1.02*want {
			t.Errorf("the mixture has a perplexity of %g, and mixing word by word gives %g", row.Perplexity, want)
		}
	}
	wantPrinted(t, readFile(t, mixed, "report.html"), "Mixed 2 models")
	clitest.OK(t, "run", filepath.Join(mixed, "job.yaml"), "-o", mixed)
	words, _ := ngramTrain(t, ngramTestText, "--tokenizer", "words")
	expectExit(t, clitest.Run(t, "ngram", "mix", small, words, "--weights", "0.5,0.5", "-o", t.TempDir()), 2, "cut text alike")
	expectExit(t, clitest.Run(t, "ngram", "mix", small, large, "-o", t.TempDir()), 2, "--dev FILE")
	expectExit(t, clitest.Run(t, "ngram", "train", "--from", mixed, "-o", t.TempDir()), 2, "is a mixture")
}
