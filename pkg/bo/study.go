// Package bo finds good settings for an expensive function by Bayesian optimization.
//
// A [Study] proposes trials with [Study.Ask] and learns from [Study.Tell] and [Study.Fail], or from [Study.Record]
// if it has constraints or several objectives. Any number of trials may be running at once, and [Study.Report]
// stops those whose progress is poor. It begins with a scrambled Sobol design, then models the results with
// Gaussian processes, learns where trials fail, and proposes a point twice only if values are noisy.
// The same options and the same sequence of calls give the same proposals.
package bo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	defaultKappa = 2
	// MaxObjectives is the most objectives of a study.
	MaxObjectives = 4
	// MaxConstraints is the most constraints of a study.
	MaxConstraints = 32
)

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

	// Objectives, if given, takes the place of Maximize; by default there is one, named value.
	// With several, the study seeks their Pareto front by the expected gain in hypervolume.
	Objectives []Objective
	// Constraints has the text of each [Constraint].
	Constraints []string
	// EarlyStopping lets Report stop trials.
	EarlyStopping bool
	// Noisy says whether a point gives another value each time, and so may be worth repeating. If nil, the study finds out.
	Noisy *bool
}

// An Objective is one of the values that a trial gives.
type Objective struct {
	Name     string
	Maximize bool
}

// State says how far a trial has come.
type State int

// The states of a trial.
const (
	Running State = iota
	Complete
	Failed
	// Stopped is a trial that was ended because its progress was poor. The study learns from its curve.
	Stopped
	// Forgotten is a trial that was withdrawn.
	Forgotten
)

// A Trial is one evaluation of the function.
type Trial struct {
	// Number counts a study's trials from 1.
	Number int
	Point  Point
	State  State
	// Value is the result of a complete trial, and the first of its Values, which has one for each objective.
	Value   float64
	Values  []float64
	Metrics map[string]float64
	// Feasible says that the trial is complete, and meets every constraint.
	Feasible bool
	Curve    []Progress
}

// Fit holds the hyperparameters of the latest proposal, from which the next one's are sought.
// It is all that a study knows beyond its trials. Its contents are opaque, but can be stored as JSON.
type Fit struct{ modes modes }

