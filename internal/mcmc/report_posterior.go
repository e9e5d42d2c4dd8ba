package mcmc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
)

const (
	mostIntervalPlots = 12
	mostNamedRows     = 24  // elements that an interval plot names
	mostIntervals     = 150 // elements that it draws
	pairedVariables   = 4
	pairPoints        = 1000
)

func (m *mcmcPage) addIntervals() {
	var s *report.Section
	for _, rows := range m.containers() {
		name := rows[0].Variable()
		if name == "log_lik" || strings.HasSuffix(name, fitted.ReplicateSuffix) {
			continue
		}
		if s == nil {
			s = m.AddSection("Intervals", "")
		}
		if len(s.Figures) < mostIntervalPlots {
			s.AddFigure("Elements of "+name, "Medians and 95% intervals. Under partial pooling, uncertain ones shrink towards the dashed mean.", IntervalChart(name, "elements", rows))
		}
	}
}

// IntervalChart names few rows, and sorts many by their median. noun says what they are.
func IntervalChart(name, noun string, rows []draws.Row) *plot.Chart {
	total := len(rows)
	if total > mostNamedRows {
		rows = slices.SortedFunc(slices.Values(rows), func(a, b draws.Row) int { return cmp.Compare(a.Quantiles[1], b.Quantiles[1]) })
	}
	var names []string
	var lows, medians, highs, places []float64
	for _, place := range report.Thin(plot.Sequence(0, total), mostIntervals) {
		r := rows[int(place)]
		names, places = append(names, r.Title()), append(places, place)
		lows, medians, highs = append(lows, r.Quantiles[0]), append(medians, r.Quantiles[1]), append(highs, r.Quantiles[2])
	}
	x := plot.Linear(name, lows, highs)
	chart, line, dot := plot.New(x, plot.Named("", names)), 2.0, 7.0
	if total > mostNamedRows {
		chart, line, dot = plot.New(x, plot.Linear(fmt.Sprintf("%d %s, by median", total, noun), places).Bare()).Taller(1.6), 1, 2.5
	}
	chart.Upright(guide, stat.Mean(medians, nil))
	chart.Ranges(plot.Pen{Color: plot.Sky, Width: line}, lows, highs, places)
	chart.Points(plot.Pen{Width: dot}, medians, places)
	return chart
}

// addPairs plots the slowest variables against each other.
func (m *mcmcPage) addPairs(ctx context.Context, worst []draws.Row) error {
	rows := slices.DeleteFunc(slices.Clone(worst), func(r draws.Row) bool { return r.Int })
	slices.SortStableFunc(rows, slower)
	if rows = rows[:min(len(rows), pairedVariables)]; len(rows) < 2 {
		return nil
	}
	columns, err := m.read(ctx, rows)
	if err != nil {
		return err
	}
	flags, err := m.run.Named(ctx, draws.Divergent)
	if err != nil {
		return err
	}
	divergent := make([][]float64, len(rows))
	for j, column := range columns {
		for i, flag := range flags {
			if flag > 0 {
				divergent[j] = append(divergent[j], column[i])
			}
		}
		columns[j], divergent[j] = report.Thin(column, pairPoints), report.Thin(divergent[j], pairPoints/4)
	}
	axis := func(j int) plot.Axis {
		// A funnel's neck shows only on the log of its scale.
		if q := rows[j].Quantiles; slices.Min(columns[j]) > 0 && q[2] > 8*q[0] {
			return plot.Log(rows[j].Title(), columns[j], divergent[j])
		}
		return plot.Linear(rows[j].Title(), columns[j], divergent[j])
	}
	s := m.AddSection("Pairs", "")
	for y := range rows {
		for x := y + 1; x < len(rows); x++ {
			chart := plot.New(axis(x), axis(y))
			chart.Points(plot.Pen{Width: 2.5, Opacity: 0.45}, columns[x], columns[y])
			chart.Legend(plot.Blue, "draws")
			if len(divergent[x]) > 0 {
				chart.Points(plot.Pen{Color: plot.Red, Width: 4.5}, divergent[x], divergent[y])
				chart.Legend(plot.Red, "divergent")
			}
			s.AddFigure(rows[y].Title()+" against "+rows[x].Title(), "A ridge or a funnel is hard to sample. Divergences gather where the trouble is.", chart)
		}
	}
	return nil
}
