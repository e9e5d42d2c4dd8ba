package graph

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

func checkStep(arg operand, lo, hi float64, fatal bool) step {
	arg.varies = false
	return func(b *binder) {
		x := b.read(arg).val
		b.forward(func() bool { return vec.Within(x, lo, hi) || b.failCheck(fatal) })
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
