package calibrate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
)

const (
	mostPlotted = 12
	mostListed  = 10000
)

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	var (
		keys Spec
		l    ledger
	)
	if err := src.Folder.ReadJob(ctx, &keys); err != nil {
		return err
	}
	journal, err := src.Journal()
	if err != nil {
		return err
	}
	err = use.Kept(src.Folder, journal, &keys.Spec).Each(ctx, func(record fits.Record[[]rank]) error {
		l.add(record)
		return nil
	})
	if err != nil || l.tally.Fits == 0 {
		p.Notes = append(p.Notes, "There are no fits to show.")
		return err
	}
	result := l.judge()
	p.Verdict, p.Notes = result.Headline(), result.Failures
	if !result.Calibrated {
		p.Tone = report.Bad
	}
	addRanks(p, result)
	addVariables(p, result)
	if model, err := src.Folder.ReadFile(ctx, sampling.ModelFile); err == nil {
		p.AddSection("Model", "").AddListing("", string(model))
	}
	return nil
}

func addRanks(p *report.Page, result *Result) {
	s := p.AddSection("Ranks", "Each curve is the share of fits whose true value has at most that rank among the draws, less what it should be. "+
		"A right model stays in the band, and does not keep to one side of it. An arch means a posterior that is too high, and a dip one too low. "+
		"Up and then down means too narrow, and down and then up too wide.")
	var (
		e         *envelope
		low, high [bins - 1]int
	)
	variables := result.worstFirst()
	for _, v := range variables[:min(len(variables), mostPlotted)] {
		if n := v.ranks.total(); e == nil || e.n != n {
			e = newEnvelope(n)
			low, high = e.bandAt(FalseAlarms / float64(testsEach*len(variables)))
		}
		help := fmt.Sprintf("As even as chance allows. Its 90%% intervals hold %.0f%% of the true values.", 100*v.Coverage90)
		s.AddFigure(v.Name, cmp.Or(v.Meaning, help), differenceChart(v, low, high))
	}
}

// differenceChart draws the ranks' distribution function less the uniform one, in a band of counts.
func differenceChart(v Variable, low, high [bins - 1]int) *plot.Chart {
	xs, ys, lows, highs := make([]float64, bins+1), make([]float64, bins+1), make([]float64, bins+1), make([]float64, bins+1)
	n, count := float64(v.ranks.total()), 0
	for r := range bins - 1 {
		count += v.ranks[r]
		x := float64(r+1) / bins
		xs[r+1], ys[r+1], lows[r+1], highs[r+1] = x, float64(count)/n-x, float64(low[r])/n-x, float64(high[r])/n-x
	}
	xs[bins] = 1
	pen := plot.Pen{}
	if v.Verdict == draws.Failed {
		pen.Color = plot.Red
	}
	chart := plot.New(plot.Linear("rank, as a share of the draws", xs), plot.Linear("ECDF difference", ys, lows, highs))
	chart.Band(plot.Pen{Color: plot.Sky, Opacity: 0.25}, xs, lows, highs)
	chart.Level(plot.Pen{Color: plot.Grey, Width: 1, Dashed: true}, 0)
	chart.Line(pen, xs, ys)
	return chart
}

func addVariables(p *report.Page, result *Result) {
	g := report.NewGrid("variable", "50% cover", "90% cover", "95% cover", "contraction", "p", "verdict")
	for _, v := range result.worstFirst()[:min(len(result.Variables), mostListed)] {
		g.AddRow(v.Verdict == draws.Failed, v.Name, report.Percent(v.Coverage50), report.Percent(v.Coverage90), report.Percent(v.Coverage95),
			report.Fixed(float64(v.Contraction), 2), fmt.Sprintf("%.2g", v.PValue), string(v.Verdict))
	}
	p.AddSection("Variables", fmt.Sprintf("Cover is the share of true values within an interval. Contraction is 0 if the data leave the prior as wide as it was, "+
		"and 1 if they settle the value. p allows for the number of variables, and fails under %v.", FalseAlarms)).Table = g
}
