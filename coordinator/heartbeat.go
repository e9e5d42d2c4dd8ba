package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// heartbeat renews the run's record in the queue for as long as tasks are followed.
func (s *session) heartbeat() {
	stopped := make(chan struct{}, 1)
	stopListening, _ := queue.Listen(s.link.queue, queue.Stop, func(run string) { // without it, the next tick learns the same
		if run == s.folder.ID {
			select {
			case stopped <- struct{}{}:
			default:
			}
		}
	})
	defer stopListening()
	for first := true; ; first = false {
		wait := s.link.queue.Tick()
		if first {
			wait = min(wait, time.Second)
		}
		select {
		case <-s.tasks.following.Done():
			return
		case <-stopped:
		case <-time.After(wait):
		}
		var err error
		if first && !s.resumed {
			err = s.markRunning(s.tasks.following) // a short run is spared this write
		}
		if err == nil && s.Cluster {
			err = s.renew(s.tasks.following)
		}
		if err != nil && s.tasks.following.Err() == nil {
			s.abort(err)
		}
	}
}

// renew restores whatever the cluster has lost, and says what the job is waiting for.
func (s *session) renew(ctx context.Context) error {
	if err := s.link.provideStore(ctx, s.StoreBytes); store.IsFull(err) {
		return err
	}
	workers := s.link.survey(ctx)
	s.tasks.widen()
	waitingFor := s.waitingFor(workers, s.tasks.census())
	cancelled := false
	err := s.updateJob(ctx, func(j *task.Job) { cancelled, j.Progress.WaitingFor = j.State == task.JobCancelled, waitingFor })
	if cancelled {
		return ErrCancelled
	}
	s.Show(progress.Waiting(waitingFor))
	return err
}

func (s *session) waitingFor(workers []task.Worker, tasks census) string {
	switch {
	case tasks.active == 0 || tasks.running > 0 && len(workers) > 0:
		return ""
	case len(workers) == 0:
		return fmt.Sprintf("a worker that takes %s jobs; start one with `bayesq worker --nats %s`", s.link.kind, cmp.Or(queue.Redact(s.options.NATS), "URL"))
	case tasks.declined != "":
		return "a worker that accepts the job. " + tasks.declined
	case !slices.ContainsFunc(workers, func(w task.Worker) bool { return w.HasRoom }):
		return "a free slot; every worker is busy with other jobs"
	}
	return ""
}

// updateJob refreshes the run's record, which it creates if need be, and applies change.
func (s *session) updateJob(ctx context.Context, change func(*task.Job)) error {
	tasks := s.tasks.census()
	fresh := task.Job{
		Run: s.folder.ID, Kind: s.link.kind, Name: s.Job.Name, Folder: s.folder.Location, Store: s.options.Store,
		State: task.JobRunning, Started: s.folder.Started, AttachedUntil: time.Now().Add(6*s.link.queue.Tick() + 2*time.Second).UTC(),
		Planned: tasks.planned, Done: tasks.done, Waiting: tasks.waiting, LastError: tasks.lastError, Progress: s.tracker.Summary(),
	}
	if s.sitting != nil {
		fresh.Service, fresh.Folder = s.sitting.Service, s.sitting.Folder
	}
	_, err := queue.Update(ctx, s.link.queue, queue.JobKey(s.folder.ID), func(j *task.Job, found bool) bool {
		if found {
			fresh.State = j.State
		}
		*j = fresh
		change(j)
		return true
	})
	return err
}
