package bo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/pkg/bo"
)

// Told is what a user says of a trial that Ask proposed.
type Told struct {
	// Value is nil if there is none, or if Metrics has it under its objective's name.
	Value   *float64
	Metrics map[string]string
	// Step, unless nil, makes the value the trial's progress, and not its result.
	Step   *float64
	Failed bool
}

// Tell records the result or the progress of a trial.
func Tell(ctx context.Context, location string, number int, told Told, note func(string)) (*study.Study, study.Trial, error) {
	var i int
	s, err := changeStudy(ctx, location, readManual, func(_ *run.Folder, s *study.Study) (err error) {
		if i, err = s.Find(number); err != nil {
			return badinput.Wrap(err)
		}
		if told.Step != nil && !s.Spec.EarlyStopping && !s.HasCurves() {
			note(stepsNote)
		}
		result, err := told.result(s, s.Trials[i])
		if err != nil {
			return badinput.Wrap(err)
		}
		return s.Replace(number, result)
	})
	if err != nil {
		return nil, study.Trial{}, err
	}
	return s, s.Trials[i], nil
}

// result returns what a trial's result becomes. One that was stopped may still be finished, and one that was forgotten told anew.
func (told Told) result(s *study.Study, t study.Trial) (trial.Result, error) {
	r := t.Result
	if r.State == trial.Complete || r.State.IsFailure() {
		return r, fmt.Errorf("trial %d is already recorded as %s; if that is wrong, withdraw it with bayesq bo forget, and tell again", t.Number, r.State)
	}
	r.Metrics = make(map[string]string)
	maps.Copy(r.Metrics, t.Metrics)
	maps.Copy(r.Metrics, told.Metrics)
	r.Finished, r.Value = time.Now().UTC(), 0
	if told.Failed {
		r.State = trial.Failed
		return r, nil
	}
	value, err := told.value(s.Spec, r.Metrics)
	if err != nil {
		return r, err
	}
	if told.Step != nil {
		r.Curve = bo.Extend(slices.Clone(r.Curve), bo.Progress{Step: *told.Step, Value: value})
		if r.State == trial.Stopped || s.ShouldStop(t.Number, r.Curve) {
			r.State = trial.Stopped
		} else {
			r.State, r.Finished = trial.Running, time.Time{}
		}
		return r, nil
	}
	for _, name := range s.Spec.Needs() {
		if v := trial.Number(r.Metrics[name]); math.IsNaN(v) || math.IsInf(v, 0) {
			return r, fmt.Errorf("the study needs a number for %s; add --metric %[1]s=X", name)
		}
	}
	r.State, r.Value = trial.Complete, value
	return r, nil
}

// value returns the first objective, which it takes out of the metrics if it is there.
func (told Told) value(spec *study.Spec, metrics map[string]string) (float64, error) {
	name := spec.ObjectiveNames()[0]
	text, isMetric := metrics[name]
	delete(metrics, name)
	switch v := trial.Number(text); {
	case told.Value != nil && isMetric:
		return 0, fmt.Errorf("give either a value or --metric %s, not both", name)
	case told.Value != nil:
		return *told.Value, nil
	case !isMetric && len(spec.Objectives) > 0:
		return 0, fmt.Errorf("the study needs a number for %s; add --metric %[1]s=X, or give --failed", name)
	case !isMetric:
		return 0, errors.New("give either one value or --failed")
	case math.IsNaN(v) || math.IsInf(v, 0):
		return 0, fmt.Errorf("%s must be a finite number, got %q; for a trial that gave none, use --failed", name, text)
	default:
		return v, nil
	}
}
