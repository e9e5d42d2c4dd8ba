package progress

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// A board is the part of the display that changes in place.
type board struct {
	chains  map[int]Chain
	stages  []*stageClock
	status  Status
	waiting Waiting
}

// A stageClock times a stage from its first event, so that work from an earlier process does not count as speed.
type stageClock struct {
	Stage
	started, updated time.Time
	doneAtStart      int64
}

func (b *board) update(event Event, now time.Time) {
	switch event := event.(type) {
	case Chain:
		b.chains[event.Chain] = event
	case Stage:
		i := slices.IndexFunc(b.stages, func(s *stageClock) bool { return s.Title == event.Title })
		if i < 0 {
			i, b.stages = len(b.stages), append(b.stages, &stageClock{started: now, doneAtStart: event.Done})
		}
		b.stages[i].Stage, b.stages[i].updated = event, now
	case Status:
		b.status = event
	case Waiting:
		b.waiting = event
	}
}

// A row is a label, a bar if there is room, and details in falling order of importance.
type row struct {
	label    string
	fraction float64
	details  []string
}

func (b *board) rows() (rows []row) {
	for _, s := range b.stages {
		rows = append(rows, s.row())
	}
	for _, number := range slices.Sorted(maps.Keys(b.chains)) {
		c := b.chains[number]
		details := []string{c.Phase, fmt.Sprintf("%d/%d", c.Done, c.Total), fmt.Sprintf("%d divergent", c.Divergences), "", c.Worker}
		if c.StepSize > 0 {
			details[3] = fmt.Sprintf("step %.3g", c.StepSize)
		}
		rows = append(rows, row{fmt.Sprintf("chain %d", c.Chain), fraction(int64(c.Done), int64(c.Total)), details})
	}
	return rows
}

func (s *stageClock) row() row {
	r := row{label: s.Title, fraction: fraction(s.Done, s.Total)}
	r.details = []string{fmt.Sprintf("%3.0f%%", math.Floor(100*r.fraction)), "", ""}
	if rate := s.rate(); rate > 0 {
		r.details[1], r.details[2] = "in "+roughly(s.updated.Sub(s.started)), amount(rate, cmp.Or(s.Unit, "tasks"))+"/s"
		if s.Done < s.Total {
			r.details[1] = roughly(s.left()) + " left"
		}
	}
	return r
}

// rate returns the units done in a second, or 0 if there is no telling yet.
func (s *stageClock) rate() float64 {
	if elapsed := s.updated.Sub(s.started); elapsed > 0 && s.Done > s.doneAtStart {
		return float64(s.Done-s.doneAtStart) / elapsed.Seconds()
	}
	return 0
}

func (s *stageClock) left() time.Duration {
	if rate := s.rate(); rate > 0 && s.Done < s.Total {
		return time.Duration(float64(s.Total-s.Done) / rate * float64(time.Second))
	}
	return 0
}

func fraction(done, total int64) float64 {
	if total <= 0 {
		return 1
	}
	return min(max(float64(done)/float64(total), 0), 1)
}

// lines lays the board out within a terminal's size. No line wraps, or redrawing would leave litter.
func (b *board) lines(width, height int, paint painter) []string {
	var footer []string
	if b.status != "" {
		footer = append(footer, fit(string(b.status), width))
	}
	if b.waiting != "" {
		for line := range strings.Lines(cells.Wrap(Printable(b.waiting.text()), width)) {
			footer = append(footer, paint(yellow, strings.TrimSuffix(line, "\n")))
		}
	}
	rows := b.rows()
	if room := max(height-len(footer)-2, 1); len(rows) > room {
		// The rows that are still moving matter most.
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(math.Floor(a.fraction), math.Floor(b.fraction)) })
		footer = slices.Insert(footer, 0, fit(fmt.Sprintf("and %d more", len(rows)-room), width))
		rows = rows[:room]
	}
	return append(layOut(rows, width, paint), footer...)
}

const minBar, maxBar = 8, 30

func layOut(rows []row, width int, paint painter) (lines []string) {
	labelWidth := 0
	var widths []int
	for _, r := range rows {
		labelWidth = max(labelWidth, Width(r.label))
		for i, detail := range r.details {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(Printable(detail)))
		}
	}
	used := labelWidth
	for i, w := range widths {
		if used+2+w > width && i > 0 {
			widths = widths[:i]
			break
		}
		used += 2 + w
	}
	bar := min(width-used-2, maxBar)
	for _, r := range rows {
		line, rest := cells.FillRight(r.label, labelWidth), ""
		for i, detail := range r.details[:min(len(widths), len(r.details))] {
			rest += "  " + cells.FillRight(Printable(detail), widths[i])
		}
		rest = strings.TrimRight(rest, " ")
		if bar < minBar {
			lines = append(lines, fit(line+rest, width))
			continue
		}
		filled := int(r.fraction * float64(bar))
		lines = append(lines, line+"  "+paint(blue, strings.Repeat("█", filled))+paint(faint, strings.Repeat("░", bar-filled))+rest)
	}
	return lines
}

// summary is the board in one line, for a log.
func (b *board) summary() string {
	var parts []string
	rows := b.rows()
	for _, r := range rows {
		if r.fraction < 1 {
			parts = append(parts, strings.Join(strings.Fields(r.label+": "+strings.Join(r.details[:3], " ")), " "))
		}
	}
	if shown := 8; len(parts) > shown {
		parts = append(parts[:shown], fmt.Sprintf("and %d more", len(parts)-shown))
	}
	if b.status != "" {
		parts = append(parts, string(b.status))
	}
	return Printable(strings.Join(parts, "; "))
}
