package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

const (
	ngramTrainText = "../../configs/ngram-train.txt"
	ngramTestText  = "../../configs/ngram-test.txt"
)

// ngramRow has the fields of every query's JSON.
type ngramRow struct {
	Log10Prob             jsonfloat.Float `json:"log10_prob"`
	Perplexity            jsonfloat.Float
	ExcludingOOV          jsonfloat.Float `json:"perplexity_excluding_oov"`
	Probability           float64
	Tokens, OOVs, Count   int64
	Word, Text, Ngram, ID string
}

func ngramQuery(t *testing.T, stdin string, args ...string) (rows []ngramRow) {
	t.Helper()
	r := clitest.RunInput(t, stdin, slices.Concat([]string{"ngram"}, args, []string{"--format", "json"})...)
	if err := json.Unmarshal([]byte(r.Stdout), &rows); err != nil || r.Code != 0 {
		t.Fatalf("%s: %v, %+v", args, err, r)
	}
	return rows
}

func ngramTrain(t *testing.T, args ...string) (dir string, summary lmfile.Summary) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "model")
	if !strings.HasSuffix(args[0], ".yaml") {
		args = append([]string{"ngram", "train"}, args...)
	} else {
		args = append([]string{"run"}, args...)
	}
	if err := json.Unmarshal([]byte(clitest.OK(t, append(args, "-o", dir, "--format", "json")...).Stdout), &summary); err != nil {
		t.Fatal(err)
	}
	return dir, summary
}

func ngramNear[T ~float64](t *testing.T, what string, got T, want float64) {
	t.Helper()
	if float64(got) != want && !(math.Abs(float64(got)-want) <= 1e-5*min(math.Abs(want), math.Abs(float64(got)))) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestNGramTextbookExamples(t *testing.T) {
	const config, text = "../../configs/bigram-mle.yaml", "../../configs/bigram-mle.txt"
	next := func(model, context, word string) float64 {
		rows := ngramQuery(t, "", "next", model, context, "--top", "0")
		return rows[slices.IndexFunc(rows, func(r ngramRow) bool { return r.Word == word })].Probability
	}
	mle, _ := ngramTrain(t, config)
	ngramNear(t, "P(喜欢|我)", next(mle, "我", "喜欢"), 1)
	ngramNear(t, "P(喝|喜欢)", next(mle, "喜欢", "喝"), 0.5)
	ngramNear(t, "P(咖啡|喝)", next(mle, "喝", "咖啡"), 0.5)
	scores := ngramQuery(t, "我 喜欢 喝 咖啡\n他 喜欢 喝 咖啡\n他 喜欢 喝 书\n", "score", mle)
	for i, want := range []float64{1.0 / 8, 1.0 / 16, 0} {
		ngramNear(t, fmt.Sprint("sentence ", i+1), scores[i].Log10Prob, math.Log10(want))
	}
	for i, want := range []float64{10, 1.62450, 1.31951} {
		model, _ := ngramTrain(t, config, "--set", fmt.Sprint("order=", i+1))
		ngramNear(t, "perplexity", ngramQuery(t, "", "perplexity", model, "--text", text)[0].Perplexity, want)
	}
	addOne, _ := ngramTrain(t, config, "--set", "smoothing=add-k")
	ngramNear(t, "add-one P(喝|喜欢)", next(addOne, "喜欢", "喝"), 3.0/17)
	ngramNear(t, "add-one score", ngramQuery(t, "他 喜欢 喝 书", "score", addOne)[0].Log10Prob, math.Log10(2.0/17*2/14*3/17*1/15*2/14))
}

func TestNGramScoresMatchKenLM(t *testing.T) {
	const dir = "../../../shared/reference/kneser-ney/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("KenLM's scores are missing:", err)
	}
	var golden struct {
		Models map[string]struct {
			Counts       []int64 `json:"ngram_counts"`
			Discounts    [][]float64
			Including    float64 `json:"perplexity_including_oov"`
			Excluding    float64 `json:"perplexity_excluding_oov"`
			OOVs, Tokens int64
			Sentences    []float64 `json:"sentence_log10"`
		}
	}
	if err := json.Unmarshal([]byte(readFile(t, dir+"golden.json")), &golden); err != nil {
		t.Fatal(err)
	}
	for name, flag := range map[string]string{"order3": "--order=3", "order5": "--order=5", "order3-prune011": "--prune=0,1,1"} {
		want := golden.Models[name]
		ours, summary := ngramTrain(t, dir+"corpus.txt", flag, "--arpa", "--dev", dir+"test.txt")
		if !slices.Equal(summary.Ngrams, want.Counts) {
			t.Errorf("%s: %v n-grams, want %v", name, summary.Ngrams, want.Counts)
		}
		for i, discount := range slices.Concat(want.Discounts...) {
			ngramNear(t, name+" discount", slices.Concat(summary.Discounts...)[i], discount)
		}
		ngramNear(t, name+" dev perplexity", summary.Dev[summary.Order-1].Perplexity, want.Including)
		for _, model := range []string{ours, filepath.Join(ours, "model.arpa"), dir + name + ".arpa.gz"} {
			total := ngramQuery(t, "", "perplexity", model, "--text", dir+"test.txt")[0]
			ngramNear(t, model+" perplexity", total.Perplexity, want.Including)
			ngramNear(t, model+" perplexity without OOVs", total.ExcludingOOV, want.Excluding)
			rows := ngramQuery(t, "", "score", model, dir+"test.txt")
			if total.Tokens != want.Tokens || total.OOVs != want.OOVs || len(rows) != len(want.Sentences) {
				t.Fatalf("%s: %+v in %d rows", model, total, len(rows))
			}
			for i, row := range rows {
				ngramNear(t, fmt.Sprint(model, " line ", i+1), row.Log10Prob, want.Sentences[i])
			}
		}
	}
}

