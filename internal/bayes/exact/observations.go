// Package exact puts the questions of pkg/bayes to a user's table: conjugate
// models over a column, and probability tables over several.
package exact

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// A Family is what the observations of a conjugate model are.
type Family int

// The families.
const (
	Binomial    Family = iota // successes, in one trial or more
	Poisson                   // events, in some exposure
	Normal                    // any number
	Multinomial               // a category
)

// A Group is the observations of one group.
type Group struct {
	Name string
	Data bayes.Data
	// rows is nil if the user gave only totals.
	rows []observation
}

// An observation is a value, or the index of a category, and its trials or exposure.
type observation struct{ value, size float64 }

// Observations are what a conjugate model is to learn from.
type Observations struct {
	Family     Family
	Groups     []Group
	Categories []string // for Multinomial
	Skipped    int      // rows with a missing value
	Warnings   []string
}

// Columns says where a table holds the observations.
type Columns struct {
	Value   string
	Size    string // trials or exposure; without it, 1 a row
	By      string
	Success string // the value that is a success; without it, 1, true or yes
}

// total sums up some rows.
func (o *Observations) total(rows []observation) bayes.Data {
	d := bayes.Data{Counts: make([]float64, len(o.Categories))}
	for _, row := range rows {
		switch o.Family {
		case Normal:
			d.Add(row.value)
		case Multinomial:
			d.N++
			d.Counts[int(row.value)]++
		default:
			d.N, d.Sum = d.N+row.size, d.Sum+row.value
		}
	}
	return d
}

// Observe reads observations from t, in its order.
func Observe(t *table.Table, family Family, columns Columns) (*Observations, error) {
	if columns.Value == "" {
		if len(t.Names()) != 1 {
			return nil, fmt.Errorf("%s has %d columns; say which holds the observations with --column", t.Name(), len(t.Names()))
		}
		columns.Value = t.Names()[0]
	}
	o := &Observations{Family: family}
	values, err := o.values(t, columns)
	if err != nil {
		return nil, err
	}
	sizes, err := numbersOrOnes(t, columns.Size)
	if err != nil {
		return nil, err
	}
	groups, err := newFactor(t, columns.By)
	if err != nil {
		return nil, err
	}
	o.Groups = make([]Group, len(groups.levels))
	for row, group := range groups.codes {
		x := observation{values[row], sizes[row]}
		if group < 0 || math.IsNaN(x.value) || math.IsNaN(x.size) {
			o.Skipped++
			continue
		}
		if err := x.check(family); err != nil {
			return nil, t.Errorf(row, "column %q: %w", columns.Value, err)
		}
		o.Groups[group].rows = append(o.Groups[group].rows, x)
	}
	if o.Skipped == t.Len() {
		return nil, fmt.Errorf("%s: column %q has no values", t.Name(), columns.Value)
	}
	o.Warnings = slices.Concat(o.Warnings, groups.warnings(), skippedWarnings(o.Skipped))
	for i := range o.Groups {
		o.Groups[i].Name, o.Groups[i].Data = groups.levels[i], o.total(o.Groups[i].rows)
	}
	return o, nil
}

// check leaves the rules to the models themselves.
func (x observation) check(family Family) (err error) {
	switch d := (bayes.Data{N: x.size, Sum: x.value}); {
	case family == Binomial:
		_, err = bayes.BetaBinomial{Alpha: 1, Beta: 1}.Update(d)
	case family == Poisson:
		_, err = bayes.GammaPoisson{Shape: 1, Rate: 1}.Update(d)
	case math.IsInf(x.value, 0):
		err = errors.New("the value is infinite")
	}
	return err
}

// values returns a number per row: NaN where it is missing.
func (o *Observations) values(t *table.Table, columns Columns) ([]float64, error) {
	cells, err := t.Column(columns.Value)
	if err != nil {
		return nil, err
	}
	isOutcome := o.Family == Binomial && (columns.Success != "" || cells.IsText())
	if o.Family != Multinomial && !isOutcome {
		return cells.Floats()
	}
	f, err := newFactor(t, columns.Value)
	if err != nil {
		return nil, err
	}
	if !isOutcome || columns.Success != "" { // yes and no are read in any letter case
		o.Warnings = f.warnings()
	}
	meanings := make([]float64, len(f.levels))
	if isOutcome {
		if meanings, err = f.successes(columns.Success); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Name(), err)
		}
	} else {
		o.Categories = f.levels
		for i := range meanings {
			meanings[i] = float64(i)
		}
	}
	values := make([]float64, t.Len())
	for row, code := range f.codes {
		values[row] = math.NaN()
		if code >= 0 {
			values[row] = meanings[code]
		}
	}
	return values, nil
}

func numbersOrOnes(t *table.Table, name string) ([]float64, error) {
	if name == "" {
		return slices.Repeat([]float64{1}, t.Len()), nil
	}
	cells, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	return cells.Floats()
}
