package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// drainTime is how long a stopping worker waits for NATS and the store to take its checkpoints.
const drainTime = 25 * time.Second

var (
	errDraining = errors.New("the worker is stopping")
	errIdle     = errors.New("idle for too long")
)

func (w *worker) work(ctx context.Context, q *queue.Queue) error {
	w.queue = q
	w.metrics.queue.Store(q)
	stopListening, err := w.listen()
	if err != nil {
		return err
	}
	defer stopListening()

	// Tasks stop computing when taking ends, and stop writing when alive does.
	taking, stopTaking := context.WithCancelCause(ctx)
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	w.stop = stopTaking
	var running sync.WaitGroup
	running.Go(func() { w.watchClock(taking) })
	w.Log.Info("worker ready", "name", w.Name, "release", version.Release(), "slots", w.Slots, "memory", w.Memory, "kinds", strings.Join(w.Kinds, ","))
	for turn := 0; taking.Err() == nil; {
		if !w.room.has(task.Needs{}) {
			w.awaitRelease(taking)
			continue
		}
		delivery, err := w.next(taking, turn)
		if err != nil {
			stopTaking(err)
		} else if a := w.admit(taking, delivery); a != nil {
			w.running.Add(1)
			running.Go(func() { w.process(taking, alive, a) })
		}
		turn++
	}
	w.metrics.draining.Store(true)
	defer time.AfterFunc(drainTime, die).Stop()
	running.Wait()
	if err := context.Cause(taking); ctx.Err() == nil && !errors.Is(err, errIdle) {
		return err
	}
	w.Log.Info("worker stopped; its tasks are back in the queue", "reason", context.Cause(taking))
	return nil
}

func (w *worker) listen() (stop func(), err error) {
	stopWork, errWork := queue.Listen(w.queue, queue.Work, func(offer queue.Offer) {
		// A worker that has declined a task of the run lets the others go first, and looks by the clock.
		if _, declined := w.declined.Load(offer.Run); w.serves(offer.Run) && !declined {
			w.expectWork(offer.Kind)
		}
	})
	stopStops, errStops := queue.Listen(w.queue, queue.Stop, w.recheck)
	stopAnswers, errAnswers := queue.Answer(w.queue, queue.Workers, w.describe)
	stopRequests, errRequests := queue.Listen(w.queue, queue.StopTask, w.askToStop)
	return func() { stopWork(); stopStops(); stopAnswers(); stopRequests() }, errors.Join(errWork, errStops, errAnswers, errRequests)
}

// watchClock asks for every kind now and then, since nothing announces a lapsed lease.
func (w *worker) watchClock(ctx context.Context) {
	for {
		w.expectWork(w.Kinds...)
		// The jitter keeps a worker that declines a task from always being the first to ask.
		period := min(w.queue.Tick(), time.Second)
		select {
		case <-ctx.Done():
			return
		case <-time.After(period/2 + rand.N(period)):
		}
		w.mu.Lock()
		if w.IdleExit > 0 && len(w.attempts) == 0 && time.Since(w.lastBusy) > w.IdleExit {
			w.stop(errIdle)
		}
		w.mu.Unlock()
	}
}

func (w *worker) expectWork(kinds ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, kind := range kinds {
		if slices.Contains(w.Kinds, kind) {
			w.maybeWork[kind] = true
		}
	}
	signal(w.wake)
}

// next waits for a task. Each turn starts from another kind, so that none starves.
func (w *worker) next(ctx context.Context, turn int) (*queue.Delivery, error) {
	for {
		for i := range w.Kinds {
			kind := w.Kinds[(turn+i)%len(w.Kinds)]
			w.mu.Lock()
			maybe := w.maybeWork[kind]
			w.maybeWork[kind] = false
			w.mu.Unlock()
			if !maybe {
				continue
			}
			if delivery, err := w.take(ctx, kind); err != nil || delivery != nil {
				w.expectWork(kind)
				return delivery, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-w.wake:
		}
	}
}

// serves reports whether the worker takes a run's tasks. One inside a coordinator runs commands
// and reads files on the word of that job alone, and so takes no other's.
func (w *worker) serves(run string) bool { return w.host.Run == "" || w.host.Run == run }

func (w *worker) take(ctx context.Context, kind string) (*queue.Delivery, error) {
	if w.host.Run == "" {
		return w.queue.Take(ctx, kind)
	}
	return w.queue.TakeOf(ctx, kind, w.host.Run, int(w.running.Load()))
}

// recheck makes the attempts of a run look at once at whether they should go on.
func (w *worker) recheck(run string) {
	w.cache.forget(run)
	w.declined.Delete(run)
	defer w.removeFiles(run)
	w.mu.Lock()
	defer w.mu.Unlock()
	for a := range w.attempts {
		if a.run == run {
			signal(a.stopNews)
		}
	}
}

// askToStop passes a plan's request on to this worker's attempt at the task, if it has one.
func (w *worker) askToStop(id task.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for a := range w.attempts {
		if a.envelope.ID == id {
			signal(a.stopAsked)
		}
	}
}
