package estimate

import (
	"unicode"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A rankTask numbers the words by falling count and then by their bytes, which
// makes the ids independent of the shards.
type rankTask struct {
	Corpus, Dev, Given []Blob // the chunks of the training text, the held-out text and the given vocabulary
	Samples            int64
	MinCount           uint64
	MaxWords           int
	PruneWords         uint64 // the pruning threshold of the unigrams
	Partitions         int    // 0 to choose
	MinWordMemory      int64
}

type ranked struct {
	Whole Blob
	// Maps has a section for each batch of Corpus and then Dev. For each chunk it holds
	// the number of entries, the number of words, and their final ids.
	Maps   []Blob
	Counts Blob // by id
	Words  Blob // by id
	Bounds Bounds
	// Size counts all ids. The first Kept of them survive pruning.
	Size, Kept        int
	Sentences, Tokens int64
	Unknown           int64 // tokens that are <unk>
	Unsegmented       bool  // much of the text is in a script that does not put spaces between words
}

// maxSamples places the bounds of the most partitions to within a few percent.
const maxSamples = 512 * limits.NgramPartitions

// A ranker holds the words and what the chunks say of them, by their ids of arrival.
type ranker struct {
	*rankTask
	*work
	words         *tally
	samples       []Key
	seen          int64 // samples, kept or not
	maps, devMaps *spool
}

func (t *rankTask) run(w *work) *ranked {
	r := t.newRanker(w, newTally())
	if !r.read(t.Given, true, false, w.scratch.newSpool()) {
		check(badinput.Errorf("vocab has more than %d words, too many for %d MiB; raise --memory", r.words.Len(), w.Memory>>20))
	}
	if !r.read(t.Corpus, len(t.Given) == 0, true, r.maps) {
		if t.MinCount <= 1 && t.MaxWords == 0 {
			check(w.tooManyWords(r.words))
		}
		s := sieve{t, w, newTally()}
		s.sift(0, 1)
		s.sift(1, 1)
		clear(s.kept.counts)
		r = t.newRanker(w, s.kept)
		r.read(t.Corpus, false, true, r.maps)
	}
	r.read(t.Dev, false, false, r.devMaps)
	byRank := r.rank()
	ids := make([]uint32, r.words.Len()) // words left out keep the id of <unk>
	for id, arrival := range byRank {
		ids[arrival] = uint32(id)
	}
	result := r.write(byRank, ids)
	result.Bounds = r.bounds(ids, result)
	return result
}

func (t *rankTask) newRanker(w *work, words *tally) *ranker {
	return &ranker{rankTask: t, work: w, words: words, maps: w.scratch.newSpool(), devMaps: w.scratch.newSpool()}
}

// wordMemory is the room for words. This task is given the whole budget, and its spools take a quarter.
func (t *rankTask) wordMemory(w *work) int64 { return max(w.Memory*2/3, t.MinWordMemory) }

func (w *work) tooManyWords(words *tally) error {
	return badinput.Errorf("the vocabulary has more than %d words, too many for %d MiB; raise --memory, or narrow it with min_count, vocab_size or vocab", words.Len(), w.Memory>>20)
}

// read writes the ids of each chunk's words to maps. It reports whether those that it added fit in memory.
func (r *ranker) read(chunks []Blob, addWords, addCounts bool, maps *spool) bool {
	return r.readChunks(chunks, func(c *chunk) bool {
		ids := r.words.number(c.words, addWords)
		maps.put(c.entries)
		maps.putBool(c.endsBatch)
		maps.putInt(len(ids))
		for _, id := range ids {
			maps.putID(id)
		}
		if addCounts {
			r.words.count(ids, c.counts)
			r.sample(c.samples, ids)
		}
		return !addWords || r.words.fits(r.wordMemory(r.work))
	})
}

func (r *ranker) sample(keys []Key, ids []uint32) {
	every := r.Samples/maxSamples + 1
	for _, key := range keys {
		r.seen++
		if r.seen%every == 0 {
			r.samples = append(r.samples, keyOf(ids[key.word()], ids[uint32(key)]))
		}
	}
}

// rank returns the words of the vocabulary in order, and adds the counts of the others to <unk>.
func (r *ranker) rank() []uint32 {
	counts, top := r.words.counts, r.words.top(r.MinCount, r.MaxWords)
	for _, count := range counts[lmfile.FirstWord:] {
		counts[lmfile.Unknown] += count
	}
	for _, id := range top {
		counts[lmfile.Unknown] -= counts[id]
	}
	counts[lmfile.SentenceStart] = counts[lmfile.SentenceEnd]
	return append([]uint32{lmfile.Unknown, lmfile.SentenceStart, lmfile.SentenceEnd}, top...)
}

func (r *ranker) write(byRank, ids []uint32) *ranked {
	counts := r.words.counts
	result := &ranked{Size: len(byRank), Sentences: int64(counts[lmfile.SentenceEnd]), Unknown: int64(counts[lmfile.Unknown])}
	out := r.create("vocabulary")
	for _, word := range byRank {
		out.put(counts[word])
		result.Tokens += int64(counts[word])
		if r.PruneWords == 0 || word < lmfile.FirstWord || counts[word] > r.PruneWords {
			result.Kept++
		}
	}
	result.Tokens -= 2 * result.Sentences
	result.Counts = out.cut()
	for _, word := range byRank[:result.Kept] {
		out.putBytes(r.words.At(word))
	}
	result.Words = out.cut()
	result.Maps = writeMaps(out, r.maps, ids, result.Size)
	result.Maps = append(result.Maps, writeMaps(out, r.devMaps, ids, result.Kept)...)
	result.Whole = out.commit()

	var unsegmented int64
	for word, id := range ids {
		if id != lmfile.Unknown && isUnsegmented(r.words.At(uint32(word))) {
			unsegmented += int64(counts[word])
		}
	}
	result.Unsegmented = unsegmented > result.Tokens/10
	return result
}

// writeMaps gives each chunk's words their final ids. Those from limit on become <unk>.
func writeMaps(out output, maps *spool, ids []uint32, limit int) (byBatch []Blob) {
	for in := maps.decoder(); in.more(); {
		out.put(in.get())
		endsBatch, n := in.getBool(), in.getInt()
		out.putInt(n)
		for range n {
			id := ids[in.get()]
			if int(id) >= limit {
				id = lmfile.Unknown
			}
			out.putID(id)
		}
		if endsBatch {
			byBatch = append(byBatch, out.cut())
		}
	}
	return byBatch
}

// isUnsegmented reports whether a token is too long to be one word of Chinese or Japanese.
func isUnsegmented(token []byte) bool {
	const longestWord, bytesEach = 6, 3
	n := 0
	for len(token) >= bytesEach*(longestWord+1-n) && n <= longestWord {
		r, size := utf8.DecodeRune(token)
		token = token[size:]
		if size >= bytesEach && unicode.In(r, unicode.Han, unicode.Hiragana) {
			n++
		}
	}
	return n > longestWord
}
