package bo

import (
	"cmp"
	"math"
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

// A Surrogate is what a study believes about its function, given the trials that had ended when
// it was made. It is not safe for concurrent use.
type Surrogate struct {
	study     *Study
	objective int
	sign      float64
	model     *model
	process   *gp
	// candidates are the trials that it may recommend, the best value first.
	candidates []int
}

// An Estimate is the noise-free value at a point, with a 95% credible interval. Value is the posterior
// mean on the warped scale that the process models, mapped back to the function's own.
type Estimate struct {
	Value, Low, High float64
}

// Surrogate fits a model to the trials, or reports false if fewer than three have values, or none is feasible.
// Of several objectives it models the first. It has no effect on later proposals.
func (s *Study) Surrogate() (*Surrogate, bool) { return s.SurrogateOf(0) }

// SurrogateOf is Surrogate for one of several objectives, counting from 0.
func (s *Study) SurrogateOf(objective int) (*Surrogate, bool) {
	if objective < 0 || objective >= len(s.signs) {
		return nil, false
	}
	o := s.objective(objective)
	candidates := slices.DeleteFunc(s.feasible(), func(i int) bool { return s.units[i] == nil })
	if len(o.trials) < minComplete || len(candidates) == 0 {
		return nil, false
	}
	slices.SortStableFunc(candidates, func(i, j int) int { return cmp.Compare(s.loss(i, objective), s.loss(j, objective)) })
	m := s.fitModel(o, nil, s.fit.of(o.name), bothStarts...)
	g := m.process(m.hyper)
	return &Surrogate{study: s, objective: objective, sign: s.signs[objective], model: m, process: g, candidates: thin(candidates, maxConditioned)}, true
}

// Recommend returns the feasible trial with the best posterior mean. When values are noisy,
// that is a better bet than the luckiest trial.
func (m *Surrogate) Recommend() (Trial, Estimate) {
	if noisy, known := m.study.knownNoise(); known && !noisy {
		trial := m.study.trial(m.candidates[0])
		exact := trial.Values[m.objective]
		return trial, Estimate{exact, exact, exact}
	}
	s, judge := m.study, *m
	// The errors of forecasts from partial curves would pass for noise in the complete trials' values.
	o := s.observe("", func(i int) float64 {
		if s.trials[i].State != Complete {
			return math.NaN()
		}
		return s.loss(i, m.objective)
	})
	if len(o.trials) >= minComplete && len(o.trials) < len(m.model.values) {
		judge.model = s.fitModel(o, nil, m.model.hyper, bothStarts...)
		judge.process = judge.model.process(judge.model.hyper)
	}
	trial := s.trial(m.candidates[floats.MinIdx(s.means(judge.model, judge.process, m.candidates))])
	return trial, judge.careful(s.space.toUnit(trial.Point))
}

// careful estimates the function at u, averaging over the sizes that the noise may have.
func (m *Surrogate) careful(u []float64) Estimate {
	hypers, weights := m.model.evidence.overNoise(m.model.hyper)
	// The other hyperparameters were fitted to the same values, which makes the process too sure by about their share.
	widening := 1 + min(float64(len(m.model.hyper))/float64(len(m.model.values)), 0.5)
	models, beliefs := make([]*model, len(hypers)), make([]belief, len(hypers))
	low, high := math.Inf(1), math.Inf(-1)
	for k, h := range hypers {
		models[k] = m.model.under(h)
		beliefs[k] = models[k].process(h).at(u)
		beliefs[k].sd *= widening
		low, high = min(low, models[k].unwarped(beliefs[k].mean-4*beliefs[k].sd)), max(high, models[k].unwarped(beliefs[k].mean+4*beliefs[k].sd))
	}
	quantile := func(p float64) float64 {
		below, above := low, high
		for range 60 {
			middle, share := below/2+above/2, 0.0
			for k, b := range beliefs {
				share += weights[k] * normalCDF((models[k].warped(middle)-b.mean)/b.sd)
			}
			if share < p {
				below = middle
			} else {
				above = middle
			}
		}
		return m.sign * above
	}
	a, b := quantile(0.025), quantile(0.975)
	return Estimate{Value: quantile(0.5), Low: min(a, b), High: max(a, b)}
}

// Predict estimates the function at a point of the study's space. Far outside that, the estimate is NaN.
func (m *Surrogate) Predict(point Point) Estimate {
	u := m.study.space.toUnit(point)
	if u == nil {
		return Estimate{math.NaN(), math.NaN(), math.NaN()}
	}
	b := m.process.at(u)
	value := func(z float64) float64 { return m.sign * m.model.unwarped(z) }
	low, high := value(b.mean-z95*b.sd), value(b.mean+z95*b.sd)
	return Estimate{Value: value(b.mean), Low: min(low, high), High: max(low, high)}
}

// Along estimates the function as one parameter goes through its range and the others stay as in through.
// It returns every value of a choice, or up to n evenly spaced values of a number, with an estimate for each.
func (m *Surrogate) Along(param int, through Point, n int) (values []float64, estimates []Estimate) {
	p := m.study.space[param]
	if p.isListed() {
		n = int(p.count())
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
