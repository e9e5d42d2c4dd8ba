package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

type scoreRow struct {
	File       string  `parquet:"file"`
	Record     int64   `parquet:"record"`
	ID         *string `parquet:"id,optional"`
	Log10Prob  float64 `parquet:"log10_prob"`
	Perplexity float64 `parquet:"perplexity,optional"`
	Kept       bool    `parquet:"kept"`
}

// filterOutput returns the files under kept and scores, and the rows of the scores.
func filterOutput(t *testing.T, run string) (files map[string]string, rows []scoreRow) {
	files = map[string]string{}
	failOn(t, fs.WalkDir(os.DirFS(run), ".", func(name string, entry fs.DirEntry, err error) error {
		isScores := strings.HasPrefix(name, "scores/")
		if err != nil || entry.IsDir() || !isScores && !strings.HasPrefix(name, "kept/") {
			return err
		}
		files[name] = readFile(t, run, name)
		if isScores {
			var more []scoreRow
			more, err = parquet.ReadFile[scoreRow](filepath.Join(run, name))
			rows = append(rows, more...)
		}
		return err
	}))
	return files, rows
}

// writeCrawl writes a file that is cut among tasks, and a compressed one with ids.
func writeCrawl(t *testing.T) (dir string) {
	dir = t.TempDir()
	writeFile(t, dir, "lines.txt", zipfLines(3, 25_000))
	var packed bytes.Buffer
	records := gzip.NewWriter(&packed)
	for i, line := range slices.Collect(strings.Lines(zipfLines(4, 1000))) {
		fmt.Fprintf(records, "{\"key\": %d, \"text\": %q}\n", i, line)
	}
	failOn(t, records.Close())
	failOn(t, os.Mkdir(filepath.Join(dir, "a"), 0o777))
	writeFile(t, dir, "a/records.jsonl.gz", packed.Bytes())
	return dir
}

