package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// maxErrorBytes keeps a failure's message within a NATS message.
const maxErrorBytes = 64 << 10

// The reasons for which an attempt stops short.
var (
	errSuperseded = errors.New("another attempt has the task")
	errJobStopped = errors.New("the job was cancelled or has failed")
	errJobGone    = errors.New("the job is no longer in the queue")
	errYielding   = errors.New("other jobs are waiting")
)

// settle decides, in this one place, what becomes of the task, and names that end.
func (a *attempt) settle(ctx context.Context, out any, err error) string {
	var result task.Packed[task.Result]
	if err == nil {
		result, err = a.pack(out)
	}
	var damage *store.DamageError
	switch {
	case err == nil:
		a.owner.declined.Delete(a.run)
		return a.commit(task.Outcome{End: task.Done, Result: result})
	case errors.Is(err, errJobGone):
		a.discard(ctx, 0)
		a.delivery.Ack()
		return "dropped"
	case errors.Is(err, errJobStopped):
		a.leave(ctx, task.HandedBack, "")
		a.delivery.Ack()
		return "cancelled"
	case errors.Is(err, errSuperseded):
		// The delivery is the new owner's too, so it is acknowledged only once there is an outcome.
		if a.leave(ctx, task.Superseded, "").Outcome != nil {
			a.delivery.Ack()
		}
		return string(task.Superseded)
	case errors.Is(err, errYielding):
		a.leave(ctx, task.HandedBack, "")
		_ = a.delivery.Requeue(ctx)
		return string(task.HandedBack)
	case errors.Is(err, errDraining) || a.alive.Err() != nil:
		a.leave(ctx, task.HandedBack, "")
		a.delivery.Return(0)
		return string(task.HandedBack)
	case errors.As(err, new(plan.Refusal)):
		a.decline(ctx, err)
		return "declined"
	case errors.As(err, &damage):
		return a.commit(task.Outcome{End: task.Damaged, Error: damage.How, Damaged: damage.Blob})
	case isRefusedByNATS(err):
		return a.failJob(err)
	case store.IsFull(err):
		return a.commit(task.Outcome{End: task.Failed, Fatal: true, Error: fmt.Sprintf("no room on %s: %v. Free some space", a.worker, err)})
	case errors.As(err, new(*store.Error)):
		a.leave(ctx, task.Lost, err.Error())
		a.delivery.Return(a.owner.queue.Tick())
		return string(task.Lost)
	}
	text := err.Error()
	return a.commit(task.Outcome{End: task.Failed, Error: text[:min(len(text), maxErrorBytes)], BadInput: badinput.Is(err)})
}

func isRefusedByNATS(err error) bool { return errors.As(err, new(*queue.Refusal)) }

// failJob ends the job with a refusal by NATS. If NATS refuses that message too, the worker is of no use, and stops.
func (a *attempt) failJob(refusal error) string {
	_, err := a.update(a.alive, func(r *task.Record) bool {
		if r.Outcome != nil {
			return false
		}
		r.Outcome, r.Checkpoint = &task.Outcome{End: task.Failed, Fatal: true, Error: fmt.Sprintf("on %s, %v", a.worker, refusal)}, task.Packed[task.Result]{}
		return true
	})
	if err != nil {
		a.owner.stop(refusal)
		a.delivery.Return(0)
		return string(task.Lost)
	}
	a.delivery.Ack()
	return string(task.Failed)
}

// commit stores the outcome, unless another attempt was first, and only then acknowledges.
func (a *attempt) commit(outcome task.Outcome) string {
	record, err := a.updateOwn(func(r *task.Record, own *task.Attempt) bool {
		if r.Outcome != nil {
			return false
		}
		if other := r.Running(); other != nil {
			other.End = task.Superseded
		}
		own.End, own.Ended = outcome.End, a.ended
		r.Outcome, r.Checkpoint = &outcome, task.Packed[task.Result]{}
		return true
	})
	if isRefusedByNATS(err) {
		return a.failJob(err)
	} else if err != nil {
		// The write may have gone through, so the blobs stay unless the whole job has gone.
		if errors.Is(err, errJobGone) {
			ctx, cancel := context.WithTimeout(context.Background(), drainTime)
			defer cancel()
			a.discard(ctx, 0)
		}
		return string(task.Lost)
	}
	a.delivery.Ack()
	if own := a.in(&record); own == nil || own.End != outcome.End {
		a.discard(a.alive, a.shared)
		return string(task.Superseded)
	}
	if outcome.End != task.Done {
		a.discard(a.alive, a.shared)
	}
	return string(outcome.End)
}

// leave notes why this attempt ended without an outcome.
func (a *attempt) leave(ctx context.Context, end task.End, reason string) task.Record {
	ctx, cancel := context.WithTimeout(ctx, a.owner.queue.Tick()+time.Second)
	defer cancel()
	record, _ := a.update(ctx, func(r *task.Record) bool {
		own := a.in(r)
		if own != nil {
			own.End, own.Ended, own.Error = end, a.ended, reason
		}
		return own != nil
	})
	a.discard(ctx, a.shared)
	return record
}

// decline leaves the task to other workers, at the cost of no attempt.
func (a *attempt) decline(ctx context.Context, why error) {
	reason := fmt.Sprintf("%s declines: %v", a.worker, why)
	_, _ = a.update(ctx, func(r *task.Record) bool {
		changed := r.Declined != reason || a.in(r) != nil
		r.Declined = reason
		r.Attempts = slices.DeleteFunc(r.Attempts, func(attempt task.Attempt) bool { return attempt.ID == a.id })
		return changed
	})
	a.discard(ctx, a.shared)
	if last, _ := a.owner.declined.Swap(a.run, reason); last != reason {
		a.owner.Log.Warn("declining the tasks of a job", "run", a.run, "reason", why)
	}
	a.delivery.Decline()
}

// discard deletes this attempt's blobs from index first on.
func (a *attempt) discard(ctx context.Context, first int) {
	_ = a.uploads.wait() // or one would appear afterwards
	for _, blob := range a.blobs[first:] {
		_ = a.store.Delete(ctx, blob.Name) // what stays goes with the job
	}
}
