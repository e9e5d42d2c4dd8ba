package estimate

import (
	"bytes"
	"cmp"
	"container/heap"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A rankTask numbers the words by falling count and then by their bytes, which makes the ids independent of the shards.
// It counts and sorts them in as many buckets, by their hashes, as its memory needs, and merges those.
type rankTask struct {
	Corpus, Dev, Given []Blob // the chunks of the training text, the held-out text and the given vocabulary
	Samples, Words     int64  // in all the chunks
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

func (t *rankTask) run(w *work) *ranked {
	r := t.countWords(w)
	out, result := w.create("vocabulary"), &ranked{}
	r.number(out, result)
	samples := r.writeMaps(out, result)
	result.Whole = out.commit()
	partitions := cmp.Or(t.Partitions, min(mostRanges(result.Tokens, int64(result.Size), partitionTokens), limits.NgramPartitions))
	result.Bounds = cutSamples(samples, w.Order, partitions)
	return result
}

// A sortedWords reads a bucket's words in order.
type sortedWords struct {
	in    *decoder
	count uint64
	word  []byte
	local uint32
	ids   *spool // takes pairs of a local id and a final one
}

func (s *sortedWords) next() bool {
	if !s.in.more() {
		return false
	}
	s.count, s.local = s.in.get(), s.in.getID()
	s.word = s.in.appendBytes(s.word[:0])
	return true
}

type wordHeap []*sortedWords

func (h wordHeap) Len() int { return len(h) }
func (h wordHeap) Less(i, j int) bool {
	return h[i].count > h[j].count || h[i].count == h[j].count && bytes.Compare(h[i].word, h[j].word) < 0
}
func (h wordHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *wordHeap) Push(s any)   { *h = append(*h, s.(*sortedWords)) }
func (h *wordHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// number merges the buckets, and writes the words and their counts by id. Those left out count as <unk>.
func (r *ranker) number(out output, result *ranked) {
	var next wordHeap
	for i := range r.buckets {
		s := &sortedWords{in: r.buckets[i].sorted.decoder(), ids: r.buckets[i].ids}
		if s.next() {
			heap.Push(&next, s)
		}
	}
	for _, word := range lmfile.Reserved {
		out.putBytes([]byte(word))
	}
	counts, first := r.scratch.newSpool(), int(lmfile.FirstWord)
	result.Size, result.Kept, result.Sentences, result.Tokens = first, first, int64(r.sentences), int64(r.tokens)
	var known, unsegmented, textBytes int64
	for len(next) > 0 && (r.MaxWords == 0 || result.Size-first < r.MaxWords) {
		s := next[0]
		s.ids.putID(s.local)
		s.ids.putInt(result.Size)
		counts.put(s.count)
		result.Size, known, textBytes = result.Size+1, known+int64(s.count), textBytes+int64(len(s.word))
		if r.PruneWords == 0 || s.count > r.PruneWords {
			out.putBytes(s.word)
			result.Kept++
		}
		if isUnsegmented(s.word) {
			unsegmented += int64(s.count)
		}
		if s.next() {
			heap.Fix(&next, 0)
		} else {
			heap.Pop(&next)
		}
	}
	if int64(result.Size)*bytesPerWord > max(r.Memory, 4*r.MinWordMemory) || result.Size > math.MaxInt32 || textBytes > math.MaxUint32-1<<10 {
		check(badinput.Errorf("the vocabulary has %d words, too many for %d MiB; raise --memory, or narrow it with min_count, vocab_size or vocab", result.Size, r.Memory>>20))
	}
	result.Words, result.Unknown, result.Unsegmented = out.cut(), result.Tokens-known, unsegmented > result.Tokens/10
	for _, count := range []int64{result.Unknown, result.Sentences, result.Sentences} {
		out.put(uint64(count))
	}
	out.flush()
	result.Counts = out.take(counts)
}

// finalIDs returns the final id of each word of each chunk, as far as it is in a bucket.
func (r *ranker) finalIDs(b *wordBucket) *decoder {
	ids := make([]uint32, b.size) // words left out keep the id of <unk>
	copy(ids, []uint32{lmfile.Unknown, lmfile.SentenceStart, lmfile.SentenceEnd})
	for in := b.ids.decoder(); in.more(); {
		local := in.get()
		ids[local] = in.getID()
	}
	final := r.scratch.newSpool()
	for in := b.locals.decoder(); in.more(); {
		final.putID(ids[in.get()])
	}
	check(r.ctx.Err())
	return final.decoder()
}

// writeMaps gives each chunk's words their final ids, and returns a part of the samples in those.
func (r *ranker) writeMaps(out output, result *ranked) (samples []uint32) {
	finals := make([]*decoder, len(r.buckets))
	for i := range finals {
		finals[i] = r.finalIDs(&r.buckets[i])
	}
	var ids []uint32
	for in := r.outline.decoder(); in.more(); {
		role, entries, endsBatch := role(in.get()), in.get(), in.getBool()
		ids = resized(r.arena, ids, in.getInt())
		for i := range ids {
			bucket := 0
			if len(finals) > 1 {
				bucket = in.getInt()
			}
			ids[i] = finals[bucket].getID()
		}
		for range in.getInt() {
			samples = append(samples, ids[in.get()])
		}
		if role == givenWords {
			continue
		}
		out.put(entries)
		out.putInt(len(ids))
		for _, id := range ids {
			if role == devWords && int(id) >= result.Kept {
				id = lmfile.Unknown
			}
			out.putID(id)
		}
		if endsBatch {
			result.Maps = append(result.Maps, out.cut())
		}
	}
	return samples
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