// ngramFiles returns the content of a run's Parquet and ARPA files, by name.
func ngramFiles(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	for _, pattern := range []string{"vocab.parquet", "*-grams/*.parquet", "*.arpa"} {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		failOn(t, err)
		for _, name := range names {
			files[name] = readFile(t, dir, name)
		}
	}
	if len(files) < 2 {
		t.Fatalf("%s holds no model", dir)
	}
	return files
}

func TestNGramModelIsTheSameOnAnyWorkers(t *testing.T) {
	// It is large enough to be cut into shards, and uploaded in blocks.
	corpus := writeFile(t, t.TempDir(), "corpus.txt", strings.Repeat(readFile(t, ngramTrainText), 100)+readFile(t, ngramTestText))
	job := []string{corpus, "--partitions", "5", "--arpa", "--words"}
	dir, _ := ngramTrain(t, append(job, "--workers", "1")...)
	want := ngramFiles(t, dir)
	if len(want) != 13 {
		t.Fatalf("the run wrote %v", slices.Sorted(maps.Keys(want)))
	}
	cluster := clitest.StartCluster(t, 2)
	for _, flags := range [][]string{{"--workers", "4"}, {"--nats", cluster.URL}} {
		if dir, _ := ngramTrain(t, slices.Concat(job, flags)...); !maps.Equal(ngramFiles(t, dir), want) {
			t.Errorf("with %s the files differ from those of one worker", flags)
		}
	}
}

