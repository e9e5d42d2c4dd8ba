package bo

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
	"github.com/bayesq/bayesq/pkg/bo"
)

const (
	mostParamPlots    = 24
	mostParallelLines = 300
	mostNamedChoices  = 12
	surrogatePoints   = 40
)

// searchPlots draws a study's complete trials.
type searchPlots struct {
	study     *study.Study
	trials    []study.Trial
	best      study.Trial
	values    []float64
	valueAxis plot.Axis
	surrogate *bo.Surrogate // nil if the trials are too few
	// params are those to plot, the most important first.
	params      []int
	importances []float64
}

func newSearchPlots(s *study.Study, complete []study.Trial, best study.Trial) *searchPlots {
	plots := &searchPlots{study: s, trials: complete, best: best}
	for _, t := range complete {
		plots.values = append(plots.values, t.Value)
	}
	plots.valueAxis = plot.Linear("value", plots.values)
	// Where a few values dwarf the rest, only a log scale shows the good ones apart.
	if sorted := slices.Sorted(slices.Values(plots.values)); sorted[0] > 0 && sorted[len(sorted)-1] > 30*sorted[len(sorted)/2] {
		plots.valueAxis = plot.Log("value", plots.values)
	}
	for j := range s.Space {
		plots.params = append(plots.params, j)
	}
	if surrogate, ok := s.Surrogate(); ok {
		plots.surrogate, plots.importances = surrogate, surrogate.Importances()
		slices.SortStableFunc(plots.params, func(a, b int) int { return cmp.Compare(plots.importances[b], plots.importances[a]) })
	}
	plots.params = plots.params[:min(len(plots.params), mostParamPlots)]
	return plots
}

func (s *searchPlots) addTo(p *report.Page, failed []study.Trial) {
	search := p.AddSection("Search", "")
	search.AddFigure("Best so far", "A line that has been level for long suggests that more trials will gain little.", s.progressChart(failed))
	if s.surrogate != nil {
		var names []string
		var shares []float64
		for _, j := range s.params {
			names, shares = append(names, s.study.Space[j].Name), append(shares, s.importances[j])
		}
		search.AddFigure("Importance", "Each parameter's share in the variation of the model's estimate over the space.", plot.Ranking("share", names, shares))
	}
	search.AddFigure("Parallel coordinates", "A line per trial. Where the best lines bunch together, the setting matters.", s.parallelChart())

	params := p.AddSection("Parameters", "Dots are trials, whatever their other settings. The model's estimate holds the others at their best values.")
	for _, j := range s.params {
		params.AddFigure("Value by "+s.study.Space[j].Name, "The line is the model's estimate, and the band its 95% interval.", s.paramChart(j))
	}
}

var (
	trialPen = plot.Pen{Color: plot.Grey, Width: 4.5, Opacity: 0.75}
	bestPen  = plot.Pen{Color: plot.Orange, Width: 8}
)

