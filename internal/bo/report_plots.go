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

// searchPlots draws one objective of a study's complete trials.
type searchPlots struct {
	study     *study.Study
	objective int
	name      string
	value     func(study.Trial) float64
	trials    []study.Trial
	best      study.Trial
	values    []float64
	valueAxis plot.Axis
	surrogate *bo.Surrogate // nil if the trials are too few
	// params are those to plot, the most important first.
	params      []int
	importances []float64
}

// newSearchPlots takes the best trial from those of the front.
func newSearchPlots(s *study.Study, objective int, complete, front []study.Trial) *searchPlots {
	plots := &searchPlots{study: s, objective: objective, name: s.Spec.ObjectiveNames()[objective], value: objectiveOf(s, objective), trials: complete}
	plots.best, plots.values = slices.MinFunc(front, plots.better), valuesOf(complete, plots.value)
	plots.valueAxis = valueAxis(plots.name, plots.values)
	for j := range s.Space {
		plots.params = append(plots.params, j)
	}
	if surrogate, ok := s.Surrogate(objective); ok {
		plots.surrogate, plots.importances = surrogate, surrogate.Importances()
		slices.SortStableFunc(plots.params, func(a, b int) int { return cmp.Compare(plots.importances[b], plots.importances[a]) })
	}
	plots.params = plots.params[:min(len(plots.params), mostParamPlots)]
	return plots
}

func (s *searchPlots) addTo(p *report.Page, failed []study.Trial) {
	of := ""
	if s.study.HasFront() {
		of = ": " + s.name
	}
	search := p.AddSection("Search"+of, "")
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

	params := p.AddSection("Parameters"+of, "Dots are trials, whatever their other settings. The model's estimate holds the others at their best values.")
	for _, j := range s.params {
		params.AddFigure("Value by "+s.study.Space[j].Name, "The line is the model's estimate, and the band its 95% interval.", s.paramChart(j))
	}
}

var (
	trialPen = plot.Pen{Color: plot.Grey, Width: 4.5, Opacity: 0.75}
	bestPen  = plot.Pen{Color: plot.Orange, Width: 8}
)

func (s *searchPlots) better(a, b study.Trial) int {
	if options := s.study.Spec.Options(); options.Maximize && s.objective == 0 || s.objective > 0 && options.Objectives[s.objective].Maximize {
		a, b = b, a
	}
	return cmp.Compare(s.value(a), s.value(b))
}

func (s *searchPlots) progressChart(failed []study.Trial) *plot.Chart {
	number := func(t study.Trial) float64 { return float64(t.Number) }
	var numbers, records, failures []float64
	var record study.Trial
	for _, t := range s.trials {
		if s.study.IsFeasible(t) && (record.Number == 0 || s.better(t, record) < 0) {
			record = t
		}
		if record.Number > 0 {
			numbers, records = append(numbers, number(t)), append(records, s.value(record))
		}
	}
	for _, t := range failed {
		failures = append(failures, float64(t.Number))
	}
	chart := plot.New(plot.Linear("trial", valuesOf(s.trials, number), failures).Whole(), s.valueAxis)
	drawTrials(chart, s.study, s.trials, number, s.value)
	chart.Steps(plot.Pen{Width: 2}, numbers, records)
	chart.Legend(plot.Blue, "best so far")
	if len(failed) > 0 {
		chart.Points(plot.Pen{Color: plot.Red, Width: 4.5}, failures, slices.Repeat([]float64{math.Inf(1)}, len(failed)))
		chart.Legend(plot.Red, "failed (at the top)")
	}
	return chart
}

