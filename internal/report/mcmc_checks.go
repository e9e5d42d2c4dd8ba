package report

import (
	"context"
	"fmt"

	"github.com/bayesq/bayesq/internal/badinput"
	"github.com/bayesq/bayesq/internal/fitted"
	"github.com/bayesq/bayesq/internal/plot"
	"github.com/bayesq/bayesq/internal/run"
)

// Every run writes a report, so its checks take a bounded share of the draws and of the models.
const (
	shownReplicates = 30
	mostChecked     = 4       // variables
	checkedDraws    = 400     // at most, from the start of each chain
	checkedValues   = 100_000 // about, over the replicates of a variable
	checkedBytes    = 1 << 20 // of data
)

// addPredictiveChecks sets each observed variable beside its replicates, stored or simulated.
func (m *mcmcPage) addPredictiveChecks(ctx context.Context) error {
	fit, err := fitted.FromRun(ctx, m.run)
	if err != nil {
		return ctx.Err() // the folder has no model to check
	}
	names := fit.Checkable()
	data, err := m.run.Folder.ReadFile(ctx, run.DataFile)
	for _, name := range names[:min(len(names), mostChecked)] {
		s := m.section("Predictive check of "+name, "")
		if err != nil || len(data) > checkedBytes {
			s.Text = "For data of this size, run bayesq mcmc ppc."
		} else if err := addCheck(ctx, s, fit.Head(checkedDraws), name); badinput.Is(err) {
			s.Text = "There are no replicates to check against."
			s.listing("", err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

func addCheck(ctx context.Context, s *section, fit *fitted.Fit, name string) error {
	replicates, err := fit.Replicates(ctx, name, "")
	if err != nil {
		return err
	}
	observed := replicates.Observed.Elems
	wanted := min(max(checkedValues/len(observed), 50), checkedDraws)
	if len(observed) > 1 {
		sample, err := replicates.Sample(ctx, min(shownReplicates, wanted/5))
		if err != nil {
			return err
		}
		s.figure("Observed and simulated "+name, "The data should look like one more of the data sets that the model simulates.", overlayChart(name, observed, sample))
	}
	table := newGrid("statistic", "observed", "2.5%", "median", "97.5%", "share below", "share above", "verdict")
	surprise, err := replicates.Check(ctx, "", fit.Len()/wanted, func(t fitted.Statistic, replicated []float64) {
		table.add(t.Extreme(), t.Name, number(t.Observed), number(t.Low), number(t.Median), number(t.High), fixed(t.Below, 3), fixed(t.Above, 3), t.Verdict())
		chart := histogram(t.Name+" of "+name, replicated, sortedSample(replicated), t.Observed)
		chart.Upright(plot.Pen{Color: plot.Ink, Width: 2}, t.Observed)
		chart.Legend(plot.Ink, "observed")
		chart.Legend(plot.Blue, "simulated")
		s.figure("The "+t.Name+" of "+name, "A line far out in a tail is a feature of the data that the model misses.", chart)
	})
	if err == nil {
		s.Table, s.Text = table, fmt.Sprintf("The data against %d replicates; bayesq mcmc ppc uses every draw. They are from: %s", surprise.Replicates, replicates.Source)
		s.fact("least expected", fmt.Sprintf("%s = %s, with %d of its replicates as far out", surprise.Name, number(surprise.Value), surprise.Beyond))
	}
	return err
}

// overlayChart draws cumulative distributions, which need no bins however few the values.
func overlayChart(name string, observed []float64, replicates [][]float64) *plot.Chart {
	const points = 80
	curve := func(values []float64) (xs, shares []float64) {
		sorted := sortedSample(values)
		for _, at := range append(thin(plot.Sequence(0, len(sorted)), points), float64(len(sorted)-1)) {
			if at >= 0 {
				xs, shares = append(xs, sorted[int(at)]), append(shares, (at+1)/float64(len(sorted)))
			}
		}
		return append(xs[:min(1, len(xs)):min(1, len(xs))], xs...), append([]float64{0}, shares...)[:len(xs)+min(1, len(xs))]
	}
	var pooled []float64
	for _, replicate := range replicates {
		pooled = append(pooled, thin(replicate, points)...)
	}
	chart := plot.New(newBins(pooled, sortedSample(pooled), 1).axis(name, observed...), plot.Linear("share at or below", []float64{0, 1}))
	for _, replicate := range replicates {
		xs, shares := curve(replicate)
		chart.Steps(plot.Pen{Color: plot.Sky, Width: 1, Opacity: 0.45}, xs, shares)
	}
	xs, shares := curve(observed)
	chart.Steps(plot.Pen{Color: plot.Ink, Width: 2}, xs, shares)
	chart.Legend(plot.Ink, "observed")
	chart.Legend(plot.Sky, "simulated")
	return chart
}
