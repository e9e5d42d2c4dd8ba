package bayes

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
)

// An index numbers words in the order that they are first seen.
//
// Counting text is bound by the cache misses of looking words up. So a short
// word is kept whole in its slot of an open hash table, and finding it touches
// one cache line, where a Go map of strings touches three. Nor has the index
// any pointers for the garbage collector to follow.
type index struct {
	text  strings.Builder // every word, end to end
	ends  []int           // of each word in text
	slots []slot          // a power of two of them, at most half full
	// recent has copies of the slots of short words that were met lately. The frequent words are scattered
	// over all the pages of slots, and here they stay in the processor's cache.
	recent []slot
}

// A slot is a word's key and id. The key of a short word is its bytes; that of
// a long one is only a hash, so that a match must be confirmed.
type slot struct {
	head uint64 // bytes 0 to 7, or the hash
	tail uint32 // bytes 8 to 10 and the length plus 1, or longTail; 0 in an empty slot
	id   int32
}

const (
	shortWord  = 11 // bytes, at most
	longTail   = 0xff << 24
	mostRecent = 1 << 14
)

// The seeds keep any given text from colliding on every run. Ids do not depend on them.
var (
	slotSeed = [2]uint64{rand.Uint64(), rand.Uint64()}
	wordSeed = maphash.MakeSeed()
)

// keyMasks keeps, for each length of a short word, its own bytes of a head and a tail.
var keyMasks = func() (masks [shortWord + 1]slot) {
	for n := range masks {
		masks[n] = slot{head: 1<<(8*n) - 1, tail: 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// keyOf returns a word's slot, without its id.
func keyOf(word []byte) slot {
	if len(word) > shortWord {
		return slot{head: maphash.Bytes(wordSeed, word), tail: longTail}
	}
	var padded [shortWord + 1]byte
	return shortKey(&padded, copy(padded[:], word))
}

// shortKey is keyOf the first n bytes. It has no branch on n, which text would mispredict.
func shortKey(bytes *[shortWord + 1]byte, n int) slot {
	mask := &keyMasks[n]
	return slot{head: binary.LittleEndian.Uint64(bytes[:]) & mask.head, tail: binary.LittleEndian.Uint32(bytes[8:])&mask.tail | uint32(n+1)<<24}
}

func (k slot) hash() int {
	high, low := bits.Mul64(k.head^slotSeed[0], uint64(k.tail)^slotSeed[1])
	return int((high ^ low) * 0x9e3779b97f4a7c15 >> 33)
}

func (x *index) len() int { return len(x.ends) }

func (x *index) word(id int32) string {
	start := 0
	if id > 0 {
		start = x.ends[id-1]
	}
	return x.text.String()[start:x.ends[id]]
}

// slotOf returns the slot that holds a word with the key k, or else the empty one where it belongs.
func (x *index) slotOf(word []byte, k slot) *slot {
	for hash := k.hash(); ; hash++ {
		s := &x.slots[hash&(len(x.slots)-1)]
		if s.tail == 0 || s.head == k.head && s.tail == k.tail && (k.tail != longTail || x.word(s.id) == string(word)) {
			return s
		}
	}
}

func (x *index) find(word []byte) (id int32, known bool) {
	if x.slots == nil {
		return 0, false
	}
	s := x.slotOf(word, keyOf(word))
	return s.id, s.tail != 0
}

// id returns the id of a word, which it numbers if that is new.
func (x *index) id(word []byte) int32 {
	if 2*(x.len()+1) > len(x.slots) {
		x.grow(2 * (x.len() + 1))
	}
	return x.findOrAdd(word, keyOf(word)).id
}

// appendIDs appends the id of each word, and numbers those that are new.
func (x *index) appendIDs(ids []int32, words [][]byte) []int32 {
	start := len(ids)
	ids = lengthen(ids, start+len(words))
	for i := 0; i < len(words); i += batchSize {
		x.numberBatch(ids[start+i:], words[i:min(i+batchSize, len(words))])
	}
	return ids
}

const batchSize = 64

// numberBatch looks among the recent words first. It fetches the slots of the others in a
// loop with no branch, so that the processor waits for all their cache misses at once.
func (x *index) numberBatch(ids []int32, words [][]byte) {
	if 2*(x.len()+len(words)) > len(x.slots) {
		x.grow(2 * (x.len() + len(words)))
	}
	var missed [batchSize + 1]slot // keys, with the place of the word for an id
	n, recent := 0, x.recent
	for i, word := range words {
		var k slot
		if len(word) <= shortWord && cap(word) > shortWord { // as most words of a text are
			k = shortKey((*[shortWord + 1]byte)(word[:shortWord+1]), len(word))
		} else {
			k = keyOf(word)
		}
		s := &recent[k.hash()&(len(recent)-1)]
		ids[i], missed[n] = s.id, slot{k.head, k.tail, int32(i)}
		differs := s.head ^ k.head | uint64(s.tail^k.tail)
		n += int((differs | -differs) >> 63)
	}
	var fetched [batchSize]slot
	for i, k := range missed[:n] {
		fetched[i] = x.slots[k.hash()&(len(x.slots)-1)]
	}
	for i, k := range missed[:n] {
		found := &fetched[i]
		if found.head != k.head || found.tail != k.tail || k.tail == longTail {
			found = x.findOrAdd(words[k.id], k)
		}
		ids[k.id] = found.id
		if k.tail != longTail {
			recent[k.hash()&(len(recent)-1)] = *found
		}
	}
}

// findOrAdd returns the slot of a word, which it numbers if that is new.
func (x *index) findOrAdd(word []byte, k slot) *slot {
	s := x.slotOf(word, k)
	if s.tail == 0 {
		*s = slot{k.head, k.tail, int32(x.len())}
		x.text.Grow(len(word)) // which doubles the room, as Write does not
		x.text.Write(word)
		x.ends = append(x.ends, x.text.Len())
	}
	return s
}

// grow makes at least so many slots.
func (x *index) grow(slots int) {
	old := x.slots
	x.slots = make([]slot, 1<<bits.Len(uint(slots)))
	if len(x.recent) < mostRecent {
		x.recent = make([]slot, min(len(x.slots), mostRecent))
	}
	x.ends = slices.Grow(x.ends, len(x.slots)/2-x.len())
	for _, s := range old {
		if s.tail == 0 {
			continue
		}
		at := s.hash() & (len(x.slots) - 1)
		for x.slots[at].tail != 0 {
			at = (at + 1) & (len(x.slots) - 1)
		}
		x.slots[at] = s
	}
}
