package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// window gathers consecutive warm-up iterations. The fields are exported for checkpoints.
type window struct {
	Position, Gradient, LogProb moments
	Steps                       int
	Rough                       int // trajectories with a large error in energy
	// The points themselves, one after another, if the metric may have correlations or the centring may
	// change. Under a centring they are in the density's own coordinates, unlike the moments.
	Positions, Gradients, LogProbs []float64
}

func (w *window) add(p *point, stats Stats) {
	w.Position.add(p.q)
	w.Gradient.add(p.grad)
	w.LogProb.add([]float64{p.logProb})
	w.Steps += stats.Steps
	const large = 4
	if stats.EnergyError > large {
		w.Rough++
	}
}

func (w *window) keep(p *point) {
	w.Positions, w.Gradients, w.LogProbs = append(w.Positions, p.q...), append(w.Gradients, p.grad...), append(w.LogProbs, p.logProb)
}

// points returns those that were kept with their log densities. They share the window's memory.
func (w *window) points() []point {
	points, dim := make([]point, len(w.LogProbs)), len(w.Position.Mean)
	first := len(w.Positions) - dim*len(points)
	for i := range points {
		points[i] = point{q: column(w.Positions[first:], dim, i), grad: column(w.Gradients[first:], dim, i), logProb: w.LogProbs[i]}
	}
	return points
}

func (w *window) meanSteps() float64 { return float64(w.Steps) / float64(w.LogProb.Count) }

// moments are the running means and sums of squared deviations of a vector (Welford, 1962).
type moments struct {
	Count         int
	Mean, Squares []float64
}

func (m *moments) add(x []float64) {
	if m.Count == 0 {
		m.Mean, m.Squares = make([]float64, len(x)), make([]float64, len(x))
	}
	m.Count++
	share := 1 / float64(m.Count)
	for i, v := range x {
		deviation := v - m.Mean[i]
		m.Mean[i] += float64(deviation * share)
		m.Squares[i] += float64(deviation * (v - m.Mean[i]))
	}
}

func (m moments) variance(i int) float64 { return m.Squares[i] / float64(m.Count) }

// weighted returns the moments of count values that have the same mean and variance.
func (m moments) weighted(count int) moments {
	squares := make([]float64, len(m.Squares))
	vec.MulScalar(squares, m.Squares, float64(count)/float64(m.Count))
	return moments{count, m.Mean, squares}
}

// pooled returns the moments of both samples together. The second must not be empty.
func pooled(a, b moments) moments {
	sum := moments{a.Count + b.Count, slices.Clone(b.Mean), slices.Clone(b.Squares)}
	share := float64(a.Count) / float64(sum.Count)
	for i := range a.Mean {
		gap := a.Mean[i] - b.Mean[i]
		sum.Mean[i] += float64(gap * share)
		sum.Squares[i] += a.Squares[i] + float64(gap*gap*share*float64(b.Count))
	}
	return sum
}

// fitScales returns a scale for each coordinate. With gradients it is (var q / var grad)^¼, which
// brings the density closest to a standard normal in Fisher divergence (Seyboldt, Carlson and
// Carpenter, 2026); for independent normals it is exact from any two points. Without gradients it is
// the standard deviation. A coordinate that gave no information keeps its old scale.
func fitScales(position, gradient moments, old []float64) []float64 {
	// A gradient that hardly varies, as in an exponential tail, says little about the scale.
	const mostDeviations = 100
	scales := slices.Clone(old)
	for i := range scales {
		scale := math.Sqrt(position.variance(i))
		if len(gradient.Mean) > 0 {
			scale = min(math.Sqrt(scale/math.Sqrt(gradient.variance(i))), mostDeviations*max(scale, old[i]))
		}
		if scale > 0 && !notFinite(scale) {
			scales[i] = scale
		}
	}
	return scales
}
