package lmindex

import (
	"math"
	"math/bits"
)

// Extend returns the key of an n-gram from the key of all but its last word, which is 0 for none.
// Only keys are stored, so in a table of n entries an absent n-gram matches with probability n/2^63.
func Extend(key uint64, word uint32) uint64 { return scramble(key^uint64(word+1)) | 1 }

// scramble permutes the integers, so that each bit of x affects all of the result.
func scramble(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

// A Table is a hash table with linear probing, whose keys are in falling order,
// so that a search for an absent key ends as soon as one for a present key would.
// A slot is a key in two halves, 0 if free, and one or two values. The last slot is free.
type Table struct {
	cells []uint32
	shape
}

type shape struct {
	Width int    // of a slot
	Homes uint64 // the slots where a search may start; the rest take the overflow
}

func (s shape) home(key uint64) int {
	slot, _ := bits.Mul64(^key, s.Homes)
	return int(slot) * s.Width
}

func keyIn(slot []uint32) uint64 { return uint64(slot[1])<<32 | uint64(slot[0]) }

// touchBatch is how many slots stay in the nearest cache between Touch and use.
const touchBatch = 64

// Touch brings the slots of keys into the cache, in a loop tight enough for the misses
// to overlap. The result means nothing; it keeps the compiler from dropping the loads.
//
//go:noinline
func (t *Table) Touch(keys []uint64) (sum uint32) {
	cells, usualReach := t.cells, 3*t.Width
	for _, key := range keys {
		i := t.home(key)
		sum += cells[i] + cells[min(i+usualReach, len(cells)-1)]
	}
	return sum
}

// seek returns the slot where key is or belongs.
func (t *Table) seek(key uint64) (i int, found bool) {
	for i = t.home(key); i < len(t.cells); i += t.Width {
		if k := keyIn(t.cells[i : i+2]); k <= key {
			return i, k == key
		}
	}
	return i, false
}

// Find returns the log10 probability and backoff of an n-gram.
func (t *Table) Find(key uint64) (prob, backoff float32, found bool) {
	i, found := t.seek(key)
	if !found {
		return 0, 0, false
	}
	if t.Width == withBackoff {
		backoff = math.Float32frombits(t.cells[i+3])
	}
	return math.Float32frombits(t.cells[i+2]), backoff, true
}

// The widths of a slot.
const oneValue, withBackoff = 3, 4

// insert puts a slot among cells, searching from its home, unless its key is there already. The last slot stays free.
func insert(cells []uint32, home int, slot []uint32) (_ []uint32, isNew bool) {
	key, width, i := keyIn(slot), len(slot), home
	for keyIn(cells[i:]) > key {
		i += width
	}
	if keyIn(cells[i:]) == key {
		return cells, false
	}
	free := i
	for keyIn(cells[free:]) != 0 {
		free += width
	}
	if free+width == len(cells) {
		cells = append(cells, make([]uint32, width)...)
	}
	copy(cells[i+width:], cells[i:free])
	copy(cells[i:], slot)
	return cells, true
}
