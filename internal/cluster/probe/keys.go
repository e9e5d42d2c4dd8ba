package probe

import (
	"time"

	"github.com/bayesq/bayesq/internal/spec"
)

// Spec holds the keys of a job whose tasks only sleep. It shows that a cluster and its store work, and how fast.
type Spec struct {
	Tasks       int           `key:"tasks,grows" default:"8" min:"1" max:"1000000" help:"How many tasks to run."`
	Sleep       time.Duration `key:"sleep" default:"1s" help:"How long each task sleeps."`
	Checkpoints int           `key:"checkpoints" default:"0" min:"0" help:"Checkpoints that each task writes on the way."`
	Bytes       int           `key:"bytes" default:"1024" min:"0" max:"1073741824" help:"Bytes that each task reads from the store and writes back."`
}

// Kind returns "probe".
func (*Spec) Kind() string { return "probe" }

// Check implements spec.Spec.
func (*Spec) Check(*spec.Job) error { return nil }
