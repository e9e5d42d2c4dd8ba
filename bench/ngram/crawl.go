//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// eachLine streams a file, to keep this process small: see package peak.
func eachLine(path string, use func(i int, line []byte)) {
	f := must(os.Open(path))
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, math.MaxInt32)
	for i := 0; lines.Scan(); i++ {
		use(i, lines.Bytes())
	}
	must(0, lines.Err())
}

// writeFile returns the path of a new file, which is compressed if its name says so.
func (b *bench) writeFile(name string, fill func(io.Writer)) string {
	must(0, os.MkdirAll(filepath.Dir(b.path(name)), 0o777))
	f := must(os.Create(b.path(name)))
	packed := must(archive.Compress(name, f))
	out := bufio.NewWriter(packed)
	fill(out)
	must(0, errors.Join(out.Flush(), packed.Close(), f.Close()))
	return f.Name()
}

func writeEvery(out io.Writer, path string, n, offset int) {
	eachLine(path, func(i int, line []byte) {
		if i%n == offset {
			fmt.Fprintf(out, "%s\n", line)
		}
	})
}

// writeAwkward writes simulated lines of marks, ligatures, wide forms, emoji, odd spaces and controls among plain words.
func writeAwkward(out io.Writer, lines int) {
	blocks := [][2]rune{{1, 0x7e}, {0x80, 0x24f}, {0x300, 0x52f}, {0x600, 0x6ff}, {0x900, 0xe7f}, {0x1100, 0x11ff}, {0x2000, 0x27bf},
		{0x3000, 0x33ff}, {0x4e00, 0x4fff}, {0xac00, 0xacff}, {0xfb00, 0xffff}, {0x1d400, 0x1d7ff}, {0x1f300, 0x1f64f}}
	plain := []string{" ", " ", "  ", "\t", "the", "e", "s", "ss", ".", "..", "-", "0", "▁", "<s>", "<unk>", "<sep>", "的"}
	r := rand.New(rand.NewPCG(1, 2))
	for range lines {
		var line strings.Builder
		for range r.IntN(60) {
			block := blocks[r.IntN(len(blocks))]
			c := block[0] + r.Int32N(block[1]-block[0]+1)
			if r.IntN(3) > 0 || c == '\n' || c == '\r' {
				line.WriteString(plain[r.IntN(len(plain))])
			} else {
				line.WriteRune(c)
			}
		}
		fmt.Fprintln(out, line.String())
	}
}

// subwordModel trains a SentencePiece model, once.
func (b *bench) subwordModel(kind string, flags ...string) string {
	if b.spm == "" || b.chinese == "" {
		log.Panic("this check needs -spm and -chinese")
	}
	if _, err := os.Stat(b.path(kind + ".model")); err != nil {
		sample := b.writeFile("sample.txt", func(out io.Writer) {
			writeEvery(out, b.train, 25, 1)
			writeEvery(out, b.chinese, 4, 0)
		})
		measure("", false, slices.Concat([]string{filepath.Join(b.spm, "spm_train"), "--input", sample, "--model_prefix", b.path(kind),
			"--model_type", kind, "--vocab_size", "12000", "--user_defined_symbols", "<sep>,..."}, flags)...)
	}
	return b.path(kind + ".model")
}

func (b *bench) encode(model, text, out string) cost {
	return measure(text, false, filepath.Join(b.spm, "spm_encode"), "--model", model, "--output", out)
}

func (b *bench) pieces() {
	models := []string{b.subwordModel("unigram"), b.subwordModel("bpe", "--byte_fallback")}
	text := b.writeFile("mixed.txt", func(out io.Writer) {
		writeEvery(out, b.train, 8, 0)
		writeEvery(out, b.chinese, 1, 0)
		writeAwkward(out, 25_000)
		eachLine(b.test, func(i int, line []byte) { // in long lines, rounding decides between pieces
			fmt.Fprintf(out, "%s%c", line, " \n"[i%100/99])
		})
	})
	for _, model := range models {
		b.encode(model, text, b.path("pieces.txt"))
		want := strings.Split(string(must(os.ReadFile(b.path("pieces.txt")))), "\n")
		tokenizer, differ := ngram.Tokenizer{Kind: ngram.SentencePiece, Subwords: must(ngram.ParseSubwords(must(os.ReadFile(model))))}, 0
		eachLine(text, func(i int, line []byte) {
			if got := strings.Join(tokenizer.Tokens(string(line)), " "); got != want[i] {
				differ++
				log.Printf("%+q gives\n%+q, and not\n%+q", line, got, want[i])
			}
		})
		b.Judge(differ == 0, "%s: %d lines of %.1f MB differ from spm_encode's pieces", filepath.Base(model), differ, float64(must(os.Stat(text)).Size())/1e6)
	}
}

