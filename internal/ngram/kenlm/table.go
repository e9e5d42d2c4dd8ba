package kenlm

import "unsafe"

// A table is slots that start with a key of 8 bytes.
type table struct {
	slots       []byte
	size, width uint64 // in slots, and of a slot
}

// home returns the offset where the search for a key starts.
func (t *table) home(key uint64) uint64 { return key % t.size * t.width }

// longestSearch is far beyond that of any sound table, and keeps a damaged one that is full from being read whole for every word.
const longestSearch = 1 << 20

// search returns the offset of the first slot from at on that has a key or is free.
func (t *table) search(key, at uint64) uint64 {
	for range min(t.size, longestSearch) {
		if found := le.Uint64(t.slots[at:]); found == key || found == 0 {
			break
		}
		at += t.width
		if at == uint64(len(t.slots)) {
			at = 0
		}
	}
	return at
}

// searchFetched is search within the two cache lines that prefetch asks for. If it has not ended, search goes on from its offset.
func (t *table) searchFetched(key, at uint64) (_ uint64, ended bool) {
	const line = 64
	fetched := 2*line - uint64(uintptr(unsafe.Pointer(&t.slots[at])))%line
	for end := min(at+fetched-7, uint64(len(t.slots))-t.width); at < end; at += t.width {
		if found := le.Uint64(t.slots[at:]); found == key || found == 0 {
			return at, true
		}
	}
	return at, false
}

// values returns what follows a key in the slot where its search ended, or nil if it is not there.
func (t *table) values(key, at uint64) []byte {
	if slot := t.slots[at : at+t.width]; le.Uint64(slot) == key {
		return slot[8:]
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
