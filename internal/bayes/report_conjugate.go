package bayes

import (
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/bayes/exact"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
	"github.com/bayesq/bayesq/pkg/bayes"
)

// mostConjugatePlots limits both the groups and the parameters that are drawn.
const mostConjugatePlots = 8

// ReportConjugate writes a page that shows a conjugate posterior as the data comes in.
// Each analysis needs its History.
func ReportConjugate(out io.Writer, model string, analyses []exact.Analysis, warnings []string) error {
	first := analyses[0]
	p := &report.Page{Title: model, Tone: report.Good, Subtitle: fmt.Sprintf("prior %v · bayesq %s", first.History[0].Belief, version.Release())}
	chief := first.Posterior.Belief.Marginals()[0].Summary()
	p.Verdict = fmt.Sprintf("%s is about %s, and lies between %s and %s with 95%% probability.", chief.Name, report.Number(chief.Mean), report.Number(chief.Lower), report.Number(chief.Upper))
	if len(analyses) > 1 {
		p.Verdict = "In group " + first.Group + ", " + p.Verdict
	}
	for _, c := range exact.Contrasts(analyses) {
		p.Notes = append(p.Notes, c.String())
	}
	if len(warnings) > 0 {
		p.Tone, p.Notes = report.Caution, append(p.Notes, warnings...)
	}

	summaries := report.NewGrid("parameter", "observations", "mean", "sd", "2.5%", "median", "97.5%", "posterior")
	p.AddSection("Posterior", "").Table = summaries
	for _, a := range analyses {
		for _, stage := range a.Stages() {
			for _, m := range stage.Belief.Marginals() {
				s := m.Summary()
				summaries.AddRow(false, inGroup(s.Name, a, analyses), report.Number(stage.Observations), report.Number(s.Mean), report.Number(s.SD), report.Number(s.Lower), report.Number(s.Median), report.Number(s.Upper), fmt.Sprintf("%.60s", stage.Belief))
			}
		}
	}
	section := p.AddSection("As the data comes in", "")
	for i := range min(len(first.Posterior.Belief.Marginals()), mostConjugatePlots) {
		addParameter(section, analyses[:min(len(analyses), mostConjugatePlots)], i)
	}
	return p.Write(out)
}

func inGroup(name string, a exact.Analysis, all []exact.Analysis) string {
	if len(all) == 1 {
		return name
	}
	return name + " in " + a.Group
}

// addParameter draws the i-th parameter of each group, and of all side by side.
func addParameter(s *report.Section, analyses []exact.Analysis, i int) {
	var groups []string
	var posteriors []bayes.Marginal
	for _, a := range analyses {
		posterior := a.Posterior.Belief.Marginals()[i]
		groups, posteriors = append(groups, a.Group), append(posteriors, posterior)

		stages := a.Stages()
		if len(a.After) == 0 {
			last := len(a.History) - 1
			stages = nil
			for _, at := range slices.Compact([]int{0, last / 10, 3 * last / 10, last}) {
				stages = append(stages, a.History[at])
			}
		}
		var names []string
		var beliefs []bayes.Marginal
		for _, stage := range stages {
			names, beliefs = append(names, "after "+report.Number(stage.Observations)), append(beliefs, stage.Belief.Marginals()[i])
		}
		name := inGroup(posterior.Name, a, analyses)
		s.AddFigure("Belief about "+name, "A curve after each number of observations. A narrower curve is more certain.", densityChart(names, beliefs))
		if len(a.History) > 2 {
			s.AddFigure("Interval of "+name, "The line is the median, and the band holds 95% of the belief.", historyChart(a.History, i))
		}
	}
	if len(analyses) > 1 {
		s.AddFigure(posteriors[0].Name+" by group", "The less the posteriors overlap, the surer the difference.", densityChart(groups, posteriors))
	}
}

// densityChart leaves out the tails of beliefs that are far wider than the last.
func densityChart(names []string, beliefs []bayes.Marginal) *plot.Chart {
	const widest = 8
	last := beliefs[len(beliefs)-1]
	lo, hi := plotRange(last)
	reach := widest * (hi - lo)
	for _, b := range beliefs {
		if from, to := plotRange(b); to-from < reach {
			lo, hi = min(lo, from), max(hi, to)
		}
	}
	xs, densities, peaks := make([][]float64, len(beliefs)), make([][]float64, len(beliefs)), make([]float64, len(beliefs))
	for i, b := range beliefs {
		xs[i], densities[i], peaks[i] = densityCurve(b, lo, hi)
	}
	chart := plot.New(plot.Linear(last.Name, []float64{lo, hi}), plot.FromZero("density", peaks))
	for i, name := range names {
		chart.Line(plot.Pen{Color: plot.Series(i), Width: 2}, xs[i], densities[i])
		chart.Legend(plot.Series(i), name)
	}
	return chart
}

// plotRange returns the range worth drawing: all but the far tails, and less of heavy ones.
func plotRange(b bayes.Distribution) (lo, hi float64) {
	const tail, reach = 5e-4, 6 // interquartile ranges
	lower, upper := b.Quantile(0.25), b.Quantile(0.75)
	return max(b.Quantile(tail), lower-reach*(upper-lower)), min(b.Quantile(1-tail), upper+reach*(upper-lower))
}

// densityCurve returns a density between lo and hi, and the height that shows it. The points
// crowd towards the middle of the belief, which may be a sliver of the range.
func densityCurve(b bayes.Distribution, lo, hi float64) (xs, densities []float64, peak float64) {
	const points, tail = 60, 5e-5
	spread := func(from, to float64) {
		if from, to = max(from, lo), min(to, hi); from < to {
			xs = append(xs, floats.Span(make([]float64, points), from, to)...)
		}
	}
	spread(b.Quantile(tail), b.Quantile(1-tail))
	from, to := plotRange(b)
	spread(from, to)
	spread(b.Quantile(0.4), b.Quantile(0.6))
	slices.Sort(xs)
	// A density may be infinite at an end.
	margin := (min(to, hi) - max(from, lo)) / points
	for _, x := range xs {
		density := b.Prob(x)
		densities = append(densities, density)
		if x > max(from, lo)+margin && x < min(to, hi)-margin {
			peak = max(peak, density)
		}
	}
	return xs, densities, peak
}

func historyChart(history []exact.Stage, i int) *plot.Chart {
	var ns, lowers, medians, uppers []float64
	var name string
	for _, stage := range history {
		s := stage.Belief.Marginals()[i].Summary()
		name, ns, lowers, medians, uppers = s.Name, append(ns, stage.Observations), append(lowers, s.Lower), append(medians, s.Median), append(uppers, s.Upper)
	}
	settled := 1 + len(ns)/20 // a vague prior would flatten the rest
	chart := plot.New(plot.FromZero("observations", ns).Whole(), plot.Linear(name, lowers[settled:], uppers[settled:]))
	chart.Band(plot.Pen{Opacity: 0.25}, ns, lowers, uppers)
	chart.Line(plot.Pen{Width: 2}, ns, medians)
	return chart
}
