package algebra

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func defineExponential(t *library.Table) {
	t.Define("matrix_exp", ofMatrix(matrixExp), "(matrix) matrix")
	t.Define("matrix_exp_multiply", func(c *library.Call) library.Value {
		return Multiply(matrixExp(c.Args[0]), c.Args[1])
	}, "(matrix, matrix) matrix")
	t.Define("scale_matrix_exp_multiply", func(c *library.Call) library.Value {
		scale, a := c.Args[0], c.Args[1]
		return Multiply(matrixExp(a.With(a.Mul(scale.Vec))), c.Args[2])
	}, "(real, matrix, matrix) matrix")
}

func matrixExp(m library.Value) library.Value {
	n := RequireSquare(TheMatrix, m)
	return m.With(m.Graph().Block(n*n, func([]bool) graph.Kernel { return &exponentialKernel{n: n} }, m.Vec))
}

// taylorDegree terms give the exponential to full precision at a norm of up to 1/2.
const taylorDegree = 14

// An exponentialKernel scales A down by a power of two, sums its Taylor series by Horner's rule,
// and squares the sum back up. It keeps every step, to differentiate them in reverse.
type exponentialKernel struct {
	n              int
	scale          float64
	steps          []vec.Matrix
	work, adjoints workspace
}

// hornerFactor is what multiplies A in a step of the series: next = I + factor A previous.
func (k *exponentialKernel) hornerFactor(step int) float64 {
	return k.scale / float64(taylorDegree-step)
}

func (k *exponentialKernel) Forward(out []float64, in [][]float64) error {
	a, norm := vec.AsMatrix(k.n, k.n, in[0]), 0.0
	for j := range k.n {
		sum := 0.0
		for _, x := range a.Col(j) {
			sum += math.Abs(x)
		}
		norm = max(norm, sum)
	}
	_, exponent := math.Frexp(norm)
	squarings := max(0, exponent+1)
	k.scale = math.Ldexp(1, -squarings)

	k.work.reset()
	k.steps = append(k.steps[:0], k.work.identity(k.n, k.n))
	for step := range taylorDegree + squarings {
		previous, next := k.steps[step], k.work.zeros(k.n, k.n)
		if step < taylorDegree {
			vec.Gemm(next, k.hornerFactor(step), a, false, previous, false)
			addToDiagonal(next, 1)
		} else {
			vec.Gemm(next, 1, previous, false, previous, false)
		}
		k.steps = append(k.steps, next)
	}
	copy(out, k.steps[len(k.steps)-1].Data)
	return nil
}

// Reverse works on the transposes of the adjoints, which spares transposing in every product.
func (k *exponentialKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, in [][]float64) {
	w, a := &k.adjoints, vec.AsMatrix(k.n, k.n, in[0])
	w.reset()
	adj, earlier, aAdj := w.transpose(vec.AsMatrix(k.n, k.n, outAdj)), w.zeros(k.n, k.n), w.zeros(k.n, k.n)
	for step, previous := range slices.Backward(k.steps[:len(k.steps)-1]) {
		clear(earlier.Data)
		if step < taylorDegree {
			vec.Gemm(aAdj, k.hornerFactor(step), previous, false, adj, false)
			vec.Gemm(earlier, k.hornerFactor(step), adj, false, a, false)
		} else {
			vec.Gemm(earlier, 1, previous, false, adj, false)
			vec.Gemm(earlier, 1, adj, false, previous, false)
		}
		adj, earlier = earlier, adj
	}
	vec.Add(inAdj[0], inAdj[0], w.transpose(aAdj).Data)
}
