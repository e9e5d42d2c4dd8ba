package lmfile

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// A Lexicon numbers distinct words in the order of their arrival, after the Reserved ones.
// It takes a fifth of the memory of a map, and holds no pointers for the collector to follow.
type Lexicon struct {
	Words
	seed maphash.Seed
	// A slot is 0 if free. Else its low bits, as many as index the slots, are an id + 1,
	// and the others come from the word's hash, to spare most comparisons of text.
	slots   []uint32
	fetched byte // only keeps the compiler from dropping the early reads of AddAll
}

// NewLexicon returns a lexicon of the Reserved words.
func NewLexicon() *Lexicon {
	l := &Lexicon{seed: maphash.MakeSeed(), slots: make([]uint32, 1<<10)}
	for _, word := range Reserved {
		l.Add([]byte(word))
	}
	return l
}

// Bytes returns the memory in use.
func (l *Lexicon) Bytes() int64 { return int64(cap(l.Text) + 4*cap(l.Ends) + 4*len(l.slots)) }

func (l *Lexicon) hash(word []byte) uint64 { return maphash.Bytes(l.seed, word) }

// find returns the slot of word, or the free one where it belongs, and the hash bits for that slot.
func (l *Lexicon) find(word []byte, hash uint64) (slot *uint32, tag uint32) {
	mask := uint32(len(l.slots) - 1)
	tag = uint32(hash>>32) &^ mask
	for i := uint32(hash); ; i++ {
		slot = &l.slots[i&mask]
		if *slot == 0 || *slot&^mask == tag && bytes.Equal(l.At(*slot&mask-1), word) {
			return slot, tag
		}
	}
}

// Lookup returns the id of word, or Unknown and false.
func (l *Lexicon) Lookup(word []byte) (uint32, bool) {
	if slot, tag := l.find(word, l.hash(word)); *slot != 0 {
		return *slot - tag - 1, true
	}
	return Unknown, false
}

// Add returns the id of word, which is Len()-1 if the word was new.
func (l *Lexicon) Add(word []byte) uint32 { return l.add(word, l.hash(word)) }

// AddAll appends the id of each word to dst. It is faster than Add, because it first reads
// the likely slots of many words, and then their text, so that those cache misses overlap.
func (l *Lexicon) AddAll(dst []uint32, words [][]byte) []uint32 {
	var hashes [32]uint64
	var slots [len(hashes)]uint32
	for batch := range slices.Chunk(words, len(hashes)) {
		mask := uint32(len(l.slots) - 1)
		for i, word := range batch {
			hashes[i] = l.hash(word)
		}
		for i := range batch {
			slots[i] = l.slots[uint32(hashes[i])&mask] & mask
		}
		for _, slot := range slots[:len(batch)] {
			l.fetched += l.Text[l.Ends[max(slot, 1)-1]-1]
		}
		for i, word := range batch {
			dst = append(dst, l.add(word, hashes[i]))
		}
	}
	return dst
}

func (l *Lexicon) add(word []byte, hash uint64) uint32 {
	slot, tag := l.find(word, hash)
	if *slot != 0 {
		return *slot - tag - 1
	}
	l.Append(word)
	*slot = tag | uint32(l.Len())
	if 3*l.Len() > 2*len(l.slots) {
		// Left to append, the words would be copied many more times.
		l.slots, l.Text, l.Ends = make([]uint32, 2*len(l.slots)), slices.Grow(l.Text, len(l.Text)), slices.Grow(l.Ends, l.Len())
		for id := range uint32(l.Len()) {
			// The words are distinct, so there is nothing to compare.
			hash, mask := l.hash(l.At(id)), uint32(len(l.slots)-1)
			i := uint32(hash)
			for l.slots[i&mask] != 0 {
				i++
			}
			l.slots[i&mask] = uint32(hash>>32)&^mask | (id + 1)
		}
	}
	return uint32(l.Len() - 1)
}
