package bo

import (
	"time"

	"github.com/bayesq/bayesq/internal/bo/named"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/pkg/bo"
)

// trialTask evaluates one point of a search. A trial that crashes is an outcome like any other.
var trialTask = task.Type[trialIn, trialOut]{Kind: "bo", Name: "trial"}

// trialIn says what to run: a built-in function at Point, or a command.
type trialIn struct {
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
	// Objectives and Needs are as in trial.Options. Curves asks for the trial's progress.
	Objectives []string `json:"objectives,omitempty"`
	Needs      []string `json:"needs,omitempty"`
	Curves     bool     `json:"curves,omitempty"`

	// Files are the study's copies of what the command names. FilesKey changes when the study accepts other ones.
	Files    []named.File `json:"files,omitempty"`
	FilesKey string       `json:"files_key,omitempty"`
	// Archive holds the files among which the command runs, if the study brings any.
	Archive task.Blob `json:"archive,omitzero"`
	// Avoid names the workers that must leave the trial to others.
	Avoid []string `json:"avoid,omitempty"`
}

// trialOut is a trial's result and its output.
type trialOut struct {
	trial.Result
	Log task.Blob `json:"log,omitzero"`
	// Stderr is the end of the standard error of a trial that gave no value.
	Stderr string `json:"stderr,omitempty"`
	// HasSteps says that the trial reported progress, for which it was not asked.
	HasSteps bool `json:"has_steps,omitempty"`
	// Masked says that the values of env have been masked, which early releases did not do.
	Masked bool `json:"masked,omitempty"`
	// Code has the worker's copies of code that the study knew nothing of, and Written the other files that have changed there.
	Code    []named.File `json:"code,omitempty"`
	Written []string     `json:"written,omitempty"`
}