// paramAxis spans the parameter's range, and any trials from before that was narrowed.
func (s *searchPlots) paramAxis(j int) plot.Axis {
	p := s.study.Space[j]
	if p.Type == bo.Flag {
		return plot.Named(p.Name, []string{"off", "on"})
	}
	if p.Type == bo.Choice {
		if len(p.Values) > mostNamedChoices {
			return plot.Linear(p.Name+" (place in its list)", []float64{0, float64(len(p.Values) - 1)}).Whole()
		}
		return plot.Named(p.Name, p.Values)
	}
	span := append(slices.DeleteFunc(valuesOf(s.trials, func(t study.Trial) float64 { return t.Point[j] }), math.IsNaN), p.Low, p.High)
	axis := plot.Linear(p.Name, span)
	if p.Log && slices.Min(span) > 0 {
		axis = plot.Log(p.Name, span)
	}
	if p.Type == bo.Int {
		return axis.Whole()
	}
	return axis
}

func (s *searchPlots) paramChart(j int) *plot.Chart {
	param := s.study.Space[j]
	chart := plot.New(s.paramAxis(j), s.valueAxis)
	active := slices.DeleteFunc(slices.Clone(s.trials), func(t study.Trial) bool { return !bo.IsActive(t.Point[j]) })
	if s.surrogate != nil && len(active) > 0 {
		through := s.best
		if !bo.IsActive(through.Point[j]) {
			through = slices.MinFunc(active, s.better)
		}
		xs, estimates := s.surrogate.Along(j, through.Point, surrogatePoints)
		draw := func(xs []float64, estimates ...bo.Estimate) {
			var lows, means, highs []float64
			for _, e := range estimates {
				lows, means, highs = append(lows, e.Low), append(means, e.Value), append(highs, e.High)
			}
			chart.Band(plot.Pen{Opacity: 0.2}, xs, lows, highs)
			chart.Line(plot.Pen{Width: 2}, xs, means)
		}
		if param.Type != bo.Choice && param.Type != bo.Flag {
			draw(xs, estimates...)
		} else {
			for i, x := range xs {
				draw([]float64{x - 0.3, x + 0.3}, estimates[i], estimates[i])
			}
		}
		chart.Legend(plot.Blue, "model")
	}
	drawTrials(chart, s.study, active, func(t study.Trial) float64 { return t.Point[j] }, s.value)
	if bo.IsActive(s.best.Point[j]) {
		chart.Points(bestPen, s.best.Point[j:j+1], []float64{s.value(s.best)})
	}
	chart.Legend(plot.Orange, "best")
	return chart
}

// parallelChart lays its axes level, one under another, so that any number fit a phone.
func (s *searchPlots) parallelChart() *plot.Chart {
	names, axes := []string{s.name}, []plot.Axis{s.valueAxis}
	for _, j := range s.params {
		names, axes = append(names, s.study.Space[j].Name), append(axes, s.paramAxis(j))
	}
	chart := plot.New(plot.Linear("each from low to high", []float64{0.04, 0.96}).Bare(), plot.Named("", names)).Taller(max(2, 9/float64(len(names))))
	draw := func(pen plot.Pen, t study.Trial) {
		places := []float64{s.valueAxis.Fraction(s.value(t))}
		rows := []float64{0}
		for i, j := range s.params {
			if bo.IsActive(t.Point[j]) {
				places, rows = append(places, axes[i+1].Fraction(t.Point[j])), append(rows, float64(i+1))
			}
		}
		chart.Line(pen, places, rows)
	}
	ranked := slices.SortedStableFunc(slices.Values(s.trials), s.better)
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
		noteRange(chart, s.study.Space[j], axes[i+1], float64(i+1))
	}
	chart.Legend(plot.Orange, "best")
	chart.Legend(plot.Blue, "best fifth")
	chart.Legend(plot.Grey, "others")
	return chart
}

// noteRange names the ends of a parameter's row, or each of a few choices.
func noteRange(chart *plot.Chart, p bo.Param, axis plot.Axis, row float64) {
	if p.Type == bo.Flag {
		p.Values = []string{"off", "on"}
	} else if p.Type != bo.Choice {
		chart.Note(axis.Fraction(p.Low), row, report.Number(p.Low))
		chart.Note(axis.Fraction(p.High), row, report.Number(p.High))
		return
	}
	for i, value := range p.Values {
		if len(p.Values) <= 3 || i == 0 || i == len(p.Values)-1 {
			chart.Note(axis.Fraction(float64(i)), row, value)
		}
	}
}
