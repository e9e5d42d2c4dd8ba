// Package jobs finds, describes, cancels and removes the jobs of a cluster, whether a user's process drives them or a service.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/service"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// A Job is a job on a cluster.
type Job struct {
	task.Job
	queue *queue.Queue
}

// all returns the jobs that have a record or a service, oldest first. A service's word is the fresher.
func all(ctx context.Context, q *queue.Queue, services []service.Client) ([]Job, error) {
	runs, err := q.Runs(ctx)
	if err != nil {
		return nil, err
	}
	byID := map[string]Job{}
	for _, id := range runs {
		if j, found, err := queue.Get[task.Job](ctx, q, queue.JobKey(id)); err != nil {
			return nil, err
		} else if found && j.Run == id && task.IsName(id) {
			if j.Service != "" && len(services) == 0 {
				j.AttachedUntil = time.Time{} // it has gone since it last renewed this
			}
			byID[id] = Job{j, q}
		}
	}
	for _, s := range services {
		held, errHeld := s.Jobs(ctx, "")
		err = errors.Join(err, errHeld)
		for _, j := range held {
			if record, ok := byID[j.Run]; ok && j.State == task.JobRunning {
				j.Planned, j.Done, j.LastError = record.Planned, record.Done, record.LastError
			}
			if task.IsName(j.Run) {
				byID[j.Run] = Job{j, q}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b Job) int { return a.Started.Compare(b.Started) }), err
}

// Find returns the jobs that have the given ids, names or run folders, or all if none is given.
func Find(ctx context.Context, q *queue.Queue, names []string) (named []Job, _ error) {
	services, err := service.All(ctx, q)
	if err != nil {
		return nil, err
	}
	jobs, err := all(ctx, q, services)
	if err != nil || len(names) == 0 {
		return jobs, err
	}
	for _, name := range names {
		matches := matching(ctx, jobs, name)
		switch {
		case len(matches) == 0 && len(services) == 0:
			return nil, badinput.Errorf("the cluster has no job %q; see `bayesq jobs list`. "+
				"If it was detached and is complete, only its coordinator service has it, and that does not answer", name)
		case len(matches) == 0:
			return nil, badinput.Errorf("the cluster has no job %q; see `bayesq jobs list`", name)
		case len(matches) > 1:
			return nil, badinput.Errorf("%d jobs are called %q; give an id, such as %s, the latest", len(matches), name, matches[len(matches)-1].Run)
		}
		named = append(named, matches[0])
	}
	return named, nil
}

// matching returns the jobs that a name may mean. Many projects have a runs/job, so a folder on this machine means its own run.
func matching(ctx context.Context, jobs []Job, name string) []Job {
	id := name
	if !store.IsURL(name) && filepath.Base(name) != name {
		if folder, err := run.At(ctx, name); err == nil {
			id = folder.ID
		}
	}
	if i := slices.IndexFunc(jobs, func(j Job) bool { return j.Run == id }); i >= 0 {
		return jobs[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool { return name != j.Name && path.Clean(name) != path.Clean(j.Folder) })
}

// Standing returns the job's state as users see it, and what it waits for if that is "waiting".
func (j Job) Standing() (state, waitingFor string) {
	switch {
	case j.State != task.JobRunning:
		return string(j.State), ""
	case !j.Attached() && j.Service != "":
		return "waiting", "the coordinator service that has it; start that again"
	case !j.Attached():
		return "waiting", "its coordinator; give its command again, with --detach to leave it to the cluster"
	case j.Progress.WaitingFor != "":
		return "waiting", j.Progress.WaitingFor
	}
	return string(j.State), ""
}

// DefaultFolder returns runs/NAME. The name came from the cluster, so it is not let out of that folder.
func (j Job) DefaultFolder() string {
	if filepath.IsLocal(j.Name) && filepath.Base(j.Name) == j.Name && j.Name != "." {
		return filepath.Join("runs", j.Name)
	}
	return filepath.Join("runs", j.Run)
}

// Client returns the service that has the job.
func (j Job) Client() (service.Client, error) {
	if !task.IsName(j.Service) {
		return service.Client{}, badinput.Errorf("job %s was not detached, so its run is in %s, on the machine that submitted it", j.Run, j.Folder)
	}
	return service.Client{Queue: j.queue, Info: service.Info{ID: j.Service}}, nil
}

// Cancel stops the job and its running tasks. A service that is down learns of it from the record.
func (j Job) Cancel(ctx context.Context) error {
	if j.State == task.JobComplete {
		return badinput.Errorf("job %s is complete", j.Run)
	}
	if client, err := j.Client(); err == nil {
		if err := client.Cancel(ctx, j.Run); err != nil && !errors.Is(err, queue.ErrNoAnswer) {
			return err
		}
	}
	_, err := queue.Update(ctx, j.queue, queue.JobKey(j.Run), func(record *task.Job, found bool) bool {
		record.State = task.JobCancelled
		return found
	})
	if err != nil {
		return err
	}
	j.queue.Announce(queue.Stop, j.Run)
	return j.queue.Withdraw(ctx, j.Run)
}

// Remove deletes what the cluster has of the job, and what the given store has. It reports whether data stays in the job's store.
// A detached job is removed by its service, unless that does not answer and is said to be gone for good.
func (j Job) Remove(ctx context.Context, storeLocation string, serviceIsGone bool) (dataStays bool, _ error) {
	if j.State == task.JobRunning && j.Attached() {
		return false, badinput.Errorf("job %s is running, and its coordinator would restore it; `bayesq jobs cancel %[1]s` first", j.Run)
	}
	client, errAttached := j.Client()
	if errAttached == nil {
		err := client.Remove(ctx, j.Run)
		if !errors.Is(err, queue.ErrNoAnswer) {
			return false, err
		} else if !serviceIsGone {
			return false, fmt.Errorf("%w, and still has job %s; start it again, or add --force if it is gone for good", err, j.Run)
		}
	}
	// The record came from the cluster, so the place that it names is never deleted on its word.
	if err := j.queue.Forget(ctx, j.Run); err != nil || storeLocation == "" {
		return j.Store != "", err
	}
	root, err := store.At(storeLocation)
	if err != nil {
		return false, err
	}
	return false, root.DeleteAll(ctx, j.Run)
}
