package probe

import (
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// Result is what a probe job adds to result.json. Its times come from the workers' clocks.
type Result struct {
	Tasks    int `json:"tasks"`
	Attempts int `json:"attempts"`
	Workers  int `json:"workers"`
	Slots    int `json:"slots"`
	// Seconds runs from the start of the first attempt to the end of the last.
	Seconds        float64 `json:"seconds"`
	TasksPerSecond float64 `json:"tasks_per_second"`
}

// measure sums up a timeline.
func measure(timeline []run.Span) Result {
	type slot struct {
		worker string
		number int
	}
	workers, slots := map[string]bool{}, map[slot]bool{}
	p := Result{Attempts: len(timeline)}
	var length time.Duration
	for _, span := range timeline {
		workers[span.Worker], slots[slot{span.Worker, span.Slot}] = true, true
		length = max(length, span.Ended.Sub(timeline[0].Started))
		if span.End == task.Done {
			p.Tasks++
		}
	}
	p.Workers, p.Slots, p.Seconds = len(workers), len(slots), length.Seconds()
	if length > 0 {
		p.TasksPerSecond = float64(p.Tasks) / p.Seconds
	}
	return p
}
