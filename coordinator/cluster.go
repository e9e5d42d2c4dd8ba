package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// surveyWait is how long workers have to describe themselves.
const surveyWait = 200 * time.Millisecond

// checkCluster refuses, before any task is queued, a store that cannot serve the job.
func (s *session) checkCluster(ctx context.Context) error {
	if s.storeIsFolder() {
		return nil
	}
	err := s.provideStore(ctx)
	switch {
	case errors.Is(err, store.ErrFull):
		return badinput.Errorf("this job needs about %d MiB for bulk data, and %w. Give it and its workers a --store DIR or s3://BUCKET/PREFIX", s.storeBytes>>20, err)
	case err != nil && s.storeRoot != nil:
		return badinput.Errorf("--store: %w", err)
	case err != nil || !s.cluster:
		return err
	}
	workers := s.survey(ctx)
	if s.ownSlots == 0 && len(workers) > 0 && !slices.ContainsFunc(workers, seesStore) {
		return badinput.Errorf("no worker sees the job's store. %s: %s", workers[0].Name, workers[0].StoreProblem)
	}
	return nil
}

func seesStore(w task.Worker) bool { return w.StoreProblem == "" }

// provideStore makes the run's store, or makes it again if it has been lost.
func (s *session) provideStore(ctx context.Context) error {
	if s.storeRoot == nil {
		return s.queue.Store(s.folder.ID).Reserve(ctx, s.storeBytes)
	}
	if _, err := s.store.Size(ctx, task.Marker); err == nil {
		return nil
	}
	return store.Write(ctx, s.store, task.Marker, store.Volatile, store.Bytes([]byte(s.folder.ID)))
}

// survey returns the workers that take this kind of job, and queues as many tasks as suit them.
func (s *session) survey(ctx context.Context) []task.Worker {
	workers, err := queue.Survey[task.Worker](ctx, s.queue, task.Survey{Run: s.folder.ID, Store: s.storeLocation}, surveyWait)
	workers = slices.DeleteFunc(workers, func(w task.Worker) bool { return !slices.Contains(w.Kinds, s.kind) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.workers = workers
		s.fillWindow()
	}
	return s.workers
}

// window returns how many tasks may be queued or running. The queue is first in,
// first out, so a small window lets another job's tasks in after about a round.
func (s *session) window() int {
	slots := 0
	for _, w := range s.workers {
		slots += w.Slots
	}
	slots = max(slots, s.ownSlots)
	return slots + max(slots/2, 4)
}

// keepUp renews the run's record in the queue for as long as tasks are followed.
func (s *session) keepUp() {
	stopped := make(chan struct{}, 1)
	stopListening, _ := queue.Listen(s.queue, queue.Stop, func(run string) { // without it, the next tick learns the same
		if run == s.folder.ID {
			select {
			case stopped <- struct{}{}:
			default:
			}
		}
	})
	defer stopListening()
	for first := true; ; first = false {
		wait := s.queue.Tick()
		if first {
			wait = min(wait, time.Second)
		}
		select {
		case <-s.following.Done():
			return
		case <-stopped:
		case <-time.After(wait):
		}
		var err error
		if first && !s.resumed {
			err = s.markRunning(s.following) // a short run is spared this write
		}
		if err == nil && s.cluster {
			err = s.renew(s.following)
		}
		if err != nil && s.following.Err() == nil {
			s.abort(err)
		}
	}
}

// renew restores whatever the cluster has lost, and says what the job is waiting for.
func (s *session) renew(ctx context.Context) error {
	if err := s.provideStore(ctx); store.IsFull(err) {
		return err
	}
	cancelled := false
	if err := s.updateJob(ctx, func(j *task.Job) { cancelled = j.State == task.JobCancelled }); err != nil {
		return err
	}
	if cancelled {
		return ErrCancelled
	}
	s.show(progress.Waiting(s.waitingFor(s.survey(ctx))))
	return nil
}

func (s *session) waitingFor(workers []task.Worker) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	declined := ""
	for t := range s.active {
		if t.running && len(workers) > 0 {
			return ""
		}
		declined = max(declined, t.declined)
	}
	switch {
	case len(s.active) == 0:
		return ""
	case len(workers) == 0:
		return fmt.Sprintf("a worker that takes %s jobs; start one with `bayesq worker --nats %s`", s.kind, queue.Redact(s.options.NATS))
	case declined != "":
		return "a worker that accepts the job. " + declined
	case !slices.ContainsFunc(workers, func(w task.Worker) bool { return w.Busy < w.Slots }):
		return "a free slot; every worker is busy with other jobs"
	}
	return ""
}

// updateJob refreshes the run's record, which it creates if need be, and applies change.
func (s *session) updateJob(ctx context.Context, change func(*task.Job)) error {
	s.mu.Lock()
	fresh := task.Job{
		Run: s.folder.ID, Kind: s.kind, Name: s.job.Name, Folder: s.folder.Location, Store: s.options.Store,
		State: task.JobRunning, Started: s.folder.Started, AttachedUntil: time.Now().Add(6*s.queue.Tick() + 2*time.Second).UTC(),
		Planned: len(s.tasks), Done: len(s.tasks) - len(s.active) - len(s.backlog), LastError: s.lastError,
	}
	for t := range s.active {
		if !t.running && t.declined == "" {
			fresh.Waiting++
		}
	}
	s.mu.Unlock()
	_, err := queue.Update(ctx, s.queue, queue.JobKey(s.folder.ID), func(j *task.Job, found bool) bool {
		if found {
			fresh.State = j.State
		}
		*j = fresh
		change(j)
		return true
	})
	return err
}
