package bo

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
)

const (
	mostCurves      = 200
	mostCurvePoints = 100
)

var infeasiblePen = plot.Pen{Color: plot.Red, Width: 5, Opacity: 0.85}

// valueAxis takes a log scale where a few values dwarf the rest, since only that shows the good ones apart.
func valueAxis(title string, values []float64) plot.Axis {
	if sorted := slices.Sorted(slices.Values(values)); sorted[0] > 0 && sorted[len(sorted)-1] > 30*sorted[len(sorted)/2] {
		return plot.Log(title, values)
	}
	return plot.Linear(title, values)
}

// drawTrials draws a dot for each trial, in another colour for those that break a constraint.
func drawTrials(chart *plot.Chart, s *study.Study, trials []study.Trial, x, y func(study.Trial) float64) {
	var xs, ys [2][]float64
	for _, t := range trials {
		k := 0
		if !s.IsFeasible(t) {
			k = 1
		}
		if !math.IsNaN(x(t)) && !math.IsNaN(y(t)) {
			xs[k], ys[k] = append(xs[k], x(t)), append(ys[k], y(t))
		}
	}
	chart.Points(trialPen, xs[0], ys[0])
	chart.Legend(plot.Grey, "trials")
	if len(xs[1]) > 0 {
		chart.Points(infeasiblePen, xs[1], ys[1])
		chart.Legend(plot.Red, "not feasible")
	}
}

func valuesOf(trials []study.Trial, value func(study.Trial) float64) (values []float64) {
	for _, t := range trials {
		values = append(values, value(t))
	}
	return values
}

// thin returns about n of the items, evenly spaced, and the last among them.
func thin[T any](items []T, n int) (kept []T) {
	stride := len(items)/n + 1
	for i, item := range items {
		if i%stride == 0 || i == len(items)-1 {
			kept = append(kept, item)
		}
	}
	return kept
}

func objectiveOf(s *study.Study, m int) func(study.Trial) float64 {
	return func(t study.Trial) float64 { return s.Objectives(t)[m] }
}

// addFront shows the front as a table, and against all complete trials for each pair of objectives.
func addFront(p *report.Page, s *study.Study, front, complete []study.Trial) {
	section := p.AddSection("Pareto front", "No other trial beats one of these in every objective. Choose among them by what you can trade.")
	section.Table = trialGrid(s, front)
	names := s.Spec.ObjectiveNames()
	for a := range names {
		for b := a + 1; b < len(names); b++ {
			x, y := objectiveOf(s, a), objectiveOf(s, b)
			chart := plot.New(valueAxis(names[a], valuesOf(complete, x)), valueAxis(names[b], valuesOf(complete, y)))
			drawTrials(chart, s, complete, x, y)
			if len(names) == 2 {
				chart.Steps(plot.Pen{Color: plot.Orange, Width: 1.5}, valuesOf(front, x), valuesOf(front, y))
			}
			chart.Points(bestPen, valuesOf(front, x), valuesOf(front, y))
			chart.Legend(plot.Orange, "front")
			section.AddFigure(names[b]+" against "+names[a], fmt.Sprintf("The study seeks to %s %s and to %s %s.",
				s.Spec.Objectives[a].Value, names[a], s.Spec.Objectives[b].Value, names[b]), chart)
		}
	}
}

// addConstraints shows what each metric that is bounded costs in value.
func addConstraints(p *report.Page, s *study.Study, complete []study.Trial) {
	feasible := slices.DeleteFunc(slices.Clone(complete), func(t study.Trial) bool { return !s.IsFeasible(t) })
	section := p.AddSection("Constraints", fmt.Sprintf("Of %s complete trials, %s meet them all.", report.Count(len(complete)), report.Count(len(feasible))))
	for _, text := range s.Spec.Constraints {
		section.AddListing("", text)
	}
	objectives, value := s.Spec.ObjectiveNames(), objectiveOf(s, 0)
	for _, name := range s.Spec.Needs()[len(objectives)-1:] {
		metric := func(t study.Trial) float64 { return trial.Number(t.Metrics[name]) }
		known := slices.DeleteFunc(valuesOf(complete, metric), math.IsNaN)
		if len(known) > 0 {
			chart := plot.New(valueAxis(name, known), valueAxis(objectives[0], valuesOf(complete, value)))
			drawTrials(chart, s, complete, metric, value)
			section.AddFigure(objectives[0]+" against "+name, "Better values among the trials that are not feasible show what the constraint costs.", chart)
		}
	}
}

// addCurves draws the progress of the trials, with that of the chosen ones on top.
func addCurves(p *report.Page, s *study.Study, chosen []study.Trial) {
	trials := slices.DeleteFunc(slices.Clone(s.Trials), func(t study.Trial) bool { return len(t.Curve) == 0 })
	trials = slices.Concat(thin(trials, mostCurves), chosen[:min(len(chosen), mostCurves)])
	steps, values := make([][]float64, len(trials)), make([][]float64, len(trials))
	for i, t := range trials {
		for _, point := range thin(t.Curve, mostCurvePoints) {
			steps[i], values[i] = append(steps[i], point.Step), append(values[i], point.Value)
		}
	}
	all := slices.Concat(values...)
	axis := plot.Linear(s.Spec.ObjectiveNames()[0], all)
	if slices.Min(all) > 0 && slices.Max(all) > 8*slices.Min(all) {
		axis = plot.Log(s.Spec.ObjectiveNames()[0], all)
	}
	chart := plot.New(plot.Linear("step", steps...), axis)
	for i, t := range trials {
		pen := plot.Pen{Width: 1.2, Opacity: 0.7}
		switch {
		case i >= len(trials)-min(len(chosen), mostCurves):
			pen = plot.Pen{Color: plot.Orange, Width: 2.5}
		case t.State != trial.Complete:
			pen = plot.Pen{Color: plot.Grey, Width: 1, Opacity: 0.7}
			last := len(steps[i]) - 1
			chart.Points(trialPen, steps[i][last:], values[i][last:])
		}
		chart.Line(pen, steps[i], values[i])
	}
	chart.Legend(plot.Orange, "best")
	chart.Legend(plot.Blue, "complete")
	chart.Legend(plot.Grey, "ended early")
	p.AddSection("Curves", "").AddFigure("Progress by step", "A line per trial. A dot marks where one was stopped or failed.", chart)
}
