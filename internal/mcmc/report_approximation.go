package mcmc

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/report"
)

// addEstimates is the summary of a mode or of approximate draws.
func (m *mcmcPage) addEstimates() {
	isMode, rows := m.run.Approximation.IsMode(), m.rows[:min(len(m.rows), mostSummaryRows)]
	g, text := report.NewGrid("variable", "mean", "sd", "2.5%", "median", "97.5%"), "These describe the approximation, which is often narrower than the posterior."
	if isMode {
		g, text = report.NewGrid("variable", "estimate"), "The value of each variable at the highest point found."
	}
	for _, r := range rows {
		if isMode {
			g.AddRow(false, r.Title(), report.Number(r.Mean))
		} else {
			g.AddRow(false, r.Title(), report.Number(r.Mean), report.Number(r.SD), report.Number(r.Quantiles[0]), report.Number(r.Quantiles[1]), report.Number(r.Quantiles[2]))
		}
	}
	if len(rows) < len(m.rows) {
		text += fmt.Sprintf(" These are the first %s of %s variables; %s has all.", report.Count(len(rows)), report.Count(len(m.rows)), sampling.SummaryFile)
	}
	m.AddSection("Summary", text).Table = g
}

// addApproximation stands in for the sections on chains: histograms of some variables, and how each start ended.
func (m *mcmcPage) addApproximation(ctx context.Context, rows []draws.Row) error {
	a := m.run.Approximation
	if !a.IsMode() && len(rows) > 0 {
		columns, err := m.read(ctx, rows)
		if err != nil {
			return err
		}
		s := m.AddSection("Approximate draws", "")
		for i, r := range rows {
			s.AddFigure("Histogram of "+r.Title(), "From "+a.Method+", and not from the posterior itself.", histogram(r.Title(), columns[i], sortedSample(columns[i])))
		}
	}
	height := "log density"
	if a.Method == sampling.Pathfinder {
		height = "ELBO"
	}
	g := report.NewGrid("start", height, "steps", "ending")
	for i, start := range a.Starts {
		value := ""
		if x := cmp.Or(start.LogProb, start.ELBO); x != nil {
			value = report.Fixed(float64(*x), 3)
		}
		g.AddRow(start.Error != "", report.Count(i+1), value, report.Count(start.Steps), cmp.Or(start.Error, strings.ReplaceAll(string(start.Ending), "_", " "), "done"))
	}
	m.AddSection("Starts", "Starts that end at unlike heights have found different modes.").Table = g
	return nil
}
