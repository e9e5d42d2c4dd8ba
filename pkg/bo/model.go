package bo

import "slices"

const (
	// minComplete is the fewest values from which a process is fitted.
	minComplete = 3
	// Fitting costs many factorisations and conditioning costs one, so they see different numbers of trials.
	maxFitted      = 150
	maxConditioned = 800
)

// ranked returns the complete trials that the process is conditioned on, best first.
func (s *Study) ranked() []int {
	complete := s.inState(Complete)
	slices.SortStableFunc(complete, s.byLoss)
	return thin(complete, maxConditioned)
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
	evidence *evidence
	hyper    hyper
	scale    lossScale
	warp     warp
	values   []float64 // the warped losses
}

func (s *Study) fitModel(points [][]float64, losses []float64, previous hyper, afresh bool) model {
	m := model{scale: newLossScale(losses), values: make([]float64, len(losses))}
	unit := m.scale.toUnit(losses)
	m.evidence = newEvidence(s.embedding, thin(points, maxFitted), thin(unit, maxFitted))
	m.hyper = m.evidence.mode(previous, afresh)
	m.warp = newWarp(m.values, unit, m.hyper.bend())
	return m
}

func (s *Study) objectiveModel(complete []int, afresh bool) model {
	losses := make([]float64, len(complete))
	for k, i := range complete {
		losses[k] = s.loss(i)
	}
	return s.fitModel(s.unitsOf(complete), losses, s.fit.Objective, afresh)
}
