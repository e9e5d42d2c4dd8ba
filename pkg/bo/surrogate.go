package bo

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesq/bayesq/internal/vec"
)

const (
	// z95 is the number of standard deviations on each side of a 95% interval.
	z95 = 1.959964
	// importanceSamples is how many pairs of points estimate a parameter's importance.
	importanceSamples = 256
)

// A Surrogate is what a study believes about its function, given the trials that were complete when
// it was made. It is not safe for concurrent use.
type Surrogate struct {
	study   *Study
	trials  []int // the indices of the trials that the process has seen
	model   model
	process *gp
}

// An Estimate is the noise-free value at a point, with a 95% credible interval. Value is the posterior
// mean on the warped scale that the process models, mapped back to the function's own.
type Estimate struct {
	Value, Low, High float64
}

// Surrogate fits a model to the complete trials, or reports false if there are fewer than three.
// It has no effect on later proposals.
func (s *Study) Surrogate() (*Surrogate, bool) {
	complete := s.ranked()
	if len(complete) < minComplete {
		return nil, false
	}
	m := s.objectiveModel(complete, true)
	return &Surrogate{study: s, trials: complete, model: m, process: newGP(s.embedding, m.hyper, s.unitsOf(complete), m.values)}, true
}

// Recommend returns the complete trial with the best posterior mean. When values are noisy,
// that is a better bet than the luckiest trial.
func (m *Surrogate) Recommend() (Trial, Estimate) {
	trial := m.study.trial(m.trials[floats.MinIdx(m.process.fitted)])
	return trial, m.Predict(trial.Point)
}

// Predict estimates the function at a point of the study's space.
func (m *Surrogate) Predict(point Point) Estimate {
	m.process.covariances(m.study.space.toUnit(point))
	b := m.process.belief(m.process.cov)
	value := func(z float64) float64 { return m.study.sign() * m.model.scale.fromUnit(m.model.warp.invert(z)) }
	low, high := value(b.mean-z95*b.sd), value(b.mean+z95*b.sd)
	return Estimate{Value: value(b.mean), Low: min(low, high), High: max(low, high)}
}

// Along estimates the function as one parameter goes through its range and the others stay as in through.
// It returns every value of a choice, or up to n evenly spaced values of a number, with an estimate for each.
func (m *Surrogate) Along(param int, through Point, n int) (values []float64, estimates []Estimate) {
	p := m.study.space[param]
	if p.Type == Choice {
		n = len(p.Values)
	}
	for i := range n {
		values = append(values, p.fromUnit(float64(i)/float64(max(n-1, 1))))
	}
	values = slices.Compact(values)
	point := slices.Clone(through)
	for _, point[param] = range values {
		estimates = append(estimates, m.Predict(point))
	}
	return values, estimates
}

// Importances returns each parameter's share in the variation of the posterior mean over the space,
// interactions included: total Sobol indices by Jansen's estimator, scaled to sum to 1.
// All are 0 if the mean is flat.
func (m *Surrogate) Importances() []float64 {
	space := m.study.space
	mean := func(u []float64) float64 {
		m.process.covariances(u)
		return vec.Dot(m.process.cov, m.process.weights)
	}
	shares := make([]float64, len(space))
	for i := range uint32(importanceSamples) {
		u := sobolPoint(i, len(space), 0)
		base := mean(u)
		for j, redrawn := range sobolPoint(0, len(space), uint64(i)+1) {
			kept := u[j]
			u[j] = redrawn
			change := mean(u) - base
			shares[j] += change * change
			u[j] = kept
		}
	}
	if total := vec.Sum(shares); total > 0 {
		vec.DivScalar(shares, shares, total)
	}
	return shares
}
