package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/pkg/bo"
)

// A table holds real results for every point of a grid, in row-major order. Lower is better.
type table struct {
	Parameters []struct {
		Name    string
		Levels  int
		Ordered bool
	}
	// A cell is a value, a value for each objective, or the best value so far at each step of a training.
	Cells []cell
	// The budget is in trials, or for trainings in steps.
	Trials     int
	StepBudget int `json:"step_budget"`
	// Reference is the point up to which the hypervolume of several objectives counts.
	Reference []float64
}

type cell []float64

func (c *cell) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]float64)(c))
}

// space makes an int of an ordered parameter and a choice of any other, as for Optuna.
func (t *table) space() (space bo.Space) {
	for _, p := range t.Parameters {
		param := bo.Param{Name: p.Name, Type: bo.Int, High: float64(p.Levels - 1)}
		if !p.Ordered {
			param = bo.Param{Name: p.Name, Type: bo.Choice}
			for level := range p.Levels {
				param.Values = append(param.Values, strconv.Itoa(level))
			}
		}
		space = append(space, param)
	}
	return space
}

func (t *table) at(x bo.Point) cell {
	index := 0
	for j, p := range t.Parameters {
		index = index*p.Levels + int(x[j])
	}
	return t.Cells[index]
}

func lowest(cells []cell) float64 {
	least := math.Inf(1)
	for _, c := range cells {
		least = min(least, slices.Min(c))
	}
	return least
}

// hypervolume returns the area that pairs of values dominate, up to the reference.
func hypervolume(cells []cell, reference []float64) (area float64) {
	ceiling := reference[1]
	for _, c := range slices.SortedFunc(slices.Values(cells), func(a, b cell) int { return cmp.Compare(a[0], b[0]) }) {
		if c[0] < reference[0] && c[1] < ceiling {
			area += (reference[0] - c[0]) * (ceiling - c[1])
			ceiling = c[1]
		}
	}
	return area
}

// regret spends the table's budget on a study.
func (t *table) regret(options bo.Options) (float64, error) {
	options.EarlyStopping = t.StepBudget > 0
	for m := range t.Reference {
		options.Objectives = append(options.Objectives, bo.Objective{Name: strconv.Itoa(m)})
	}
	study, err := bo.NewStudy(t.space(), options)
	if err != nil {
		return 0, err
	}
	var seen []cell
	for left := t.Trials + t.StepBudget; left > 0; {
		trial, err := study.Ask()
		if errors.Is(err, bo.ErrExhausted) {
			break
		} else if err != nil {
			return 0, err
		}
		c := t.at(trial.Point)
		if options.EarlyStopping {
			c, err = train(study, trial.Number, c[:min(len(c), left)])
			left -= len(c)
		} else {
			err = study.Record(trial.Number, bo.Outcome{State: bo.Complete, Values: c})
			left--
		}
		if err != nil {
			return 0, err
		}
		seen = append(seen, c)
	}
	switch {
	case t.Reference != nil:
		return 1 - hypervolume(seen, t.Reference)/hypervolume(t.Cells, t.Reference), nil
	case options.EarlyStopping:
		return lowest(seen)/lowest(t.Cells) - 1, nil
	}
	return lowest(seen) - lowest(t.Cells), nil
}

// train reports a curve step by step, and returns the part of it that was run.
func train(study *bo.Study, number int, curve cell) (cell, error) {
	for step, value := range curve {
		if state, err := study.Report(number, float64(step+1), value); err != nil || state == bo.Stopped {
			return curve[:step+1], err
		}
	}
	return curve, study.Tell(number, curve[len(curve)-1])
}

// bestOfOptuna returns the lowest mean regret of any method on a table, from rows of table, method, seed and regret.
func bestOfOptuna(dir, name string) (method string, regret float64, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "optuna.tsv"))
	regrets := make(map[string][]float64)
	for line := range strings.Lines(string(text)) {
		if row := strings.Fields(line); len(row) == 4 && row[0] == name {
			r, problem := strconv.ParseFloat(row[3], 64)
			regrets[row[1]], err = append(regrets[row[1]], r), cmp.Or(err, problem)
		}
	}
	regret = math.Inf(1)
	for m, all := range regrets {
		if mean := stat.Mean(all, nil); mean < regret {
			method, regret = m, mean
		}
	}
	if method == "" {
		err = cmp.Or(err, fmt.Errorf("optuna.tsv has no results for %s", name))
	}
	return method, regret, err
}

// checkTables returns the check of the tables whose names start with a prefix.
func checkTables(prefix string, target float64) func(*bench) error {
	return func(b *bench) error {
		paths, _ := filepath.Glob(filepath.Join(b.tables, prefix+"-*.json"))
		if b.tables == "" || len(paths) == 0 {
			return fmt.Errorf("this needs tables named %s-*.json: give their folder as -tables", prefix)
		}
		var ratios []float64
		for _, path := range paths {
			ratio, err := b.compareOnTable(path)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			ratios = append(ratios, ratio)
		}
		ratio := stat.GeometricMean(ratios, nil)
		b.Judge(ratio <= target, "%s: mean regret is %.2f of Optuna's best, in geometric mean (at most %g)", prefix, ratio, target)
		return nil
	}
}

func (b *bench) compareOnTable(path string) (ratio float64, err error) {
	var t table
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		return 0, err
	}
	regrets := make([]float64, b.seeds)
	for i := range regrets {
		if regrets[i], err = t.regret(b.optionsFor(i)); err != nil {
			return 0, err
		}
	}
	name := strings.TrimSuffix(filepath.Base(path), ".json")
	method, theirs, err := bestOfOptuna(filepath.Dir(path), name)
	ours, sd := stat.MeanStdDev(regrets, nil)
	fmt.Printf("%-14s ours %-8.3g ± %-8.2g %-11s %-8.3g ratio %.2f\n", name, ours, stat.StdErr(sd, float64(b.seeds)), method, theirs, ours/theirs)
	return ours / theirs, err
}
