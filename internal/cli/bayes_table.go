package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/bayes/exact"
	"github.com/bayesq/bayesq/internal/files/tablefile"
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
	}, func(ctx context.Context, p *printer, args []string) error {
		t, err := tablefile.Load(ctx, args[0])
		if err != nil {
			return badinput.Wrap(err)
		}
		crosstab, err := exact.Tabulate(t, q)
		if err != nil {
			return badinput.Wrap(err)
		}
		answer, err := crosstab.Answer()
		p.warnAll(answer.Warnings)
		if err != nil {
			return badinput.Wrap(err)
		}
		return (&crosstabAnswer{crosstab, answer}).print(p)
	})
	cmd.Flags().StringVar(&q.Of, "of", "", "The `COLUMN` of outcomes; COLUMN=VALUE shows only one.")
	cmd.Flags().StringVar(&q.Given, "given", "", "The `COLUMN` of groups to condition on; COLUMN=VALUE shows only one.")
	cmd.Flags().StringVar(&q.By, "by", "", "A `COLUMN` of strata, within which to compare the groups.")
	cmd.Flags().StringVar(&q.Weight, "weight", "", "A `COLUMN` of counts, if a row stands for several cases.")
	return cmd
}

// A crosstabAnswer is all that the command prints.
type crosstabAnswer struct {
	crosstab *exact.Crosstab
	*exact.Answer
}

func (a *crosstabAnswer) print(p *printer) error {
	if p.isJSON() {
		return p.json(a.Answer)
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

func (a *crosstabAnswer) sayDependence(p *printer, title string, d *exact.Dependence) {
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
		for _, r := range slices.Concat([]exact.Rates{comparison.Overall}, comparison.Strata, []exact.Rates{comparison.Adjusted}) {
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
