package study

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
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
	"running": trial.Running, "waiting": trial.Running, "pruned": trial.Running, "stopped": trial.Running, "forgotten": trial.Running,
}

// noneChoices are the choices that an empty cell may stand for, since Python and R write them so.
var noneChoices = []string{"", "None", "none", "null", "NULL", "NA", "nan"}

// A historyTable has the columns of a user's table of earlier trials.
type historyTable struct {
	*table.Table
	spec    *Spec
	space   bo.Space
	params  []*table.Cells // nil for one that may be left out, and is
	numbers [][]float64    // of each parameter that is a number
	values  []float64
	// metrics has the further objectives, and whatever the table has of what the constraints name.
	metrics map[string][]float64
	states  *table.Cells // nil if there is no such column
}

// LoadHistory returns the trials of a job's history, and the bytes of its file; or neither if it has none.
func LoadHistory(ctx context.Context, spec *Spec, warn func(format string, args ...any)) (records []Record, data []byte, err error) {
	if spec.History == "" {
		return nil, nil, nil
	}
	if data, err = store.ReadInput(ctx, "history", spec.History, limits.TableBytes); err != nil {
		return nil, nil, err
	}
	records, err = ParseHistory(spec.History, data, spec, warn)
	return records, data, err
}

// ParseHistory reads a table of trials that were run before. It has a column for each parameter, as NAME or
// params_NAME, one for each objective, and perhaps state. A row with no value is a failed trial. Rows outside the
// space are left out with a warning, since a second study often narrows the ranges of the first.
func ParseHistory(name string, data []byte, spec *Spec, warn func(format string, args ...any)) ([]Record, error) {
	h, err := openHistory(name, data, spec, warn)
	if err != nil {
		return nil, err
	}
	var records []Record
	var outside, gaps []error
	for row := range h.Len() {
		result, err := h.result(row)
		if err != nil {
			return nil, err
		}
		if result.State == trial.Running {
			continue
		}
		values, gap, err := h.settings(row)
		if err != nil {
			outside = append(outside, h.Errorf(row, "%v", err))
			continue
		}
		if gap != "" {
			gaps = append(gaps, h.Errorf(row, "%s is empty", gap))
		}
		records = append(records, Record{Values: values, Result: result})
	}
	switch {
	case len(outside) > 0 && len(records) == 0:
		return nil, fmt.Errorf("%w; no row of the history fits the parameters", outside[0])
	case len(records) == 0:
		warn("%s has no finished trials, so the study starts from nothing", name)
	case len(outside) > 0:
		warn("left out %d of the %d rows of the history, which do not fit the parameters; the first is %v", len(outside), h.Len(), outside[0])
	}
	if len(gaps) > 0 {
		warn("%d rows of the history lack a parameter, and are taken without it; the first is %v. If it applies to some choices only, give it a when", len(gaps), gaps[0])
	}
	return records, nil
}

func openHistory(name string, data []byte, spec *Spec, warn func(format string, args ...any)) (h historyTable, err error) {
	h = historyTable{spec: spec, space: spec.Space(), metrics: make(map[string][]float64)}
	if h.Table, err = table.Parse(name, data); err != nil {
		return h, err
	}
	if h.Len() > limits.SearchTrials {
		return h, fmt.Errorf("%s has %d rows, and a history may have %d", name, h.Len(), limits.SearchTrials)
	}
	if err := h.openValues(warn); err != nil {
		return h, err
	}
	if err := h.openParams(); err != nil {
		return h, err
	}
	if states, ok := h.Lookup("state"); ok && !slices.Contains(h.params, states) {
		h.states = states
	}
	return h, nil
}

// first returns the first of the columns that the table has.
func (h *historyTable) first(names ...string) (*table.Cells, error) {
	for _, name := range names {
		if cells, ok := h.Lookup(name); ok {
			return cells, nil
		}
	}
	return h.Column(names[len(names)-1])
}

