// Package study is a search as a run folder keeps it: its job, its table of trials, and its result.
package study

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/pkg/bo"
)

// historyWorker stands as the worker of the trials that come from the job's history.
const historyWorker = "history"

// A Trial is one row of a study.
type Trial struct {
	Number int
	Point  bo.Point
	trial.Result
}

// A Record is a trial in a form that outlasts changes to the space.
type Record struct {
	// Number may be 0, for the next one.
	Number int `json:"number,omitempty"`
	// Values has the text of each parameter that is active.
	Values map[string]string `json:"values"`
	trial.Result
}

// A Study is a job's trials, and the search that has seen them.
type Study struct {
	Spec *Spec
	// Space is the job's, with any choices that trials used and that are no longer offered after the others.
	Space bo.Space
	// Trials is in the order of their numbers. It changes only through the methods.
	Trials []Trial

	search *bo.Study
	// hadCurves says that the run folder has curves, which must be rewritten even if none is left.
	hadCurves bool
}

// New returns a study that begins with the given trials.
func New(spec *Spec, records []Record) (*Study, error) {
	s := &Study{Spec: spec, Space: slices.Clone(spec.Space())}
	var err error
	if s.search, err = bo.NewStudy(s.Space, spec.Options()); err != nil {
		return nil, err
	}
	for i, r := range records {
		if err := s.carry(cmp.Or(r.Number, i+1), r.Values); err != nil {
			return nil, err
		}
		if err := s.record(i, r.Result); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Study) carry(number int, values map[string]string) error {
	point, err := s.pointOf(values)
	if err != nil {
		return fmt.Errorf("trial %d: %w", number, err)
	}
	added, err := s.search.Carry(point)
	if err == nil {
		s.note(number, added.Point)
	}
	return err
}

func (s *Study) note(number int, point bo.Point) {
	s.Trials = append(s.Trials, Trial{Number: number, Point: point, Result: trial.Result{State: trial.Running}})
}

// A Proposal is a trial's settings, and the fit from which the next is sought. Recording it before the trial
// starts is what lets a resumed study go on as if it had never stopped.
type Proposal struct {
	Values map[string]string `json:"values,omitempty"`
	// Point is what early releases have instead of Values.
	Point bo.Point `json:"point,omitempty"`
	Fit   bo.Fit   `json:"fit"`
}

// Propose starts the next trial, at an initial point while one is left, and else where the search says.
// It returns bo.ErrExhausted if every point has been tried.
func (s *Study) Propose() (Proposal, error) {
	number := len(s.Trials) + 1
	for i := range s.Spec.Initial {
		point, err := s.Spec.InitialPoint(i)
		if err != nil {
			return Proposal{}, err
		}
		if !slices.ContainsFunc(s.Trials, func(t Trial) bool { return slices.Compare(t.Point, point) == 0 }) { // to which NaNs are equal
			return Proposal{Values: s.Values(point), Fit: s.search.Fit()}, s.carry(number, s.Values(point))
		}
	}
	asked, err := s.search.Ask()
	if err != nil {
		return Proposal{}, err
	}
	s.note(number, asked.Point)
	return Proposal{Values: s.Values(asked.Point), Fit: s.search.Fit()}, nil
}

// Replay starts the next trial as an earlier call of Propose did. A proposal's Point is one of the first space.
func (s *Study) Replay(p Proposal, first bo.Space) error {
	if p.Values == nil && len(p.Point) != len(first) {
		return fmt.Errorf("the journal's trial %d does not fit the job's parameters", len(s.Trials)+1)
	} else if p.Values == nil {
		p.Values = valuesOf(first, p.Point)
	}
	s.search.SetFit(p.Fit)
	return s.carry(len(s.Trials)+1, p.Values)
}

// Find returns the index in Trials of the trial with the given number.
func (s *Study) Find(number int) (int, error) {
	i, found := slices.BinarySearchFunc(s.Trials, number, func(t Trial, number int) int { return t.Number - number })
	switch {
	case found:
		return i, nil
	case len(s.Trials) == 0:
		return 0, errors.New("the study has no trials yet")
	}
	return 0, fmt.Errorf("there is no trial %d; the last is %d", number, s.Trials[len(s.Trials)-1].Number)
}

// Finish gives a running trial its result.
func (s *Study) Finish(number int, result trial.Result) error {
	i, err := s.Find(number)
	if err != nil {
		return err
	}
	if state := s.Trials[i].State; state != trial.Running {
		return fmt.Errorf("trial %d is already recorded as %s, and its first result stands", number, state)
	}
	return s.record(i, result)
}

// searchStates maps the states of trials to those of the search, to which a timeout is a failure.
var searchStates = map[trial.State]bo.State{
	trial.Running: bo.Running, trial.Complete: bo.Complete, trial.Failed: bo.Failed, trial.TimedOut: bo.Failed,
	trial.Stopped: bo.Stopped, trial.Forgotten: bo.Forgotten,
}

func (s *Study) record(i int, result trial.Result) error {
	state, known := searchStates[result.State]
	if !known {
		return fmt.Errorf("trial %d has the unknown state %q", s.Trials[i].Number, result.State)
	}
	if result.State == trial.Stopped && len(result.Curve) > 0 {
		result.Value = result.Curve[len(result.Curve)-1].Value
	}
	s.Trials[i].Result = result
	outcome := bo.Outcome{State: state, Curve: result.Curve}
	if state == bo.Complete || state == bo.Stopped {
		outcome.Values, outcome.Metrics = s.Objectives(s.Trials[i]), make(map[string]float64)
		for name, text := range result.Metrics {
			outcome.Metrics[name] = trial.Number(text)
		}
	}
	if state == bo.Stopped {
		outcome.Values[0] = math.NaN() // it is not the value that the trial would have ended with
	}
	return s.search.Record(i+1, outcome)
}

// Objectives returns a trial's value for each objective, or NaN where it has none.
func (s *Study) Objectives(t Trial) []float64 {
	values := []float64{math.NaN()}
	if t.State == trial.Complete || t.State == trial.Stopped && len(t.Curve) > 0 {
		values[0] = t.Value
	}
	for _, name := range s.Spec.ObjectiveNames()[1:] {
		values = append(values, trial.Number(t.Metrics[name]))
	}
	return values
}

// Replace takes back the result of a trial, and gives it another, which may be that it is running.
func (s *Study) Replace(number int, result trial.Result) error {
	i, err := s.Find(number)
	if err == nil {
		err = s.search.Reopen(i + 1)
	}
	if err != nil {
		return err
	}
	return s.record(i, result)
}

// Forget withdraws the result of a trial. Its row stays, with no value.
func (s *Study) Forget(number int) error {
	i, err := s.Find(number)
	if err != nil {
		return err
	}
	t := s.Trials[i]
	return s.Replace(number, trial.Result{State: trial.Forgotten, Started: t.Started, Finished: t.Finished, Worker: t.Worker, Commit: t.Commit})
}

// ShouldStop reports whether a running trial with this curve is not worth finishing.
func (s *Study) ShouldStop(number int, curve []bo.Progress) bool {
	i, err := s.Find(number)
	return err == nil && s.search.ShouldStop(i+1, curve)
}

// Own returns the trials that are not from history.
func (s *Study) Own() []Trial {
	first := slices.IndexFunc(s.Trials, func(t Trial) bool { return t.Worker != historyWorker })
	if first < 0 {
		return nil
	}
	return s.Trials[first:]
}

// Spent returns how many trials count towards the job's budget.
func (s *Study) Spent() int { return len(s.Own()) }

// Best returns the feasible trial with the best value, or false if there is none.
func (s *Study) Best() (Trial, bool) {
	best, ok := s.search.Best()
	if !ok {
		return Trial{}, false
	}
	return s.Trials[best.Number-1], true
}

// ReachedTarget reports whether a value is as good as the job's target.
func (s *Study) ReachedTarget() bool {
	best, ok := s.Best()
	if !ok || s.Spec.Target == nil {
		return false
	}
	if s.Spec.Options().Maximize {
		return best.Value >= *s.Spec.Target
	}
	return best.Value <= *s.Spec.Target
}

// Front returns the feasible trials that no other beats in every objective, the best in the first objective first.
func (s *Study) Front() (front []Trial) {
	for _, t := range s.search.Front() {
		front = append(front, s.Trials[t.Number-1])
	}
	return front
}

// IsFeasible reports whether a trial is complete, and meets every constraint.
func (s *Study) IsFeasible(t Trial) bool {
	i, err := s.Find(t.Number)
	seen, _ := s.search.Trial(i + 1)
	return err == nil && seen.Feasible
}

// HasFront reports whether the study has several objectives, and so no one best trial.
func (s *Study) HasFront() bool { return len(s.Spec.Objectives) > 1 }

// Surrogate fits a model of one objective to the trials, or reports false if they are too few.
func (s *Study) Surrogate(objective int) (*bo.Surrogate, bool) {
	return s.search.SurrogateOf(objective)
}
