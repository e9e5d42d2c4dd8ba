// Package job describes the jobs that package coordinator runs. A job has the
// keys of a job file, which docs/reference.md lists, and the same checks.
package job

import (
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/spec"
)

// A Job is a job whose keys have been checked. Only [Load] and [New] make one.
// Run each Job once: to resume a run, make its job again.
type Job spec.Opaque

// A Setting gives one key a value, as the flag --set does.
type Setting struct {
	// Key is a key of the job, or a dotted path into one, such as "params.lr.low".
	Key string
	// Value is taken as it stands for a key that holds text, and otherwise as YAML.
	// A path is relative to the working folder.
	Value string
}

// Load reads a job file, lays the settings over it, and checks the result.
func Load(path string, settings ...Setting) (*Job, error) {
	return opaque(kinds.Load(path, convert(settings)...))
}

// New makes a job of a kind, such as "mcmc", from settings alone, and checks it.
func New(kind string, settings ...Setting) (*Job, error) {
	return opaque(kinds.New(kind, convert(settings)...))
}

func convert(settings []Setting) []spec.Setting {
	converted := make([]spec.Setting, len(settings))
	for i, s := range settings {
		converted[i] = spec.Setting{Key: s.Key, Value: s.Value}
	}
	return converted
}

func opaque(j *spec.Job, err error) (*Job, error) {
	if err != nil {
		return nil, err
	}
	return (*Job)(j.Opaque()), nil
}
