package study

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bo"
)

// The tables of a study: its trials, and their progress.
const (
	TrialsFile = "trials.parquet"
	CurvesFile = "curves.parquet"
)

// LogName returns the file of a run folder that has what a trial printed.
func LogName(trial int) string { return "logs/" + strconv.Itoa(trial) + ".log" }

// Write stores the tables. Running trials are left out, unless they are run by hand: the tables are then their only record.
func (s *Study) Write(ctx context.Context, folder *run.Folder) error {
	trials := slices.DeleteFunc(slices.Clone(s.Trials), func(t Trial) bool { return t.State == trial.Running && !s.Spec.Manual() })
	meta := map[string]string{"bayesq.format_version": strconv.Itoa(run.FormatVersion), "bayesq.direction": s.direction()}
	// The curves go first, so that no reader meets a stopped trial without its own.
	if s.Spec.EarlyStopping || s.HasCurves() || s.hadCurves {
		if err := folder.Write(ctx, CurvesFile, func(w io.Writer) error { return table.Write(w, meta, curveColumns(trials)...) }); err != nil {
			return err
		}
	}
	var columns []table.Column
	for _, c := range s.Columns(trials) {
		columns = append(columns, c.stored)
	}
	return folder.Write(ctx, TrialsFile, func(w io.Writer) error { return table.Write(w, meta, columns...) })
}

// HasCurves reports whether any trial has reported its progress.
func (s *Study) HasCurves() bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool { return len(t.Curve) > 0 })
}

// curveColumns stores the steps as whole numbers if they all are.
func curveColumns(trials []Trial) []table.Column {
	var numbers, wholeSteps []int64
	var steps, values []float64
	whole := true
	for _, t := range trials {
		for _, p := range t.Curve {
			numbers, wholeSteps = append(numbers, int64(t.Number)), append(wholeSteps, int64(p.Step))
			steps, values = append(steps, p.Step), append(values, p.Value)
			whole = whole && p.Step == math.Trunc(p.Step) && math.Abs(p.Step) < 1<<53
		}
	}
	step := table.Col("step", steps)
	if whole {
		step = table.Col("step", wholeSteps)
	}
	return []table.Column{table.Col("trial", numbers), step, table.Col("value", values)}
}

// Read returns the study in a run folder, which may still be running.
func Read(ctx context.Context, folder *run.Folder) (*Study, error) {
	spec := new(Spec)
	if err := folder.ReadJob(ctx, spec); err != nil {
		return nil, err
	}
	spec.HideEnv()
	file, err := readTable(ctx, folder, TrialsFile)
	if err != nil {
		return nil, err
	} else if file == nil {
		return New(spec, nil)
	}
	records, err := parseTrials(file, spec)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	curves, err := readCurves(ctx, folder)
	if err != nil {
		return nil, err
	}
	mask := MaskOf(spec.Secrets)
	for i := range records {
		records[i].Result = mask.Result(records[i].Result)
		records[i].Curve = curves[records[i].Number]
	}
	s, err := New(spec, records)
	if err != nil {
		return nil, badinput.Wrap(fmt.Errorf("%s does not fit %s: %w", folder.Path(TrialsFile), run.JobFile, err))
	}
	s.hadCurves = len(curves) > 0
	return s, nil
}

// readTable returns nil if the run has no such file.
func readTable(ctx context.Context, folder *run.Folder, name string) (*table.File, error) {
	data, err := folder.ReadFile(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := table.ParseParquet(folder.Path(name), data)
	return file, badinput.Wrap(err)
}

// readCurves returns the curves by the numbers of their trials. It passes over a file of that name which is the user's own.
func readCurves(ctx context.Context, folder *run.Folder) (map[int][]bo.Progress, error) {
	file, err := readTable(ctx, folder, CurvesFile)
	if file == nil || err != nil || file.Meta("bayesq.direction") == "" {
		return nil, err
	}
	numbers, errNumbers := table.Read[int64](file, "trial")
	steps, errSteps := table.Read[float64](file, "step")
	values, errValues := table.Read[float64](file, "value")
	if err := errors.Join(errNumbers, errSteps, errValues); err != nil {
		return nil, badinput.Wrap(err)
	}
	curves := make(map[int][]bo.Progress)
	for row, number := range numbers {
		curves[int(number)] = bo.Extend(curves[int(number)], bo.Progress{Step: steps[row], Value: values[row]})
	}
	return curves, nil
}

func parseTrials(file *table.File, spec *Spec) ([]Record, error) {
	trials := make([]Record, file.Len())
	for i := range trials {
		trials[i].Values, trials[i].Metrics = make(map[string]string), make(map[string]string)
	}
	err := errors.Join(
		readColumn(file, "trial", trials, func(t *Record, v int64) { t.Number = int(v) }),
		readColumn(file, "state", trials, func(t *Record, v string) { t.State = trial.State(v) }),
		readColumn(file, "value", trials, func(t *Record, v float64) { t.Value = v }),
		readColumn(file, "started", trials, func(t *Record, v time.Time) { t.Started = v }),
		readColumn(file, "finished", trials, func(t *Record, v time.Time) { t.Finished = v }),
		readColumn(file, "worker", trials, func(t *Record, v string) { t.Worker = v }),
		readColumn(file, "error", trials, func(t *Record, v string) { t.Error = v }),
		readColumn(file, "commit", trials, func(t *Record, v string) { t.Commit = v }),
	)
	for _, column := range file.Names() {
		prefix, name, _ := strings.Cut(column, "_")
		switch {
		case prefix+"_" == paramPrefix:
			err = errors.Join(err, readText(file, column, trials, func(t *Record, text string) { t.Values[name] = text }))
		case prefix+"_" == metricPrefix || prefix+"_" == valuesPrefix && name != spec.ObjectiveNames()[0]:
			err = errors.Join(err, readText(file, column, trials, func(t *Record, text string) { t.Metrics[name] = text }))
		}
	}
	return trials, err
}

// readColumn calls set for each trial that has a value in the column.
func readColumn[T table.Value](file *table.File, name string, trials []Record, set func(*Record, T)) error {
	values, null, err := table.ReadNullable[T](file, name)
	for i, v := range values {
		if null == nil || !null[i] {
			set(&trials[i], v)
		}
	}
	return err
}

// readText is readColumn for a column that holds either numbers or text.
func readText(file *table.File, name string, trials []Record, set func(*Record, string)) error {
	if file.IsInt(name) {
		return readColumn(file, name, trials, func(t *Record, v int64) { set(t, strconv.FormatInt(v, 10)) })
	}
	if readColumn(file, name, trials, func(t *Record, v float64) { set(t, strconv.FormatFloat(v, 'g', -1, 64)) }) == nil {
		return nil
	}
	return readColumn(file, name, trials, set)
}
