package mcmc

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// ranking sorts draws and turns their ranks into normal scores.
type ranking struct {
	sorted []float64
	order  []uint32 // where each sorted value came from

	keys, spare []uint64
	distances   []float64
	foldOrder   []uint32
	scores      []float64 // by the sum of the first and last position, from 0, of a run of ties
}

const (
	digitBits = 10
	digits    = 1 << digitBits
)

// sort orders values, none NaN. A radix sort on a million evenly spaced levels does nearly all of
// it, several times faster than comparisons; those then order the values that share a level.
func (r *ranking) sort(values []float64) {
	n := len(values)
	r.sorted, r.order = resized(r.sorted, n), resized(r.order, n)
	keys := r.sortByLevel(values)
	for i, key := range keys {
		r.order[i], r.sorted[i] = uint32(key), values[uint32(key)]
	}
	for i := 1; i < n; i++ {
		if r.sorted[i-1] <= r.sorted[i] {
			continue
		}
		start, level := i-1, keys[i]>>32
		for start > 0 && keys[start-1]>>32 == level {
			start--
		}
		for i+1 < n && keys[i+1]>>32 == level {
			i++
		}
		slices.SortFunc(r.order[start:i+1], func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
		for k := start; k <= i; k++ {
			r.sorted[k] = values[r.order[k]]
		}
	}
}

// sortByLevel returns sorted keys, each with a value's level in its upper half and its index in the lower.
func (r *ranking) sortByLevel(values []float64) []uint64 {
	r.keys, r.spare = resized(r.keys, len(values)), resized(r.spare, len(values))
	keys, spare := r.keys, r.spare
	lo, hi := values[0], values[0]
	for _, v := range values {
		if v < lo {
			lo = v
		} else if v > hi {
			hi = v
		}
	}
	scale := (digits*digits - 1) / (hi - lo)
	if scale == 0 || math.IsInf(scale, 0) || math.IsNaN(scale) {
		for i := range keys {
			keys[i] = uint64(i)
		}
		return keys
	}
	var low, high [digits]uint32
	for i, v := range values {
		level := uint64(int64((v - lo) * scale))
		keys[i] = level<<32 | uint64(i)
		low[level%digits]++
		high[level/digits%digits]++
	}
	distribute(spare, keys, &low, 32)
	distribute(keys, spare, &high, 32+digitBits)
	return keys
}

// distribute is one pass of a radix sort, given the count of each digit.
func distribute(dst, src []uint64, counts *[digits]uint32, shift uint) {
	var total uint32
	for digit, count := range counts {
		counts[digit], total = total, total+count
	}
	for _, key := range src {
		place := &counts[key>>(shift%64)%digits]
		dst[*place] = key
		*place++
	}
}

// keepFirst forgets all but the first n of the values that were sorted.
func (r *ranking) keepFirst(n int) {
	if n == len(r.order) {
		return
	}
	kept := 0
	for i, from := range r.order {
		if int(from) < n {
			r.sorted[kept], r.order[kept] = r.sorted[i], from
			kept++
		}
	}
	r.sorted, r.order = r.sorted[:n], r.order[:n]
}

// fold returns the distances from the median in ascending order, by merging outwards from it.
func (r *ranking) fold() (distances []float64, order []uint32) {
	sorted, n := r.sorted, len(r.sorted)
	r.distances, r.foldOrder = resized(r.distances, n), resized(r.foldOrder, n)
	median := (sorted[(n-1)/2] + sorted[n/2]) / 2
	// Working inwards from both ends needs no check for a side that has run out.
	left, right := 0, n-1
	for k := n - 1; k >= 0; k-- {
		takeLeft := 0
		if median-sorted[left] > sorted[right]-median {
			takeLeft = 1
		}
		from := right + (left-right)*takeLeft
		left, right = left+takeLeft, right-1+takeLeft
		r.distances[k], r.foldOrder[k] = math.Abs(sorted[from]-median), r.order[from]
	}
	return r.distances, r.foldOrder
}

// normalise gives each draw the normal score of its rank. Ties share their mean rank.
func (r *ranking) normalise(dst, sorted []float64, order []uint32) {
	n := len(sorted)
	if len(r.scores) != 2*n-1 {
		r.scores = resized(r.scores, 2*n-1)
		for k := range n {
			rank := float64(k)/2 + 1
			r.scores[k] = mathext.NormalQuantile((rank - 0.375) / (float64(n) + 0.25))
			r.scores[2*n-2-k] = -r.scores[k]
		}
	}
	for first := 0; first < n; {
		last := first
		for last+1 < n && sorted[last+1] == sorted[first] {
			last++
		}
		for score := r.scores[first+last]; first <= last; first++ {
			dst[order[first]] = score
		}
	}
}
