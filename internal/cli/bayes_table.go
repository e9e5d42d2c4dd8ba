package cli

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/bayes/exact"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/pkg/bayes"
)

func bayesTableCommand(a *app) *cobra.Command {
	var q exact.Query
	cmd := a.printCommand(&cobra.Command{
		Use:   "table TABLE --of COLUMN",
		Short: "Work out joint, marginal and conditional probabilities, and spot Simpson's paradox",
		Example: lines(`printf '%s\n' treatment,stone,success,patients open,small,yes,81 open,small,no,6 open,large,yes,192 open,large,no,71 \`,
			"  keyhole,small,yes,234 keyhole,small,no,36 keyhole,large,yes,55 keyhole,large,no,25 > stones.csv",
			"bayesq bayes table stones.csv --of success --given treatment --by stone --weight patients"),
		Args: cobra.ExactArgs(1),
	}, func(_ context.Context, p *printer, args []string) error {
		switch {
		case q.Of == "":
			return badinput.Errorf("say which column to give the probabilities of, with --of COLUMN")
		case q.By != "" && q.Given == "":
			return badinput.Errorf("--by compares the groups of --given within strata; add --given COLUMN")
		}
		t, err := table.Load(args[0])
		if err != nil {
			return badinput.Wrap(err)
		}
		answer, err := newCrosstabAnswer(p, t, q)
		if err != nil {
			return badinput.Wrap(err)
		}
		return answer.print(p)
	})
	cmd.Flags().StringVar(&q.Of, "of", "", "The `COLUMN` of outcomes; COLUMN=VALUE shows only one.")
	cmd.Flags().StringVar(&q.Given, "given", "", "The `COLUMN` of groups to condition on; COLUMN=VALUE shows only one.")
	cmd.Flags().StringVar(&q.By, "by", "", "A `COLUMN` of strata, within which to compare the groups.")
	cmd.Flags().StringVar(&q.Weight, "weight", "", "A `COLUMN` of counts, if a row stands for several cases.")
	return cmd
}

// A crosstabAnswer is all that the command prints, in the shape of its JSON.
type crosstabAnswer struct {
	crosstab *exact.Crosstab

	Total                 float64          `json:"total"`
	Skipped               int              `json:"skipped"`
	Probabilities         []cellJSON       `json:"probabilities"`
	Dependence            *dependenceJSON  `json:"dependence,omitempty"`
	ConditionalDependence *dependenceJSON  `json:"conditional_dependence,omitempty"`
	Comparisons           []comparisonJSON `json:"comparisons,omitempty"`
	Reversal              bool             `json:"simpsons_reversal"`
}

type cellJSON struct {
	Given         string          `json:"given,omitempty"`
	Outcome       string          `json:"outcome"`
	Count         float64         `json:"count"`
	Joint         float64         `json:"joint"`
	Marginal      float64         `json:"marginal"`
	GivenMarginal float64         `json:"given_marginal"`
	Conditional   jsonfloat.Float `json:"conditional"`
}

// dependenceJSON converts from bayes.Dependence.
type dependenceJSON struct {
	MutualInformation float64 `json:"mutual_information"`
	CramersV          float64 `json:"cramers_v"`
	ChiSquare         float64 `json:"chi_square"`
	PValue            float64 `json:"p_value"`
	SmallestExpected  float64 `json:"smallest_expected"`
	DegreesOfFreedom  int     `json:"degrees_of_freedom"`
}

type comparisonJSON struct {
	Outcome  string      `json:"outcome"`
	Groups   [2]string   `json:"groups"`
	Overall  ratesJSON   `json:"overall"`
	Strata   []ratesJSON `json:"strata"`
	Adjusted ratesJSON   `json:"adjusted"`
	Reversal bool        `json:"simpsons_reversal"`
}

type ratesJSON struct {
	Within        string             `json:"within"`
	Probabilities [2]jsonfloat.Float `json:"probabilities"`
	Difference    jsonfloat.Float    `json:"difference"`
}

func newRatesJSON(within string, r bayes.Rates) ratesJSON {
	return ratesJSON{within, [2]jsonfloat.Float{jsonfloat.Float(r[0]), jsonfloat.Float(r[1])}, jsonfloat.Float(r.Difference())}
}

func newCrosstabAnswer(p *printer, t *table.Table, q exact.Query) (*crosstabAnswer, error) {
	c, err := exact.Tabulate(t, q)
	if err != nil {
		return nil, err
	}
	p.warnAll(c.Warnings)
	groups, outcomes, total := c.Overall.Margins()
	answer := &crosstabAnswer{crosstab: c, Total: total, Skipped: c.Skipped}
	for _, g := range c.Given.Shown() {
		if groups[g] == 0 {
			p.warn("%s=%s is an empty group, so no probability is defined within it", c.Given.Name, c.Given.Levels[g])
		}
		for _, o := range c.Of.Shown() {
			n := c.Overall[g][o]
			answer.Probabilities = append(answer.Probabilities, cellJSON{
				c.Given.Levels[g], c.Of.Levels[o], n, n / total, outcomes[o] / total, groups[g] / total, jsonfloat.Float(c.Overall.Conditional(o, g)),
			})
		}
	}
	if q.Given != "" {
		answer.Dependence = new(dependenceJSON(bayes.MeasureDependence(c.Overall)))
	}
	if q.By != "" {
		answer.ConditionalDependence = new(dependenceJSON(bayes.MeasureDependence(c.Strata...)))
		err = answer.compare(p)
	}
	return answer, err
}

func (a *crosstabAnswer) compare(p *printer) error {
	comparisons, leftOut, err := a.crosstab.Compare()
	p.warnAll(leftOut)
	by, hasGaps := a.crosstab.By, false
	for _, c := range comparisons {
		out := comparisonJSON{c.Outcome, c.Groups, newRatesJSON("overall", c.Overall), nil, newRatesJSON("adjusted", c.Adjusted), c.Reversal}
		for s, rates := range c.Strata {
			out.Strata = append(out.Strata, newRatesJSON(by.Name+"="+by.Levels[s], rates))
			hasGaps = hasGaps || math.IsNaN(rates.Difference())
		}
		a.Comparisons, a.Reversal = append(a.Comparisons, out), a.Reversal || c.Reversal
	}
	if hasGaps {
		p.warn("a group is empty in some strata of %s, so its probability there is NaN, and the adjustment leaves those strata out", by.Name)
	}
	return err
}

func (a *crosstabAnswer) print(p *printer) error {
	if p.isJSON() {
		return p.json(a)
	}
	c := a.crosstab
	stratified := a.ConditionalDependence != nil
	if !stratified || p.format != formatCSV { // a CSV file holds one table
		if err := a.printProbabilities(p); err != nil {
			return err
		}
	}
	if a.Dependence != nil {
		a.sayDependence(p, fmt.Sprintf("Dependence of %s on %s", c.Of.Name, c.Given.Name), a.Dependence)
	}
	if !stratified {
		return nil
	}
	a.sayDependence(p, "Dependence that is left within each "+c.By.Name, a.ConditionalDependence)
	p.say("")
	return a.printComparisons(p)
}

func (a *crosstabAnswer) printProbabilities(p *printer) error {
	of, given := a.crosstab.Of.Name, a.crosstab.Given.Name
	columns := []string{of, "count", "P(" + of + ")"}
	if given != "" {
		columns = []string{given, of, "count", "P(" + given + ")", "P(" + of + ")", "P(" + of + ", " + given + ")", "P(" + of + " | " + given + ")"}
	}
	var rows [][]any
	for _, c := range a.Probabilities {
		n := (rounded{c.Count, "%.10g"})
		if given == "" {
			rows = append(rows, []any{c.Outcome, n, probability(c.Marginal)})
		} else {
			rows = append(rows, []any{c.Given, c.Outcome, n, probability(c.GivenMarginal), probability(c.Marginal), probability(c.Joint), probability(float64(c.Conditional))})
		}
	}
	return p.table(columns, rows)
}

func (a *crosstabAnswer) sayDependence(p *printer, title string, d *dependenceJSON) {
	p.say("\n%s (0 if independent):\n  mutual information %.4f bits, Cramér's V %.4f", title, d.MutualInformation, d.CramersV)
	if a.crosstab.Fractional {
		return // the test needs true counts
	}
	caution := ""
	if d.SmallestExpected < 5 {
		caution = " (rough: an expected count is under 5)"
	}
	p.say("  chi-square %.4g with df %d, p = %.3g%s", d.ChiSquare, d.DegreesOfFreedom, d.PValue, caution)
}

func (a *crosstabAnswer) printComparisons(p *printer) error {
	c := a.crosstab
	var rows [][]any
	for _, comparison := range a.Comparisons {
		for _, r := range slices.Concat([]ratesJSON{comparison.Overall}, comparison.Strata, []ratesJSON{comparison.Adjusted}) {
			rows = append(rows, []any{
				comparison.Outcome, r.Within,
				comparison.Groups[0], probability(float64(r.Probabilities[0])), comparison.Groups[1], probability(float64(r.Probabilities[1])),
				rounded{float64(r.Difference), "%+.4f"},
			})
		}
	}
	if err := p.table([]string{c.Of.Name, "within", "first", "P(first)", "second", "P(second)", "difference"}, rows); err != nil {
		return err
	}
	for _, comparison := range a.Comparisons {
		ahead, behind := comparison.Groups[0], comparison.Groups[1]
		if comparison.Reversal {
			if comparison.Overall.Difference < 0 {
				ahead, behind = behind, ahead
			}
			p.say("\nSimpson's reversal: %s=%s is likelier with %s than with %s overall, yet less likely within every %s.", c.Of.Name, comparison.Outcome, ahead, behind, c.By.Name)
		}
	}
	if a.Reversal {
		p.say("Tables alone give no cause. Trust the adjusted row if %[1]s affects %[2]s, and the overall row if %[2]s affects %[1]s.", c.By.Name, c.Given.Name)
	}
	return nil
}
