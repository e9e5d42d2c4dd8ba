package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// leasesPerTurn is how many leases a task that checkpoints may hold a slot while another job waits.
const leasesPerTurn = 10

// keepAlive renews the lease, and stops the attempt when it has no reason to go on.
// NATS does not tell a worker that has lost its task, so the records do.
func (a *attempt) keepAlive(interrupt context.CancelCauseFunc) {
	q := a.owner.queue
	ticker := time.NewTicker(q.Tick())
	defer ticker.Stop()
	started, jobSeen := time.Now(), time.Now()
	for {
		announced := false
		select {
		case <-a.alive.Done():
			return
		case <-a.stopNews:
			announced = true
		case <-ticker.C:
			a.delivery.Beat()
		}
		ctx, cancel := context.WithTimeout(a.alive, 2*q.Tick())
		found, err := a.checkJob(ctx)
		switch {
		case errors.Is(err, errJobStopped):
			a.abandon(err)
		case err != nil:
			jobSeen = time.Now()
		case !found && (announced || time.Since(jobSeen) > 12*q.Tick()):
			// Unannounced, NATS may have lost its state; a coordinator would have restored it by now.
			a.abandon(errJobGone)
		case found:
			jobSeen = time.Now()
			if own, err := a.checkOwner(ctx); err != nil {
				a.abandon(err)
			} else if own.Progressed && time.Since(started) > leasesPerTurn*q.Lease() && a.othersWait(ctx) {
				interrupt(errYielding)
			}
		}
		cancel()
	}
}

func (a *attempt) checkJob(ctx context.Context) (found bool, err error) {
	job, found, err := queue.Get[task.Job](ctx, a.owner.queue, queue.JobKey(a.run))
	if found && job.State != task.JobRunning {
		return true, errJobStopped
	}
	return found, err
}

// checkOwner returns this attempt as recorded, or errSuperseded if the task is no longer its own.
func (a *attempt) checkOwner(ctx context.Context) (task.Attempt, error) {
	claimed := a.claimed()
	record, _, err := queue.Get[task.Record](ctx, a.owner.queue, a.key())
	own := a.in(&record)
	switch {
	case err != nil || !claimed || len(record.Attempts) == 0 && record.Outcome == nil:
		return task.Attempt{}, nil
	case own != nil && (own == record.Running() || own.End != "" && own.End != task.Lost && own.End != task.Superseded):
		return *own, nil
	}
	return task.Attempt{}, errSuperseded
}

// othersWait reports whether another job has tasks that this worker could take and that no worker has.
func (a *attempt) othersWait(ctx context.Context) bool {
	runs, _ := a.owner.queue.Runs(ctx)
	return slices.ContainsFunc(runs, func(run string) bool {
		job, _, _ := queue.Get[task.Job](ctx, a.owner.queue, queue.JobKey(run))
		return run != a.run && a.owner.serves(run) && job.Waiting > 0 && job.Attached() && slices.Contains(a.owner.Kinds, job.Kind)
	})
}

func (a *attempt) key() queue.Key { return queue.TaskKey(a.envelope.ID.String()) }

func (a *attempt) claimed() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.history != nil
}

// in returns this attempt's place in a record, or nil.
func (a *attempt) in(r *task.Record) *task.Attempt {
	if i := slices.IndexFunc(r.Attempts, func(attempt task.Attempt) bool { return attempt.ID == a.id }); i >= 0 {
		return &r.Attempts[i]
	}
	return nil
}

// update changes the task's record, and tells the coordinator.
func (a *attempt) update(ctx context.Context, change func(*task.Record) bool) (task.Record, error) {
	record, err := queue.Update(ctx, a.owner.queue, a.key(), func(r *task.Record, _ bool) bool { return change(r) })
	if err == nil {
		a.notify(task.Notice{Record: &record})
	}
	return record, err
}

// updateOwn is update for an attempt that has claimed the task. If the record
// does not know it, either NATS has lost its state or the job has ended. It then
// waits for the job to come back, so as to leave nothing behind one that does not.
func (a *attempt) updateOwn(change func(r *task.Record, own *task.Attempt) bool) (task.Record, error) {
	for jobFound := false; ; {
		forgotten := false
		record, err := a.update(a.alive, func(r *task.Record) bool {
			if forgotten = a.in(r) == nil && !jobFound; forgotten {
				return false
			}
			if len(r.Attempts) == 0 {
				r.Attempts = slices.Clone(a.history)
			} else if a.in(r) == nil {
				own := a.history[len(a.history)-1]
				own.End = task.Superseded
				r.Attempts = slices.Insert(r.Attempts, len(r.Attempts)-1, own)
			}
			return change(r, a.in(r))
		})
		if err != nil || !forgotten {
			return record, err
		}
		if jobFound, err = a.checkJob(a.alive); err != nil {
			return record, err
		}
		if !jobFound {
			time.Sleep(a.owner.queue.Tick() / 10)
		}
	}
}

func (a *attempt) notify(notice task.Notice) {
	notice.ID = a.envelope.ID
	a.owner.queue.Announce(queue.RunTopic(a.run), notice)
}
