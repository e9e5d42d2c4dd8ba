package bo

import (
	"cmp"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

const (
	// minComplete is the fewest values from which a process is fitted.
	minComplete = 3
	// Fitting costs many factorisations and conditioning costs one, so they see different numbers of trials.
	maxFitted      = 150
	maxConditioned = 800
)

// observations are the values of one quantity that a process is conditioned on, lowest first.
type observations struct {
	name   string // in the study's Fit
	trials []int
	losses []float64
}

// observe collects a quantity from the trials for which it is finite.
func (s *Study) observe(name string, loss func(i int) float64) observations {
	losses := make([]float64, len(s.trials))
	trials := s.where(func(i int) bool {
		losses[i] = loss(i)
		return s.units[i] != nil && s.trials[i].State != Running && isFinite(losses[i])
	})
	slices.SortStableFunc(trials, func(i, j int) int { return cmp.Compare(losses[i], losses[j]) })
	o := observations{name: name, trials: thin(trials, maxConditioned)}
	for _, i := range o.trials {
		o.losses = append(o.losses, losses[i])
	}
	return o
}

// objective returns the losses of objective m. For the first, a trial that was cut short has the forecast from its curve.
func (s *Study) objective(m int) observations {
	if m > 0 {
		return s.observe("objective "+s.options.Objectives[m].Name, func(i int) float64 { return s.loss(i, m) })
	}
	forecast := s.forecasts()
	return s.observe("", func(i int) float64 {
		if s.trials[i].State == Complete {
			return s.loss(i, 0)
		}
		return forecast(i)
	})
}

// thin returns at most n of the items: the first n/4, and the rest evenly spaced up to the last.
func thin[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	head := n / 4
	kept := slices.Clone(items[:head])
	for i := 1; i <= n-head; i++ {
		kept = append(kept, items[head-1+i*(len(items)-head)/(n-head)])
	}
	return kept
}

func (s *Study) unitsOf(indices []int) [][]float64 {
	points := make([][]float64, len(indices))
	for k, i := range indices {
		points[k] = s.units[i]
	}
	return points
}

// A model is a set of losses with the hyperparameters fitted to them.
type model struct {
	evidence     *evidence
	hyper        hyper
	scale        lossScale
	warp         warp
	unit, values []float64 // the losses on the unit interval, and warped

	// trials has those that gave the values, and then those whose value is not known.
	trials []int
	points [][]float64
}

// fitModel fits the observations. Around the unknown trials, the model's processes are as sure as if they had given its mean.
func (s *Study) fitModel(o observations, unknown []int, previous hyper, starts ...float64) *model {
	m := &model{scale: newLossScale(o.losses), trials: slices.Clone(o.trials)}
	for _, i := range unknown {
		if !slices.Contains(o.trials, i) {
			m.trials = append(m.trials, i)
		}
	}
	m.points = s.unitsOf(m.trials)
	unit := m.scale.toUnit(o.losses)
	m.evidence = newEvidence(s.embedding, thin(m.points[:len(unit)], maxFitted), thin(unit, maxFitted))
	m.unit = unit
	return m.under(m.evidence.mode(previous, starts...))
}

// under returns the model with other hyperparameters.
func (m model) under(h hyper) *model {
	m.hyper, m.values = h, make([]float64, len(m.unit))
	m.warp = newWarp(m.values, m.unit, h.bend())
	return &m
}

// freshStarts returns the noises from which this proposal's hyperparameters are also sought from scratch.
func (s *Study) freshStarts() []float64 {
	if len(s.trials)%refreshEvery != 0 {
		return nil
	}
	starts := s.space.usualStarts()
	turn := len(s.trials) / refreshEvery % len(starts)
	return starts[turn : turn+1]
}

// refit is fitModel for a proposal, which leaves the hyperparameters for the next to start from.
func (s *Study) refit(o observations, unknown []int) *model {
	m := s.fitModel(o, unknown, s.fit.of(o.name), s.freshStarts()...)
	s.fit.set(o.name, m.hyper)
	return m
}

func (m *model) process(h hyper) *gp { return newGP(m.evidence.embedding, h, m.points, m.values) }

// warped maps a loss to the scale of the model's processes, and unwarped maps it back.
func (m *model) warped(loss float64) float64 { return m.warp.apply(m.scale.toUnit([]float64{loss})[0]) }
func (m *model) unwarped(z float64) float64  { return m.scale.fromUnit(m.warp.invert(z)) }

// means returns the mean of one of the model's processes at each of the trials.
func (s *Study) means(m *model, g *gp, trials []int) []float64 {
	place := make(map[int]int, len(m.trials))
	for k, i := range m.trials {
		place[i] = k
	}
	means := make([]float64, len(trials))
	for k, i := range trials {
		if at, ok := place[i]; ok {
			means[k] = g.fitted[at]
		} else {
			g.covariances(s.units[i])
			means[k] = g.mean + vec.Dot(g.cov, g.weights)
		}
	}
	return means
}
