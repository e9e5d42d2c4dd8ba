package estimate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A chunk is what a scan tells the rank task of a stretch of text.
type chunk struct {
	entries   uint64 // ids or n-grams
	endsBatch bool
	words     [][]byte // by the chunk's own ids, as are the samples
	counts    []uint64
	samples   []uint32 // records, one after another
}

// readChunks calls use with each chunk that scanner.endChunk wrote, until it returns false.
func (w *work) readChunks(blobs []Blob, use func(*chunk) bool) (finished bool) {
	var c chunk
	var text []byte
	for _, blob := range blobs {
		for in := w.open(blob); in.more(); {
			c.entries, c.endsBatch = in.get(), in.getBool()
			n := in.getInt()
			c.words, c.counts, c.samples, text = slices.Grow(c.words[:0], n), slices.Grow(c.counts[:0], n), c.samples[:0], text[:0]
			for range n {
				start := len(text)
				text = in.appendBytes(text)
				c.words = append(c.words, text[start:])
			}
			for range n {
				c.counts = append(c.counts, in.get())
			}
			for range in.getInt() {
				c.samples = append(c.samples, in.getID())
			}
			if !use(&c) {
				return false
			}
		}
	}
	return true
}

// A tally counts words, which it numbers in the order of their arrival.
type tally struct {
	*lmfile.Lexicon
	counts []uint64
	ids    []uint32
}

func newTally() *tally {
	return &tally{Lexicon: lmfile.NewLexicon(), counts: make([]uint64, lmfile.FirstWord)}
}

// number returns the ids of words, until the next call. New words are added, or else are <unk>.
func (t *tally) number(words [][]byte, add bool) []uint32 {
	t.ids = t.ids[:0]
	if !add {
		for _, word := range words {
			id, _ := t.Lookup(word)
			t.ids = append(t.ids, id)
		}
		return t.ids
	}
	t.ids = t.AddAll(t.ids, words)
	t.counts = slices.Grow(t.counts, cap(t.Ends)-len(t.counts))[:t.Len()]
	return t.ids
}

func (t *tally) count(ids []uint32, counts []uint64) {
	for i, id := range ids {
		t.counts[id] += counts[i]
	}
}

// fits reports whether the words can be held and ranked in so many bytes.
func (t *tally) fits(memory int64) bool {
	const perWord = 8 + 16 // its count, and its place in the sort
	return t.Bytes()+int64(t.Len())*perWord <= memory && int64(len(t.Text)) <= math.MaxUint32-2*chunkTextBytes
}

// top returns the ids of the words seen at least minCount times, by falling count and then by their bytes.
// It leaves out the reserved words and, unless most is 0, all but so many.
func (t *tally) top(minCount uint64, most int) []uint32 {
	// Most words are rare, and are sorted by what fits above the id: the count if it is small, and the first bytes.
	const smallCount = 255
	idBits := bits.Len(uint(t.Len()))
	idMask := uint64(1)<<idBits - 1
	items := make([]uint64, 0, t.Len())
	for id := lmfile.FirstWord; int(id) < t.Len(); id++ {
		var key [8]byte
		count := t.counts[id]
		if count < smallCount {
			key[0] = smallCount - byte(count)
			copy(key[1:], t.At(id))
		}
		if count >= minCount {
			items = append(items, binary.BigEndian.Uint64(key[:])&^idMask|uint64(id))
		}
	}
	sortBits(items, make([]uint64, len(items)), idBits, 64)
	ids := make([]uint32, len(items))
	for start, end := 0, 0; start < len(items); start = end {
		for ; end < len(items) && items[end]^items[start] <= idMask; end++ {
			ids[end] = uint32(items[end] & idMask)
		}
		slices.SortFunc(ids[start:end], func(a, b uint32) int {
			if t.counts[a] != t.counts[b] {
				return cmp.Compare(t.counts[b], t.counts[a])
			}
			return bytes.Compare(t.At(a), t.At(b))
		})
	}
	return ids[:min(len(ids), cmp.Or(most, math.MaxInt))]
}
