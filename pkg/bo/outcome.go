package bo

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// An Outcome is all that may be known of how a trial ended.
type Outcome struct {
	State State
	// Values has a value for each objective. A trial that is not complete needs none, and may have NaN for some.
	Values []float64
	// Metrics holds what the constraints name. A trial that lacks one is not feasible.
	Metrics map[string]float64
	// Curve, unless nil, replaces what Report has recorded.
	Curve []Progress
}

// Tell records the value of a running trial. A value that is not finite makes it a failed trial.
func (s *Study) Tell(number int, value float64) error {
	return s.Record(number, Outcome{State: Complete, Values: []float64{value}})
}

// Fail records that a running trial gave no value. Later proposals avoid settings that tend to fail.
func (s *Study) Fail(number int) error { return s.Record(number, Outcome{State: Failed}) }

// Record is Tell and Fail for a study with constraints on metrics or several objectives, or whose trials are rebuilt.
func (s *Study) Record(number int, o Outcome) error {
	t, err := s.running(number)
	if err != nil {
		return err
	}
	if len(o.Values) != len(s.signs) && (o.State == Complete || o.Values != nil) {
		return fmt.Errorf("trial %d has %d values, and the study has %d objectives", number, len(o.Values), len(s.signs))
	}
	t.State, t.Values, t.Metrics = o.State, slices.Clone(o.Values), maps.Clone(o.Metrics)
	if o.Curve != nil {
		t.Curve = slices.Clone(o.Curve)
	}
	if t.State == Complete && slices.ContainsFunc(t.Values, func(v float64) bool { return !isFinite(v) }) {
		t.State, t.Values = Failed, nil
	}
	switch t.State {
	case Complete:
		t.Value = t.Values[0]
		metrics := s.metricsOf(number - 1)
		t.Feasible = !slices.ContainsFunc(s.constraints, func(c *Constraint) bool { return !c.Holds(t.Point, metrics) })
	case Forgotten:
		s.tried[t.Point.key()]--
	}
	return nil
}

func (s *Study) find(number int) (*Trial, error) {
	if number < 1 || number > len(s.trials) {
		return nil, fmt.Errorf("there is no trial %d", number)
	}
	return &s.trials[number-1], nil
}

func (s *Study) running(number int) (*Trial, error) {
	t, err := s.find(number)
	if err == nil && t.State != Running {
		return nil, fmt.Errorf("trial %d already has its result", number)
	}
	return t, err
}

// Reopen takes back the result of a trial, which is then running again.
func (s *Study) Reopen(number int) error {
	t, err := s.find(number)
	if err != nil {
		return err
	}
	if t.State == Forgotten {
		s.tried[t.Point.key()]++
	}
	*t = Trial{Number: number, Point: t.Point}
	return nil
}

// Forget withdraws a trial. The study learns nothing from it, and may propose its point again.
func (s *Study) Forget(number int) error {
	if err := s.Reopen(number); err != nil {
		return err
	}
	return s.Record(number, Outcome{State: Forgotten})
}

// metricsOf returns what constraints may name of a trial: its metrics, and its values under their objectives' names.
func (s *Study) metricsOf(i int) map[string]float64 {
	t := &s.trials[i]
	if s.constraints == nil {
		return nil
	}
	metrics := make(map[string]float64)
	maps.Copy(metrics, t.Metrics)
	for m, v := range t.Values {
		metrics[s.options.Objectives[m].Name] = v
	}
	return metrics
}

// Best returns the feasible trial with the best value, or false if there is none. With noisy values that is
// partly luck; see [Surrogate.Recommend]. Of several objectives, it goes by the first; see [Study.Front].
func (s *Study) Best() (Trial, bool) {
	feasible := s.feasible()
	if len(feasible) == 0 {
		return Trial{}, false
	}
	return s.trial(slices.MinFunc(feasible, s.byLosses)), true
}

// Front returns the feasible trials that no other beats in one objective and matches in the rest,
// the best in the first objective first.
func (s *Study) Front() []Trial {
	var front []Trial
	for _, i := range s.front(s.feasible()) {
		front = append(front, s.trial(i))
	}
	return front
}

func (s *Study) front(trials []int) []int {
	losses := make([][]float64, len(trials))
	for k, i := range trials {
		losses[k] = s.losses(i)
	}
	front := undominated(losses)
	for k, place := range front {
		front[k] = trials[place]
	}
	return front
}

// undominated returns the indices of the points that no other dominates, in lexical order of the points.
func undominated(points [][]float64) (front []int) {
	order := make([]int, len(points))
	for i := range order {
		order[i] = i
	}
	// Only a point that comes earlier can dominate one.
	slices.SortStableFunc(order, func(i, j int) int { return slices.Compare(points[i], points[j]) })
	for _, i := range order {
		if !slices.ContainsFunc(front, func(j int) bool { return dominates(points[j], points[i]) }) {
			front = append(front, i)
		}
	}
	return front
}

// dominates reports whether the losses a are nowhere above b, and somewhere below.
func dominates(a, b []float64) bool {
	for m := range a {
		if a[m] > b[m] {
			return false
		}
	}
	return !slices.Equal(a, b)
}

func (s *Study) where(keep func(i int) bool) (indices []int) {
	for i := range s.trials {
		if keep(i) {
			indices = append(indices, i)
		}
	}
	return indices
}

func (s *Study) feasible() []int { return s.where(func(i int) bool { return s.trials[i].Feasible }) }

// inState returns the indices of the trials in the given state that the models can place.
func (s *Study) inState(state State) []int {
	return s.where(func(i int) bool { return s.trials[i].State == state && s.units[i] != nil })
}

// loss returns objective m of a trial with the sign that makes low good, or NaN if the trial has no such value.
func (s *Study) loss(i, m int) float64 {
	if s.trials[i].Values == nil {
		return math.NaN()
	}
	return s.signs[m] * s.trials[i].Values[m]
}

func (s *Study) losses(i int) []float64 {
	losses := make([]float64, len(s.signs))
	for m := range losses {
		losses[m] = s.loss(i, m)
	}
	return losses
}

func (s *Study) byLosses(i, j int) (order int) {
	for m := range s.signs {
		order = cmp.Or(order, cmp.Compare(s.loss(i, m), s.loss(j, m)))
	}
	return order
}
