package algebra

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/vec"
)

// Tolerance is how far Stan lets a value miss an equality that its type or use requires.
const Tolerance = 1e-8

// RequireSquare rejects m, called name, unless it is square, and returns its order.
func RequireSquare(name string, m library.Value) int {
	if m.Rows() != m.Cols() {
		graph.Failf("%s has %d rows and %d columns, but it must be square", name, m.Rows(), m.Cols())
	}
	return m.Rows()
}

// RequireSymmetric rejects m, called name, unless it is symmetric, and returns its order.
func RequireSymmetric(name string, m library.Value) int {
	n := RequireSquare(name, m)
	// Most symmetric matrices are so by construction, and need no check at run time.
	var above, below []int
	for j := range n {
		for i := range j {
			if upper, lower := i+j*n, j+i*n; m.Elems()[upper] != m.Elems()[lower] {
				above, below = append(above, upper), append(below, lower)
			}
		}
	}
	gaps := m.Gather(len(above), func(i int) int { return above[i] }).Sub(m.Gather(len(below), func(i int) int { return below[i] }))
	gaps.Require(-Tolerance, Tolerance, func(i int, _ float64) string {
		return fmt.Sprintf("%s must be symmetric, but its element %s is %v and %s is %v",
			name, m.Subscript(above[i]), m.At(above[i]).Float(), m.Subscript(below[i]), m.At(below[i]).Float())
	})
	return n
}

// RequireLowerTriangular rejects m, called name, unless it is 0 above the diagonal.
func RequireLowerTriangular(name string, m library.Value) {
	var above []int
	for j := range m.Cols() {
		for i := range min(j, m.Rows()) {
			above = append(above, i+j*m.Rows())
		}
	}
	m.Gather(len(above), func(i int) int { return above[i] }).Require(0, 0, func(i int, x float64) string {
		return fmt.Sprintf("%s must be lower triangular, but its element %s is %v", name, m.Subscript(above[i]), x)
	})
}

// RequirePositiveDefinite rejects m, called name, unless it is symmetric and positive definite.
func RequirePositiveDefinite(name string, m library.Value) {
	n := RequireSymmetric(name, m)
	m.Graph().Block(0, func([]bool) graph.Kernel { return definiteCheck{name, vec.NewMatrix(n, n)} }, m.Vec)
}

type definiteCheck struct {
	name   string
	factor vec.Matrix
}

func (k definiteCheck) Forward(_ []float64, in [][]float64) error {
	copy(k.factor.Data, in[0])
	if !vec.Cholesky(k.factor) {
		return indefiniteError(k.name)
	}
	return nil
}

func (definiteCheck) Reverse([][]float64, []float64, []float64, [][]float64) {}

// An indefiniteError is the name of a matrix that should have been positive definite.
type indefiniteError string

func (e indefiniteError) Error() string { return string(e) + " is not positive definite" }

func requireProduct(a, b library.Value) {
	if a.Cols() != b.Rows() {
		graph.Failf("the left side has %d columns but the right side has %d rows", a.Cols(), b.Rows())
	}
}
