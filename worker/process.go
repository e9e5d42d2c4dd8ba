package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// process sees one delivery through to its end. It frees the slot before it
// stores the outcome, so that the next task does not wait for the server's disk.
func (w *worker) process(taking, alive context.Context, a *attempt) {
	a.alive, a.abandon = context.WithCancelCause(alive)
	defer a.abandon(nil)
	ctx, interrupt := context.WithCancelCause(a.alive)
	defer interrupt(nil)
	defer context.AfterFunc(taking, func() { interrupt(errDraining) })()
	defer w.track(a)()
	go a.keepAlive(interrupt)

	started := time.Now()
	out, err := a.perform(ctx)
	a.closePacks()
	if a.temp != "" {
		_ = os.RemoveAll(a.temp)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	a.ended = time.Now().UTC()
	w.running.Add(-1)
	w.room.release(a.grant)
	w.logEnd(a, a.settle(alive, out, err), a.ended.Sub(started), err)
}

func (w *worker) logEnd(a *attempt, end string, took time.Duration, err error) {
	w.metrics.count(w.handlers[a.envelope.Type].Type, end, took)
	details := []any{"task", a.envelope.ID, "slot", a.slot(), "took", took.Round(time.Millisecond)}
	if err != nil {
		details = append(details, "reason", err)
	}
	// A refusal repeats every few seconds, so decline logs it, once.
	if !errors.As(err, new(plan.Refusal)) {
		w.Log.Info("task "+end, details...)
	}
}

func (w *worker) track(a *attempt) (untrack func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.attempts[a] = true
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.attempts, a)
		if a.ran {
			w.lastBusy = time.Now()
		}
	}
}

// perform checks, claims and runs the task.
func (a *attempt) perform(ctx context.Context) (any, error) {
	w, envelope := a.owner, a.envelope
	if found, err := a.checkJob(ctx); err != nil {
		return nil, err
	} else if !found {
		return nil, errJobGone
	}
	h, known := w.handlers[envelope.Type]
	if envelope.Protocol != task.Protocol || envelope.Release != version.Release() {
		return nil, plan.Refuse("it is bayesq %s, and the job needs %s", version.Release(), envelope.Release)
	} else if !known {
		return nil, plan.Refuse("it knows no task of type %q", envelope.Type)
	}
	err := w.room.lacks(envelope.Needs)
	if err != nil {
		return nil, plan.Refuse("%w", err)
	}
	if a.store, err = w.storeOf(ctx, a.run, envelope.Store); err != nil {
		return nil, plan.Refuse("%w", err)
	}
	body, bodyErr := envelope.Body.Unpack(ctx, a.store)
	record, err := a.claim(ctx, body)
	if err = errors.Join(err, bodyErr); err != nil {
		return nil, err
	}
	a.resume, a.step = body.Checkpoint, body.Step
	if record.Step > body.Step {
		checkpoint, err := record.Checkpoint.Unpack(ctx, a.store)
		if err != nil {
			return nil, err
		}
		a.resume, a.step = &checkpoint, record.Step
	}
	if a.resume != nil {
		a.blobs, a.shared = a.resume.Blobs, len(a.resume.Blobs)
	}
	out, err := h.Run(ctx, a, body.Input)
	a.ran = !errors.As(err, new(plan.Refusal))
	if a.ran {
		w.declined.Delete(a.run)
	}
	if ctx.Err() == nil || err == nil {
		if damage := a.audit.Settle(a.alive); damage != nil {
			return nil, damage
		}
	}
	return out, err
}

// claim makes this attempt the owner of the task, which fences off any earlier one.
func (a *attempt) claim(ctx context.Context, body task.Body) (task.Record, error) {
	now := time.Now().UTC()
	record, err := a.update(ctx, func(r *task.Record) bool {
		if r.Outcome != nil || a.in(r) != nil {
			return false
		}
		if len(r.Attempts) == 0 {
			r.Attempts = slices.Clone(body.Attempts)
		}
		if earlier := r.Running(); earlier != nil {
			earlier.End = task.Lost
		}
		if lost := lostInARow(r.Attempts, a.envelope.ID.Generation); len(lost) >= maxLost {
			r.Outcome = &task.Outcome{End: task.Failed, Fatal: true, Error: explainLosses(lost)}
			return true
		}
		r.Attempts = append(r.Attempts, task.Attempt{
			ID: a.id, Generation: a.envelope.ID.Generation, Worker: a.worker, Slot: a.slot(), Started: now, Ended: now,
		})
		return true
	})
	if err == nil && record.Outcome != nil {
		err = errSuperseded
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.number = len(record.Attempts)
	if err == nil {
		a.history = record.Attempts
	}
	return record, err
}

// maxLost is how many attempts in a row may be lost without progress.
const maxLost = 5

// lostInARow returns the attempts that were lost since the task last made progress, latest first.
func lostInARow(attempts []task.Attempt, generation int) (lost []task.Attempt) {
	for _, attempt := range slices.Backward(attempts) {
		if attempt.Progressed || attempt.Generation != generation {
			break
		}
		if attempt.End == task.Lost {
			lost = append(lost, attempt)
		}
	}
	return lost
}

func explainLosses(lost []task.Attempt) string {
	if lost[0].Error != "" {
		return fmt.Sprintf("%d attempts in a row came to nothing; the last, on %s: %s", len(lost), lost[0].Worker, lost[0].Error)
	}
	var workers []string
	for _, attempt := range lost {
		if !slices.Contains(workers, attempt.Worker) {
			workers = append(workers, attempt.Worker)
		}
	}
	return fmt.Sprintf("its worker died %d times in a row before it made progress (%s). It may be killing them, "+
		"as by running out of memory; see their logs, or give them more memory or fewer --workers", len(lost), strings.Join(workers, ", "))
}
