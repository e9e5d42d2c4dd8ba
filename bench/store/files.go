package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// corpus writes the same simulated text, with words by Zipf's law, as a folder of files and as one file.
func (b *bench) corpus(location string, files, linesEach int) (many, one string) {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 50_000)
	texts, numbers := make([][]byte, files), make([]int, files)
	for i := range texts {
		numbers[i] = i
		for range linesEach {
			for range 15 {
				texts[i] = fmt.Appendf(texts[i], "w%d ", words.Uint64())
			}
			texts[i] = append(texts[i], '\n')
		}
	}
	dir, err := store.At(location)
	b.check(err)
	write := func(name string, text []byte) error {
		return store.Write(context.Background(), dir, name, store.Volatile, store.Bytes(text))
	}
	b.check(store.Each(numbers, func(i int) error { return write(fmt.Sprintf("many/%05d.txt", i), texts[i]) }))
	b.check(write("one.txt", slices.Concat(texts...)))
	return dir.Locate("many"), dir.Locate("one.txt")
}

// compare trains on the two forms of a corpus by turns, and judges the best time of each.
func (b *bench) compare(what, many, one string, flags ...string) {
	best, models := [2]float64{math.Inf(1), math.Inf(1)}, [2][]byte{}
	for range 3 {
		for i, corpus := range []string{many, one} {
			out := b.TempDir()
			best[i] = min(best[i], b.seconds(append([]string{"ngram", "train", corpus, "-o", out}, flags...)...))
			models[i] = []byte(clitest.OK(b, "ngram", "export", out, "--as", "counts").Stdout)
		}
	}
	if !bytes.Equal(models[0], models[1]) {
		b.Fatalf("%s: the counts differ from those of one file", what)
	}
	b.TimedAtMost(fmt.Sprintf("%s: %.2f s, over %.2f s for one file", what, best[0], best[1]), best[0]/best[1], 3)
}

func (b *bench) manyFiles() {
	many, one := b.corpus(b.TempDir(), 20_000, 5)
	b.compare("20,000 files", many, one)
	cluster := clitest.StartCluster(b, 1)
	defer stop(cluster)
	b.compare("20,000 files sent through NATS", many, one, "--nats", cluster.URL)
}

func (b *bench) tinyFiles() {
	many, one := b.corpus(b.inS3(), 300, 2)
	b.proxy.Inject(clitest.Delay(50 * time.Millisecond))
	b.compare("300 files in S3, 50 ms away", many, one)

	many, one = b.corpus(b.TempDir(), 300, 2)
	shared := b.inS3()
	cluster := clitest.StartCluster(b, 1, "--store", shared)
	defer stop(cluster)
	b.compare("300 files sent through a store 50 ms away", many, one, "--nats", cluster.URL, "--store", shared)
}
