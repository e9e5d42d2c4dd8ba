// Package plan is all that a kind of job may ask of a coordinator and of a worker, and all that they know of it.
//
// On the coordinator, a [Kind] checks its input with a [Setup] and returns a [Plan], which submits tasks to a
// [Run]. On a worker, a [Handler] does one task, and touches the machine only through its [Attempt].
package plan

import (
	"context"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/spec"
)

// A Kind is one kind of job.
type Kind struct {
	// NewSpec returns the kind's keys, with no values.
	NewSpec func() spec.Spec
	// Prepare reads and checks a job's input. Any error from it is bad input.
	Prepare func(context.Context, *Setup) (Plan, error)
	// Handlers has one entry for each type of task.
	Handlers []Handler
	// Report, if set, adds the kind's verdict and sections to a run's page.
	Report report.Describe
}

// Name returns the value of the key "kind".
func (k Kind) Name() string { return k.NewSpec().Kind() }

// A Plan is a job whose input has been read and checked.
type Plan interface {
	// Run does the job. It is called again when the job resumes and after it returns a
	// *store.DamageError; the tasks that are done then return at once.
	Run(context.Context, *Run) (Outcome, error)
	// Outputs names the files that only this kind writes, so that none of the user's is replaced.
	// A number in a name stands for any.
	Outputs() []string
	// Partial writes what is readable after an interruption or a failure, and returns its details.
	Partial(context.Context, *Run) (details any, err error)
}

// An Outcome is how a plan ended.
type Outcome struct {
	// Details is a struct to merge into result.json.
	Details any
	// Shortfall says why the results, though written, should not be trusted.
	Shortfall string
	// Partial records the run as partial although the plan came to its end.
	Partial bool
}

// A Disposable is a Plan that can tell when a failed run of its kind holds nothing of use, although it has results.
type Disposable interface {
	OnlyFailures(context.Context, *run.Folder) bool
}

// A Resumer is a Plan with rules for resuming that go beyond the tags of its keys and the fingerprints of its inputs.
type Resumer interface {
	// CheckResume returns why the run in the folder, whose job was recorded, cannot go on under this plan, or "" if it can.
	CheckResume(ctx context.Context, folder *run.Folder, recorded spec.Spec) (why string, err error)
}
