package exact

import (
	"fmt"
	"math"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// An Answer is all that a probability table tells, in the shape of its JSON.
type Answer struct {
	Warnings []string `json:"-"`

	Total                 float64      `json:"total"`
	Skipped               int          `json:"skipped"`
	Probabilities         []Cell       `json:"probabilities"`
	Dependence            *Dependence  `json:"dependence,omitempty"`
	ConditionalDependence *Dependence  `json:"conditional_dependence,omitempty"`
	Comparisons           []Comparison `json:"comparisons,omitempty"`
	Reversal              bool         `json:"simpsons_reversal"`
}

// A Cell is one outcome in one group.
type Cell struct {
	Given         string          `json:"given,omitempty"`
	Outcome       string          `json:"outcome"`
	Count         float64         `json:"count"`
	Joint         float64         `json:"joint"`
	Marginal      float64         `json:"marginal"`
	GivenMarginal float64         `json:"given_marginal"`
	Conditional   jsonfloat.Float `json:"conditional"`
}

// Dependence is bayes.Dependence, with names for JSON.
type Dependence struct {
	MutualInformation float64 `json:"mutual_information"`
	CramersV          float64 `json:"cramers_v"`
	ChiSquare         float64 `json:"chi_square"`
	PValue            float64 `json:"p_value"`
	SmallestExpected  float64 `json:"smallest_expected"`
	DegreesOfFreedom  int     `json:"degrees_of_freedom"`
}

// A Comparison is of one outcome between two groups.
type Comparison struct {
	Outcome  string    `json:"outcome"`
	Groups   [2]string `json:"groups"`
	Overall  Rates     `json:"overall"`
	Strata   []Rates   `json:"strata"`
	Adjusted Rates     `json:"adjusted"`
	Reversal bool      `json:"simpsons_reversal"`
}

// Rates are the probabilities of an outcome in two groups.
type Rates struct {
	Within        string             `json:"within"`
	Probabilities [2]jsonfloat.Float `json:"probabilities"`
	Difference    jsonfloat.Float    `json:"difference"`
}

func newRates(within string, r bayes.Rates) Rates {
	return Rates{within, [2]jsonfloat.Float{jsonfloat.Float(r[0]), jsonfloat.Float(r[1])}, jsonfloat.Float(r.Difference())}
}

// Answer works out the probabilities, and what the query asks of dependence and strata.
func (c *Crosstab) Answer() (_ *Answer, err error) {
	groups, outcomes, total := c.Overall.Margins()
	answer := &Answer{Warnings: c.Warnings, Total: total, Skipped: c.Skipped}
	for _, g := range c.Given.Shown() {
		if groups[g] == 0 {
			answer.warnf("%s=%s is an empty group, so no probability is defined within it", c.Given.Name, c.Given.Levels[g])
		}
		for _, o := range c.Of.Shown() {
			n := c.Overall[g][o]
			answer.Probabilities = append(answer.Probabilities, Cell{
				c.Given.Levels[g], c.Of.Levels[o], n, n / total, outcomes[o] / total, groups[g] / total, jsonfloat.Float(c.Overall.Conditional(o, g)),
			})
		}
	}
	if c.Given.Name != "" {
		answer.Dependence = new(Dependence(bayes.MeasureDependence(c.Overall)))
	}
	if c.By.Name != "" {
		answer.ConditionalDependence = new(Dependence(bayes.MeasureDependence(c.Strata...)))
		err = answer.compare(c)
	}
	return answer, err
}

func (a *Answer) warnf(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

func (a *Answer) compare(crosstab *Crosstab) error {
	comparisons, leftOut, err := crosstab.compare()
	a.Warnings = append(a.Warnings, leftOut...)
	by, hasGaps := crosstab.By, false
	for _, c := range comparisons {
		out := Comparison{c.Outcome, c.Groups, newRates("overall", c.Overall), nil, newRates("adjusted", c.Adjusted), c.Reversal}
		for s, rates := range c.Strata {
			out.Strata = append(out.Strata, newRates(by.Name+"="+by.Levels[s], rates))
			hasGaps = hasGaps || math.IsNaN(rates.Difference())
		}
		a.Comparisons, a.Reversal = append(a.Comparisons, out), a.Reversal || c.Reversal
	}
	if hasGaps {
		a.warnf("a group is empty in some strata of %s, so its probability there is NaN, and the adjustment leaves those strata out", by.Name)
	}
	return err
}
