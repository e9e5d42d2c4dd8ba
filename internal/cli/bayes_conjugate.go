package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/limits"
	bayesjob "github.com/bayesq/bayesq/internal/bayes"
	"github.com/bayesq/bayesq/internal/bayes/exact"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/tablefile"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// historySteps is how many stages a report's curves pass through.
const historySteps = 100

// A conjugateModel is what sets one `bayes conjugate` command apart.
type conjugateModel struct {
	family    exact.Family
	priorHelp string
	sigma     *float64 // of the flag --sigma, if the model has it
	// totals makes observations from the model's own flags; they have no groups if those are absent.
	totals     func() (*exact.Observations, error)
	totalFlags string
}

// conjugateOptions are the flags that the models share.
type conjugateOptions struct {
	prior   []float64
	sigma   *float64 // nil unless given
	data    string
	columns exact.Columns
	after   []int
	predict int
	report  string
}

func bayesConjugateCommand(a *app) *cobra.Command {
	return group("conjugate", "Work out the exact posterior of a proportion, a rate, a mean or several shares",
		"bayesq bayes conjugate beta-binomial --prior 1,1 --successes 67 --trials 100",
		betaBinomialCommand(a), gammaPoissonCommand(a), normalCommand(a), dirichletCommand(a))
}

func (m conjugateModel) command(a *app, cmd *cobra.Command) (*cobra.Command, *exact.Columns) {
	var o conjugateOptions
	cmd.Args = cobra.NoArgs
	cmd = a.printCommand(cmd, func(ctx context.Context, p *printer, _ []string) error {
		if cmd.Flags().Changed("sigma") {
			o.sigma = m.sigma
		}
		answer, err := m.answer(ctx, p, o)
		if err != nil {
			return badinput.Wrap(err)
		}
		answer.model = cmd.Name()
		if err := answer.print(p); err != nil || o.report == "" {
			return err
		}
		return answer.writeReport(ctx, p, o.report, o.data)
	})
	flags := cmd.Flags()
	flags.Var((*numberList)(&o.prior), "prior", m.priorHelp)
	flags.StringVar(&o.data, "data", "", "A `TABLE` with a row per observation, in place of "+m.totalFlags+".")
	flags.StringVar(&o.columns.Value, "column", "", "The `COLUMN` of --data that holds the observations.")
	flags.StringVar(&o.columns.By, "by", "", "A `COLUMN` of --data that names groups. Each is compared with the first.")
	flags.IntSliceVar(&o.after, "after", nil, "Also show the posterior after each number of rows in a `LIST` such as 0,10,30.")
	flags.IntVar(&o.predict, "predict", 1, "Predict the next `N` observations.")
	flags.StringVar(&o.report, "report", "", "Write an HTML `FILE` that plots the posterior as the data comes in.")
	return cmd, &o.columns
}

func (m conjugateModel) observations(ctx context.Context, o conjugateOptions) (*exact.Observations, error) {
	totals, err := m.totals()
	switch {
	case err != nil:
		return nil, err
	case (len(totals.Groups) > 0) == (o.data != ""):
		return nil, fmt.Errorf("give either %s, or --data TABLE --column COLUMN", m.totalFlags)
	case o.data == "" && o.columns != exact.Columns{}:
		return nil, errors.New("the flags that name columns or their values need --data TABLE")
	case o.data == "":
		return totals, nil
	}
	t, err := tablefile.Load(ctx, o.data)
	if err != nil {
		return nil, err
	}
	return exact.Observe(t, m.family, o.columns)
}

// A conjugateAnswer is all that the command prints.
type conjugateAnswer struct {
	model    string
	question exact.Question
	analyses []exact.Analysis
	skipped  int
	warnings []string
}

func (m conjugateModel) answer(ctx context.Context, p *printer, o conjugateOptions) (*conjugateAnswer, error) {
	if o.predict < 1 || o.predict > limits.PredictedObservations {
		return nil, fmt.Errorf("--predict must be from 1 to %d, got %d", limits.PredictedObservations, o.predict)
	}
	observations, err := m.observations(ctx, o)
	if err != nil {
		return nil, err
	}
	answer := &conjugateAnswer{question: exact.Question{After: o.after, Predict: o.predict}, skipped: observations.Skipped, warnings: observations.Warnings}
	if answer.question.Prior, err = observations.Prior(o.prior, o.sigma); err != nil {
		return nil, err
	}
	if o.report != "" {
		answer.question.Steps = historySteps
	}
	p.warnAll(observations.Warnings)
	answer.analyses, err = observations.Analyze(answer.question)
	return answer, err
}

