package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// sample holds centred positions and the centred gradients at them, a column for each draw.
// Under a standard normal density the two are opposite, draw by draw; so where they are not, even a few
// draws show it, with none of the noise of a sample covariance.
type sample struct{ positions, gradients vec.Matrix }

// fisherDirections looks for up to rank directions in which the rescaled density is far from a standard
// normal, and returns them with the scales refitted around them. It uses up the sample.
func (c *Chain) fisherDirections(draws sample, scale []float64, rank int) ([]float64, []direction) {
	dim := len(scale)
	scale = slices.Clone(scale)
	draws.rescale(scale)
	fitting, checking := draws.holdOut()
	if rank == dim {
		return scale, checking.confirm(fitting.axes())
	}
	basis := vec.NewMatrix(dim, rank)
	c.rng.normals(basis.Data)
	basis = fitting.sharpen(fitting.sharpen(basis))
	// One narrow direction makes every coordinate in it look narrow. Once it is known, the scales
	// can be fitted to the rest, and the directions found again.
	refit := draws.remainingScales(checking.confirm(fitting.axesWithin(basis)))
	vec.Mul(scale, scale, refit)
	draws.rescale(refit)
	return scale, checking.confirm(fitting.axesWithin(fitting.sharpen(basis)))
}

// rescale changes to coordinates in units of scale.
func (s sample) rescale(scale []float64) {
	for j := range s.positions.Cols {
		vec.Div(s.positions.Col(j), s.positions.Col(j), scale)
		vec.Mul(s.gradients.Col(j), s.gradients.Col(j), scale)
	}
}

// holdOut sets every third draw aside. It reorders the sample, which the two parts share.
func (s sample) holdOut() (fitting, checking sample) {
	dim, n := s.positions.Rows, s.positions.Cols
	held := n / 3
	spare := make([]float64, dim)
	for _, m := range []vec.Matrix{s.positions, s.gradients} {
		for j := range held {
			copy(spare, m.Col(j))
			copy(m.Col(j), m.Col(3*j))
			copy(m.Col(3*j), spare)
		}
	}
	part := func(first, count int) sample {
		return sample{s.positions.Slice(0, first, dim, count), s.gradients.Slice(0, first, dim, count)}
	}
	return part(held, n-held), part(0, held)
}

// sharpen is one step of subspace iteration on cov(positions) - cov(gradients). For a normal density
// that matrix has eigenvalues s² - 1/s², so the widest and the narrowest directions both dominate.
func (s sample) sharpen(basis vec.Matrix) vec.Matrix {
	next := vec.NewMatrix(basis.Rows, basis.Cols)
	vec.Gemm(next, 1, s.positions, false, product(s.positions, true, basis), false)
	vec.Gemm(next, -1, s.gradients, false, product(s.gradients, true, basis), false)
	return orthonormalise(next)
}

// axesWithin is axes, within the span of an orthonormal basis.
func (s sample) axesWithin(basis vec.Matrix) []direction {
	directions := sample{product(basis, true, s.positions), product(basis, true, s.gradients)}.axes()
	for i, d := range directions {
		directions[i].vector = make([]float64, basis.Rows)
		vec.MatVec(directions[i].vector, basis.Data, d.vector)
	}
	return directions
}

// axes returns the principal axes of the Σ with Σ cov(gradients) Σ = cov(positions), which is the
// normal density nearest to the sample in Fisher divergence (Seyboldt, Carlson and Carpenter, 2026).
// With cov(gradients) = L L', cov(positions) = R R' and L'R = U S V', a factor of Σ is L'⁻¹ U S^½.
func (s sample) axes() []direction {
	const ridge = 1e-9
	left, okLeft := covarianceFactor(s.gradients, ridge)
	right, okRight := covarianceFactor(s.positions, ridge)
	if !okLeft || !okRight {
		return nil
	}
	factor := product(left, true, right)
	for _, d := range principalAxes(factor) {
		vec.MulScalar(d.vector, d.vector, math.Sqrt(d.stretch))
	}
	vec.SolveLowerT(left, factor)
	return principalAxes(factor)
}

// confirm measures each direction again on draws that had no part in choosing it, and keeps the
// milder of the two stretches. In many dimensions some direction always looks extreme by chance.
func (s sample) confirm(directions []direction) []direction {
	along := make([]float64, s.positions.Cols)
	spread := func(m vec.Matrix, vector []float64) float64 {
		clear(along)
		vec.AddMatTVec(along, m.Data, vector)
		return math.Sqrt(vec.Dot(along, along))
	}
	var confirmed []direction
	for _, d := range directions {
		again := math.Sqrt(spread(s.positions, d.vector) / spread(s.gradients, d.vector))
		switch {
		case d.stretch > 1 && again > 1:
			confirmed = append(confirmed, direction{d.vector, min(d.stretch, again)})
		case d.stretch < 1 && again < 1 && again > 0:
			confirmed = append(confirmed, direction{d.vector, max(d.stretch, again)})
		}
	}
	return confirmed
}

// remainingScales returns the scales that the sample would still need with the directions corrected.
func (s sample) remainingScales(directions []direction) []float64 {
	ones := slices.Repeat([]float64{1}, s.positions.Rows)
	inverse := slices.Clone(directions)
	for i, d := range inverse {
		inverse[i].stretch = 1 / d.stretch
	}
	whitened := func(m vec.Matrix, directions []direction) (sum moments) {
		correction, x := correctedMetric(ones, directions), make([]float64, m.Rows)
		for j := range m.Cols {
			correction.pull(x, m.Col(j))
			sum.add(x)
		}
		return sum
	}
	return fitScales(whitened(s.positions, inverse), whitened(s.gradients, directions), ones)
}
