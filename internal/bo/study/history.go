package study

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bo"
)

// historyStates maps the words of a state column, ours and Optuna's, to states.
// A trial that never came to its end is "running", and tells nothing.
var historyStates = map[string]trial.State{
	"complete": trial.Complete,
	"failed":   trial.Failed, "fail": trial.Failed, "timeout": trial.TimedOut,
	"running": trial.Running, "waiting": trial.Running, "pruned": trial.Running,
}

// A historyTable has the columns of a user's table of earlier trials.
type historyTable struct {
	*table.Table
	space   bo.Space
	params  []*table.Cells
	numbers [][]float64 // of each parameter that is not a choice
	values  []float64
	states  *table.Cells // nil if there is no such column
}

// LoadHistory returns the trials of a job's history, and the bytes of its file; or neither if it has none.
func LoadHistory(ctx context.Context, spec *Spec, warn func(format string, args ...any)) (trials []Trial, data []byte, err error) {
	if spec.History == "" {
		return nil, nil, nil
	}
	if data, err = store.ReadInput(ctx, "history", spec.History, limits.TableBytes); err != nil {
		return nil, nil, err
	}
	trials, err = parseHistory(spec.History, data, spec, warn)
	return trials, data, err
}

// parseHistory reads a table of trials that were run before. It has a column for each parameter, as NAME or
// params_NAME, one named value, and perhaps state. A row with no value is a failed trial. Rows outside the
// space are left out with a warning, since a second study often narrows the ranges of the first.
func parseHistory(name string, data []byte, spec *Spec, warn func(format string, args ...any)) ([]Trial, error) {
	h, err := openHistory(name, data, spec.Space())
	if err != nil {
		return nil, err
	}
	var trials []Trial
	var outside []error
	for row := range h.Len() {
		result, err := h.result(row)
		if err != nil {
			return nil, err
		}
		if result.State == trial.Running {
			continue
		}
		if point, err := h.point(row); err != nil {
			outside = append(outside, h.Errorf(row, "%v", err))
		} else {
			trials = append(trials, Trial{Point: point, Result: result})
		}
	}
	switch {
	case len(outside) > 0 && len(trials) == 0:
		return nil, fmt.Errorf("%w; no row of the history fits the parameters", outside[0])
	case len(trials) == 0:
		warn("%s has no finished trials, so the study starts from nothing", name)
	case len(outside) > 0:
		warn("left out %d of the %d rows of the history, which do not fit the parameters; the first is %v", len(outside), h.Len(), outside[0])
	}
	return trials, nil
}

func openHistory(name string, data []byte, space bo.Space) (h historyTable, err error) {
	if h.Table, err = table.Parse(name, data); err != nil {
		return h, err
	}
	if h.Len() > limits.SearchTrials {
		return h, fmt.Errorf("%s has %d rows, and a history may have %d", name, h.Len(), limits.SearchTrials)
	}
	value, err := valueColumn(h.Table)
	if err != nil {
		return h, err
	}
	if h.values, err = value.Floats(); err != nil {
		return h, err
	}
	h.space, h.params, h.numbers = space, make([]*table.Cells, len(space)), make([][]float64, len(space))
	for j, p := range space {
		var prefixed bool
		if h.params[j], prefixed = h.Lookup(paramPrefix + p.Name); !prefixed {
			h.params[j], err = h.Column(p.Name)
		}
		if err == nil && p.Type != bo.Choice {
			h.numbers[j], err = h.params[j].Floats()
		}
		if err != nil {
			return h, err
		}
	}
	if states, ok := h.Lookup("state"); ok && !slices.Contains(h.params, states) {
		h.states = states
	}
	return h, nil
}

// valueColumn returns the column value or else, as Optuna names it after a metric, the only one of the form value_NAME.
func valueColumn(t *table.Table) (*table.Cells, error) {
	named := slices.DeleteFunc(slices.Clone(t.Names()), func(name string) bool { return !strings.HasPrefix(strings.ToLower(name), "value_") })
	if _, plain := t.Lookup("value"); !plain && len(named) == 1 {
		return t.Column(named[0])
	}
	return t.Column("value")
}

// noneChoices are the choices that an empty cell may stand for, since Python and R write them so.
var noneChoices = []string{"None", "none", "null", "NULL", "NA", "nan"}

func (h historyTable) result(row int) (trial.Result, error) {
	result := trial.Result{State: trial.Complete, Worker: historyWorker}
	if h.states != nil && !h.states.Missing(row) {
		var known bool
		if result.State, known = historyStates[strings.ToLower(h.states.Text(row))]; !known {
			return result, h.Errorf(row, "state must be complete, failed or timeout, got %q", h.states.Text(row))
		}
	}
	if result.State == trial.Complete {
		if v := h.values[row]; math.IsNaN(v) || math.IsInf(v, 0) {
			result.State = trial.Failed
		} else {
			result.Value = v
		}
	}
	return result, nil
}

func (h historyTable) point(row int) (point bo.Point, err error) {
	point = make(bo.Point, len(h.space))
	for j, p := range h.space {
		text := h.params[j].Text(row)
		if p.Type != bo.Choice && !h.params[j].Missing(row) {
			text = fmt.Sprint(h.numbers[j][row])
		}
		if i := slices.IndexFunc(p.Values, func(v string) bool { return slices.Contains(noneChoices, v) }); i >= 0 && text == "" && !slices.Contains(p.Values, "") {
			text = p.Values[i]
		}
		if point[j], err = p.Parse(text); err != nil {
			return nil, err
		}
	}
	return point, nil
}
