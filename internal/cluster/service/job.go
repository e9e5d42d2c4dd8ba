package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// formatVersion is the version of a storedJob.
const formatVersion = 1

// A storedJob is what a service needs to take a job up again or, once it has ended, to list it.
type storedJob struct {
	FormatVersion int      `json:"format_version"`
	Job           task.Job `json:"job"`
	// Order goes when the job ends, since it may hold secrets.
	Order   Order   `json:"order,omitzero"`
	Failure failure `json:"failure,omitzero"`
}

func jobFile(id string) string    { return jobsDir + "/" + id + ".json" }
func inputsFile(id string) string { return jobsDir + "/" + id + ".tar" }

// A job is one run that a service has.
type job struct {
	service *service
	id      string

	// changing is held to submit, cancel or remove the job, and shared by those who read its folder.
	changing sync.RWMutex

	mu      sync.Mutex // guards the rest
	stored  storedJob  // with no state until the job is first accepted
	sitting *sitting   // the latest in this process, if any
}

func (j *job) location() string { return j.service.files.Locate(runsDir + "/" + j.id) }

// status returns the job as a list shows it, and what it has shown in this process.
func (j *job) status() (task.Job, *progress.Tracker) {
	j.mu.Lock()
	defer j.mu.Unlock()
	status := j.stored.Job
	if j.sitting == nil {
		return status, nil
	}
	if status.State == task.JobRunning {
		status.Progress, status.AttachedUntil = j.sitting.Shown.Summary(), time.Now().Add(time.Hour)
	}
	return status, j.sitting.Shown
}

func (j *job) save(ctx context.Context, stored storedJob) error {
	stored.FormatVersion = formatVersion
	data, err := json.Marshal(stored)
	if err == nil {
		err = store.Write(ctx, j.service.files, jobFile(j.id), store.Durable, store.Bytes(data))
	}
	// An end that cannot be stored is still shown. The next start of the service comes to it again.
	if err == nil || stored.Job.State != task.JobRunning {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.stored = stored
	}
	return err
}

// accept stores a submission, and starts it in the place of any earlier one.
func (j *job) accept(ctx context.Context, r request, body io.Reader) error {
	j.changing.Lock()
	defer j.changing.Unlock()
	status, _ := j.status()
	isNew := status.State == ""
	if isNew != r.WithFolder {
		return fmt.Errorf("job %s has just been submitted or removed by someone else; try again", j.id)
	}
	err := j.receive(ctx, r, body)
	if err == nil {
		err = j.start(true).awaitBeginning(ctx)
	}
	// A caller that has gone may well have left a good job.
	if status, _ := j.status(); err != nil && isNew && status.State != task.JobRunning {
		return errors.Join(err, j.delete(context.WithoutCancel(ctx)))
	}
	return err
}

func (j *job) receive(ctx context.Context, r request, body io.Reader) error {
	folder, err := run.At(ctx, j.location())
	if err == nil && r.WithFolder {
		err = j.receiveFolder(ctx, folder, body)
	}
	if err == nil {
		err = store.Write(ctx, j.service.files, inputsFile(j.id), store.Durable, func(w io.Writer) error {
			_, err := io.Copy(w, body)
			return err
		})
	}
	if err != nil {
		return err
	}
	j.stop(errReplaced)
	order := r.Order
	order.Run = j.id
	return j.save(context.WithoutCancel(ctx), storedJob{Order: order, Job: task.Job{
		Run: j.id, Kind: order.Origin.Kind, Name: order.Origin.Name, Folder: order.Folder, Store: order.Store,
		State: task.JobRunning, Started: folder.Started, Service: j.service.id,
	}})
}

func (j *job) receiveFolder(ctx context.Context, folder *run.Folder, body io.Reader) error {
	unlock, err := folder.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := folder.Unpack(ctx, body); err != nil {
		return err
	}
	if folder.ID != j.id {
		return badinput.Errorf("the run folder that was sent is not that of job %s", j.id)
	}
	return folder.Settle(ctx)
}

// end records how the job ended, and drops what only a running job needs.
func (j *job) end(ctx context.Context, cause error) {
	status, _ := j.status()
	status.AttachedUntil, status.Progress.Left, status.Progress.WaitingFor = time.Time{}, 0, ""
	ended := storedJob{Job: status}
	switch {
	case cause == nil:
		ended.Job.State = task.JobComplete
		if status.Progress.Stage != "" {
			ended.Job.Progress = progress.Summary{}
		}
	case errors.Is(cause, ErrCancelled):
		ended.Job.State = task.JobCancelled
	default:
		ended.Job.State, ended.Job.LastError, ended.Failure = task.JobFailed, cause.Error(), failureOf(cause)
	}
	err := j.save(ctx, ended)
	if err == nil {
		err = j.service.files.Delete(ctx, inputsFile(j.id))
	}
	details := []any{"id", j.id, "name", status.Name}
	if err := cmp.Or(err, cause); err != nil {
		details = append(details, "reason", err)
	}
	j.service.Log.Info("job "+string(ended.Job.State), details...)
}

func (j *job) cancel(context.Context) error {
	j.changing.Lock()
	defer j.changing.Unlock()
	j.stop(ErrCancelled)
	return nil
}

func (j *job) remove(ctx context.Context) error {
	j.changing.Lock()
	defer j.changing.Unlock()
	j.stop(ErrCancelled)
	return j.delete(ctx)
}

func (j *job) delete(ctx context.Context) error {
	s := j.service
	// The job's file goes last, so that what a failure leaves can be removed again.
	err := errors.Join(s.queue.Forget(ctx, j.id), s.files.Delete(ctx, inputsFile(j.id)), s.files.DeleteAll(ctx, runsDir+"/"+j.id))
	if s.Store != "" && err == nil {
		var shared store.Tree
		if shared, err = store.At(s.Store); err == nil {
			err = shared.DeleteAll(ctx, j.id)
		}
	}
	if err == nil {
		err = s.files.Delete(ctx, jobFile(j.id))
	}
	if err == nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.stored, j.sitting = storedJob{}, nil
	}
	return err
}
