package study

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bo"
)

// TrialsFile is the table of a study's trials.
const TrialsFile = "trials.parquet"

// The names of the columns of parameters and metrics start with these.
const (
	paramPrefix  = "params_"
	metricPrefix = "metrics_"
)

// A Column is one column of the table of trials, for printing or storing.
type Column struct {
	Name string
	// Cell returns a row's int64, float64, string or time.Time, or nil if it has none.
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
		column("value", trials, func(t Trial) (float64, bool) { return t.Value, t.State == trial.Complete }),
	}
	for j, p := range s.Space {
		columns = append(columns, paramColumn(paramPrefix+p.Name, p, j, trials))
	}
	for _, name := range metricNames(trials) {
		columns = append(columns, metricColumn(name, trials))
	}
	return append(columns,
		timeColumn("started", trials, func(t Trial) time.Time { return t.Started }),
		timeColumn("finished", trials, func(t Trial) time.Time { return t.Finished }),
		textColumn("worker", trials, func(t Trial) string { return t.Worker }),
		textColumn("error", trials, func(t Trial) string { return t.Error }),
		textColumn("commit", trials, func(t Trial) string { return t.Commit }),
	)
}

// ParamColumn returns parameter j of the trials, under the parameter's own name.
func (s *Study) ParamColumn(j int, trials []Trial) Column {
	return paramColumn(s.Space[j].Name, s.Space[j], j, trials)
}

// paramColumn stores a choice among whole numbers as such, and any other as text.
func paramColumn(name string, p bo.Param, j int, trials []Trial) Column {
	whole := func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && strconv.FormatInt(n, 10) == text
	}
	switch {
	case p.Type == bo.Float:
		return column(name, trials, func(t Trial) (float64, bool) { return t.Point[j], true })
	case slices.ContainsFunc(p.Values, func(text string) bool { _, ok := whole(text); return !ok }):
		return column(name, trials, func(t Trial) (string, bool) { return p.Format(t.Point[j]), true })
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

// Write stores the table of trials. Running ones are left out, unless they are run by hand:
// the table is then their only record.
func (s *Study) Write(ctx context.Context, folder *run.Folder) error {
	trials := slices.DeleteFunc(slices.Clone(s.Trials), func(t Trial) bool { return t.State == trial.Running && !s.Spec.Manual() })
	var columns []table.Column
	for _, c := range s.Columns(trials) {
		columns = append(columns, c.stored)
	}
	meta := map[string]string{"bayesq.format_version": strconv.Itoa(run.FormatVersion), "bayesq.direction": s.Spec.Direction}
	return folder.Write(ctx, TrialsFile, func(w io.Writer) error { return table.Write(w, meta, columns...) })
}

// Read returns the study in a run folder, which may still be running.
func Read(ctx context.Context, folder *run.Folder) (*Study, error) {
	spec := new(Spec)
	if err := folder.ReadJob(ctx, spec); err != nil {
		return nil, err
	}
	spec.HideEnv()
	data, err := folder.ReadFile(ctx, TrialsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return New(spec, nil)
	} else if err != nil {
		return nil, err
	}
	trials, err := parseTrials(folder.Path(TrialsFile), data, spec.Space())
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	mask := MaskOf(spec.Secrets)
	for i := range trials {
		trials[i].Result = mask.Result(trials[i].Result)
	}
	return New(spec, trials)
}

func parseTrials(name string, data []byte, space bo.Space) ([]Trial, error) {
	file, err := table.ParseParquet(name, data)
	if err != nil {
		return nil, err
	}
	trials := make([]Trial, file.Len())
	for i := range trials {
		trials[i].Point, trials[i].Metrics = make(bo.Point, len(space)), make(map[string]string)
	}
	err = errors.Join(
		readColumn(file, "trial", trials, func(t *Trial, v int64) { t.Number = int(v) }),
		readColumn(file, "state", trials, func(t *Trial, v string) { t.State = trial.State(v) }),
		readColumn(file, "value", trials, func(t *Trial, v float64) { t.Value = v }),
		readColumn(file, "started", trials, func(t *Trial, v time.Time) { t.Started = v }),
		readColumn(file, "finished", trials, func(t *Trial, v time.Time) { t.Finished = v }),
		readColumn(file, "worker", trials, func(t *Trial, v string) { t.Worker = v }),
		readColumn(file, "error", trials, func(t *Trial, v string) { t.Error = v }),
		readColumn(file, "commit", trials, func(t *Trial, v string) { t.Commit = v }),
	)
	for j, p := range space {
		var unfit error
		err = errors.Join(err, readText(file, paramPrefix+p.Name, trials, func(t *Trial, text string) {
			var problem error
			if t.Point[j], problem = p.Parse(text); problem != nil {
				unfit = fmt.Errorf("%s does not fit %s: %w", name, run.JobFile, problem)
			}
		}))
		err = errors.Join(err, unfit)
	}
	for _, column := range file.Names() {
		if metric, ok := strings.CutPrefix(column, metricPrefix); ok {
			err = errors.Join(err, readText(file, column, trials, func(t *Trial, text string) { t.Metrics[metric] = text }))
		}
	}
	return trials, err
}

// readColumn calls set for each trial that has a value in the column.
func readColumn[T table.Value](file *table.File, name string, trials []Trial, set func(*Trial, T)) error {
	values, null, err := table.ReadNullable[T](file, name)
	for i, v := range values {
		if null == nil || !null[i] {
			set(&trials[i], v)
		}
	}
	return err
}

// readText is readColumn for a column that holds either numbers or text.
func readText(file *table.File, name string, trials []Trial, set func(*Trial, string)) error {
	if file.IsInt(name) {
		return readColumn(file, name, trials, func(t *Trial, v int64) { set(t, strconv.FormatInt(v, 10)) })
	}
	if readColumn(file, name, trials, func(t *Trial, v float64) { set(t, strconv.FormatFloat(v, 'g', -1, 64)) }) == nil {
		return nil
	}
	return readColumn(file, name, trials, set)
}

// LogName returns the file of a run folder that has what a trial printed.
func LogName(trial int) string { return "logs/" + strconv.Itoa(trial) + ".log" }
