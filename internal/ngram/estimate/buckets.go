package estimate

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A role says which text some words are from.
type role int

const (
	givenWords role = iota
	corpusWords
	devWords
)

// A ranker holds what counting the words has given.
type ranker struct {
	*rankTask
	*work
	buckets []wordBucket
	// outline has, for each chunk: its role, its entries, whether it ends a batch, the number of its
	// words, the bucket of each if there are several, and the number and the ids of some samples.
	outline           *spool
	sentences, tokens uint64
	wordsRead         int64
	samplesRead       int64
}

// A wordBucket numbers its words in the order of their arrival.
type wordBucket struct {
	size   int
	locals *spool // the number of each word of each chunk, as far as it is in this bucket
	sorted *spool // for sortedWords
	ids    *spool
}

// mostBuckets keeps their buffers within about 100 MiB.
const mostBuckets = 512

// countWords starts with one bucket. If that is too few, it goes by how far it got.
func (t *rankTask) countWords(w *work) *ranker {
	for n := 1; ; {
		r := &ranker{rankTask: t, work: w, buckets: make([]wordBucket, n), outline: w.scratch.newSpool()}
		if r.fillBuckets() {
			return r
		}
		if n == mostBuckets {
			check(badinput.Errorf("the text has too many different words to count in %d MiB; raise --memory", w.Memory>>20))
		}
		n = int(min(max(4*int64(n), 2*t.Words/r.wordsRead), mostBuckets))
	}
}

// A wordSource calls use with words and their counts, some at a time, until it returns false.
type wordSource func(use func(from role, words [][]byte, counts []uint64) bool) (finished bool)

// fillBuckets reports whether each bucket fitted in memory.
func (r *ranker) fillBuckets() bool {
	if len(r.buckets) == 1 {
		return r.fill(&r.buckets[0], func(use func(role, [][]byte, []uint64) bool) bool {
			return r.readAll(nil, func(from role, c *chunk) bool { return use(from, c.words, c.counts) })
		})
	}
	entries := r.scratch.newSpools(len(r.buckets))
	r.readAll(entries, func(role, *chunk) bool { return true })
	for i, spool := range entries {
		if !r.fill(&r.buckets[i], r.wordsIn(spool)) {
			return false
		}
	}
	return true
}

// readAll writes the outline of every chunk and, if there are entries, deals out its words to those.
func (r *ranker) readAll(entries []*spool, use func(role, *chunk) bool) bool {
	for from, blobs := range [][]Blob{givenWords: r.Given, corpusWords: r.Corpus, devWords: r.Dev} {
		finished := r.readChunks(blobs, func(c *chunk) bool {
			r.outline.putInt(from)
			r.outline.put(c.entries)
			r.outline.putBool(c.endsBatch)
			r.outline.putInt(len(c.words))
			for i := 0; i < len(c.words) && entries != nil; i++ {
				bucket, _ := bits.Mul64(xxhash.Sum64(c.words[i]), uint64(len(entries)))
				r.outline.put(bucket)
				entries[bucket].put(c.counts[i]<<2 | uint64(from))
				entries[bucket].putBytes(c.words[i])
			}
			r.wordsRead += int64(len(c.words))
			r.outlineSamples(role(from), c)
			return use(role(from), c)
		})
		if !finished {
			return false
		}
	}
	return true
}

// outlineSamples thins the samples of the corpus to maxSamples.
func (r *ranker) outlineSamples(from role, c *chunk) {
	every, kept := r.Samples/maxSamples+1, c.samples[:0]
	for i := 0; i < len(c.samples) && from == corpusWords; i += r.Order {
		r.samplesRead++
		if r.samplesRead%every == 0 {
			kept = append(kept, c.samples[i:i+r.Order]...)
		}
	}
	r.outline.putInt(len(kept))
	for _, id := range kept {
		r.outline.putID(id)
	}
}

func (r *ranker) wordsIn(entries *spool) wordSource {
	const batch = 1 << 10
	return func(use func(role, [][]byte, []uint64) bool) bool {
		var words [][]byte
		var counts []uint64
		var text []byte
		current := givenWords
		for in := entries.decoder(); in.more(); {
			code := in.get()
			if from := role(code & 3); from != current || len(words) == batch {
				check(r.ctx.Err())
				if !use(current, words, counts) {
					return false
				}
				words, counts, text, current = words[:0], counts[:0], text[:0], from
			}
			start := len(text)
			text = in.appendBytes(text)
			words, counts = append(words, text[start:]), append(counts, code>>2)
		}
		return use(current, words, counts)
	}
}

// fill counts and sorts the words of a bucket, if they fit in a third of the memory. They need twice that while
// their arrays grow, and the spools take a quarter.
func (r *ranker) fill(b *wordBucket, source wordSource) bool {
	words := newTally()
	b.locals, b.sorted, b.ids = r.scratch.newSpool(), r.scratch.newSpool(), r.scratch.newSpool()
	fits := source(func(from role, batch [][]byte, counts []uint64) bool {
		ids := words.number(batch, from == givenWords || from == corpusWords && len(r.Given) == 0)
		for _, id := range ids {
			b.locals.putID(id)
		}
		if from == corpusWords {
			words.count(ids, counts)
		}
		return words.fits(max(r.Memory/3, r.MinWordMemory))
	})
	if !fits {
		return false
	}
	for _, id := range words.top(r.MinCount, r.MaxWords) {
		b.sorted.put(words.counts[id])
		b.sorted.putID(id)
		b.sorted.putBytes(words.At(id))
	}
	b.size, r.sentences = words.Len(), r.sentences+words.counts[lmfile.SentenceEnd]
	for id, count := range words.counts {
		if uint32(id) != lmfile.SentenceEnd {
			r.tokens += count
		}
	}
	return true
}