// writeCrawl writes the lines of a text as documents of ten, in compressed JSON Lines.
func (b *bench) writeCrawl(text string, files int) string {
	type document struct {
		ID   int    `json:"id"`
		Text string `json:"text"`
	}
	for file := range files {
		b.writeFile(fmt.Sprintf("crawl/%02d.jsonl.gz", file), func(out io.Writer) {
			var lines []byte
			eachLine(text, func(i int, line []byte) {
				if i/10%files != file {
					return
				}
				lines = append(append(lines, line...), '\n')
				if i%10 == 9 {
					must(0, json.NewEncoder(out).Encode(document{i / 10, string(lines)}))
					lines = nil
				}
			})
		})
	}
	return b.path("crawl")
}

// filter runs CCNet's pipeline: a model of pieces from a fifth of the text, in KenLM's binary form, scores all of it.
func (b *bench) filter() {
	model, run, binary, query := b.subwordModel("unigram"), b.path("run"), b.path("pieces.bin"), filepath.Join(b.kenlm, "query")
	b.ours(b.writeFile("fifth.txt", func(out io.Writer) { writeEvery(out, b.train, 5, 0) }), "--tokenizer", model, "--arpa")
	measure("", false, filepath.Join(b.kenlm, "build_binary"), filepath.Join(run, "model.arpa"), binary)
	b.encode(model, b.test, b.path("pieces.txt"))
	theirs := sumsOfWords(measure(b.path("pieces.txt"), true, query, "-v", "word", binary).stdout)
	for _, args := range [][]string{{binary, "--tokenizer", model}, {run}} {
		var ours []struct {
			Log10Prob float64 `json:"log10_prob"`
		}
		must(0, json.Unmarshal([]byte(measure(b.test, true, slices.Concat([]string{b.bayesq, "ngram", "score", "--format", "json"}, args)...).stdout), &ours))
		worst := 0.0
		for i, row := range ours {
			worst = max(worst, math.Abs(row.Log10Prob-theirs[i]))
		}
		b.Judge(len(ours) == len(theirs) && worst < 1e-4, "%s: the scores of %d lines are within %.1g of the sums of KenLM's for their words (1e-4)", filepath.Base(args[0]), len(ours), worst)
	}

	crawl := b.writeCrawl(b.train, 16)
	job := func(workers string) trial {
		return trial{"filter on " + workers, func() cost {
			must(0, os.RemoveAll(b.path("filtered")))
			return measure("", false, b.bayesq, "ngram", "filter", binary, crawl, "--tokenizer", model, "--keep", "30%", "--workers", workers, "-o", b.path("filtered"))
		}}
	}
	costs := fastest(b.repeats, trial{"spm_encode", func() cost { return b.encode(model, b.train, b.path("pieces.txt")) }},
		trial{"query", func() cost { return measure(b.path("pieces.txt"), false, query, "-v", "sentence", binary) }}, job("1"), job("2"))
	b.TimedAtMost("filtering, share of the CPU time of spm_encode and query", costs[2].cpu/(costs[0].cpu+costs[1].cpu), 0.5)
	b.TimedAtLeast("filtering, two workers against one", costs[2].wall/costs[3].wall, 1.8)
}

// sumsOfWords adds up KenLM's scores of words by sentence. Its own totals are sums in float32, which are less exact.
func sumsOfWords(output string) (sums []float64) {
	var sum float64
	for word := range slices.Chunk(strings.Fields(output), 3) {
		sum += must(strconv.ParseFloat(word[2], 64))
		if strings.HasPrefix(word[0], "</s>=") {
			sums, sum = append(sums, sum), 0
		}
	}
	return sums
}
