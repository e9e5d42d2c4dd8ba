package mcmc

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

const (
	// drawsPerDirection is how many draws a fit needs for each direction that it corrects.
	drawsPerDirection = 3
	// lowRankLimit is the most directions that a low-rank metric corrects.
	lowRankLimit = 64
	// autoDimLimit is the dimension past which the automatic metric is diagonal. A few hundred draws
	// say little about so large a space, and keeping them would swell every checkpoint.
	autoDimLimit = 4000
	// walkDimLimit is the same for a random walk, which learns far more slowly.
	walkDimLimit = 100
	// stepBookkeeping is the cost of a leapfrog step beyond its arithmetic.
	stepBookkeeping = 1000
)

// fitsCorrelations reports whether the metric can be more than diagonal.
func (c *Chain) fitsCorrelations() bool {
	dim, o := len(c.at.q), c.opts
	switch {
	case dim < 2 || !c.fitsMetric() || o.Metric == Diag || o.Sampler == Gibbs:
		return false
	case o.Metric != Auto:
		return true
	case o.Sampler == Metropolis:
		return dim <= walkDimLimit
	}
	return dim <= autoDimLimit
}

// fitMetric fits a metric to the iterations of two windows.
func (c *Chain) fitMetric(older, newer *window) metric {
	position, gradient := pooled(older.Position, newer.Position), pooled(older.Gradient, newer.Gradient)
	scale := fitScales(position, gradient, c.metric.Scale)
	if !c.fitsCorrelations() {
		return newMetric(scale, nil, nil)
	}
	positions := centred(position.Mean, older.Positions, newer.Positions)
	if c.opts.Sampler == Metropolis {
		return correctedMetric(scale, covarianceDirections(positions, scale))
	}
	draws := sample{positions, centred(gradient.Mean, older.Gradients, newer.Gradients)}
	rank := c.affordableRank(position.Count, older.Steps+newer.Steps)
	if rank == 0 {
		return newMetric(scale, nil, nil)
	}
	refined, directions := c.fisherDirections(draws, scale, rank)
	if directions = c.worthwhile(directions); len(directions) == 0 {
		refined = scale
	}
	return correctedMetric(refined, directions)
}

// direction is a unit vector along which the rescaled density has standard deviation stretch.
type direction struct {
	vector  []float64
	stretch float64
}

func correctedMetric(scale []float64, directions []direction) metric {
	var basis, stretch []float64
	for _, d := range directions {
		basis, stretch = append(basis, d.vector...), append(stretch, d.stretch)
	}
	return newMetric(scale, basis, stretch)
}

// stepCost estimates the arithmetic in a leapfrog step under a metric of the given rank.
func (c *Chain) stepCost(rank int) float64 {
	dim := len(c.at.q)
	const perCoordinate = 20
	return float64(gradientCost(c.density) + stepBookkeeping + dim*(perCoordinate+min(2*rank, dim)))
}

// gradientCost estimates the arithmetic in a gradient.
func gradientCost(d Density) int {
	if costed, ok := d.(Costed); ok {
		return costed.Cost()
	}
	return 100 * d.Dim()
}

// affordableRank returns the size of the subspace to search for correlations, given the number of
// draws and the leapfrog steps that they took. A fit may cost about as much as those steps, so the
// worse a chain moves, the more is spent on its metric.
func (c *Chain) affordableRank(draws, steps int) int {
	dim := len(c.at.q)
	rank := min(dim, draws/drawsPerDirection)
	if c.opts.Metric == LowRank {
		return min(rank, lowRankLimit)
	}
	budget := float64(steps) * c.stepCost(0)
	for c.opts.Metric == Auto && rank > 0 && float64(rank*(30*draws*dim+100*rank*rank)) > budget {
		rank--
	}
	return rank
}

// worthwhile keeps the directions that the metric should correct.
func (c *Chain) worthwhile(directions []direction) []direction {
	if c.opts.Metric == Dense {
		return directions
	}
	distortion := func(d direction) float64 { return max(d.stretch, 1/d.stretch) }
	const negligible = 1.15
	directions = slices.DeleteFunc(directions, func(d direction) bool { return distortion(d) < negligible })
	if c.opts.Metric == LowRank {
		return directions
	}
	slices.SortStableFunc(directions, func(a, b direction) int { return cmp.Compare(distortion(b), distortion(a)) })
	best, least := 0, math.Inf(1)
	for rank := range len(directions) + 1 {
		if cost := c.stepCost(rank) * stepsPerDraw(len(c.at.q), directions[rank:]); cost < least {
			best, least = rank, cost
		}
	}
	return directions[:best]
}

// stepsPerDraw is proportional to the leapfrog steps of an effective draw from a normal density whose
// standard deviation is 1 except along the given directions: the widest sets the length of a
// trajectory, and the narrow ones the step (Langmore, Dikovsky, Geraedts, Norgaard and Von Behren, 2019).
func stepsPerDraw(dim int, uncorrected []direction) float64 {
	widest, stiffness := 1.0, float64(dim-len(uncorrected))
	for _, d := range uncorrected {
		widest = max(widest, d.stretch)
		stiffness += 1 / (d.stretch * d.stretch * d.stretch * d.stretch)
	}
	return widest * math.Sqrt(math.Sqrt(stiffness))
}

// covarianceDirections returns the principal axes of the rescaled positions. Their covariance is
// shrunk a little towards the identity, so that a random walk can still try every direction.
func covarianceDirections(positions vec.Matrix, scale []float64) []direction {
	for j := range positions.Cols {
		vec.Div(positions.Col(j), positions.Col(j), scale)
	}
	n := float64(positions.Cols)
	factor, ok := covarianceFactor(positions, float64(len(scale))/(n*n))
	if !ok {
		return nil
	}
	return principalAxes(factor)
}
