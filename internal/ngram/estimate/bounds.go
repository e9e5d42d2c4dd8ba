package estimate

import (
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// Bounds cuts the sorted records into ranges. It holds the shortest start of the first record of each that tells it
// from the one before. So every context that a bound goes beyond is split: it has records on both sides.
type Bounds [][]uint32

func (b Bounds) holds(i int, context []uint32) bool {
	return slices.Compare(b[i], context) <= 0 && !b.isPast(i, context)
}

// isPast reports whether a record, or the start of a context, belongs after range i.
func (b Bounds) isPast(i int, context []uint32) bool {
	return i+1 < len(b) && slices.Compare(b[i+1], context) <= 0
}

// nextWord returns the lowest first word of what is past range i. Inner loops test it before they call isPast.
func (b Bounds) nextWord(i int) uint32 {
	if i+1 < len(b) {
		return b[i+1][0]
	}
	return math.MaxUint32
}

// find returns the range that holds a context or, if it is split, the first of them, which owns it.
func (b Bounds) find(context []uint32) int {
	return sort.Search(len(b)-1, func(i int) bool { return slices.Compare(b[i+1], context) > 0 })
}

// ends returns the bounds on either side of a range.
func (b Bounds) ends(i int) Bounds { return b[i:min(i+2, len(b))] }

// splitDepth returns how many words of a context make the longest one that any of the bounds splits.
func (b Bounds) splitDepth(context []uint32) (depth int) {
	for _, bound := range b {
		n := 0
		for n+1 < len(bound) && n < len(context) && bound[n] == context[n] {
			n++
		}
		depth = max(depth, n)
	}
	return depth
}

// partitionTokens makes a task long enough to outweigh its cost in the queue.
const partitionTokens = 1 << 19

// mostRanges returns how many tasks a stage is worth, for a text and its vocabulary. Each pays for a few arrays over
// the vocabulary, and every pair of them exchanges a section of a blob, which must be worth its request.
func mostRanges(tokens, vocabulary, tokensPerTask int64) int {
	const tokensPerSection = 1 << 14
	return int(min(tokens/max(tokensPerTask, vocabulary/(partitionTokens/tokensPerTask)), int64(math.Sqrt(float64(tokens/tokensPerSection))))) + 1
}

// scatter returns a number below n that looks random. Regular steps would miss whole parts of a regular text.
func scatter(x, n uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	high, _ := bits.Mul64((x^x>>32)*0xd6e8feb86659fd93, n)
	return high
}

// cutSamples returns the bounds of so many partitions, or of fewer if there are not that many samples. These
// are records, order ids each. Equal ones count once, as they do in a partition.
func cutSamples(samples []uint32, order, partitions int) Bounds {
	const samplesPerPartition = 512
	var sorted [][]uint32
	every := uint64(len(samples)/order/(samplesPerPartition*max(partitions, 16)) + 1)
	for sample := range slices.Chunk(samples, order) {
		if scatter(gramKey(sample, 0), every) == 0 {
			sorted = append(sorted, sample)
		}
	}
	slices.SortFunc(sorted, slices.Compare)
	sorted = slices.CompactFunc(sorted, slices.Equal)
	bounds := Bounds{{}}
	for start := 0; len(bounds) < partitions && order > 1; {
		start += max((len(sorted)-start)/(partitions-len(bounds)+1), 1)
		if start >= len(sorted) {
			break
		}
		shared := 0
		for sorted[start][shared] == sorted[start-1][shared] {
			shared++
		}
		bounds = append(bounds, sorted[start][:shared+1])
	}
	return bounds
}

// ranges give the tasks of a stage consecutive partitions: one each, or several if they are small.
type ranges struct {
	partitions Bounds
	bounds     Bounds // of the tasks
}

func newRanges(partitions Bounds, most int) ranges {
	r := ranges{partitions, make(Bounds, min(len(partitions), most, limits.NgramPartitions))}
	for i := range r.bounds {
		r.bounds[i] = partitions[r.first(i)]
	}
	return r
}

// first returns the number of a task's first partition.
func (r ranges) first(task int) int { return task * len(r.partitions) / len(r.bounds) }

// within returns the bounds of a task's partitions.
func (r ranges) within(task int) Bounds { return r.partitions[r.first(task):r.first(task+1)] }
