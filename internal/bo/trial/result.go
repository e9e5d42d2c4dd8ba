package trial

import (
	"time"

	"github.com/bayesq/bayesq/pkg/bo"
)

// State is how a trial ended.
type State string

// The states of a trial. Only one that is run by hand is ever stored as running.
const (
	Complete  State = "complete"
	Failed    State = "failed"
	TimedOut  State = "timeout"
	Stopped   State = "stopped"
	Forgotten State = "forgotten"
	Running   State = "running"
)

// IsFailure reports whether a trial in this state ended without a value.
func (s State) IsFailure() bool { return s == Failed || s == TimedOut }

// Result is what became of a trial.
type Result struct {
	State State `json:"state"`
	// Value is finite, and set only if the trial is complete or stopped. Of several objectives it is the first, and Metrics has the others.
	Value    float64           `json:"value,omitempty"`
	Metrics  map[string]string `json:"metrics,omitempty"`
	Curve    []bo.Progress     `json:"curve,omitempty"`
	Started  time.Time         `json:"started"`
	Finished time.Time         `json:"finished"`
	Worker   string            `json:"worker"`
	// Commit is the git commit of the folder in which the command ran, if that is a checkout.
	Commit string `json:"commit,omitempty"`
	Error  string `json:"error,omitempty"`
}
