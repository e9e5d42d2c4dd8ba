package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/report/plot"
)

const (
	lanesPerTimeline = 32
	mostTimelines    = 8
	mostSetbacks     = 1000
)

// A lane is one slot of one worker.
type lane struct {
	worker string
	slot   int
}

func (p *Page) addTimeline(spans []run.Span) {
	spans = slices.DeleteFunc(spans, func(s run.Span) bool { return s.Started.IsZero() })
	if len(spans) == 0 {
		return
	}
	start := spans[0].Started
	byLane, workers, tasks := map[lane][]run.Span{}, map[string]bool{}, map[string]bool{}
	setbacks, busy := NewGrid("task", "worker", "started (s)", "ended as"), time.Duration(0)
	for i := range spans {
		s := &spans[i]
		if s.Ended.Before(s.Started) {
			s.Ended = s.Started
		}
		byLane[lane{s.Worker, s.Slot}] = append(byLane[lane{s.Worker, s.Slot}], *s)
		workers[s.Worker], tasks[s.Task], busy = true, true, busy+s.Ended.Sub(s.Started)
		if isSetback(*s) && setbacks.Rows < mostSetbacks {
			setbacks.AddRow(false, s.Task, s.Worker, Number(s.Started.Sub(start).Seconds()), string(s.End))
		}
	}
	section := p.AddSection("Tasks", "")
	section.AddFact("tasks", Count(len(tasks)))
	section.AddFact("retries", Count(len(spans)-len(tasks)))
	section.AddFact("workers", Count(len(workers)))
	section.AddFact("time in tasks", duration(busy))
	lanes := slices.SortedFunc(maps.Keys(byLane), func(a, b lane) int {
		return cmp.Or(cmp.Compare(a.worker, b.worker), cmp.Compare(a.slot, b.slot))
	})
	for some := range slices.Chunk(lanes[:min(len(lanes), lanesPerTimeline*mostTimelines)], lanesPerTimeline) {
		section.AddFigure("Timeline", "A bar per attempt at a task, a row per worker slot. Gaps are idle time.", timelineChart(spans, some, byLane))
	}
	if setbacks.Rows > 0 {
		section.Table = setbacks
	}
}

func isSetback(s run.Span) bool { return s.End != task.Done && s.End != "" }

// timelineChart draws some lanes on the time axis of all spans.
func timelineChart(spans []run.Span, lanes []lane, byLane map[lane][]run.Span) *plot.Chart {
	start := spans[0].Started
	total := slices.MaxFunc(spans, func(a, b run.Span) int { return a.Ended.Compare(b.Ended) }).Ended.Sub(start)
	unit, unitName := time.Second, "seconds"
	if total > 3*time.Hour {
		unit, unitName = time.Hour, "hours"
	}
	at := func(t time.Time) float64 { return float64(t.Sub(start)) / float64(unit) }
	end := at(start.Add(total))

	const setback = "failed or cut short"
	var names []string
	boxes := map[string][]plot.Box{}
	for row, l := range lanes {
		names = append(names, fmt.Sprintf("%s #%d", l.worker, l.slot+1))
		for _, s := range byLane[l] {
			kind := s.Type[strings.LastIndexAny(s.Type, "./")+1:]
			if isSetback(s) {
				kind = setback
			}
			// A sliver is left between bars, and none is too thin to see.
			from, to := at(s.Started), max(at(s.Ended)-end/400, at(s.Started)+end/300)
			boxes[kind] = append(boxes[kind], plot.Box{X0: from, X1: to, Y0: float64(row) - 0.35, Y1: float64(row) + 0.35})
		}
	}
	chart := plot.New(plot.FromZero(unitName+" from the start", []float64{end}), plot.Named("", names))
	draw := func(color plot.Color, kind string) {
		chart.Boxes(plot.Pen{Color: color}, boxes[kind])
		chart.Legend(color, kind)
	}
	colors := []plot.Color{plot.Blue, plot.Green, plot.Sky, plot.Purple, plot.Grey, plot.Ink}
	for i, kind := range slices.DeleteFunc(slices.Sorted(maps.Keys(boxes)), func(kind string) bool { return kind == setback }) {
		draw(colors[i%len(colors)], kind)
	}
	if boxes[setback] != nil {
		draw(plot.Red, setback)
	}
	return chart
}
