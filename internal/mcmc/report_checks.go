package mcmc

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
)

const (
	shownReplicates = 30
	mostChecked     = 4 // variables
	// fewestReplicates is the fewest among which the data can fall in a tail of [fitted.ExtremeTail].
	fewestReplicates = 40
	checkedDraws     = 400 // at most, from the start of each chain
)

// A checkBudget bounds the work of checking one variable.
type checkBudget struct {
	replicates, values int // values is over all the replicates, and yields to fewestReplicates
	dataBytes          int64
}

// Every job writes a report, and a small one takes less time to sample than to check in full.
var (
	quickCheck = checkBudget{replicates: 100, values: 20_000, dataBytes: 1 << 20}
	fullCheck  = checkBudget{replicates: 1000, values: 5_000_000, dataBytes: 64 << 20}
)

// addPredictiveChecks sets each observed variable beside its replicates, stored or simulated.
func addPredictiveChecks(ctx context.Context, p *report.Page, r *draws.Run, quick bool) error {
	fit, err := fitted.FromRun(ctx, r)
	if err != nil || r.Approximation.IsMode() {
		return ctx.Err() // the folder has no model, or no draws, to check
	}
	budget := fullCheck
	checking := ctx
	if quick {
		// A job writes its report even when it has been told to stop, and simulating runs the user's loops and solvers.
		const patience = 5 * time.Second
		var cancel func()
		checking, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
		budget = quickCheck
	}
	data, err := r.Folder.OpenFile(ctx, sampling.DataFile)
	if err != nil {
		return ctx.Err() // nor any data
	}
	defer data.Close()
	names, title := fit.Checkable(), "Predictive check of "
	if r.PriorOnly {
		title = "Prior predictive check of "
	}
	for _, name := range names[:min(len(names), mostChecked)] {
		s := p.AddSection(title+name, "")
		if data.Size() > budget.dataBytes {
			s.Text = "For data of this size, run bayesq mcmc ppc."
			continue
		}
		switch err := addCheck(checking, s, fit.Head(checkedDraws), name, budget); {
		case err == nil:
		case ctx.Err() != nil:
			return ctx.Err()
		case checking.Err() != nil:
			s.Text = "This model is slow to simulate, so run bayesq mcmc ppc."
		case badinput.Is(err):
			s.Text = "There are no replicates to check against."
			s.AddListing("", err.Error())
		default:
			return err
		}
	}
	return nil
}

func addCheck(ctx context.Context, s *report.Section, fit *fitted.Fit, name string, budget checkBudget) error {
	replicates, err := fit.Replicates(ctx, name, "")
	if err != nil {
		return err
	}
	observed := replicates.Observed.Elems
	wanted := min(max(budget.values/len(observed), fewestReplicates), budget.replicates)
	shown := make([][]float64, shownReplicates)
	options := fitted.CheckOptions{Thin: fit.Len() / wanted, Keep: func(place int, values []float64) {
		if place < len(shown) {
			shown[place] = sortedSample(values)
		}
	}}
	var statistics report.Section // whose figures follow the overlay
	table := report.NewGrid("statistic", "observed", "2.5%", "median", "97.5%", "share below", "share above", "verdict")
	surprise, err := replicates.Check(ctx, options, func(t fitted.Statistic, replicated []float64) {
		table.AddRow(t.Extreme(), t.Name, report.Number(t.Observed), report.Number(t.Low), report.Number(t.Median), report.Number(t.High), report.Fixed(t.Below, 3), report.Fixed(t.Above, 3), t.Verdict())
		chart := histogram(t.Name+" of "+name, replicated, sortedSample(replicated), t.Observed)
		chart.Upright(plot.Pen{Color: plot.Ink, Width: 2}, t.Observed)
		chart.Legend(plot.Ink, "observed")
		chart.Legend(plot.Blue, "simulated")
		statistics.AddFigure("The "+t.Name+" of "+name, "A line far out in a tail is a feature of the data that the model misses.", chart)
	})
	if err != nil {
		return err
	}
	s.Table, s.Text = table, fmt.Sprintf("%v The replicates, of which bayesq mcmc ppc takes one for every draw, are from: %s", surprise, replicates.Source)
	if replicates.Omitted != "" {
		s.AddListing("", replicates.Omitted)
	}
	if len(observed) > 1 {
		s.AddFigure("Observed and simulated "+name, "The data should look like one more of the data sets that the model simulates.", overlayChart(name, sortedSample(observed), shown))
	}
	s.Figures = append(s.Figures, statistics.Figures...)
	return nil
}

// overlayChart draws cumulative distributions, which need no bins however few the values.
// It takes the sortedSample of the data and of each replicate.
func overlayChart(name string, observed []float64, replicates [][]float64) *plot.Chart {
	pooled := slices.Concat(replicates...)
	x := newBins(pooled, sortedSample(pooled), 1).axis(name, observed...)
	chart := plot.New(x, plot.Linear("share at or below", []float64{0, 1}))
	for _, replicate := range replicates {
		drawCumulative(chart, plot.Pen{Color: plot.Sky, Width: 1, Opacity: 0.45}, replicate)
	}
	drawCumulative(chart, plot.Pen{Color: plot.Ink, Width: 2}, observed)
	chart.Legend(plot.Ink, "observed")
	chart.Legend(plot.Sky, "simulated")
	return chart
}

func drawCumulative(chart *plot.Chart, pen plot.Pen, sorted []float64) {
	const mostSteps = 80
	if len(sorted) == 0 {
		return
	}
	xs, shares := []float64{sorted[0]}, []float64{0}
	for step, steps := 1, min(len(sorted), mostSteps); step <= steps; step++ {
		rank := step * len(sorted) / steps
		xs, shares = append(xs, sorted[rank-1]), append(shares, float64(rank)/float64(len(sorted)))
	}
	chart.Steps(pen, xs, shares)
}
