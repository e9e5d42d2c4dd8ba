package mcmc

import "github.com/bayesq/bayesq/internal/vec"

// metric is a linear map from whitened coordinates, in which the density should look like a
// standard normal, to the density's own:
//
//	A = diag(Scale) (I + Basis diag(Stretch - 1) Basis')
//
// A A' is what other texts call the inverse mass matrix. The exported fields are those of a checkpoint.
type metric struct {
	Scale   []float64
	Basis   []float64 // orthonormal columns, one for each Stretch
	Stretch []float64

	excess      []float64 // Basis diag(Stretch - 1)
	coordinates []float64 // scratch: a vector in the basis
	// A and its transpose, by columns, when the rank is so high that they are cheaper than the factors.
	dense, transposed []float64
}

func newMetric(scale, basis, stretch []float64) metric {
	dim, rank := len(scale), len(stretch)
	m := metric{Scale: scale, Basis: basis, Stretch: stretch}
	m.excess, m.coordinates = make([]float64, len(basis)), make([]float64, rank)
	for j, s := range stretch {
		vec.MulScalar(column(m.excess, dim, j), column(basis, dim, j), s-1)
	}
	if rank > 0 && dim <= 2*rank+smallDense {
		m.materialise()
	}
	return m
}

// smallDense is the dimension up to which a dense product costs less than the calls of a factored one.
const smallDense = 16

func column(matrix []float64, rows, j int) []float64 { return matrix[j*rows : (j+1)*rows] }

func (m *metric) materialise() {
	dim := len(m.Scale)
	dense, transposed := make([]float64, dim*dim), make([]float64, dim*dim)
	for j := range dim {
		col := column(dense, dim, j)
		col[j] = 1
		m.stretch(col)
		vec.MulScalar(column(transposed, dim, j), col, m.Scale[j])
		vec.Mul(col, col, m.Scale)
	}
	m.dense, m.transposed = dense, transposed
}

// stretch applies the symmetric factor of A to x, in place.
func (m *metric) stretch(x []float64) {
	clear(m.coordinates)
	vec.AddMatTVec(m.coordinates, m.Basis, x)
	for j, coordinate := range m.coordinates {
		vec.Axpy(x, coordinate, column(m.excess, len(x), j))
	}
}

// push sets q = origin + A x.
func (m *metric) push(q, origin, x []float64) {
	switch {
	case m.dense != nil:
		vec.MatVec(q, m.dense, x)
		vec.Add(q, q, origin)
	case len(m.Stretch) > 0:
		copy(q, x)
		m.stretch(q)
		vec.MulAdd(q, m.Scale, q, origin)
	default:
		vec.MulAdd(q, m.Scale, x, origin)
	}
}

// pull sets force = A' grad, the gradient in whitened coordinates.
func (m *metric) pull(force, grad []float64) {
	if m.dense != nil {
		vec.MatVec(force, m.transposed, grad)
		return
	}
	vec.Mul(force, m.Scale, grad)
	if len(m.Stretch) > 0 {
		m.stretch(force)
	}
}

// Variances returns the variance of each coordinate as the metric has it: the diagonal of what Stan
// calls the inverse mass matrix. Effects that are partly centred are as they are held.
func (c *Chain) Variances() []float64 {
	m := &c.metric
	variances := make([]float64, len(m.Scale))
	for i, scale := range m.Scale {
		relative := 1.0
		for j, s := range m.Stretch {
			u := column(m.Basis, len(m.Scale), j)[i]
			relative += float64((float64(s*s) - 1) * u * u)
		}
		variances[i] = scale * scale * relative
	}
	return variances
}
