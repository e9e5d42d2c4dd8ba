package estimate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/badinput"
	"github.com/bayesq/bayesq/internal/limits"
	"github.com/bayesq/bayesq/internal/lmfile"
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
}

type ranked struct {
	Whole Blob
	// Maps has a section for each batch of Corpus and then Dev. For each chunk it holds
	// the number of entries, the number of words, and their final ids.
	Maps   Sections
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

type ranker struct {
	*rankTask
	*work
	lexicon       *lmfile.Lexicon
	counts        []uint64
	samples       []Key
	seen          int64 // samples, kept or not
	maps, devMaps *spool
}

func (t *rankTask) run(w *work) *ranked {
	r := &ranker{rankTask: t, work: w, lexicon: lmfile.NewLexicon(), counts: make([]uint64, lmfile.FirstWord), maps: w.scratch.newSpool(), devMaps: w.scratch.newSpool()}
	for _, chunks := range t.Given {
		r.readChunks(chunks, true, false, w.scratch.newSpool())
	}
	for _, chunks := range t.Corpus {
		r.readChunks(chunks, len(t.Given) == 0, true, r.maps)
	}
	for _, chunks := range t.Dev {
		r.readChunks(chunks, false, false, r.devMaps)
	}
	words := r.lexicon.Words
	r.lexicon = nil
	byRank := r.rank(&words)
	ids := make([]uint32, words.Len()) // words left out keep the id of <unk>
	for id, arrival := range byRank {
		ids[arrival] = uint32(id)
	}
	result := r.write(&words, byRank, ids)
	result.Bounds = r.bounds(ids, result)
	return result
}

// readChunks writes the ids, in order of arrival, of each chunk's words to maps.
func (r *ranker) readChunks(chunks Blob, addWords, addCounts bool, maps *spool) {
	var ids []uint32
	for in := r.open(chunks); in.more(); r.checkMemory() {
		maps.put(in.get())
		maps.putBool(in.getBool())
		n := in.getInt()
		maps.putInt(n)
		ids = r.readWords(in, n, addWords, ids[:0])
		for _, id := range ids {
			if count := in.get(); addCounts {
				r.counts[id] += count
			}
			maps.putID(id)
		}
		for range in.getInt() {
			key := keyOf(ids[in.get()], ids[in.get()])
			if r.seen++; addCounts && r.seen%(r.Samples/maxSamples+1) == 0 {
				r.samples = append(r.samples, key)
			}
		}
	}
}

// readWords appends the ids of the next n words to ids.
func (r *ranker) readWords(in *decoder, n int, add bool, ids []uint32) []uint32 {
	var buffers [64][]byte
	for len(ids) < n {
		words := buffers[:min(len(buffers), n-len(ids))]
		for i := range words {
			if words[i] = in.getBytes(words[i]); !add {
				id, _ := r.lexicon.Lookup(words[i])
				ids = append(ids, id)
			}
		}
		if add {
			ids = r.lexicon.AddAll(ids, words)
		}
	}
	r.counts = append(r.counts, make([]uint64, r.lexicon.Len()-len(r.counts))...)
	return ids
}

// checkMemory guards the one thing that is not spilled. This task is given the whole budget.
func (r *ranker) checkMemory() {
	const perWord = 8 + 16 // its count, and its place in the sort
	const minRankMemory = 32 << 20
	if len(r.lexicon.Text) > math.MaxUint32-2*chunkTextBytes {
		check(badinput.Errorf("the distinct words take more than 4 GiB; give a vocab, or choose another tokenizer"))
	}
	if r.lexicon.Bytes()+int64(r.lexicon.Len())*perWord > max(r.Memory, minRankMemory) {
		check(badinput.Errorf("the corpus has more than %d distinct words, too many for %d MiB; raise --memory, or give a vocab", r.lexicon.Len(), r.Memory>>20))
	}
}

// rank returns the words of the vocabulary in order, and adds the counts of the others to <unk>.
func (r *ranker) rank(words *lmfile.Words) []uint32 {
	// Most comparisons are of rare words, and end in the key: the count if it is small, and the first bytes.
	const smallCount = 255
	type entry struct {
		key uint64
		id  uint32
	}
	entries := make([]entry, 0, words.Len())
	for id := lmfile.FirstWord; int(id) < words.Len(); id++ {
		var key [8]byte
		if count := r.counts[id]; count < smallCount {
			key[0] = smallCount - byte(count)
			copy(key[1:], words.At(id))
		}
		entries = append(entries, entry{binary.BigEndian.Uint64(key[:]), id})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Or(cmp.Compare(r.counts[b.id], r.counts[a.id]), bytes.Compare(words.At(a.id), words.At(b.id)))
	})
	byRank := append(make([]uint32, 0, words.Len()), lmfile.Unknown, lmfile.SentenceStart, lmfile.SentenceEnd)
	for i, e := range entries {
		if r.counts[e.id] >= r.MinCount && (r.MaxWords == 0 || i < r.MaxWords) {
			byRank = append(byRank, e.id)
		} else {
			r.counts[lmfile.Unknown] += r.counts[e.id]
		}
	}
	r.counts[lmfile.SentenceStart] = r.counts[lmfile.SentenceEnd]
	return byRank
}

