package groups

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/report"
)

const (
	mostRanked   = 6     // variables
	mostListed   = 10000 // rows of their tables together
	mostTroubled = 500
)

// A ranking is one variable's row from each group that has it, labelled with the group's name.
type ranking struct {
	name string
	rows []draws.Row
}

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	r, err := open(ctx, src.Folder, src.Journal)
	if badinput.Is(err) {
		p.Notes = append(p.Notes, "There are no fits to show.")
		return nil
	} else if err != nil {
		return err
	}
	var (
		rankings []ranking
		troubled = report.NewGrid("group", "R-hat", "bulk ESS", "divergences", "what went wrong")
	)
	result := Result{By: r.Spec.By, Groups: r.manifest.Groups}
	err = r.Each(ctx, func(g *Group) error {
		fits.Count(&result.Tally, g.Record)
		addTroubled(troubled, g)
		if rankings == nil {
			rankings = chooseRankings(g.Rows())
		}
		addToRankings(rankings, g)
		return nil
	})
	if err != nil {
		return err
	}
	result.conclude(&r.Spec)
	p.Verdict = result.Headline()
	if count := result.FellShort + result.Failed; count > 0 {
		p.Tone = report.Bad
		text := "These failed or fell short."
		if troubled.Rows < count {
			text = fmt.Sprintf("These are the first %s of the %s that failed or fell short.", report.Count(troubled.Rows), report.Count(count))
		}
		p.AddSection("Troubled groups", text+" "+FitsFile+" has the verdict on each group.").Table = troubled
	}
	for _, ranked := range rankings {
		addRanking(p, ranked, mostListed/len(rankings))
	}
	p.AddSection("Model", "").AddListing("", r.manifest.Model.Source)
	return nil
}

func addTroubled(grid *report.Grid, g *Group) {
	switch result := g.Result; {
	case g.Trouble() == "" || grid.Rows == mostTroubled:
	case g.Error != "":
		grid.AddRow(true, g.Name, "–", "–", "–", g.Error)
	default:
		grid.AddRow(false, g.Name, report.Fixed(float64(result.MaxRHat), 3), report.Fixed(float64(result.MinESSBulk), 0), report.Count(result.Divergences), g.Trouble())
	}
}

// chooseRankings takes the first variables that vary, scalars before elements.
func chooseRankings(rows []draws.Row) (rankings []ranking) {
	rows = slices.DeleteFunc(rows, func(r draws.Row) bool { return r.Verdict == draws.Constant })
	slices.SortStableFunc(rows, func(a, b draws.Row) int { return cmp.Compare(len(a.Indexes()), len(b.Indexes())) })
	for _, row := range rows[:min(len(rows), mostRanked)] {
		rankings = append(rankings, ranking{name: row.Title()})
	}
	return rankings
}

// addToRankings goes by labels where there are any, since an index may mean another thing in each group.
func addToRankings(rankings []ranking, g *Group) {
	for _, row := range g.Rows() {
		if i := slices.IndexFunc(rankings, func(r ranking) bool { return r.name == row.Title() }); i >= 0 {
			row.Label = g.Name
			if g.Trouble() != "" {
				row.Verdict = draws.Failed
			}
			rankings[i].rows = append(rankings[i].rows, row)
		}
	}
}

func addRanking(p *report.Page, r ranking, most int) {
	slices.SortStableFunc(r.rows, func(a, b draws.Row) int { return cmp.Compare(b.Quantiles[1], a.Quantiles[1]) })
	text := "Highest first, by median. Groups whose intervals overlap may well be in the other order."
	if len(r.rows) > most {
		text += fmt.Sprintf(" The table has the %s at each end; %s has all.", report.Count(most/2), sampling.SummaryFile)
	}
	s := p.AddSection("Groups by "+r.name, "")
	s.AddFigure(r.name+" in each group", "Medians and 95% intervals. The dashed line is the mean of the medians.", mcmc.IntervalChart(r.name, "groups", r.rows))
	s = p.AddSubsection("Ranks by "+r.name, text)
	s.Table = report.NewGrid("group", "rank", "2.5%", "median", "97.5%", "mean", "sd", "verdict")
	for i, row := range r.rows {
		if i < most/2 || i >= len(r.rows)-most/2 {
			s.Table.AddRow(row.Verdict == draws.Failed, row.Label, fmt.Sprint(i+1), report.Number(row.Quantiles[0]), report.Number(row.Quantiles[1]),
				report.Number(row.Quantiles[2]), report.Number(row.Mean), report.Number(row.SD), string(row.Verdict))
		}
	}
}
