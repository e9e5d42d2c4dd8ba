package bayes

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// An index numbers names in the order that they are first seen.
//
// Counting text is bound by the cache misses of looking words up. So a word of
// up to 16 bytes is kept whole in its slot of an open hash table, and finding
// it touches one cache line, where a Go map of strings touches three.
type index struct {
	names []string
	slots []slot // a power of two of them, under half full
	long  map[string]int32
}

// A slot holds a name's first and last bytes, which together cover a short one.
type slot struct {
	head, tail uint64
	size       int32 // plus 1, so that an empty slot has none
	id         int32
}

const longestKey = 16

// hashSeed keeps any given text from colliding on every run. Ids do not depend on it.
var hashSeed = [2]uint64{rand.Uint64(), rand.Uint64()}

type text interface{ string | []byte }

// keyOf returns a name's slot, without its id.
func keyOf[T text](name T) slot {
	n := len(name)
	k := slot{size: int32(n) + 1}
	switch {
	case n >= 8:
		k.head, k.tail = load32(name, 0)|load32(name, 4)<<32, load32(name, n-8)|load32(name, n-4)<<32
	case n >= 4:
		k.head, k.tail = load32(name, 0), load32(name, n-4)
	case n > 0:
		k.head = uint64(name[0]) | uint64(name[n/2])<<8 | uint64(name[n-1])<<16
	}
	return k
}

func load32[T text](name T, at int) uint64 {
	b := name[at : at+4]
	return uint64(uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24)
}

func (k slot) holds(other slot) bool {
	return k.head == other.head && k.tail == other.tail && k.size == other.size
}

func (k slot) hash() uint64 {
	high, low := bits.Mul64(k.head^hashSeed[0], k.tail^hashSeed[1])
	return (high ^ low + uint64(k.size)) * 0x9e3779b97f4a7c15 >> 32
}

// slotOf returns the slot that holds k, or else the empty one where it belongs.
func (x *index) slotOf(k slot) *slot {
	for hash, mask := k.hash(), uint64(len(x.slots)-1); ; hash++ {
		if s := &x.slots[hash&mask]; s.holds(k) || s.size == 0 {
			return s
		}
	}
}

func find[T text](x *index, name T) (id int32, known bool) {
	if len(name) > longestKey || x.slots == nil {
		id, known = x.long[string(name)]
		return id, known
	}
	s := x.slotOf(keyOf(name))
	return s.id, s.size != 0
}

// idOf numbers a name if it is new.
func idOf[T text](x *index, name T) int32 {
	if id, known := find(x, name); known {
		return id
	}
	return x.add(string(name))
}

// appendIDs appends idOf each name. It fetches the slots of a batch in a loop
// with no branch, so that the processor waits for all their cache misses at once.
func appendIDs[T text](ids []int32, x *index, names []T) []int32 {
	const batchSize = 64
	var keys, fetched [batchSize]slot
	if x.slots == nil {
		x.grow()
	}
	for batch := range slices.Chunk(names, batchSize) {
		for i, name := range batch {
			keys[i] = keyOf(name)
		}
		for i, mask := 0, uint64(len(x.slots)-1); i < len(batch); i++ {
			fetched[i] = x.slots[keys[i].hash()&mask]
		}
		for i, name := range batch {
			if fetched[i].holds(keys[i]) {
				ids = append(ids, fetched[i].id)
			} else {
				ids = append(ids, idOf(x, name))
			}
		}
	}
	return ids
}

// add numbers a name that is not yet known.
func (x *index) add(name string) int32 {
	id := int32(len(x.names))
	if x.names = append(x.names, name); 2*len(x.names) > len(x.slots) {
		x.grow()
	}
	if len(name) > longestKey {
		x.long[name] = id
	} else {
		k := keyOf(name)
		k.id = id
		*x.slotOf(k) = k
	}
	return id
}

func (x *index) grow() {
	old := x.slots
	if x.slots = make([]slot, max(16, 2*len(old))); x.long == nil {
		x.long = map[string]int32{}
	}
	for _, s := range old {
		if s.size != 0 {
			*x.slotOf(s) = s
		}
	}
}
