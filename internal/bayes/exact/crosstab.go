package exact

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// A Query names the columns of a probability table. Of and Given may be
// COLUMN=VALUE, to single out one value.
type Query struct{ Of, Given, By, Weight string }

// An Axis is a column of a probability table. One that the query left out has
// no name and the single level "".
type Axis struct {
	Name   string
	Levels []string
	Chosen int // the level singled out, or -1
}

// Shown returns the levels to report: the chosen one, or all.
func (a Axis) Shown() (levels []int) {
	for level := range a.Levels {
		if a.Chosen < 0 || a.Chosen == level {
			levels = append(levels, level)
		}
	}
	return levels
}

// A Crosstab counts outcomes (Of) within groups (Given) within strata (By).
type Crosstab struct {
	Of, Given, By Axis
	Strata        []bayes.Table
	Overall       bayes.Table
	Skipped       int  // rows with a missing value
	Fractional    bool // some weight is not a whole number
	Warnings      []string
}

// Tabulate counts the rows of t.
func Tabulate(t *table.Table, q Query) (*Crosstab, error) {
	switch {
	case q.Of == "":
		return nil, errors.New("say which column to give the probabilities of, with --of COLUMN")
	case q.By != "" && q.Given == "":
		return nil, errors.New("--by compares the groups of --given within strata; add --given COLUMN")
	}
	c := &Crosstab{}
	var codes [3][]int
	cells := 1
	for i, axis := range []struct {
		spec string
		*Axis
	}{{q.Of, &c.Of}, {q.Given, &c.Given}, {q.By, &c.By}} {
		f, chosen, err := chooseFactor(t, axis.spec)
		if err != nil {
			return nil, err
		}
		*axis.Axis, codes[i] = Axis{f.name, f.levels, chosen}, f.codes
		c.Warnings, cells = append(c.Warnings, f.warnings()...), cells*len(f.levels)
	}
	if c.By.Chosen >= 0 {
		return nil, fmt.Errorf("--by takes a column, not one of its values; give --by %q", c.By.Name)
	}
	if cells > limits.ProbabilityCells {
		return nil, fmt.Errorf("%s: the table would have %d cells, and the limit is %d; group the values first", t.Name(), cells, limits.ProbabilityCells)
	}
	weights, err := numbersOrOnes(t, q.Weight)
	if err != nil {
		return nil, err
	}
	for range c.By.Levels {
		c.Strata = append(c.Strata, bayes.NewTable(len(c.Given.Levels), len(c.Of.Levels)))
	}
	for row, weight := range weights {
		switch outcome, group, stratum := codes[0][row], codes[1][row], codes[2][row]; {
		case min(outcome, group, stratum) < 0 || math.IsNaN(weight):
			c.Skipped++
		case weight < 0 || math.IsInf(weight, 0):
			return nil, t.Errorf(row, "the weight in column %q is %v, but must be a finite number, 0 or more", q.Weight, weight)
		default:
			c.Strata[stratum][group][outcome] += weight
			c.Fractional = c.Fractional || weight != math.Trunc(weight)
		}
	}
	c.Overall, c.Warnings = bayes.Pool(c.Strata), append(c.Warnings, skippedWarnings(c.Skipped)...)
	if err := c.checkGroups(); err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name(), err)
	}
	return c, nil
}

// chooseFactor reads COLUMN or COLUMN=VALUE. Without a value, chosen is -1.
func chooseFactor(t *table.Table, spec string) (f factor, chosen int, err error) {
	name, level, hasLevel := strings.Cut(spec, "=")
	if _, isColumn := t.Lookup(spec); isColumn || name == "" {
		name, hasLevel = spec, false
	}
	switch f, err = newFactor(t, name); {
	case err == nil && len(f.levels) == 0:
		return f, -1, fmt.Errorf("%s: column %q has no values", t.Name(), f.name)
	case err != nil || !hasLevel:
		return f, -1, err
	}
	if chosen, err = f.find(level); err != nil {
		err = fmt.Errorf("%s: %s is an empty group: %w", t.Name(), spec, err)
	}
	return f, chosen, err
}

func (c *Crosstab) checkGroups() error {
	groups, _, total := c.Overall.Margins()
	if total == 0 {
		return fmt.Errorf("there is nothing to count: %d rows have a missing value, and the others no weight", c.Skipped)
	}
	if g := c.Given.Chosen; g >= 0 && groups[g] == 0 {
		return fmt.Errorf("%s=%s is an empty group: its rows have no weight, or a missing value, so no probability is defined within it", c.Given.Name, c.Given.Levels[g])
	}
	return nil
}

// A pair is a bayes.Comparison of one outcome between two groups.
type pair struct {
	Outcome string
	Groups  [2]string
	bayes.Comparison
}

// compare compares every pair of groups, or the chosen group with each other.
// Of two outcomes it takes only the second, which is yes, true or 1. Pairs that
// share no stratum are left out, with the reason.
func (c *Crosstab) compare() (comparisons []pair, leftOut []string, err error) {
	outcomes := c.Of.Shown()
	if len(outcomes) == 2 {
		outcomes = outcomes[1:]
	}
	firsts, groups := c.Given.Shown(), c.Given.Levels
	if n := len(firsts) * len(groups) * len(c.Of.Levels) * len(c.Strata) / 2; n > limits.ProbabilityCells {
		return nil, nil, fmt.Errorf("that is about %d comparisons, and the limit is %d; choose a group with --given %s=VALUE", n, limits.ProbabilityCells, c.Given.Name)
	}
	for _, first := range firsts {
		for second := range groups {
			if second == first || (second < first && slices.Contains(firsts, second)) {
				continue
			}
			for _, outcome := range outcomes {
				comparison, err := bayes.Compare(c.Strata, outcome, first, second)
				if err != nil {
					leftOut = append(leftOut, fmt.Sprintf("%s %q and %q: %v", c.Given.Name, groups[first], groups[second], err))
					break
				}
				comparisons = append(comparisons, pair{c.Of.Levels[outcome], [2]string{groups[first], groups[second]}, comparison})
			}
		}
	}
	return comparisons, leftOut, nil
}
