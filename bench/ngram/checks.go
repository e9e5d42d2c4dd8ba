//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

func summary(c cost) (s lmfile.Summary) {
	must(0, json.Unmarshal([]byte(c.stdout), &s))
	return s
}

func sum(counts []int64) (total float64) {
	for _, n := range counts {
		total += float64(n)
	}
	return total
}

func (b *bench) speed() {
	twoWorkers := trial{"2 workers", func() cost { return b.ours(b.train, "--workers", "2") }}
	costs := fastest(b.repeats, trial{"lmplz -S 1G", func() cost { return b.lmplz("1G") }}, twoWorkers,
		trial{"2 workers, with ARPA", func() cost { return b.ours(b.train, "--workers", "2", "--arpa") }})
	peer, two, arpa := costs[0], costs[1], costs[2]
	b.TimedAtMost("to Parquet, share of lmplz's CPU time", two.cpu/peer.cpu, 0.3)
	b.TimedAtMost("to Parquet, share of lmplz's wall time", two.wall/peer.wall, 1.0/3)
	b.TimedAtMost("with ARPA, share of lmplz's CPU time", arpa.cpu/peer.cpu, 0.5)
	b.TimedAtMost("with ARPA, share of lmplz's wall time", arpa.wall/peer.wall, 0.5)

	// This ratio cannot pass 2, so it leaves the least room for noise, and its runs are the shortest.
	costs = fastest(2*b.repeats, trial{"1 worker", func() cost { return b.ours(b.train, "--workers", "1") }}, twoWorkers)
	one, two := costs[0], costs[1]
	b.TimedAtLeast("two workers against one, times as fast", one.wall/two.wall, 1.7)
}

func (b *bench) queries() {
	run, probing, query := b.path("run"), b.path("probing.bin"), filepath.Join(b.kenlm, "query")
	if _, err := os.Stat(filepath.Join(run, lmfile.ARPAFile)); err != nil {
		b.ours(b.train, "--arpa")
	}
	show("build_binary, from our ARPA", measure("", false, filepath.Join(b.kenlm, "build_binary"), "probing", filepath.Join(run, lmfile.ARPAFile), probing))
	var ours []struct{ Perplexity float64 }
	must(0, json.Unmarshal([]byte(show("our index", measure(b.test, true, b.bayesq, "ngram", "perplexity", run, "--format", "json")).stdout), &ours))
	if _, err := os.Stat(b.path(lmplzARPA)); err != nil {
		b.lmplz("1G")
	}
	for _, model := range []struct{ name, path string }{{"our ARPA", probing}, {"its own model", b.path(lmplzARPA)}} {
		report := measure(b.test, true, query, "-v", "summary", model.path).stdout
		theirs := must(strconv.ParseFloat(regexp.MustCompile(`including OOVs:\s+(\S+)`).FindStringSubmatch(report)[1], 64))
		b.Judge(math.Abs(ours[0].Perplexity/theirs-1) < 1e-6, "perplexity %.5f; KenLM gives %.5f for %s", ours[0].Perplexity, theirs, model.name)
	}
	b.AtMost("index, share of the probing model's size", float64(must(os.Stat(filepath.Join(run, "query.index"))).Size())/float64(must(os.Stat(probing)).Size()), 1)

	line := b.path("line.txt")
	must(0, os.WriteFile(line, []byte("the first query\n"), 0o600))
	b.TimedAtMost("seconds to the first answer", fastest(b.repeats, trial{"first query", func() cost { return measure(line, false, b.bayesq, "ngram", "score", run) }})[0].wall, 0.1)

	// The training text matches at the top order; in its altered copy, most n-grams are absent.
	// KenLM scores on one core, so we do too: two busy cores slow each other.
	altered := b.path("altered.txt")
	writeCopies(altered, b.train, 1, 2)
	for _, text := range []string{b.train, altered} {
		name := filepath.Base(text)
		costs := fastest(b.repeats,
			trial{"KenLM's query on " + name, func() cost { return measure(text, false, query, "-v", "sentence", probing) }},
			trial{"score on " + name, func() cost { return measure(text, false, "env", "GOMAXPROCS=1", b.bayesq, "ngram", "score", run) }})
		peer, score := costs[0], costs[1]
		b.TimedAtMost("scoring "+name+" on one core, share of KenLM's CPU time", score.cpu/peer.cpu, 1)
	}
	must(0, os.Remove(probing))
}