func (r *ranker) write(words *lmfile.Words, byRank, ids []uint32) *ranked {
	result := &ranked{Size: len(byRank), Sentences: int64(r.counts[lmfile.SentenceEnd]), Unknown: int64(r.counts[lmfile.Unknown])}
	out := r.create("vocabulary")
	for _, word := range byRank {
		if word < lmfile.FirstWord || r.PruneWords == 0 || r.counts[word] > r.PruneWords {
			result.Kept++
		}
	}
	writeMaps(out, &result.Maps, r.maps, ids, result.Size)
	writeMaps(out, &result.Maps, r.devMaps, ids, result.Kept)
	var unsegmented int64
	for _, word := range byRank {
		count := r.counts[word]
		out.put(count)
		if result.Tokens += int64(count); isUnsegmented(words.At(word)) {
			unsegmented += int64(count)
		}
	}
	result.Tokens -= 2 * result.Sentences
	result.Unsegmented = unsegmented > result.Tokens/10
	result.Counts = out.cut()
	for _, word := range byRank[:result.Kept] {
		out.putBytes(words.At(word))
	}
	result.Words = out.cut()
	result.Whole = out.commit()
	result.Maps.Whole = result.Whole
	return result
}

// writeMaps gives each chunk's words their final ids. Those from limit on become <unk>.
func writeMaps(out output, sections *Sections, maps *spool, ids []uint32, limit int) {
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
			sections.add(out.cut())
		}
	}
}

// isUnsegmented reports whether a token is too long to be one word of Chinese or Japanese.
func isUnsegmented(token []byte) bool {
	const longestWord, bytesEach = 6, 3
	n := 0
	for len(token) >= bytesEach*(longestWord+1-n) && n <= longestWord {
		r, size := utf8.DecodeRune(token)
		if token = token[size:]; size >= bytesEach && unicode.In(r, unicode.Han, unicode.Hiragana) {
			n++
		}
	}
	return n > longestWord
}

// partitionTokens makes a task long enough to outweigh its cost in the queue.
const partitionTokens = 1 << 19

// bounds cuts the sampled keys into equal ranges, so a frequent word spans several.
// Such a word has records on both sides of each bound, which later stages rely on.
func (r *ranker) bounds(ids []uint32, result *ranked) Bounds {
	keys := r.samples
	for i, k := range keys {
		pair := record{ids[k.word()], ids[uint32(k)]}
		keys[i] = pair.key(r.Order)
	}
	sortBits(keys, make([]Key, len(keys)), 0, 64)
	partitions := r.Partitions
	if partitions == 0 { // each partition also pays for a few arrays over the vocabulary
		partitions = int(min(result.Tokens/int64(max(partitionTokens, result.Size))+1, limits.NgramPartitions))
	}
	bounds := Bounds{0}
	for start := 0; len(bounds) < partitions && r.Order > 1; {
		start += max((len(keys)-start)/(partitions-len(bounds)+1), 1)
		for start < len(keys) && keys[start] == keys[start-1] {
			start++
		}
		if start >= len(keys) {
			break
		}
		bound := keys[start]
		if bound.word() != keys[start-1].word() {
			bound = keyOf(bound.word(), 0)
		}
		bounds = append(bounds, bound)
	}
	return bounds
}
