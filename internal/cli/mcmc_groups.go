package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
	"github.com/bayesq/bayesq/internal/mcmc/groups"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

func addGroupFlag(cmd *cobra.Command, group *string) {
	cmd.Flags().StringVar(group, "group", "", "In a run with by, use only the group of this `NAME`.")
}

// openGroups returns the run with groups that the arguments name, or nil if they name none and no group is asked for.
func openGroups(ctx context.Context, args []string, group string) (*groups.Run, error) {
	if !namesRun(args) && group != "" {
		return nil, badinput.Errorf("--group needs one run folder, whose job had the key by")
	} else if !namesRun(args) {
		return nil, nil
	}
	folder, err := run.Open(ctx, args[0])
	if err != nil || group == "" && !groups.Has(ctx, folder) {
		return nil, err
	}
	return groups.Open(ctx, folder)
}

// openRunOrGroup opens a run or, if one is named, a group of it.
func openRunOrGroup(ctx context.Context, location, group string) (*draws.Run, error) {
	if group == "" {
		return openMCMCRun(ctx, location)
	}
	folder, err := run.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	r, err := groups.Open(ctx, folder)
	if err != nil {
		return nil, err
	}
	g, err := r.Find(ctx, group)
	if err != nil {
		return nil, err
	}
	return g.Open(ctx)
}

// summarizeGroups ends a job with groups.
func summarizeGroups(ctx context.Context, p *printer, f *run.Folder) error {
	const screen = 24
	r, err := groups.Open(ctx, f)
	if err != nil {
		return err
	}
	w, left := newGroupRows(p, draws.DefaultLevel), 0
	result, err := r.Ask(ctx, func(g *groups.Group) error {
		rows := g.Rows()
		if p.isTable() && w.rows >= screen {
			left += len(rows)
			return nil
		} else if p.isTable() {
			rows = firstOfEach(rows)
		}
		left += len(g.Found.Summary) - len(rows)
		return w.add(g.Name, rows)
	})
	if err != nil {
		return err
	}
	if err := w.close(); err != nil {
		return err
	}
	if left > 0 {
		p.say("(%d more rows are in the full summary)", left)
	}
	p.say("\n%s", result.Headline())
	p.warnAll(result.Failures)
	p.files(f, groups.FitsFile, sampling.SummaryFile, "draws/")
	p.next("bayesq mcmc summary " + shell.Quote(f.Location))
	return nil
}

// groupRows prints the summaries of groups as one table.
type groupRows struct {
	*rowWriter
	printer *printer
}

func newGroupRows(p *printer, level float64) groupRows {
	header := append([]string{draws.GroupField}, draws.SummaryHeader(level)...)
	if !p.isTable() {
		header = append(header, draws.LabelField)
	}
	return groupRows{p.stream(header...), p}
}

func (w groupRows) add(group string, rows []draws.Row) error {
	for _, row := range rows {
		if err := w.row(append([]any{group}, summaryCells(w.printer, row, !w.printer.isTable())...)...); err != nil {
			return err
		}
	}
	return nil
}

// printGroupSummaries prints the summary of the named group, or of all. The verdicts are those of the run.
func printGroupSummaries(ctx context.Context, p *printer, r *groups.Run, group string, q groups.Question) error {
	if group != "" {
		return printGroupSummary(ctx, p, r, group, q)
	}
	w := newGroupRows(p, q.Level)
	result, err := r.Ask(ctx, func(g *groups.Group) error {
		rows, err := g.Summarize(ctx, q)
		if err != nil {
			return err
		}
		return w.add(g.Name, rows)
	})
	if err != nil {
		return err
	}
	if err := w.close(); err != nil {
		return err
	}
	p.say("\n%s", result.Headline())
	p.warnAll(slices.Concat(r.Notes, result.Failures, result.Warnings()))
	if result.Failures != nil || result.Fits < result.Groups {
		return errFellShort
	}
	return nil
}

func printGroupSummary(ctx context.Context, p *printer, r *groups.Run, group string, q groups.Question) error {
	g, err := r.Find(ctx, group)
	if err != nil {
		return err
	}
	rows, err := g.Summarize(ctx, q)
	if err != nil {
		return err
	}
	if err := printSummary(p, rows, q.Level); err != nil {
		return err
	}
	if err := printModes(p, g.Result, g.Rows()); err != nil {
		return err
	}
	p.say("\n%s", draws.Headline(g.Result))
	p.warnAll(slices.Concat(g.Result.Failures, g.Warnings))
	if len(g.Result.Failures) > 0 {
		return errFellShort
	}
	return nil
}

func printGroupProbabilities(ctx context.Context, p *printer, r *groups.Run, condition string) error {
	w, unanimous := p.stream(draws.GroupField, "probability", "mcse"), 0
	result, err := r.Ask(ctx, func(g *groups.Group) error {
		return g.Use(ctx, func(fit *fitted.Fit) error {
			probability, mcse, err := fit.Probability(ctx, condition)
			if err != nil {
				return err
			}
			if probability == 0 || probability == 1 {
				unanimous++
			}
			return w.row(g.Name, rounded{probability, "%.4f"}, rounded{mcse, "%.2g"})
		})
	})
	if err != nil {
		return err
	}
	if unanimous > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("In %d of the groups all the draws agree, so the error cannot be estimated, and the other outcome may still have a small chance.", unanimous))
	}
	if result.Approximation != "" {
		r.Notes = append(r.Notes, result.ApproximationNote())
	}
	defer p.warnAll(slices.Concat(r.Notes, result.Failures))
	return w.close()
}
