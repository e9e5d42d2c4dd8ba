package graph

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

func checkStep(arg operand, lo, hi float64) step {
	arg.varies = false
	return func(b *binder) {
		x := b.read(arg).val
		b.forward(func() bool { return vec.Within(x, lo, hi) })
	}
}

func pickStep(result, index operand, table []int32) step {
	index.varies = false
	return func(b *binder) {
		positions, y, val, adj := b.read(index).val, b.read(result), b.val, b.adj
		picked := make([]int32, result.n)
		b.forward(func() bool {
			for lane := range picked {
				picked[lane], y.val[lane] = -1, math.NaN()
				if i := at(positions, lane); i >= 0 && i < float64(len(table)) {
					picked[lane] = table[int(i)]
					y.val[lane] = val[picked[lane]]
				}
			}
			return true
		})
		b.reverse(func() {
			for lane, d := range y.adj {
				if picked[lane] >= 0 {
					adj[picked[lane]] += d
				}
			}
		})
	}
}

// linearStep multiplies by a column-major matrix of numbers.
func linearStep(result operand, matrix []float64, arg operand) step {
	return func(b *binder) {
		x, y := b.read(arg), b.read(result)
		if result.n == 1 {
			b.forward(func() bool {
				y.val[0] = vec.Dot(matrix, x.val)
				return true
			})
		} else {
			b.forward(func() bool {
				vec.MatVec(y.val, matrix, x.val)
				return true
			})
		}
		switch {
		case x.adj == nil:
		case result.n == 1:
			b.reverse(func() { vec.Axpy(x.adj, y.adj[0], matrix) })
		default:
			b.reverse(func() { vec.AddMatTVec(x.adj, matrix, y.adj) })
		}
	}
}

// reduceStep sums, or takes the maximum of, each segment of arg.
func reduceStep(o op, result, arg operand, ends []int32) step {
	forward, reverse := sumSegments, spreadSegments
	if o == opMax {
		forward, reverse = maxSegments, reverseMaxSegments
	}
	return func(b *binder) {
		x, y := b.read(arg), b.read(result)
		b.forward(func() bool {
			forward(y.val, x.val, ends)
			return true
		})
		if x.adj != nil {
			b.reverse(func() { reverse(x, y.adj, ends) })
		}
	}
}

// longSegment is the length from which a kernel call pays.
const longSegment = 16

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

func spreadSegments(x buffer, yAdj []float64, ends []int32) {
	start := int32(0)
	for lane, end := range ends {
		adj, d := x.adj[start:end], yAdj[lane]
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

func maxSegments(y, x []float64, ends []int32) {
	start := int32(0)
	for lane, end := range ends {
		y[lane], start = largest(x[start:end]), end
	}
}

func reverseMaxSegments(x buffer, yAdj []float64, ends []int32) {
	start := int32(0)
	for lane, end := range ends {
		if yAdj[lane] != 0 {
			x.adj[int(start)+indexOfLargest(x.val[start:end])] += yAdj[lane]
		}
		start = end
	}
}

func blockStep(blk *block, result operand, args []operand, mask int32) step {
	return func(b *binder) {
		in, inAdj := make([][]float64, len(args)), make([][]float64, len(args))
		for i, arg := range args {
			x := b.read(arg)
			in[i], inAdj[i] = x.val, x.adj
		}
		kernel, y, val := blk.newKernel(blk.varies), b.read(result), b.val
		b.forward(func() bool {
			if val[mask] != 0 {
				b.failure = kernel.Forward(y.val, in)
			}
			return b.failure == nil
		})
		b.reverse(func() {
			if val[mask] != 0 && !allZero(y.adj) {
				kernel.Reverse(inAdj, y.adj, y.val, in)
			}
		})
	}
}
