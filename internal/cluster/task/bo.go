package task

import (
	"strconv"
	"time"

	"github.com/bayesq/bayesq/pkg/bo"
)

// RunTrial evaluates one point of a search. A trial that crashes is an outcome like any other.
var RunTrial = Type[TrialIn, TrialOut]{Kind: "bo", Name: "trial"}

// TrialIn says what to run: a built-in function at Point, or a command.
type TrialIn struct {
	Number int `json:"number"`

	Function string   `json:"function,omitempty"`
	Point    bo.Point `json:"point,omitempty"`
	// Seed, with Number, fixes a built-in function's noise.
	Seed uint64 `json:"seed,omitempty"`

	// Command and Env still have their placeholders, since only the worker knows the trial's folder.
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Values has the text of each parameter, and ParamsJSON the same as one JSON object.
	Values       map[string]string `json:"values,omitempty"`
	ParamsJSON   string            `json:"params_json,omitempty"`
	ValuePattern string            `json:"value_pattern,omitempty"`
	Timeout      time.Duration     `json:"timeout,omitempty"`
}

// TrialState is how a trial ended.
type TrialState string

// The states of a trial. Only one that is run by hand is ever stored as running.
const (
	TrialComplete TrialState = "complete"
	TrialFailed   TrialState = "failed"
	TrialTimeout  TrialState = "timeout"
	TrialRunning  TrialState = "running"
)

// TrialResult is what became of a trial.
type TrialResult struct {
	State TrialState `json:"state"`
	// Value is finite, and set only if the trial is complete.
	Value    float64           `json:"value,omitempty"`
	Metrics  map[string]string `json:"metrics,omitempty"`
	Started  time.Time         `json:"started"`
	Finished time.Time         `json:"finished"`
	Worker   string            `json:"worker"`
	// Commit is the git commit of the folder in which the command ran, if that is a checkout.
	Commit string `json:"commit,omitempty"`
	Error  string `json:"error,omitempty"`
}

// TrialOut is a trial's result and its output.
type TrialOut struct {
	TrialResult
	Log Blob `json:"log,omitzero"`
	// Stderr is the end of the standard error of a trial that gave no value.
	Stderr string `json:"stderr,omitempty"`
}

// LogName returns the file of a run folder that has what a trial printed.
func LogName(trial int) string { return "logs/" + strconv.Itoa(trial) + ".log" }
