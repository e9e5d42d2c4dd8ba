package graph

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// longSegment is the length from which a kernel call pays.
const longSegment = 16

// sumStep sums each segment of arg.
func sumStep(result, arg operand, ends []int32) step {
	return func(b *binder) {
		x, y := b.read(arg), b.read(result)
		b.forward(func() bool {
			sumSegments(y.val, x.val, ends)
			return true
		})
		if x.adj != nil {
			b.reverse(func() { spreadSegments(x.adj, y.adj, ends) })
		}
	}
}

func sumSegments(y, x []float64, ends []int32) {
	start := int32(0)
	for lane, end := range ends {
		sum := 0.0
		if end-start >= longSegment {
			sum = vec.Sum(x[start:end])
		} else {
			for _, v := range x[start:end] {
				sum += v
			}
		}
		y[lane], start = sum, end
	}
}

func spreadSegments(xAdj, yAdj []float64, ends []int32) {
	start := int32(0)
	for lane, end := range ends {
		adj, d := xAdj[start:end], yAdj[lane]
		if len(adj) >= longSegment {
			vec.AddScalar(adj, adj, d)
		} else {
			for i := range adj {
				adj[i] += d
			}
		}
		start = end
	}
}

// logSumExpStep takes the log of the sum of exponentials of each segment of arg.
// The exponentials of all segments are one kernel call, and so are the logs.
func logSumExpStep(result, arg operand, ends []int32) step {
	return func(b *binder) {
		x, y := b.read(arg), b.read(result)
		terms, pivots, sums := b.scratch(arg.n), b.scratch(result.n), b.scratch(result.n)
		b.forward(func() bool {
			start := int32(0)
			for lane, end := range ends {
				pivots[lane], start = subtractPivot(terms[start:end], x.val[start:end]), end
			}
			vec.ExpTo(terms, terms)
			sumSegments(sums, terms, ends)
			vec.LogTo(y.val, sums)
			vec.Add(y.val, y.val, pivots)
			return true
		})
		if x.adj == nil {
			return
		}
		b.reverse(func() {
			start := int32(0)
			for lane, end := range ends {
				if y.adj[lane] != 0 {
					scale, adj := y.adj[lane]/sums[lane], x.adj[start:end]
					for i, term := range terms[start:end] {
						adj[i] += float64(scale * term)
					}
				}
				start = end
			}
		})
	}
}

// subtractPivot stores in dst x less its largest element, if that is finite,
// and returns what it took off.
func subtractPivot(dst, x []float64) float64 {
	pivot := x[0]
	for _, v := range x[1:] {
		if v > pivot { // quicker than max, and a NaN spoils the sum all the same
			pivot = v
		}
	}
	if math.IsInf(pivot, 0) {
		pivot = 0
	}
	for i, v := range x {
		dst[i] = v - pivot
	}
	return pivot
}

// logSumExp returns log(sum(exp(x))), and stores its derivatives in partials.
func logSumExp(x, partials []float64) float64 {
	pivot := subtractPivot(partials, x)
	vec.ExpTo(partials, partials)
	sum := vec.Sum(partials)
	vec.DivScalar(partials, partials, sum)
	return vec.Log(sum) + pivot
}
