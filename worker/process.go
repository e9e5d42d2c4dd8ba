package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/badinput"
	"github.com/bayesq/bayesq/internal/queue"
	"github.com/bayesq/bayesq/internal/store"
	"github.com/bayesq/bayesq/internal/task"
	"github.com/bayesq/bayesq/internal/version"
)

const (
	// maxLost is how many attempts in a row may be lost without progress.
	maxLost = 5
	// maxErrorBytes keeps a failure's message within a NATS message.
	maxErrorBytes = 64 << 10
)

// The reasons for which an attempt stops short.
var (
	errSuperseded = errors.New("another attempt has the task")
	errJobStopped = errors.New("the job was cancelled or has failed")
	errJobGone    = errors.New("the job is no longer in the queue")
	errYielding   = errors.New("other jobs are waiting")
)

// A refusal is why this worker will not run a task that another might.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// A handler runs one type of task.
type handler struct {
	kind, name string
	run        func(ctx context.Context, a *attempt, input json.RawMessage) (any, error)
}

// handle binds a type of task to the function that does it. When ctx ends, the
// function should checkpoint if it can, and return ctx's error.
func handle[In, Out any](t task.Type[In, Out], run func(context.Context, *attempt, In) (Out, error)) handler {
	return handler{t.Kind, t.String(), func(ctx context.Context, a *attempt, input json.RawMessage) (out any, err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("bug in bayesq: %v\n%s", p, debug.Stack())
			}
		}()
		var in In
		if err := json.Unmarshal(input, &in); err != nil {
			return nil, err
		}
		return run(ctx, a, in)
	}}
}

// process sees one delivery through to its end. It frees the slot before it
// stores the outcome, so that the next task does not wait for the server's disk.
func (w *worker) process(taking, alive context.Context, delivery *queue.Delivery, slot int, free chan<- int) {
	a := &attempt{
		owner: w, delivery: delivery, id: strings.ToLower(rand.Text()[:10]), stopNews: make(chan struct{}, 1),
		worker: w.Name, slot: slot, memory: w.Memory / int64(w.Slots),
	}
	// A field of another version may fail to decode; the ones that name the task still do.
	decodeErr := json.Unmarshal(delivery.Data(), &a.envelope)
	id := a.envelope.ID
	if !task.IsName(id.Run) || !task.IsName(id.Name) || id.Generation < 0 {
		w.Log.Warn("dropped a message that is not a task", "error", decodeErr)
		delivery.Ack()
		free <- slot
		return
	}
	if a.run = id.Run; a.run == w.host.Run {
		a.runFolder = w.host.Folder
	}
	a.alive, a.abandon = context.WithCancelCause(alive)
	defer a.abandon(nil)
	ctx, interrupt := context.WithCancelCause(a.alive)
	defer interrupt(nil)
	defer context.AfterFunc(taking, func() { interrupt(errDraining) })()
	defer w.track(a)()
	go a.keepAlive(interrupt)

	started := time.Now()
	w.metrics.busy.Add(1)
	out, err := a.attempt(ctx)
	if a.temp != "" {
		_ = os.RemoveAll(a.temp)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	a.ended = time.Now().UTC()
	w.metrics.busy.Add(-1)
	free <- slot
	w.logEnd(a, a.settle(alive, out, err), a.ended.Sub(started), err)
}

func (w *worker) logEnd(a *attempt, end string, took time.Duration, err error) {
	w.metrics.count(w.handlers[a.envelope.Type].name, end, took)
	details := []any{"task", a.envelope.ID, "slot", a.slot, "took", took.Round(time.Millisecond)}
	if err != nil {
		details = append(details, "reason", err)
	}
	// A refusal repeats every few seconds, so decline logs it, once.
	if !errors.As(err, new(refusal)) {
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

// attempt checks, claims and runs the task.
func (a *attempt) attempt(ctx context.Context) (any, error) {
	w, envelope := a.owner, a.envelope
	if found, err := a.checkJob(ctx); err != nil {
		return nil, err
	} else if !found {
		return nil, errJobGone
	}
	h, known := w.handlers[envelope.Type]
	if envelope.Protocol != task.Protocol || envelope.Release != version.Release() {
		return nil, refuse("it is bayesq %s, and the job needs %s", version.Release(), envelope.Release)
	} else if !known {
		return nil, refuse("it knows no task of type %q", envelope.Type)
	}
	var err error
	if a.store, err = w.storeOf(ctx, a.run, envelope.Store); err != nil {
		return nil, refusal{err}
	}
	body, bodyErr := envelope.Body.Unpack(ctx, a.store)
	record, err := a.claim(ctx, body)
	if err = errors.Join(err, bodyErr); err != nil {
		return nil, err
	}
	if a.resume, a.step = body.Checkpoint, body.Step; record.Step > body.Step {
		checkpoint, err := record.Checkpoint.Unpack(ctx, a.store)
		if err != nil {
			return nil, err
		}
		a.resume, a.step = &checkpoint, record.Step
	}
	if a.resume != nil {
		a.blobs, a.shared = a.resume.Blobs, len(a.resume.Blobs)
	}
	out, err := h.run(ctx, a, body.Input)
	a.ran = !errors.As(err, new(refusal))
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
			ID: a.id, Generation: a.envelope.ID.Generation, Worker: a.worker, Slot: a.slot, Started: now, Ended: now,
		})
		return true
	})
	if err == nil && record.Outcome != nil {
		err = errSuperseded
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.number = len(record.Attempts); err == nil {
		a.history = record.Attempts
	}
	return record, err
}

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

// settle decides, in this one place, what becomes of the task, and names that end.
func (a *attempt) settle(ctx context.Context, out any, err error) string {
	var result task.Packed[task.Result]
	if err == nil {
		result, err = a.pack(out)
	}
	var damage *store.DamageError
	switch {
	case err == nil:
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
	case errors.As(err, new(refusal)):
		a.decline(ctx, err)
		return "declined"
	case errors.As(err, &damage):
		return a.commit(task.Outcome{End: task.Damaged, Error: damage.How, Damaged: damage.Blob})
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
	if err != nil {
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
	_, _ = cached(a, "declined "+reason, func() (bool, error) {
		a.owner.Log.Warn("declining the tasks of a job", "run", a.run, "reason", why)
		return true, nil
	})
	a.delivery.Return(min(a.owner.queue.Tick(), 2*time.Second))
}

// discard deletes this attempt's blobs from index first on.
func (a *attempt) discard(ctx context.Context, first int) {
	for _, blob := range a.blobs[first:] {
		_ = a.store.Delete(ctx, blob.Name) // what stays goes with the job
	}
}
