package graph

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// fuseRunningLogSum turns a node whose every lane adds one term to the lane before,
// on the log scale, into a block, and reports whether it was such a node. As scalar
// code, each step would wait for an exponential and a logarithm.
func (n *node) fuseRunningLogSum() bool {
	if n.prim != logAddExp || n.n < longSegment {
		return false
	}
	terms := []Real{at(n.args[0], 0), at(n.args[1], 0)}
	for lane := 1; lane < n.n; lane++ {
		sum, term := at(n.args[0], lane), at(n.args[1], lane)
		if term == handle(n.id, lane-1) {
			sum, term = term, sum
		}
		if sum != handle(n.id, lane-1) {
			return false
		}
		terms = append(terms, term)
	}
	if slices.ContainsFunc(terms, func(r Real) bool { return !r.Known() && r.node() == n.id }) {
		return false
	}
	b := &block{newKernel: newRunningLogSum, sizes: []int{len(terms)}, varies: []bool{true}, outputs: n.n}
	*n = node{id: n.id, op: opBlock, n: n.n, block: b, table: append(terms, Bool(true))}
	return true
}

// runningLogSum is the Kernel for out[i] = log Σ exp(x[:i+2]). It keeps each sum in units of
// its largest term so far, which leaves one exponential for each term, and all of them independent.
type runningLogSum struct {
	largest []float64
	ratios  []float64 // of each new term and the largest before it, the smaller to the larger
	sums    []float64
}

func newRunningLogSum([]bool) Kernel { return new(runningLogSum) }

func (k *runningLogSum) Forward(out []float64, in [][]float64) error {
	if k.sums == nil {
		k.largest, k.ratios, k.sums = make([]float64, len(out)), make([]float64, len(out)), make([]float64, len(out))
	}
	largest, terms := in[0][0], in[0][1:]
	for i, x := range terms {
		k.ratios[i] = -math.Abs(x - largest)
		if x == largest {
			k.ratios[i] = 0 // even if they are infinite
		}
		if x > largest {
			largest = x
		}
		k.largest[i] = largest
	}
	vec.ExpTo(k.ratios, k.ratios)
	sum := 1.0
	for i, x := range terms {
		kept, added := k.weights(i, x)
		sum = math.FMA(sum, kept, added)
		k.sums[i] = sum
	}
	vec.LogTo(out, k.sums)
	vec.Add(out, out, k.largest)
	return nil
}

// weights returns the factor on the sum before term i, which is x, and what that term adds.
func (k *runningLogSum) weights(i int, x float64) (kept, added float64) {
	if x == k.largest[i] {
		return k.ratios[i], 1
	}
	return 1, k.ratios[i]
}

func (k *runningLogSum) Reverse(inAdj [][]float64, outAdj, _ []float64, in [][]float64) {
	carried := 0.0 // the adjoint of a sum
	for i, d := range slices.Backward(outAdj) {
		if d != 0 {
			carried += d / k.sums[i]
		}
		if carried != 0 {
			kept, added := k.weights(i, in[0][i+1])
			inAdj[0][i+1] += float64(carried * added)
			carried = float64(carried * kept)
		}
	}
	inAdj[0][0] += carried
}
