// Package progress describes what a job is doing, and shows it on a terminal or in a log.
package progress

import (
	"fmt"
	"math"
)

// An Event is a Chain, Stage, Overall, Trial, Status, Waiting, Note or Warning. Losing one is harmless.
type Event interface{ event() }

// Chain is the state of one Markov chain.
type Chain struct {
	Chain       int    // from 1
	Phase       string // such as "warm-up" or "sampling"
	Done, Total int    // iterations of this phase
	Divergences int
	StepSize    float64
	Worker      string
}

// Stage is the state of a batch of tasks.
type Stage struct {
	Title       string
	Done, Total int64
	Unit        string // "B" for bytes, else a plural noun; empty for tasks
}

// Overall is the state of the whole job, for a list of jobs. A display passes over it.
type Overall struct {
	Done, Total int64
	Unit        string // a plural noun
	Best        string // the result so far, such as "R-hat 1.02"
}

// Trial is the end of one trial of a study.
type Trial struct {
	Number, Total int
	State         string  // "complete", or why there is no value
	Value, Best   float64 // NaN where there is none
	Params        string
	Worker        string
}

// Status is a line that stands under the rest until the next one replaces it.
type Status string

// Waiting says why no task is running. An empty one says that work has resumed.
type Waiting string

// Note is something worth a line that needs nothing of the user.
type Note string

// Warning is shown even when progress is not.
type Warning string

func (Chain) event()   {}
func (Stage) event()   {}
func (Overall) event() {}
func (Trial) event()   {}
func (Status) event()  {}
func (Waiting) event() {}
func (Note) event()    {}
func (Warning) event() {}

// LocalWorker is the name of the worker of a run that has no cluster.
const LocalWorker = "local"

func (w Waiting) text() string { return "Waiting for " + string(w) }

func (t Trial) text() string {
	total := fmt.Sprint(t.Total)
	result := t.State
	if !math.IsNaN(t.Value) && t.State == "complete" {
		result = fmt.Sprintf("%.6g", t.Value)
	}
	best := "none"
	if !math.IsNaN(t.Best) {
		best = fmt.Sprintf("%.6g", t.Best)
	}
	text := fmt.Sprintf("trial %*d/%s  %-12s  best %-12s  %s", len(total), t.Number, total, result, best, t.Params)
	if t.Worker != "" && t.Worker != LocalWorker {
		text += "  on " + t.Worker
	}
	return text
}
