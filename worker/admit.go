package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// admit returns an attempt that holds what its task needs, or nil if the task has been dropped or given back.
// While a large task waits here for room the worker takes no other, so small ones cannot starve it.
func (w *worker) admit(ctx context.Context, delivery *queue.Delivery) *attempt {
	a := &attempt{
		owner: w, delivery: delivery, id: strings.ToLower(rand.Text()[:10]), worker: w.Name,
		stopNews: make(chan struct{}, 1), stopAsked: make(chan struct{}, 1),
	}
	// A field of another version may fail to decode; the ones that name the task still do.
	decodeErr := json.Unmarshal(delivery.Data(), &a.envelope)
	id, needs := a.envelope.ID, a.envelope.Needs
	if !task.IsName(id.Run) || !task.IsName(id.Name) || id.Generation < 0 {
		w.Log.Warn("dropped a message that is not a task", "error", decodeErr)
		delivery.Ack()
		return nil
	}
	a.run = id.Run
	if w.room.lacks(needs) != nil {
		needs = task.Needs{} // it is only declined
	}
	for {
		var granted bool
		if a.grant, granted = w.room.take(needs); granted {
			return a
		}
		if _, hasDeclined := w.declined.Load(a.run); hasDeclined {
			delivery.Decline()
			return nil
		}
		if w.passedOn != id && w.anotherHasRoom(ctx, a.envelope) {
			// Only once, since the other may decline it.
			w.passedOn = id
			delivery.Return(0)
			w.awaitRelease(ctx)
			return nil
		}
		w.awaitRelease(ctx)
		delivery.Beat()
		found, err := a.checkJob(ctx)
		if ctx.Err() != nil {
			delivery.Return(0)
			return nil
		} else if !found || err != nil {
			needs = task.Needs{} // it is only dropped
		}
	}
}

// awaitRelease waits until a task has ended, or for a moment.
func (w *worker) awaitRelease(ctx context.Context) {
	select {
	case <-w.room.freed:
	case <-time.After(min(w.queue.Tick(), time.Second)):
	case <-ctx.Done():
	}
}

// anotherHasRoom reports whether some other worker could start a task at once.
func (w *worker) anotherHasRoom(ctx context.Context, envelope task.Envelope) bool {
	ctx, cancel := context.WithTimeout(ctx, w.queue.Tick())
	defer cancel()
	kind, _, _ := strings.Cut(envelope.Type, ".")
	question := task.Survey{Run: envelope.ID.Run, Store: envelope.Store, Needs: envelope.Needs}
	workers, _ := queue.Survey[task.Worker](ctx, w.queue, queue.Workers, question, 100*time.Millisecond)
	return slices.ContainsFunc(workers, func(other task.Worker) bool {
		return other.Name != w.Name && other.HasRoom && other.StoreProblem == "" && slices.Contains(other.Kinds, kind)
	})
}
