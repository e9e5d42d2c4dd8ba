package estimate

import (
	"slices"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// A Key places a record in a partition: the word before in the high half, and
// the one before that in the low half, or 0 if the context is shorter.
type Key uint64

func keyOf(last, second uint32) Key { return Key(last)<<32 | Key(second) }

func (k Key) word() uint32 { return uint32(k >> 32) }

func (r *record) key(order int) Key {
	if order == 2 {
		return keyOf(r[0], 0)
	}
	return keyOf(r[0], r[1])
}

// Bounds holds the first key of each partition.
type Bounds []Key

func (b Bounds) holds(partition int, k Key) bool {
	return b[partition] <= k && (partition+1 == len(b) || k < b[partition+1])
}

func (b Bounds) find(k Key) int {
	i, exact := slices.BinarySearch(b, k)
	if exact {
		return i
	}
	return i - 1
}

// splitWords returns the words whose records the partition shares with a neighbour.
func (b Bounds) splitWords(partition int) []uint32 {
	var words []uint32
	for _, k := range b[partition:min(partition+2, len(b))] {
		if k != keyOf(k.word(), 0) {
			words = append(words, k.word())
		}
	}
	return slices.Compact(words)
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
