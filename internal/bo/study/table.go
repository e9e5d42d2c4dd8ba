package study

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bo"
)

// The names of the columns of parameters, metrics and objectives start with these.
const (
	paramPrefix  = "params_"
	metricPrefix = "metrics_"
	valuesPrefix = "values_"
)

// A Column is one column of the table of trials, for printing or storing.
type Column struct {
	Name string
	// Cell returns a row's int64, float64, bool, string or time.Time, or nil if it has none.
	Cell   func(row int) any
	stored table.Column
}

func column[T table.Value](name string, trials []Trial, get func(Trial) (value T, present bool)) Column {
	values, null := make([]T, len(trials)), make([]bool, len(trials))
	for i, t := range trials {
		value, present := get(t)
		values[i], null[i] = value, !present
	}
	return Column{Name: name, stored: table.Nullable(name, values, null), Cell: func(row int) any {
		if null[row] {
			return nil
		}
		return values[row]
	}}
}

func textColumn(name string, trials []Trial, get func(Trial) string) Column {
	return column(name, trials, func(t Trial) (string, bool) { return get(t), get(t) != "" })
}

func timeColumn(name string, trials []Trial, get func(Trial) time.Time) Column {
	return column(name, trials, func(t Trial) (time.Time, bool) { return get(t), !get(t).IsZero() })
}

// Columns returns the table of some of the study's trials.
func (s *Study) Columns(trials []Trial) []Column {
	columns := []Column{
		column("trial", trials, func(t Trial) (int64, bool) { return int64(t.Number), true }),
		textColumn("state", trials, func(t Trial) string { return string(t.State) }),
		s.objectiveColumn("value", 0, trials),
	}
	for m, o := range s.Spec.Objectives {
		columns = append(columns, s.objectiveColumn(valuesPrefix+o.Name, m, trials))
	}
	if len(s.Spec.Constraints) > 0 {
		columns = append(columns, column("feasible", trials, func(t Trial) (bool, bool) { return s.IsFeasible(t), t.State == trial.Complete }))
	}
	if len(s.Spec.Objectives) > 0 {
		onFront := make(map[int]bool)
		for _, t := range s.Front() {
			onFront[t.Number] = true
		}
		columns = append(columns, column("pareto", trials, func(t Trial) (bool, bool) { return onFront[t.Number], true }))
	}
	for j, p := range s.Space {
		columns = append(columns, paramColumn(paramPrefix+p.Name, p, j, trials))
	}
	for _, name := range metricNames(trials) {
		if !slices.Contains(s.Spec.ObjectiveNames()[1:], name) {
			columns = append(columns, metricColumn(name, trials))
		}
	}
	return append(columns,
		timeColumn("started", trials, func(t Trial) time.Time { return t.Started }),
		timeColumn("finished", trials, func(t Trial) time.Time { return t.Finished }),
		textColumn("worker", trials, func(t Trial) string { return t.Worker }),
		textColumn("error", trials, func(t Trial) string { return t.Error }),
		textColumn("commit", trials, func(t Trial) string { return t.Commit }),
	)
}

func (s *Study) objectiveColumn(name string, m int, trials []Trial) Column {
	return column(name, trials, func(t Trial) (float64, bool) {
		v := s.Objectives(t)[m]
		return v, !math.IsNaN(v)
	})
}

// ParamColumn returns parameter j of the trials, under the parameter's own name.
func (s *Study) ParamColumn(j int, trials []Trial) Column {
	return paramColumn(s.Space[j].Name, s.Space[j], j, trials)
}

// paramColumn stores a choice among whole numbers as such, and any other as text. An inactive parameter is null.
func paramColumn(name string, p bo.Param, j int, trials []Trial) Column {
	whole := func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && strconv.FormatInt(n, 10) == text
	}
	switch {
	case p.Type == bo.Float:
		return column(name, trials, func(t Trial) (float64, bool) { return t.Point[j], bo.IsActive(t.Point[j]) })
	case p.Type == bo.Flag:
		return column(name, trials, func(t Trial) (bool, bool) { return t.Point[j] == 1, bo.IsActive(t.Point[j]) })
	case slices.ContainsFunc(p.Values, func(text string) bool { _, ok := whole(text); return !ok }):
		return column(name, trials, func(t Trial) (string, bool) { return p.Format(t.Point[j]), bo.IsActive(t.Point[j]) })
	}
	return column(name, trials, func(t Trial) (int64, bool) { return whole(p.Format(t.Point[j])) })
}

// metricNames lists the metrics that have columns. Past the limit, the first in order are kept.
func metricNames(trials []Trial) []string {
	all := make(map[string]string)
	for _, t := range trials {
		maps.Copy(all, t.Metrics)
	}
	names := slices.Sorted(maps.Keys(all))
	return names[:min(len(names), limits.TrialMetrics)]
}

// metricColumn holds numbers if every trial that has the metric gave a number, and else text.
func metricColumn(name string, trials []Trial) Column {
	number := func(t Trial) (float64, bool) {
		v, err := strconv.ParseFloat(t.Metrics[name], 64)
		return v, err == nil
	}
	if slices.ContainsFunc(trials, func(t Trial) bool { _, ok := number(t); return !ok && t.Metrics[name] != "" }) {
		return textColumn(metricPrefix+name, trials, func(t Trial) string { return t.Metrics[name] })
	}
	return column(metricPrefix+name, trials, number)
}