func TestNGramEverySmoothingSumsToOneAndAgreesWithItsDevScore(t *testing.T) {
	for _, smoothing := range []string{"kneser-ney", "mle", "add-k", "interpolated", "katz"} {
		model, summary := ngramTrain(t, ngramTrainText, "--smoothing", smoothing, "--dev", ngramTestText, "--prune", "1,1,2", "--partitions", "3")
		for _, context := range []string{"", "the cat", "sat the unheard-of"} {
			var sum float64
			for _, row := range ngramQuery(t, "", "next", model, context, "--top", "0") {
				sum += row.Probability
			}
			ngramNear(t, fmt.Sprintf("under %s, the sum after %q", smoothing, context), sum, 1)
		}
		total := ngramQuery(t, "", "perplexity", model, "--text", ngramTestText)[0]
		ngramNear(t, smoothing+" perplexity", total.Perplexity, float64(summary.Dev[len(summary.Dev)-1].Perplexity))
	}
}

func TestNGramTools(t *testing.T) {
	model, _ := ngramTrain(t, "../../configs/ngram.yaml")
	run := func(stdin string, args ...string) string {
		r := clitest.RunInput(t, stdin, append([]string{"ngram", args[0], model}, args[1:]...)...)
		if r.Code != 0 {
			t.Fatalf("%s: %+v", args, r)
		}
		return r.Stdout
	}
	const good, bad = `{"id": 1, "body": "the cat sat on the mat ."}` + "\r\n", `{"body": "mat the on . sat"}` + "\n"
	for _, c := range []struct {
		stdin string
		args  []string
		want  string
	}{
		{bad + good + bad, []string{"filter", "--text-field", "body", "--max-perplexity", "20"}, good},
		{"teh dog  slept on teh matt .\n", []string{"correct"}, "the dog  slept on the mat .\n"},
		{"the cat sat on the cat .\n", []string{"correct", "--penalty", "1"}, "the cat sat on the mat .\n"},
		{"", []string{"generate", "--prompt", "the cat sat", "--temperature", "0", "-n", "1"}, "the cat sat on the mat .\n"},
		{"", []string{"top", "--order", "2", "--top", "1", "--format", "csv"}, "order,ngram,count\n2,<s> the,500\n"},
		{"", []string{"export"}, readFile(t, filepath.Join(model, "model.arpa"))},
	} {
		if got := run(c.stdin, c.args...); got != c.want {
			t.Errorf("%s printed %.200q, want %.200q", c.args, got, c.want)
		}
	}
	for text, want := range map[string]int{"the cat\rthe dog\r": 2, "the cat\r\nthe dog\r\n": 2, "the cat\rthe dog\n": 1} {
		if rows := ngramQuery(t, text, "score", model); len(rows) != want {
			t.Errorf("scoring %q gave %+v", text, rows)
		}
	}
	for start, warned := range map[string]bool{"the cat": false, "the zebra": true} {
		for _, args := range [][]string{{"ngram", "next", model, start}, {"ngram", "generate", model, "--prompt", start}} {
			if r := clitest.OK(t, args...); strings.Contains(r.Stderr, `does not know ["zebra"]`) != warned {
				t.Errorf("%s gave %+v", args, r)
			}
		}
	}
	if r := clitest.Run(t, "ngram", "generate", model, "--temperature", "0,8"); r.Code != 2 || !strings.Contains(r.Stderr, `--temperature must be a number, such as 0.8, got "0,8"`) {
		t.Errorf("a decimal comma in a flag gave %+v", r)
	}
	if a, b := run("", "generate", "--seed", "1"), run("", "generate", "--seed", "2"); a == b || a != run("", "generate", "--seed", "1") {
		t.Errorf("the seed does not decide the sentences: %q and %q", a, b)
	}
	if counts := run("", "export", "--as", "counts"); !strings.Contains(counts, fmt.Sprintf("\non the mat\t%d\n", strings.Count(readFile(t, ngramTrainText), "on the mat"))) {
		t.Error("the exported counts lack that of \"on the mat\"")
	}
	if got, want := strings.Fields(run("", "export", "--as", "words")), strings.Fields(readFile(t, ngramTrainText)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Compact(slices.Sorted(slices.Values(want)))) {
		t.Errorf("the exported words are %q", got)
	}
	compressed := filepath.Join(t.TempDir(), "model.arpa.zst")
	run("", "export", compressed)
	rows := ngramQuery(t, "", "perplexity", model, compressed, "--text", ngramTestText)
	ngramNear(t, "the perplexity of the exported model", rows[1].Perplexity, float64(rows[0].Perplexity))

	const nbest = "a ||| the mat sat on ||| -1\na ||| the cat sat on the mat . ||| f=1 ||| -3\n"
	for weight, want := range map[string]string{"1": "the cat sat on the mat .", "100": "the mat sat on"} {
		if got := ngramQuery(t, nbest, "rerank", model, "--weight", weight)[0].Text; got != want {
			t.Errorf("with weight %s the best is %q", weight, got)
		}
	}
}

