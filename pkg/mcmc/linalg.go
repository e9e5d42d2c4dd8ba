package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// Draws depend on everything here, so it is built on package vec, whose results are the same on
// every processor.

// centred returns the vectors in a and b as the columns of a new matrix, less their mean.
func centred(mean, a, b []float64) vec.Matrix {
	data := slices.Concat(a, b)
	m := vec.AsMatrix(len(mean), len(data)/len(mean), data)
	for j := range m.Cols {
		vec.Sub(m.Col(j), m.Col(j), mean)
	}
	return m
}

// product returns a b, or a' b if transpose is set.
func product(a vec.Matrix, transpose bool, b vec.Matrix) vec.Matrix {
	rows := a.Rows
	if transpose {
		rows = a.Cols
	}
	c := vec.NewMatrix(rows, b.Cols)
	vec.Gemm(c, 1, a, transpose, b, false)
	return c
}

// covarianceFactor returns the Cholesky factor of the covariance of m's centred columns, plus ridge I.
func covarianceFactor(m vec.Matrix, ridge float64) (vec.Matrix, bool) {
	cov := vec.NewMatrix(m.Rows, m.Rows)
	for i := range m.Rows {
		cov.Set(i, i, ridge)
	}
	vec.Gemm(cov, 1/float64(m.Cols), m, false, m, true)
	return cov, vec.Within(cov.Data, -math.MaxFloat64, math.MaxFloat64) && vec.Cholesky(cov)
}

// orthonormalise turns m's columns into an orthonormal basis of their span, in place, by
// Gram-Schmidt done twice. Columns that add nothing to the span are dropped.
func orthonormalise(m vec.Matrix) vec.Matrix {
	const negligible = 1e-13
	rank := 0
	for j := range m.Cols {
		v := m.Col(j)
		before := math.Sqrt(vec.Dot(v, v))
		for range 2 {
			for k := range rank {
				vec.Axpy(v, -vec.Dot(v, m.Col(k)), m.Col(k))
			}
		}
		if norm := math.Sqrt(vec.Dot(v, v)); norm > negligible*before {
			vec.MulScalar(m.Col(rank), v, 1/norm)
			rank++
		}
	}
	return vec.AsMatrix(m.Rows, rank, m.Data[:m.Rows*rank])
}

// principalAxes returns the left singular vectors and singular values of a square matrix of full rank.
// The vectors overwrite its columns. It rotates pairs of columns until all are orthogonal (Hestenes,
// 1958), which finds small singular values as accurately as large ones.
func principalAxes(m vec.Matrix) []direction {
	const mostSweeps = 30
	squares, spare := make([]float64, m.Cols), make([]float64, m.Rows)
	for sweep, rotated := 0, true; rotated && sweep < mostSweeps; sweep++ {
		rotated = false
		for j := range squares {
			squares[j] = vec.Dot(m.Col(j), m.Col(j))
			for k := range j {
				rotated = rotateApart(m.Col(k), m.Col(j), &squares[k], &squares[j], spare) || rotated
			}
		}
	}
	axes := make([]direction, m.Cols)
	for j := range axes {
		v := m.Col(j)
		axes[j] = direction{v, math.Sqrt(vec.Dot(v, v))}
		vec.MulScalar(v, v, 1/axes[j].stretch)
	}
	return axes
}

// rotateApart makes a and b orthogonal, updating their squared norms, unless they nearly are already.
func rotateApart(a, b []float64, aa, bb *float64, spare []float64) bool {
	const tolerance = 1e-7
	ab := vec.Dot(a, b)
	if !(ab*ab > tolerance*tolerance**aa**bb) {
		return false
	}
	zeta := (*bb - *aa) / (2 * ab)
	tan := math.Copysign(1, zeta) / (math.Abs(zeta) + math.Sqrt(1+float64(zeta*zeta)))
	cos := 1 / math.Sqrt(1+float64(tan*tan))
	vec.MulScalar(spare, a, cos*tan)
	vec.MulScalar(a, a, cos)
	vec.Axpy(a, -cos*tan, b)
	vec.MulScalar(b, b, cos)
	vec.Add(b, b, spare)
	*aa, *bb = *aa-float64(tan*ab), *bb+float64(tan*ab)
	return true
}
