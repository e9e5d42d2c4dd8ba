// Package bo finds good settings for an expensive function by Bayesian optimization.
//
// A [Study] proposes trials with [Study.Ask] and learns from [Study.Tell] and [Study.Fail]. Any number of
// trials may be running at once. It begins with a scrambled Sobol design, then models the results with a
// Gaussian process, learns where trials fail, and never proposes a point twice.
// The same options and the same sequence of calls give the same proposals.
package bo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const defaultKappa = 2

// Options configure a study. The zero value minimises by expected improvement.
type Options struct {
	// Maximize seeks high values instead of low ones.
	Maximize bool
	// Acquisition is the rule for choosing trials; by default ExpectedImprovement.
	Acquisition Acquisition
	// Kappa is the number of standard deviations in the confidence bound. Zero means 2.
	Kappa float64
	// SampleHyperparameters averages the acquisition over MCMC draws of the process's hyperparameters,
	// instead of using the likeliest ones. Proposals then cost some tens of times more.
	SampleHyperparameters bool
	// Seed fixes every random choice.
	Seed uint64
}

// State says how far a trial has come.
type State int

// The states of a trial.
const (
	Running State = iota
	Complete
	Failed
)

// A Trial is one evaluation of the function.
type Trial struct {
	// Number counts a study's trials from 1.
	Number int
	Point  Point
	State  State
	// Value is the result of a complete trial.
	Value float64
}

// Fit holds the hyperparameters of the latest proposal, from which the next one's are sought.
// It is all that a study knows beyond its trials. Its contents are opaque, but can be stored as JSON.
type Fit struct{ modes modes }

// modes has the hyperparameters of a study's two processes.
type modes struct {
	Objective hyper `json:"objective,omitempty"`
	Failure   hyper `json:"failure,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (f Fit) MarshalJSON() ([]byte, error) { return json.Marshal(f.modes) }

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Fit) UnmarshalJSON(data []byte) error {
	*f = Fit{}
	return json.Unmarshal(data, &f.modes)
}

// ErrExhausted is returned by Ask when every point of a finite space has been tried.
var ErrExhausted = errors.New("every combination of the parameters has been tried")

// A Study is a search in progress. It is not safe for concurrent use.
type Study struct {
	space     Space
	options   Options
	embedding *embedding
	trials    []Trial
	units     [][]float64 // each trial's point in the unit cube
	tried     map[string]bool
	fit       modes
}

// NewStudy returns a study with no trials.
func NewStudy(space Space, options Options) (*Study, error) {
	if err := space.Validate(); err != nil {
		return nil, err
	}
	options.Acquisition = cmp.Or(options.Acquisition, ExpectedImprovement)
	options.Kappa = cmp.Or(options.Kappa, defaultKappa)
	if !slices.Contains([]Acquisition{ExpectedImprovement, ProbabilityOfImprovement, ConfidenceBound, Random}, options.Acquisition) {
		return nil, fmt.Errorf("unknown acquisition %q; use ei, pi, ucb or random", options.Acquisition)
	}
	if options.Kappa < 0 || !isFinite(options.Kappa) {
		return nil, fmt.Errorf("kappa must be a positive number, got %g", options.Kappa)
	}
	space = slices.Clone(space)
	return &Study{space: space, options: options, embedding: newEmbedding(space), tried: make(map[string]bool)}, nil
}

// Ask proposes the next trial, which is running until Tell or Fail reports on it.
func (s *Study) Ask() (Trial, error) {
	if float64(len(s.tried)) >= s.space.size() {
		return Trial{}, ErrExhausted
	}
	point, err := s.propose()
	if err != nil {
		return Trial{}, err
	}
	return s.Add(point)
}

// Add starts a trial at a point of the caller's choice: a guess to try first, or a result known already.
func (s *Study) Add(point Point) (Trial, error) {
	if len(point) != len(s.space) {
		return Trial{}, fmt.Errorf("the point has %d values, but the space has %d parameters", len(point), len(s.space))
	}
	point = slices.Clone(point)
	for j, p := range s.space {
		if err := p.check(point[j]); err != nil {
			return Trial{}, err
		}
		point[j] = p.snap(point[j])
	}
	s.trials = append(s.trials, Trial{Number: len(s.trials) + 1, Point: point})
	s.units = append(s.units, s.space.toUnit(point))
	s.tried[point.key()] = true
	return s.trial(len(s.trials) - 1), nil
}

// Tell records the value of a running trial. A value that is not finite makes it a failed trial.
func (s *Study) Tell(number int, value float64) error {
	if !isFinite(value) {
		return s.Fail(number)
	}
	return s.finish(number, Complete, value)
}

// Fail records that a running trial gave no value. Later proposals avoid settings that tend to fail.
func (s *Study) Fail(number int) error { return s.finish(number, Failed, 0) }

func (s *Study) finish(number int, state State, value float64) error {
	if number < 1 || number > len(s.trials) {
		return fmt.Errorf("there is no trial %d", number)
	}
	t := &s.trials[number-1]
	if t.State != Running {
		return fmt.Errorf("trial %d already has its result", number)
	}
	t.State, t.Value = state, value
	return nil
}

// Reopen takes back the result of a trial, which is then running again.
func (s *Study) Reopen(number int) error {
	if number < 1 || number > len(s.trials) {
		return fmt.Errorf("there is no trial %d", number)
	}
	t := &s.trials[number-1]
	*t = Trial{Number: number, Point: t.Point}
	return nil
}

// trial returns a copy that the caller may change.
func (s *Study) trial(i int) Trial {
	t := s.trials[i]
	t.Point = slices.Clone(t.Point)
	return t
}

// Trials returns every trial, in order.
func (s *Study) Trials() []Trial {
	trials := make([]Trial, len(s.trials))
	for i := range trials {
		trials[i] = s.trial(i)
	}
	return trials
}

// Best returns the trial with the best value, or false if none is complete. With noisy values that is
// partly luck; see [Surrogate.Recommend].
func (s *Study) Best() (Trial, bool) {
	complete := s.inState(Complete)
	if len(complete) == 0 {
		return Trial{}, false
	}
	return s.trial(slices.MinFunc(complete, s.byLoss)), true
}

// Fit returns the hyperparameters of the latest proposal.
func (s *Study) Fit() Fit { return Fit{s.fit.clone()} }

// SetFit restores what Fit returned. A study that is rebuilt with Add, Tell, Fail and SetFit
// goes on exactly as the original would have.
func (s *Study) SetFit(fit Fit) { s.fit = fit.modes.clone() }

func (h modes) clone() modes { return modes{slices.Clone(h.Objective), slices.Clone(h.Failure)} }

// inState returns the indices of the trials in the given state.
func (s *Study) inState(state State) []int {
	var indices []int
	for i, t := range s.trials {
		if t.State == state {
			indices = append(indices, i)
		}
	}
	return indices
}

// sign turns a value into a loss, which is always minimised, and back.
func (s *Study) sign() float64 {
	if s.options.Maximize {
		return -1
	}
	return 1
}

func (s *Study) loss(i int) float64 { return s.sign() * s.trials[i].Value }

func (s *Study) byLoss(i, j int) int { return cmp.Compare(s.loss(i), s.loss(j)) }