func TestNGramFilterJobEqualsTheStreamOnAnyWorkers(t *testing.T) {
	model, _ := ngramTrain(t, writeFile(t, t.TempDir(), "corpus.txt", zipfLines(1, 500)))
	crawl, run := writeCrawl(t), filepath.Join(t.TempDir(), "run")
	job := []string{"ngram", "filter", model, crawl, "--id-field", "key", "--keep", "30%"}
	clitest.OK(t, append(job, "-o", run, "--workers", "1")...)
	want, rows := filterOutput(t, run)
	streamed := ngramQuery(t, "", "score", model, crawl)
	lines := slices.Collect(strings.Lines(readFile(t, crawl, "lines.txt")))
	var kept []string
	for i, row := range rows {
		if row.Log10Prob != float64(streamed[i].Log10Prob) || i < 1000 && *row.ID != fmt.Sprint(i) || i >= 1000 && row.Record != int64(i-999) {
			t.Fatalf("row %d is %+v, and the stream gives %+v", i, row, streamed[i])
		}
		if row.Kept && i >= 1000 {
			kept = append(kept, lines[i-1000])
		}
	}
	printed := clitest.OK(t, job...).Stdout
	if len(rows) != 26_000 || strings.Count(printed, "\n") != 7800 || want["kept/lines.txt"] != strings.Join(kept, "") || !strings.HasSuffix(printed, want["kept/lines.txt"]) {
		t.Errorf("%d rows; the stream kept %d lines, and the job %d of the text", len(rows), strings.Count(printed, "\n"), len(kept))
	}
	wantPrinted(t, readFile(t, run, "report.html"), "Kept 7,800 of 26,000", "Dropped, nearest the cut", "Records by perplexity")

	// These workers may read nothing, so all goes through the store. One is killed at work.
	cluster, other := clitest.StartCluster(t, 1), filepath.Join(t.TempDir(), "run")
	victim := clitest.Start(t, "worker", "--nats", cluster.URL, "--workers", "1")
	submitter := clitest.Start(t, append(job, "-o", other, "--nats", cluster.URL)...)
	clitest.Eventually(t, "some scores", func() bool { return submitter.Exited() || isThere(filepath.Join(other, "scores")) })
	victim.Kill()
	submitter.Kill()
	clitest.OK(t, append(job, "-o", other, "--nats", cluster.URL)...)
	if got, _ := filterOutput(t, other); !maps.Equal(got, want) {
		t.Errorf("on a cluster the files are %s, and differ", slices.Sorted(maps.Keys(got)))
	}
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestNGramNewThresholdsDoNotScoreAgain(t *testing.T) {
	model, _ := ngramTrain(t, ngramTrainText)
	run, fresh := filepath.Join(t.TempDir(), "run"), filepath.Join(t.TempDir(), "run")
	clitest.OK(t, "ngram", "score", model, ngramTestText, "-o", run)
	// Scores that no model gave show where the next ones come from.
	part := filepath.Join(run, "scores", "part-00000.parquet")
	other, _ := ngramTrain(t, ngramTestText)
	clitest.OK(t, "ngram", "filter", other, ngramTestText, "--keep", "10%", "-o", fresh)
	writeFile(t, run, "scores/part-00000.parquet", readFile(t, fresh, "scores", "part-00000.parquet"))
	for _, choice := range [][]string{{"--keep", "10%"}, {"--max-perplexity", "3"}, {"--keep", "10%"}} {
		clitest.OK(t, slices.Concat([]string{"ngram", "filter", model, ngramTestText, "-o", run}, choice)...)
		if want := clitest.OK(t, slices.Concat([]string{"ngram", "filter", other, ngramTestText}, choice)...).Stdout; want == "" || readFile(t, run, "kept", "ngram-test.txt") != want {
			t.Errorf("%s does not keep by the stored scores", choice)
		}
	}
	failOn(t, os.Remove(part))
	clitest.OK(t, "ngram", "filter", model, ngramTestText, "--keep", "10%", "-o", run)
	if readFile(t, run, "kept", "ngram-test.txt") != clitest.OK(t, "ngram", "filter", model, ngramTestText, "--keep", "10%").Stdout {
		t.Error("scores that were deleted were not made again")
	}
	expectExit(t, clitest.Run(t, "ngram", "score", model, ngramTestText, "-o", run), 2, "would remove kept/")
	expectExit(t, clitest.Run(t, "ngram", "filter", other, ngramTestText, "--keep", "10%", "-o", run), 2, "has changed")
	expectExit(t, clitest.Run(t, "ngram", "filter", model, ngramTestText, "--keep", "30", "-o", run), 2, "such as 30%")
	expectExit(t, clitest.Run(t, "ngram", "filter", model, ngramTestText, "--keep", "1", "-o", model, "--force"), 2, model)
	expectExit(t, clitest.Run(t, "ngram", "score", model, ngramTestText, "--id-field", "url", "-o", t.TempDir()), 2, `no field "url"`)
}

func TestNGramWorkersFetchTheSecondModelAndTheTestSet(t *testing.T) {
	dir, passage := t.TempDir(), strings.Repeat("the cat sat on the mat . ", 2)
	model, _ := ngramTrain(t, ngramTrainText)
	general, _ := ngramTrain(t, writeFile(t, dir, "general.txt", zipfLines(1, 200)), ngramTestText, "--order", "1")
	text := writeFile(t, dir, "text.txt", "the cat sat on the mat .\nw1 w2 w3\n"+strings.Repeat(passage, 2)+"\n")
	tests := writeFile(t, dir, "tests.jsonl", fmt.Sprintf(`{"question": "%s%[1]s"}`, passage))
	clitest.OK(t, "ngram", "filter", model, text, "--against", general, "--exclude-overlap", tests, "--overlap-field", "question",
		"-o", filepath.Join(dir, "run"), "--nats", clitest.StartCluster(t, 1).URL)
	if got := readFile(t, dir, "run", "kept", "text.txt"); got != "the cat sat on the mat .\n" {
		t.Errorf("kept %q", got)
	}
	wantPrinted(t, readFile(t, dir, "run", "result.json"), `"overlapping": 1`)
}