func (b *bench) memory() {
	const mostMB = (256 << 20) / 1e6
	costs := fastest(b.repeats, trial{"lmplz -S 256M", func() cost { return b.lmplz("256M") }},
		trial{"--memory 256M", func() cost { return b.ours(b.train, "--memory", "256M") }})
	peer, small := costs[0], costs[1]
	b.AtMost("peak MB", small.peakMB, mostMB)
	b.TimedAtMost("share of lmplz's CPU time", small.cpu/peer.cpu, 2.0/3)

	writeCopies(b.path("tenfold.txt"), b.train, 0, 10)
	large := show("ten times the text", b.ours(b.path("tenfold.txt"), "--memory", "256M"))
	fmt.Printf("      it has %.1f times the n-grams, and %.1f times the words\n",
		sum(summary(large).Ngrams)/sum(summary(small).Ngrams), float64(summary(large).Ngrams[0])/float64(summary(small).Ngrams[0]))
	b.AtMost("ten times the text, peak MB", large.peakMB, mostMB)
	b.TimedAtMost("ten times the text, multiple of the CPU time", large.cpu/small.cpu, 13)
	b.TimedAtMost("ten times the text, multiple of the wall time", large.wall/small.wall, 13)
}

func (b *bench) balance() {
	records := summary(show("1,024 partitions", b.ours(b.train, "--partitions", "1024"))).PartitionRecords
	multiple := float64(slices.Max(records)) * float64(len(records)) / sum(records)
	b.Judge(len(records) == 1024 && multiple < 2, "the largest of %d partitions holds %.2f times the mean of the records (under 2)", len(records), multiple)
}

// size compares max_ngrams with thresholds that leave as many n-grams, and a mixture with mixing word by word.
func (b *bench) size() {
	perplexity := func(model string) float64 {
		var rows []struct{ Perplexity float64 }
		must(0, json.Unmarshal([]byte(measure(b.test, true, b.bayesq, "ngram", "perplexity", model, "--format", "json").stdout), &rows))
		return rows[0].Perplexity
	}
	ngrams := sum(summary(b.ours(b.train, "--prune", "0,1,1")).Ngrams)
	byCount := perplexity(b.path("run"))
	show("max_ngrams", b.ours(b.train, "--max-ngrams", fmt.Sprintf("%.0f", ngrams)))
	byWorth := perplexity(b.path("run"))
	b.Judge(byWorth < byCount, "with %.0f n-grams, max_ngrams has a perplexity of %.2f, and prune %.2f", ngrams, byWorth, byCount)

	type word struct {
		Log10Prob float64 `json:"log10_prob"`
		OOV       bool
	}
	var words [2][]word
	models := []string{b.path("first"), b.path("last")}
	for i, lines := range [][2]int{{0, 150_000}, {650_000, math.MaxInt}} { // two of the dictionaries
		b.ours(b.writeFile("part.txt", func(out io.Writer) {
			eachLine(b.train, func(n int, line []byte) {
				if lines[0] <= n && n < lines[1] {
					fmt.Fprintf(out, "%s\n", line)
				}
			})
		}))
		must(0, os.Rename(b.path("run"), models[i]))
		must(0, json.Unmarshal([]byte(measure(b.test, true, b.bayesq, "ngram", "score", models[i], "--words", "--format", "json").stdout), &words[i]))
	}
	mixed := summary(show("mix", measure("", true, b.bayesq, "ngram", "mix", models[0], models[1], "--dev", b.test, "-o", b.path("mixed"), "--format", "json")))
	var total float64
	for n := range words[0] {
		var p float64
		for i, weight := range mixed.Weights {
			if !words[i][n].OOV || words[1-i][n].OOV { // or the sum over all words would pass 1
				p += weight * math.Pow(10, words[i][n].Log10Prob)
			}
		}
		total += math.Log10(p)
	}
	b.AtMost("a mixture's perplexity, over that of mixing word by word", perplexity(b.path("mixed"))/math.Pow(10, -total/float64(len(words[0]))), 1.02)
}