// objectiveColumns returns the names that objective m may have. Optuna numbers its objectives, or names them after a metric.
func (h *historyTable) objectiveColumns(m int) []string {
	objectives := h.spec.ObjectiveNames()
	names := []string{valuesPrefix + objectives[m], "value_" + objectives[m], objectives[m]}
	if len(objectives) > 1 {
		return append(names, metricPrefix+objectives[m], valuesPrefix+strconv.Itoa(m), objectives[m])
	}
	named := slices.DeleteFunc(slices.Clone(h.Names()), func(name string) bool { return !strings.HasPrefix(strings.ToLower(name), "value_") })
	if len(named) != 1 {
		named = nil
	}
	return slices.Concat(names, []string{metricPrefix + objectives[m], trial.ValueName}, named, objectives[m:])
}

func (h *historyTable) openValues(warn func(format string, args ...any)) error {
	objectives := h.spec.ObjectiveNames()
	for i, name := range append(objectives[:1:1], h.spec.Needs()...) {
		columns := []string{metricPrefix + name, "user_attrs_" + name, name}
		if i < len(objectives) {
			columns = h.objectiveColumns(i)
		}
		cells, err := h.first(columns...)
		if err != nil && i >= len(objectives) {
			warn("the history has no column %s, so none of its trials counts as feasible", name)
			continue
		} else if err != nil {
			return err
		}
		numbers, err := cells.Floats()
		if err != nil {
			return err
		}
		if i == 0 {
			h.values = numbers
		} else {
			h.metrics[name] = numbers
		}
	}
	return nil
}

func (h *historyTable) openParams() error {
	h.params, h.numbers = make([]*table.Cells, len(h.space)), make([][]float64, len(h.space))
	for j, p := range h.space {
		cells, err := h.first(paramPrefix+p.Name, p.Name)
		if _, hasDefault := h.spec.defaultOf(j); err != nil && (hasDefault || p.When != nil) {
			continue
		} else if err != nil {
			return fmt.Errorf("%w. If those trials all had one %s, give that a default", err, p.Name)
		}
		if p.Type == bo.Float || p.Type == bo.Int {
			h.numbers[j], err = cells.Floats()
		}
		if err != nil {
			return err
		}
		h.params[j] = cells
	}
	return nil
}

func (h *historyTable) result(row int) (trial.Result, error) {
	result := trial.Result{State: trial.Complete, Worker: historyWorker}
	if h.states != nil && !h.states.Missing(row) {
		var known bool
		if result.State, known = historyStates[strings.ToLower(h.states.Text(row))]; !known {
			return result, h.Errorf(row, "state must be complete, failed or timeout, got %q", h.states.Text(row))
		}
	}
	if result.State != trial.Complete {
		return result, nil
	}
	isFinite := func(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
	if !isFinite(h.values[row]) || slices.ContainsFunc(h.spec.ObjectiveNames()[1:], func(name string) bool { return !isFinite(h.metrics[name][row]) }) {
		result.State = trial.Failed
		return result, nil
	}
	result.Value, result.Metrics = h.values[row], make(map[string]string)
	for name, numbers := range h.metrics {
		if isFinite(numbers[row]) {
			result.Metrics[name] = fmt.Sprint(numbers[row])
		}
	}
	return result, nil
}

// settings returns the values of a row, and the name of an active parameter for which it has none.
func (h *historyTable) settings(row int) (values map[string]string, gap string, err error) {
	point, err := h.space.Resolve(func(j int) (float64, error) {
		if text, ok := h.cell(row, j); ok {
			return h.space[j].Parse(text)
		}
		if text, hasDefault := h.spec.defaultOf(j); hasDefault {
			return h.space[j].Parse(text)
		}
		gap = h.space[j].Name
		return math.NaN(), nil
	})
	if err != nil {
		return nil, "", err
	}
	if values = valuesOf(h.space, point); len(values) == 0 {
		return nil, "", errors.New("it has no parameters")
	}
	return values, gap, nil
}

// cell returns the text of parameter j in a row, or false if there is none.
func (h *historyTable) cell(row, j int) (string, bool) {
	cells, p := h.params[j], h.space[j]
	switch {
	case cells == nil:
		return "", false
	case h.numbers[j] != nil:
		return fmt.Sprint(h.numbers[j][row]), !math.IsNaN(h.numbers[j][row])
	case slices.Contains(p.Values, cells.Text(row)) || !cells.Missing(row) && cells.Text(row) != "NaN":
		return cells.Text(row), true
	}
	for _, none := range noneChoices {
		if slices.Contains(p.Values, none) {
			return none, true
		}
	}
	return "", false
}