func (s *searchPlots) better(a, b float64) int {
	if s.study.Spec.Options().Maximize {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

func (s *searchPlots) progressChart(failed []study.Trial) *plot.Chart {
	var numbers, records, failures []float64
	record := s.values[0]
	for _, t := range s.trials {
		if s.better(t.Value, record) < 0 {
			record = t.Value
		}
		numbers, records = append(numbers, float64(t.Number)), append(records, record)
	}
	for _, t := range failed {
		failures = append(failures, float64(t.Number))
	}
	chart := plot.New(plot.Linear("trial", numbers, failures).Whole(), s.valueAxis)
	chart.Points(trialPen, numbers, s.values)
	chart.Steps(plot.Pen{Width: 2}, numbers, records)
	chart.Legend(plot.Grey, "trials")
	chart.Legend(plot.Blue, "best so far")
	if len(failed) > 0 {
		chart.Points(plot.Pen{Color: plot.Red, Width: 4.5}, failures, slices.Repeat([]float64{math.Inf(1)}, len(failed)))
		chart.Legend(plot.Red, "failed (at the top)")
	}
	return chart
}

func paramAxis(p bo.Param) plot.Axis {
	if p.Type == bo.Choice {
		if len(p.Values) > mostNamedChoices {
			return plot.Linear(p.Name+" (place in its list)", []float64{0, float64(len(p.Values) - 1)}).Whole()
		}
		return plot.Named(p.Name, p.Values)
	}
	axis := plot.Linear(p.Name, []float64{p.Low, p.High})
	if p.Log {
		axis = plot.Log(p.Name, []float64{p.Low, p.High})
	}
	if p.Type == bo.Int {
		return axis.Whole()
	}
	return axis
}

func (s *searchPlots) paramChart(j int) *plot.Chart {
	param := s.study.Space[j]
	chart := plot.New(paramAxis(param), s.valueAxis)
	if s.surrogate != nil {
		xs, estimates := s.surrogate.Along(j, s.best.Point, surrogatePoints)
		draw := func(xs []float64, estimates ...bo.Estimate) {
			var lows, means, highs []float64
			for _, e := range estimates {
				lows, means, highs = append(lows, e.Low), append(means, e.Value), append(highs, e.High)
			}
			chart.Band(plot.Pen{Opacity: 0.2}, xs, lows, highs)
			chart.Line(plot.Pen{Width: 2}, xs, means)
		}
		if param.Type != bo.Choice {
			draw(xs, estimates...)
		} else {
			for i, x := range xs {
				draw([]float64{x - 0.3, x + 0.3}, estimates[i], estimates[i])
			}
		}
		chart.Legend(plot.Blue, "model")
	}
	var settings []float64
	for _, t := range s.trials {
		settings = append(settings, t.Point[j])
	}
	chart.Points(trialPen, settings, s.values)
	chart.Points(bestPen, s.best.Point[j:j+1], []float64{s.best.Value})
	chart.Legend(plot.Grey, "trials")
	chart.Legend(plot.Orange, "best")
	return chart
}

// parallelChart lays its axes level, one under another, so that any number fit a phone.
func (s *searchPlots) parallelChart() *plot.Chart {
	names, axes := []string{"value"}, []plot.Axis{s.valueAxis}
	for _, j := range s.params {
		names, axes = append(names, s.study.Space[j].Name), append(axes, paramAxis(s.study.Space[j]))
	}
	rows := plot.Sequence(0, len(names))
	chart := plot.New(plot.Linear("each from low to high", []float64{0.04, 0.96}).Bare(), plot.Named("", names)).Taller(max(2, 9/float64(len(names))))
	draw := func(pen plot.Pen, t study.Trial) {
		places := []float64{s.valueAxis.Fraction(t.Value)}
		for i, j := range s.params {
			places = append(places, axes[i+1].Fraction(t.Point[j]))
		}
		chart.Line(pen, places, rows)
	}
	ranked := slices.SortedStableFunc(slices.Values(s.trials), func(a, b study.Trial) int { return s.better(a.Value, b.Value) })
	for _, rank := range slices.Backward(report.Thin(plot.Sequence(0, len(ranked)), mostParallelLines)) {
		pen := plot.Pen{Color: plot.Grey, Width: 0.8, Opacity: 0.35}
		if 5*int(rank) < len(ranked) {
			pen = plot.Pen{Width: 1.2, Opacity: 0.7}
		}
		draw(pen, ranked[int(rank)])
	}
	draw(plot.Pen{Color: plot.Orange, Width: 2.5}, s.best)
	chart.Note(0, 0, report.Number(slices.Min(s.values)))
	chart.Note(1, 0, report.Number(slices.Max(s.values)))
	for i, j := range s.params {
		noteRange(chart, s.study.Space[j], float64(i+1))
	}
	chart.Legend(plot.Orange, "best")
	chart.Legend(plot.Blue, "best fifth")
	chart.Legend(plot.Grey, "others")
	return chart
}

// noteRange names the ends of a parameter's row, or each of a few choices.
func noteRange(chart *plot.Chart, p bo.Param, row float64) {
	if p.Type != bo.Choice {
		chart.Note(0, row, report.Number(p.Low))
		chart.Note(1, row, report.Number(p.High))
		return
	}
	for i, value := range p.Values {
		if len(p.Values) <= 3 || i == 0 || i == len(p.Values)-1 {
			chart.Note(paramAxis(p).Fraction(float64(i)), row, value)
		}
	}
}
