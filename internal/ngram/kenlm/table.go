package kenlm

// A table is slots that start with a key of 8 bytes.
type table struct {
	slots       []byte
	size, width uint64 // in slots, and of a slot
}

// home returns the offset where the search for a key starts.
func (t *table) home(key uint64) uint64 { return key % t.size * t.width }

// longestSearch is far beyond that of any sound table, and keeps a damaged one that is full from being read whole for every word.
const longestSearch = 1 << 20

// find returns what follows a key in its slot, or nil.
func (t *table) find(key, at uint64) []byte {
	for range min(t.size, longestSearch) {
		slot := t.slots[at : at+t.width]
		switch le.Uint64(slot) {
		case key:
			return slot[8:]
		case 0:
			return nil
		}
		at += t.width
		if at == uint64(len(t.slots)) {
			at = 0
		}
	}
	return nil
}

// murmur64A is Austin Appleby's MurmurHash64A, with the seed 0.
func murmur64A(data []byte) uint64 {
	const factor, shift = 0xc6a4a7935bd1e995, 47
	hash := uint64(len(data)) * factor
	for ; len(data) >= 8; data = data[8:] {
		k := le.Uint64(data) * factor
		hash = (hash ^ (k^k>>shift)*factor) * factor
	}
	if len(data) > 0 {
		var tail [8]byte
		copy(tail[:], data)
		hash = (hash ^ le.Uint64(tail[:])) * factor
	}
	hash = (hash ^ hash>>shift) * factor
	return hash ^ hash>>shift
}
