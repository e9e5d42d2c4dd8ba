package study

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/pkg/bo"
)

// Result is what a study adds to result.json.
type Result struct {
	Direction string `json:"direction"`
	Trials    int    `json:"trials"`
	Failed    int    `json:"failed"`
	// StoppedEarly counts the trials that were ended for their poor progress.
	StoppedEarly int `json:"stopped_early,omitempty"`
	// Front, for a study of several objectives, takes the place of Best and Recommended.
	Front []Pick `json:"front,omitempty"`
	// OnBound names the parameters whose best value is at an end of their range.
	OnBound []Bound `json:"on_bound,omitempty"`
	// Best is the feasible trial with the best observed value.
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
	// Values has each objective of a study that names them.
	Values map[string]jsonfloat.Float `json:"values,omitempty"`
	// Interval, if Value is an estimate, is its 95% credible interval.
	Interval []jsonfloat.Float `json:"interval,omitempty"`
}

// Result sums up the trials that have ended.
func (s *Study) Result() Result {
	result := Result{Direction: s.direction()}
	for _, t := range s.Trials {
		if t.State != trial.Running && t.State != trial.Forgotten {
			result.Trials++
		}
		if t.State == trial.Stopped {
			result.StoppedEarly++
		}
		if t.State.IsFailure() {
			result.Failed++
		}
	}
	if s.HasFront() {
		for _, t := range s.Front() {
			result.Front = append(result.Front, s.pick(t))
		}
		return result
	}
	best, ok := s.Best()
	if !ok {
		return result
	}
	pick := s.pick(best)
	result.Best, result.Recommended, result.OnBound = &pick, &pick, s.boundsAt(best.Point)
	// The surrogate cannot overrule a best trial that it has no place for, such as one whose choice was dropped.
	if surrogate, ok := s.Surrogate(0); ok && !math.IsNaN(surrogate.Predict(best.Point).Value) {
		t, estimate := surrogate.Recommend()
		result.Recommended = &Pick{
			Trial: s.Trials[t.Number-1].Number, Value: jsonfloat.Float(estimate.Value), Params: s.Params(t.Point),
			Interval: []jsonfloat.Float{jsonfloat.Float(estimate.Low), jsonfloat.Float(estimate.High)},
		}
	}
	return result
}

// direction returns that of the first objective.
func (s *Study) direction() string {
	if len(s.Spec.Objectives) > 0 {
		return s.Spec.Objectives[0].Value
	}
	return s.Spec.Direction
}

func (s *Study) pick(t Trial) Pick {
	pick := Pick{Trial: t.Number, Value: jsonfloat.Float(t.Value), Params: s.Params(t.Point), Values: make(map[string]jsonfloat.Float)}
	for m, o := range s.Spec.Objectives {
		pick.Values[o.Name] = jsonfloat.Float(s.Objectives(t)[m])
	}
	return pick
}

// A Bound is an end of a parameter's range.
type Bound struct {
	Param string `json:"param"`
	// End is low or high.
	End string `json:"end"`
}

// Advice says what a best value on the bound suggests.
func (b Bound) Advice() string {
	return fmt.Sprintf("The best %s lies on its %s bound. If it may go further, widen the range and go on: the study keeps its trials.", b.Param, b.End)
}

// boundsAt passes over a parameter of two values, which is always at one end, and a value outside a range that was narrowed.
func (s *Study) boundsAt(point bo.Point) (bounds []Bound) {
	const near = 0.005 // of the range
	for j, p := range s.Space {
		step := p.Step
		if p.Type == bo.Int {
			step = max(step, 1)
		}
		if p.Type != bo.Float && p.Type != bo.Int || p.High-p.Low < 1.5*step || point[j] < p.Low || point[j] > p.High {
			continue
		}
		share := (point[j] - p.Low) / (p.High - p.Low)
		if p.Log {
			share = math.Log(point[j]/p.Low) / math.Log(p.High/p.Low)
		}
		if share <= near {
			bounds = append(bounds, Bound{p.Name, "low"})
		} else if share >= 1-near || p.High-point[j] < 0.999*step {
			bounds = append(bounds, Bound{p.Name, "high"})
		}
	}
	return bounds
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
