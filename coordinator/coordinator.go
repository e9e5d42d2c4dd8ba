// Package coordinator is the library form of `bayesq run`. It splits a job into tasks, waits for their
// outcomes, and merges them into a run folder.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/service"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/job"
)

// Options say where and how a job runs. None of them changes its results.
type Options struct {
	// Out is the run folder, or an s3:// URL; by default runs/NAME.
	Out string
	// Force starts afresh instead of resuming.
	Force bool
	// Scratch says that the run folder will be thrown away: it gets no report, and the end of the context stops the tasks on a cluster too.
	Scratch bool

	// NATS is the URL of a cluster; by default the server is inside this process.
	NATS string
	// Detach hands the job to the cluster's coordinator service, and returns once that has it.
	// Running the job again without Detach waits for its end, and brings its results to Out.
	Detach bool
	// Lease is how long a silent worker keeps its task, and Replicas the number of copies of each stream.
	// They apply if this process is the first to use the cluster: by default 30 s, and 3 if it has several nodes.
	Lease    time.Duration
	Replicas int
	// Store is where tasks keep bulk data: by default the run folder or, on a cluster, NATS itself.
	Store string

	// Workers is the number of tasks run at once inside this process:
	// by default one a GPU, else none on a cluster, else one a core.
	Workers int
	// GPUs holds values of CUDA_VISIBLE_DEVICES, which those tasks take in turn.
	GPUs []string
	// Stdin is what a job reads for the path "-"; by default the process's own.
	Stdin io.Reader
	// Memory is this process's budget in bytes; by default half of what the machine allows.
	Memory int64
	// TempDir is the folder for spills; by default the system's.
	TempDir string

	// Progress, if set, is shown the progress and the warnings, in words for people that may change.
	// On a terminal they are redrawn in place.
	Progress io.Writer
}

// A Result says how a job ended.
type Result struct {
	// Folder is the location of the run folder, or empty if the job wrote no result.json.
	Folder string
	// Shortfall, if not empty, says why results that were written should not be trusted.
	Shortfall string
	// Detached is the job's id if Run has left it with a coordinator service.
	Detached string
}

// ErrCancelled is the end of a job that `bayesq jobs cancel` stopped.
var ErrCancelled = service.ErrCancelled

// Run runs a job, or resumes it if the run folder holds an earlier start.
// If ctx ends, it records what is done so far and returns ctx's error.
// A Stan model's print statements go to standard error.
func Run(ctx context.Context, checked *job.Job, options Options) (Result, error) {
	// The command passes a display of its own, so that it can add lines to it.
	display, ok := options.Progress.(*progress.Display)
	if !ok {
		display = progress.NewDisplay(cmp.Or(options.Progress, io.Discard), options.Progress == nil)
		defer display.Close()
	}
	tracker := new(progress.Tracker)
	s := &session{options: options, tracker: tracker}
	return s.run(ctx, (*spec.Opaque)(checked).Job(), func(event progress.Event) {
		tracker.Show(event)
		display.Show(event)
	})
}

func (s *session) run(ctx context.Context, j *spec.Job, show func(progress.Event)) (Result, error) {
	defer s.close()
	if err := s.open(j, show); err != nil {
		return Result{}, err
	}
	ctx, releasePipes := store.WithPipes(ctx, s.options.Stdin)
	defer releasePipes()
	p, err := s.begin(ctx)
	switch {
	case errors.Is(err, errComplete):
		return s.recall(ctx)
	case err != nil:
		return Result{}, cmp.Or(ctx.Err(), err)
	case s.delegate != nil:
		return s.leaveToService(ctx)
	case s.sitting != nil:
		s.sitting.Begun()
	}
	outcome, err := s.execute(ctx, p)
	return s.finish(ctx, p, outcome, err)
}

// recall returns the result of a run that has nothing left to do.
func (s *session) recall(ctx context.Context) (Result, error) {
	result, err := s.folder.Result(ctx, nil)
	s.Show(progress.Note(s.folder.Location + " is already complete; --force runs it again."))
	for _, warning := range result.Warnings {
		s.Warn("%s", warning)
	}
	if err == nil && !s.folder.Has(ctx, run.ReportFile) {
		err = report.Write(ctx, s.folder, kinds.Describe)
	}
	return Result{Folder: s.folder.Location, Shortfall: result.Shortfall}, err
}

// execute runs the plan, again and again if it meets damaged blobs.
func (s *session) execute(ctx context.Context, p plan.Plan) (plan.Outcome, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.trouble, func() { cancel(context.Cause(s.trouble)) })()
	for {
		outcome, err := p.Run(ctx, s.planRun())
		if ctx.Err() != nil && err != nil {
			return plan.Outcome{}, context.Cause(ctx)
		}
		var damage *store.DamageError
		if !errors.As(err, &damage) {
			return outcome, err
		}
		if err := s.tasks.repair(ctx, damage); err != nil {
			return plan.Outcome{}, err
		}
	}
}