// modes has the hyperparameters of a study's processes.
type modes struct {
	Objective hyper `json:"objective,omitempty"`
	Failure   hyper `json:"failure,omitempty"`
	// Others has those of the further objectives and of the constraints, by name.
	Others map[string]hyper `json:"others,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (f Fit) MarshalJSON() ([]byte, error) { return json.Marshal(f.modes) }

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Fit) UnmarshalJSON(data []byte) error {
	*f = Fit{}
	return json.Unmarshal(data, &f.modes)
}

// ErrExhausted is returned by Ask when every point of a finite space has been tried, and the values show no noise.
var ErrExhausted = errors.New("every combination of the parameters has been tried")

// A Study is a search in progress. It is not safe for concurrent use.
type Study struct {
	*domain
	options   Options
	embedding *embedding
	// signs turn the value of each objective into a loss, which is always minimised, and back.
	signs []float64
	// constraints has them all, and the domain those on parameters alone.
	constraints []*Constraint

	trials []Trial
	// units has each trial's point in the unit cube, or nil if the space has changed so that it has no place there.
	units [][]float64
	tried map[string]int // how many trials each point has
	fit   modes
	// outlooks caches, for early stopping, a model of each objective but the first.
	outlooks outlooks
}

// NewStudy returns a study with no trials.
func NewStudy(space Space, options Options) (*Study, error) {
	if err := space.Validate(); err != nil {
		return nil, err
	}
	options.Acquisition = cmp.Or(options.Acquisition, ExpectedImprovement)
	options.Kappa = cmp.Or(options.Kappa, defaultKappa)
	if options.Objectives = slices.Clone(options.Objectives); len(options.Objectives) == 0 {
		options.Objectives = []Objective{{Name: "value", Maximize: options.Maximize}}
	}
	if err := options.validate(); err != nil {
		return nil, err
	}
	s := &Study{domain: newDomain(slices.Clone(space)), options: options, tried: make(map[string]int)}
	s.embedding = newEmbedding(s.domain)
	for _, o := range options.Objectives {
		sign := 1.0
		if o.Maximize {
			sign = -1
		}
		s.signs = append(s.signs, sign)
	}
	for _, text := range options.Constraints {
		c, err := ParseConstraint(text, space)
		if err != nil {
			return nil, err
		}
		s.constraints = append(s.constraints, c)
		if c.metrics == nil {
			s.domain.constraints = append(s.domain.constraints, c)
		}
	}
	if _, ok := s.draw(rand.New(rand.NewPCG(0, 0)), func(Point) bool { return true }); !ok {
		return nil, errNowhere
	}
	return s, nil
}

func (o Options) validate() error {
	switch {
	case !slices.Contains([]Acquisition{ExpectedImprovement, ProbabilityOfImprovement, ConfidenceBound, Random}, o.Acquisition):
		return fmt.Errorf("unknown acquisition %q; use ei, pi, ucb or random", o.Acquisition)
	case o.Kappa < 0 || !isFinite(o.Kappa):
		return fmt.Errorf("kappa must be a positive number, got %g", o.Kappa)
	case len(o.Objectives) > MaxObjectives:
		return fmt.Errorf("there are %d objectives, and the limit is %d; make the others constraints", len(o.Objectives), MaxObjectives)
	case len(o.Constraints) > MaxConstraints:
		return fmt.Errorf("there are %d constraints, and the limit is %d", len(o.Constraints), MaxConstraints)
	case len(o.Objectives) > 1 && (o.SampleHyperparameters || o.Acquisition != ExpectedImprovement && o.Acquisition != Random):
		return errors.New("several objectives take the acquisition ei or random, and the likeliest hyperparameters")
	}
	return nil
}

// Ask proposes the next trial, which is running until Tell, Fail or Record reports on it, or Report stops it.
func (s *Study) Ask() (Trial, error) {
	point, err := s.propose()
	if err != nil {
		return Trial{}, err
	}
	return s.Add(point)
}

// Add starts a trial at a point of the caller's choice: a guess to try first, or a result known already.
// It passes over the values of parameters that are inactive there.
func (s *Study) Add(point Point) (Trial, error) {
	return s.add(point, func(p Param, v float64) (float64, error) { return p.snap(v), p.check(v) })
}

// Carry is Add for a trial of an earlier space, which was wider or had other steps. The point may lie outside this one,
// and have NaN for a value that is not known. A choice that is no longer offered has an index past the end of its Values;
// a trial with one may be the best, but guides no proposal.
func (s *Study) Carry(point Point) (Trial, error) {
	return s.add(point, func(p Param, v float64) (float64, error) {
		if p.check(v) == nil {
			return p.snap(v), nil
		}
		if math.IsInf(v, 0) || IsActive(v) && p.isListed() && (v < 0 || v != math.Trunc(v)) {
			return 0, p.check(v)
		}
		return v, nil
	})
}

func (s *Study) add(given Point, admit func(p Param, v float64) (float64, error)) (Trial, error) {
	if len(given) != len(s.space) {
		return Trial{}, fmt.Errorf("the point has %d values, but the space has %d parameters", len(given), len(s.space))
	}
	point, err := s.resolve(func(j int) (float64, error) { return admit(s.space[j], given[j]) })
	if err != nil {
		return Trial{}, err
	}
	s.trials = append(s.trials, Trial{Number: len(s.trials) + 1, Point: point})
	s.units = append(s.units, s.space.toUnit(point))
	s.tried[point.key()]++
	return s.trial(len(s.trials) - 1), nil
}

// trial returns a copy that the caller may change.
func (s *Study) trial(i int) Trial {
	t := s.trials[i]
	t.Point, t.Values, t.Metrics, t.Curve = slices.Clone(t.Point), slices.Clone(t.Values), maps.Clone(t.Metrics), slices.Clone(t.Curve)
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

// Trial returns the trial with the given number, or false if there is none.
func (s *Study) Trial(number int) (Trial, bool) {
	if _, err := s.find(number); err != nil {
		return Trial{}, false
	}
	return s.trial(number - 1), true
}

// Fit returns the hyperparameters of the latest proposal.
func (s *Study) Fit() Fit { return Fit{s.fit.clone()} }

// SetFit restores what Fit returned. A study that is rebuilt with Add, Record and SetFit
// goes on exactly as the original would have.
func (s *Study) SetFit(fit Fit) { s.fit = fit.modes.clone() }

// clone may share each hyper, since none is changed in place.
func (h modes) clone() modes { return modes{h.Objective, h.Failure, maps.Clone(h.Others)} }

// of returns the hyperparameters of the named process; the first objective's has no name.
func (h modes) of(name string) hyper {
	if name == "" {
		return h.Objective
	}
	return h.Others[name]
}

func (h *modes) set(name string, fitted hyper) {
	if name == "" {
		h.Objective = fitted
		return
	}
	if h.Others == nil {
		h.Others = make(map[string]hyper)
	}
	h.Others[name] = fitted
}
