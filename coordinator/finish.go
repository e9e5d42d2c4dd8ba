package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/report"
)

// finish writes result.json and the report however the job ended.
func (s *session) finish(interruptible context.Context, p plan.Plan, outcome plan.Outcome, failure error) (Result, error) {
	ctx := context.WithoutCancel(interruptible)
	interrupted := failure != nil && interruptible.Err() != nil
	s.windDown(ctx, failure, interrupted && !s.options.Scratch)
	result := run.Result{Kind: s.kind.Name(), Status: run.Complete, Shortfall: outcome.Shortfall}
	if outcome.Partial {
		result.Status = run.Partial
	}
	if failure != nil {
		result.Status, result.Error, result.BadInput = run.Failed, failure.Error(), badinput.Is(failure)
		if interrupted {
			result.Status, result.Error, failure = run.Partial, "interrupted", interruptible.Err()
		} else if errors.Is(failure, ErrCancelled) {
			result.Status = run.Partial
		}
		var err error
		if outcome.Details, err = p.Partial(ctx, s.planRun()); err != nil {
			outcome.Details = nil
			s.Warn("could not write partial results: %v", err)
		}
	} else {
		// A run marked complete is never taken up again, so nothing may be left to do after that.
		s.clearUp(ctx)
	}
	result.Warnings, result.Finished = s.Warnings(), time.Now().UTC()
	if err := s.folder.WriteResult(ctx, result, outcome.Details); err != nil {
		return Result{}, explainFull(cmp.Or(failure, err))
	}
	if failure != nil && s.settleReplaced(ctx, p, failure) {
		return Result{}, failure
	}
	if !s.options.Scratch {
		if err := report.Write(ctx, s.folder, kinds.Describe); err != nil {
			s.Warn("could not write %s: %v", run.ReportFile, err)
		}
	}
	return Result{Folder: s.folder.Location, Shortfall: outcome.Shortfall}, explainFull(failure)
}

func explainFull(err error) error {
	if store.IsFull(err) {
		return fmt.Errorf("%w. Free some space, and the same command resumes", err)
	}
	return err
}

// windDown stops this process's workers, and copies the last checkpoints to the run folder.
// An interruption leaves the tasks on a cluster running; any other failure stops them.
func (s *session) windDown(ctx context.Context, failure error, interrupted bool) {
	s.stopWorkers()
	answered := s.tasks.drain()
	// The tasks of a run that another coordinator has taken over are now its own.
	if failure == nil || !s.Cluster || !answered || errors.Is(failure, store.ErrOusted) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	err := s.updateJob(ctx, func(j *task.Job) {
		j.AttachedUntil = time.Time{}
		if !interrupted && !errors.Is(failure, ErrCancelled) {
			j.State, j.LastError = task.JobFailed, failure.Error()
		}
	})
	if err == nil && !interrupted {
		s.link.queue.Announce(queue.Stop, s.folder.ID)
		_ = s.link.queue.Withdraw(ctx, s.folder.ID) // workers drop what stays
	}
}

// clearUp removes what a finished job no longer needs.
func (s *session) clearUp(ctx context.Context) {
	if !s.link.storeIsFolder() {
		s.link.forget(ctx)
	}
	if err := errors.Join(s.journal.Prune(ctx), s.folder.DiscardShelved(ctx)); err != nil {
		s.Warn("could not remove intermediate files: %v", err)
	}
	s.removeReplaced(ctx)
}