func (c *conjugateAnswer) writeReport(ctx context.Context, p *printer, path, data string) error {
	var page bytes.Buffer
	if err := bayesjob.ReportConjugate(&page, c.model, c.analyses, c.warnings); err != nil {
		return err
	}
	if err := report.Export(data).Write(ctx, path, store.Bytes(page.Bytes())); err != nil {
		return badinput.Errorf("--report: %w", err)
	}
	p.say("\nReport: %s", path)
	return nil
}

func (c *conjugateAnswer) print(p *printer) error {
	if p.isJSON() {
		return p.json(c.asJSON())
	}
	grouped := len(c.analyses) > 1
	columns := []string{"group", "quantity", "observations", "mean", "sd", "q2_5", "q50", "q97_5"}
	first := 1
	if grouped {
		first = 0
	}
	var rows [][]any
	for _, a := range c.analyses {
		add := func(name string, observations float64, s bayes.Summary) {
			row := []any{a.Group, name, rounded{observations, "%.10g"}}
			for _, x := range []float64{s.Mean, s.SD, s.Lower, s.Median, s.Upper} {
				row = append(row, rounded{x, "%.6g"})
			}
			rows = append(rows, row[first:])
		}
		for _, stage := range a.Stages() {
			for _, m := range stage.Belief.Marginals() {
				add(m.Name, stage.Observations, m.Summary())
			}
		}
		for _, s := range a.Predictive {
			add(fmt.Sprintf("%s in the next %d", s.Name, c.question.Predict), a.Posterior.Observations, s)
		}
	}
	if err := p.table(columns[first:], rows); err != nil {
		return err
	}
	p.say("\nPrior: %v", c.question.Prior)
	for _, a := range c.analyses {
		p.say("%s: %v", cmp.Or(a.Group, "Posterior"), a.Posterior.Belief)
	}
	for _, contrast := range exact.Contrasts(c.analyses) {
		p.say("%v", contrast)
	}
	return nil
}

type summaryJSON struct {
	Name   string          `json:"name"`
	Mean   jsonfloat.Float `json:"mean"`
	SD     jsonfloat.Float `json:"sd"`
	Lower  jsonfloat.Float `json:"q2_5"`
	Median jsonfloat.Float `json:"q50"`
	Upper  jsonfloat.Float `json:"q97_5"`
}

func newSummaryJSON(s bayes.Summary) summaryJSON {
	return summaryJSON{s.Name, jsonfloat.Float(s.Mean), jsonfloat.Float(s.SD), jsonfloat.Float(s.Lower), jsonfloat.Float(s.Median), jsonfloat.Float(s.Upper)}
}

// A stageJSON has the chief parameter's summary at its top level.
type stageJSON struct {
	Observations float64 `json:"observations"`
	Posterior    string  `json:"posterior"`
	summaryJSON
	Parameters []summaryJSON `json:"parameters"`
}

func newStageJSON(stage exact.Stage) stageJSON {
	s := stageJSON{Observations: stage.Observations, Posterior: stage.Belief.String()}
	for _, m := range stage.Belief.Marginals() {
		s.Parameters = append(s.Parameters, newSummaryJSON(m.Summary()))
	}
	s.summaryJSON = s.Parameters[0]
	return s
}

type groupJSON struct {
	Group string `json:"group,omitempty"`
	stageJSON
	Predictive []summaryJSON `json:"predictive"`
	After      []stageJSON   `json:"after,omitempty"`
}

// A conjugateJSON has a lone group at its top level, and several in Groups.
type conjugateJSON struct {
	Model   string `json:"model"`
	Prior   string `json:"prior"`
	Skipped int    `json:"skipped"`
	*groupJSON
	Groups    []groupJSON      `json:"groups,omitempty"`
	Contrasts []exact.Contrast `json:"contrasts,omitempty"`
}

func (c *conjugateAnswer) asJSON() conjugateJSON {
	out := conjugateJSON{Model: c.model, Prior: c.question.Prior.String(), Skipped: c.skipped, Contrasts: exact.Contrasts(c.analyses)}
	for _, a := range c.analyses {
		g := groupJSON{Group: a.Group, stageJSON: newStageJSON(a.Posterior)}
		for _, s := range a.Predictive {
			g.Predictive = append(g.Predictive, newSummaryJSON(s))
		}
		for _, stage := range a.After {
			g.After = append(g.After, newStageJSON(stage))
		}
		out.Groups = append(out.Groups, g)
	}
	if len(out.Groups) == 1 {
		out.groupJSON, out.Groups = &out.Groups[0], nil
	}
	return out
}