func TestNGramRunsAreMergedAndExtended(t *testing.T) {
	first, _ := ngramTrain(t, ngramTrainText, "--smoothing", "none", "--order", "4", "--lowercase")
	second, _ := ngramTrain(t, ngramTestText, "--order", "4", "--lowercase")
	merged, _ := ngramTrain(t, "--from", first, "--from", second, "--prune", "0,0,1", "--arpa")
	direct, _ := ngramTrain(t, ngramTrainText, ngramTestText, "--order", "4", "--lowercase", "--prune", "0,0,1")
	again := clitest.OK(t, "ngram", "train", ngramTrainText, ngramTestText, "--order", "4", "--lowercase", "--prune", "0,0,1", "--arpa", "-o", direct)
	if !maps.Equal(ngramFiles(t, merged), ngramFiles(t, direct)) {
		t.Errorf("merged counts differ from the joined text, with its ARPA file added later:\n%s", again.Stderr)
	}
}

func TestNGramChineseIsTokenizedAlikeInTrainingAndQueries(t *testing.T) {
	corpus := writeFile(t, t.TempDir(), "zh.txt", "我喜欢喝咖啡和红茶。我喜欢喝咖啡和红茶。\n")
	if r := clitest.OK(t, "ngram", "train", corpus, "-o", t.TempDir()); !strings.Contains(r.Stderr, "words or chars") || !strings.Contains(r.Stderr, "discounts") {
		t.Errorf("no warnings of unsegmented text and of its discounts: %s", r.Stderr)
	}
	for _, tokenizer := range []string{"words", "chars"} {
		model, summary := ngramTrain(t, corpus, "--tokenizer", tokenizer, "--split", "sentences", "--arpa")
		got := ngramQuery(t, "", "generate", filepath.Join(model, "model.arpa"), "--prompt", "我喜", "--top-k", "1")[0].Text
		if got != "我喜欢喝咖啡和红茶。" || summary.Sentences != 2 {
			t.Errorf("%s: generated %q from %d sentences", tokenizer, got, summary.Sentences)
		}
	}
}

