package algebra

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

func defineDeterminants(t *library.Table) {
	t.Define("determinant", ofMatrix(func(m library.Value) library.Value { return general.determinant(m, false) }), "(matrix) real")
	t.Define("log_determinant", ofMatrix(func(m library.Value) library.Value { return general.determinant(m, true) }), "(matrix) real")
	t.Define("log_determinant_spd", ofMatrix(LogDeterminantSPD), "(matrix) real")
}

// LogDeterminantSPD returns log det m. It rejects m unless it is symmetric and positive definite.
func LogDeterminantSPD(m library.Value) library.Value { return positiveDefinite.determinant(m, true) }

func (m method) determinant(a library.Value, logarithm bool) library.Value {
	n := m.require(TheMatrix, a)
	return library.Scalar(a.Graph().Block(1, func([]bool) graph.Kernel {
		return &determinantKernel{a: m.newFactorization(n), n: n, logarithm: logarithm}
	}, a.Vec))
}

// A determinantKernel computes det A, or log |det A|.
type determinantKernel struct {
	a         factorization
	n         int
	logarithm bool
	work      workspace
}

func (k *determinantKernel) Forward(out []float64, in [][]float64) error {
	if err := k.a.factor(in[0]); err != nil {
		return err
	}
	triangle, product, power := k.a.pivots()
	sum := 0.0
	for i := range k.n {
		pivot := triangle.At(i, i)
		if k.logarithm {
			sum += vec.Log(math.Abs(pivot))
		} else {
			product *= pivot
		}
	}
	if k.logarithm {
		out[0] = power * sum
	} else {
		out[0] = vec.Pow(product, power)
	}
	return nil
}

func (k *determinantKernel) Reverse(inAdj [][]float64, outAdj, out []float64, _ [][]float64) {
	k.work.reset()
	inverse, scale := k.work.identity(k.n, k.n), outAdj[0]
	if f, ok := k.a.(definite); ok {
		vec.CholeskyInverse(inverse, f.l)
	} else {
		k.a.solve(inverse, true)
	}
	if !k.logarithm {
		scale *= out[0]
	}
	vec.Axpy(inAdj[0], scale, inverse.Data)
}
