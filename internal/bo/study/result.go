package study

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/bo/trial"
)

// Result is what a study adds to result.json.
type Result struct {
	Direction string `json:"direction"`
	Trials    int    `json:"trials"`
	Failed    int    `json:"failed"`
	// Best is the trial with the best observed value.
	Best *Pick `json:"best"`
	// Recommended is the trial with the best posterior mean; with under three complete trials, it is Best.
	Recommended *Pick `json:"recommended"`
	// Stopped says why the study ended before its budget was spent.
	Stopped Stop `json:"stopped,omitempty"`
	// SetAside names the workers that failed trials which others completed.
	SetAside []string `json:"set_aside,omitempty"`
	// SlotsBusy is the share of the parallel slots' time that went into trials.
	SlotsBusy float64 `json:"slots_busy,omitempty"`
}

// Stop is a reason to end a study early.
type Stop string

// The reasons to end early.
const (
	StopTarget    Stop = "target"
	StopMaxTime   Stop = "max_time"
	StopExhausted Stop = "exhausted"
)

// A Pick is a trial that is singled out.
type Pick struct {
	Trial  int                        `json:"trial"`
	Value  jsonfloat.Float            `json:"value"`
	Params map[string]json.RawMessage `json:"params"`
	// Interval, if Value is an estimate, is its 95% credible interval.
	Interval []jsonfloat.Float `json:"interval,omitempty"`
}

// Result sums up the trials that have ended.
func (s *Study) Result() Result {
	result := Result{Direction: s.Spec.Direction}
	for _, t := range s.Trials {
		if t.State != trial.Running {
			result.Trials++
		}
		if t.State.IsFailure() {
			result.Failed++
		}
	}
	if best, ok := s.Best(); ok {
		result.Best = &Pick{Trial: best.Number, Value: jsonfloat.Float(best.Value), Params: s.Params(best.Point)}
		result.Recommended = result.Best
	}
	if surrogate, ok := s.Surrogate(); ok {
		t, estimate := surrogate.Recommend()
		result.Recommended = &Pick{
			Trial: s.Trials[t.Number-1].Number, Value: jsonfloat.Float(estimate.Value), Params: s.Params(t.Point),
			Interval: []jsonfloat.Float{jsonfloat.Float(estimate.Low), jsonfloat.Float(estimate.High)},
		}
	}
	return result
}

// Work returns the time that the trials took in all, and the time during which at least one was running.
func Work(trials []Trial) (total, covered time.Duration) {
	var reached time.Time
	for _, t := range slices.SortedFunc(slices.Values(trials), func(a, b Trial) int { return a.Started.Compare(b.Started) }) {
		if t.Finished.IsZero() {
			continue
		}
		total += t.Finished.Sub(t.Started)
		if t.Started.After(reached) {
			reached = t.Started
		}
		if t.Finished.After(reached) {
			covered += t.Finished.Sub(reached)
			reached = t.Finished
		}
	}
	return total, covered
}
