package progress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// A Tracker remembers what a job has shown, for those who ask later or from elsewhere.
type Tracker struct {
	mu     sync.Mutex // guards the rest
	count  int
	states map[string]numbered // the last event of each chain, stage and standing line
	lines  []numbered
	// whole is the job's Overall or, if it shows none, its current stage.
	whole      stageClock
	hasOverall bool
	firstShown time.Time
	best       string
	waiting    Waiting
}

type numbered struct {
	number int
	event  Event
}

// keptLines is how many trials, notes and warnings a latecomer is shown.
const keptLines = 100

// Show takes an event from any goroutine.
func (t *Tracker) Show(event Event) { t.showAt(event, time.Now()) }

func (t *Tracker) showAt(event Event, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count++
	key := ""
	switch event := event.(type) {
	case Overall:
		t.advance(Stage{Done: event.Done, Total: event.Total, Unit: event.Unit}, now)
		t.hasOverall, t.best = true, event.Best
		return
	case Stage:
		key = "stage " + event.Title
		if !t.hasOverall {
			t.advance(event, now)
		}
	case Chain:
		key = fmt.Sprint("chain ", event.Chain)
	case Status:
		key = "status"
	case Waiting:
		if t.waiting != "" && event == "" { // the wait says nothing of the speed
			t.whole.started, t.whole.doneAtStart = now, t.whole.Done
		}
		key, t.waiting = "waiting", event
	default:
		t.lines = append(t.lines[max(len(t.lines)+1-keptLines, 0):], numbered{t.count, event})
		return
	}
	if t.states == nil {
		t.states = map[string]numbered{}
	}
	t.states[key] = numbered{t.count, event}
}

// catchingUp is how long a job that is resumed takes to hear of the work that went on without it.
const catchingUp = 2 * time.Second

// advance restarts the clock for each new stage.
func (t *Tracker) advance(stage Stage, now time.Time) {
	if t.firstShown.IsZero() {
		t.firstShown = now
	}
	if now.Sub(t.firstShown) < catchingUp || stage.Title != t.whole.Title || stage.Unit != t.whole.Unit {
		t.whole = stageClock{started: now, doneAtStart: stage.Done}
	}
	t.whole.Stage, t.whole.updated = stage, now
}

// Since returns, in order, what still matters of the events after the first so many, and how many there have been.
func (t *Tracker) Since(count int) (events []Event, _ int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := slices.AppendSeq(slices.Clone(t.lines), maps.Values(t.states))
	slices.SortFunc(all, func(a, b numbered) int { return cmp.Compare(a.number, b.number) })
	for _, n := range all {
		if n.number > count {
			events = append(events, n.event)
		}
	}
	return events, t.count
}

// A Summary is a job's progress in a line of a table.
type Summary struct {
	// Stage is empty if Done and Total count the whole job.
	Stage string `json:"stage,omitempty"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
	Unit  string `json:"unit,omitempty"`
	Best  string `json:"best,omitempty"`
	// Left is 0 while there is no telling.
	Left       time.Duration `json:"left,omitempty"`
	WaitingFor string        `json:"waiting_for,omitempty"`
}

// Summary returns where the job stands.
func (t *Tracker) Summary() Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := t.whole
	return Summary{w.Title, w.Done, w.Total, w.Unit, t.best, w.left(), string(t.waiting)}
}

// Count says how much is done, as in "4 of 50 trials" or "Counting: 40%".
func (s Summary) Count() string {
	text := fmt.Sprintf("%d of %d %s", s.Done, s.Total, cmp.Or(s.Unit, "tasks"))
	switch {
	case s.Total == 0:
		return ""
	case s.Unit == "B":
		text = fmt.Sprintf("%d%%", 100*s.Done/s.Total)
	}
	if s.Stage != "" {
		text = s.Stage + ": " + text
	}
	return text
}

// TimeLeft returns Left in words, or "".
func (s Summary) TimeLeft() string {
	if s.Left <= 0 {
		return ""
	}
	return roughly(s.Left)
}
