package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/report"
)

// finish writes result.json and the report however the job ended.
func (s *session) finish(interruptible context.Context, p plan, details any, failure error) (Result, error) {
	ctx := context.WithoutCancel(interruptible)
	interrupted := failure != nil && interruptible.Err() != nil
	s.windDown(ctx, failure, interrupted)
	result := run.Result{Kind: s.kind, Status: run.Complete, Shortfall: s.shortfall}
	if s.isPartial {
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
		if details, err = p.partial(ctx, s); err != nil {
			details = nil
			s.warn("could not write partial results: %v", err)
		}
	} else {
		// A run marked complete is never taken up again, so nothing may be left to do after that.
		s.clearUp(ctx)
	}
	result.Warnings, result.Finished = s.warningsSoFar(), time.Now().UTC()
	if err := s.folder.WriteResult(ctx, result, details); err != nil {
		return Result{}, explainFull(cmp.Or(failure, err))
	}
	if err := report.Write(ctx, s.folder); err != nil {
		s.warn("could not write %s: %v", run.ReportFile, err)
	}
	return Result{s.folder.Location, s.shortfall}, explainFull(failure)
}

func explainFull(err error) error {
	if store.IsFull(err) {
		return fmt.Errorf("%w. Free some space, and the same command resumes", err)
	}
	return err
}

// lastLook bounds the wait for NATS once the job has ended.
const lastLook = 10 * time.Second

// windDown stops this process's workers, and copies the last checkpoints to the run folder.
// An interruption leaves the tasks on a cluster running; any other failure stops them.
func (s *session) windDown(ctx context.Context, failure error, interrupted bool) {
	s.stopWorkers()
	s.mu.Lock()
	s.stopFollowing()
	s.mu.Unlock()
	if !s.queue.Healthy() {
		s.stopLife()
	}
	if s.cluster {
		defer time.AfterFunc(lastLook, s.stopLife).Stop()
	}
	s.followers.Wait()
	if failure == nil || !s.cluster || s.alive.Err() != nil {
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
		s.queue.Announce(queue.Stop, s.folder.ID)
		_ = s.queue.Withdraw(ctx, s.folder.ID) // workers drop what stays
	}
}

// clearUp removes what a finished job no longer needs.
func (s *session) clearUp(ctx context.Context) {
	if !s.storeIsFolder() {
		s.forgetRun(ctx)
	}
	if err := s.journal.Prune(ctx); err != nil {
		s.warn("could not remove intermediate files: %v", err)
	}
}

// forgetRun removes the run from the cluster and from a store outside the run folder.
func (s *session) forgetRun(ctx context.Context) {
	if s.cluster {
		limited, cancel := context.WithTimeout(ctx, 3*lastLook)
		defer cancel()
		if err := s.queue.Forget(limited, s.folder.ID); err != nil {
			s.show(progress.Warning(fmt.Sprintf("could not clear up (%v); try `bayesq jobs rm %s`", err, s.folder.ID)))
		}
	}
	if s.options.Store != "" {
		if err := s.storeRoot.DeleteAll(ctx, s.folder.ID); err != nil {
			s.show(progress.Warning(fmt.Sprintf("could not clear up (%v); delete %s yourself", err, s.storeRoot.Locate(s.folder.ID))))
		}
	}
}
