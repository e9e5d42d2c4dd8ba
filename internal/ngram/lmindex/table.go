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

func (t *Table) home(key uint64) int {
	slot, _ := bits.Mul64(^key, t.Homes)
	return int(slot) * t.Width
}

func (t *Table) keyAt(i int) uint64 {
	halves := t.cells[i : i+2]
	return uint64(halves[0]) | uint64(halves[1])<<32
}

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
		if k := t.keyAt(i); k <= key {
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

// newTable returns a table that n keys fill to three quarters.
func newTable(width int, n int64) *Table {
	const overflow = 256
	homes := int(n + n/3 + 1)
	return &Table{make([]uint32, (homes+1)*width, (homes+overflow)*width), shape{width, uint64(homes)}}
}

// insert reports false if the key is there already.
func (t *Table) insert(key uint64, first, second uint32) bool {
	i, found := t.seek(key)
	if found {
		return false
	}
	free := i
	for t.keyAt(free) != 0 {
		free += t.Width
	}
	if free+t.Width == len(t.cells) {
		t.cells = append(t.cells, make([]uint32, t.Width)...)
	}
	copy(t.cells[i+t.Width:], t.cells[i:free])
	t.cells[i], t.cells[i+1], t.cells[i+2] = uint32(key), uint32(key>>32), first
	if t.Width == withBackoff {
		t.cells[i+3] = second
	}
	return true
}

// resized returns the entries in a table for n keys.
func (t *Table) resized(n int64) *Table {
	larger := newTable(t.Width, n)
	for i := 0; i < len(t.cells); i += t.Width {
		if key := t.keyAt(i); key != 0 {
			larger.insert(key, t.cells[i+2], t.cells[i+t.Width-1])
		}
	}
	return larger
}