func TestNGramBadInputExitsWithItsCause(t *testing.T) {
	stupid, _ := ngramTrain(t, ngramTestText, "--smoothing", "stupid-backoff", "--prune", "0,1", "--arpa")
	counts, _ := ngramTrain(t, ngramTestText, "--smoothing", "none")
	for _, c := range []struct{ stdin, args, want string }{
		{"", "train missing.txt", "missing.txt: no such file"},
		{"", "train -", "standard input is empty"},
		{" \n\n", "train -", "the corpus is empty"},
		{"a\nb\ncaf\xe9\n", "train -", "standard input:3: the text is not UTF-8; set encoding"},
		{"a", "train - --encoding klingon", "unknown encoding"},
		{"a", "train - --strict-discounts", "discounts of the 1-grams, 2-grams, 3-grams cannot"},
		{"a", "train - --prune 0,2,1", "must not fall"},
		{"a", "train - --smoothing interpolated --weights 0.5,0.5", "needs 3 weights"},
		{"", "train --from STUPID", "is pruned"},
		{"", "train --from COUNTS --order 4", "only up to order 3"},
		{"", "train --from COUNTS --split sentences", "other sentences"},
		{"", "train --from COUNTS -o COUNTS/ --force", "would be replaced by the run that reads it"},
		{"a", "perplexity STUPID", "not probabilities"},
		{"a", "filter STUPID/model.arpa --max-perplexity 9", "not probabilities"},
		{"a", "score COUNTS", "only counts"},
		{"a", "score " + ngramTestText, "not an ARPA file"},
		{"", "top STUPID/model.arpa", "holds no counts"},
	} {
		args := []string{"ngram"}
		for _, arg := range strings.Fields(c.args) {
			args = append(args, strings.NewReplacer("STUPID", stupid, "COUNTS", counts).Replace(arg))
		}
		if args[1] == "train" && !slices.Contains(args, "-o") {
			args = append(args, "-o", t.TempDir())
		}
		if r := clitest.RunInput(t, c.stdin, args...); r.Code != 2 || !strings.Contains(r.Stderr, c.want) {
			t.Errorf("%s: exit %d and %q, want 2 and %q", c.args, r.Code, r.Stderr, c.want)
		}
	}
}

func TestNGramTextAndModelsInS3(t *testing.T) {
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("SeaweedFS is missing:", err)
	}
	bucket := clitest.StartS3(t)
	for _, cache := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(cache, t.TempDir())
	}
	objects, err := store.At(bucket + "/text")
	for name, path := range map[string]string{"a.txt": ngramTrainText, "more/b.txt": ngramTestText, "_SUCCESS": ngramTestText,
		"run/.bayesq/run.json": ngramTestText, "run/2-grams/part": ngramTestText} {
		if err == nil {
			err = store.Write(t.Context(), objects, name, store.Volatile, store.Bytes([]byte(readFile(t, path))))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	local, _ := ngramTrain(t, ngramTrainText, ngramTestText)
	clitest.OK(t, "ngram", "train", bucket+"/text", "-o", bucket+"/counts", "--smoothing", "none")
	clitest.OK(t, "ngram", "train", "--from", bucket+"/counts", "-o", bucket+"/run")
	clitest.OK(t, "ngram", "export", bucket+"/run", bucket+"/model.arpa.gz")
	// On a cluster, workers write the ARPA file: from the store's blobs, or from the files of a finished run.
	cluster := []string{"ngram", "train", ngramTrainText, "--partitions", "3", "--nats", clitest.StartCluster(t, 1, "--store", bucket+"/store").URL, "--store", bucket + "/store"}
	clitest.OK(t, append(cluster, "-o", bucket+"/later")...)
	for _, out := range []string{bucket + "/now", bucket + "/later"} {
		clitest.OK(t, append(cluster, "-o", out, "--arpa")...)
		arpa, err := store.ReadInput(t.Context(), "ARPA", out+"/model.arpa", 1<<30)
		if err != nil || string(arpa) != clitest.OK(t, "ngram", "export", out).Stdout {
			t.Errorf("the ARPA file of %s is not its export (%v)", out, err)
		}
	}
	rows := ngramQuery(t, "", "perplexity", local, bucket+"/run", bucket+"/model.arpa.gz", "--text", bucket+"/text/*/b.*")
	for _, row := range []ngramRow{rows[1], rows[2]} {
		ngramNear(t, "the perplexity in S3", row.Perplexity, float64(rows[0].Perplexity))
	}
}

func TestExportWritesThroughALinkSuchAsDevStdout(t *testing.T) {
	s := openStoredRun(t, storedDir+"/v0.1.0/ngram")
	failOn(t, os.Symlink(s.path("target"), s.path("link")))
	s.ok("ngram", "export", s.out, s.path("link"))
	text, err := os.ReadFile(s.path("target"))
	failOn(t, err)
	wantPrinted(t, string(text), `\end\`)
}
