package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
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
	Order Order `json:"order,omitzero"`
	// Inputs is the archive of the order's files. Each submission has its own, so that a refused one harms no other.
	Inputs  string  `json:"inputs,omitempty"`
	Failure failure `json:"failure,omitzero"`
}

func jobFile(id string) string { return jobsDir + "/" + id + ".json" }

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

// accept stores a submission, and starts it in the place of any earlier one. If it is refused, all is as it was.
func (j *job) accept(ctx context.Context, r request, body io.Reader) error {
	j.changing.Lock()
	defer j.changing.Unlock()
	isNew := j.current().Job.State == ""
	if isNew != r.WithFolder {
		return fmt.Errorf("job %s has just been submitted or removed by someone else; try again", j.id)
	}
	next, err := j.receive(ctx, r, body)
	// From here it is seen through, whether or not the caller stays.
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		j.stop(errReplaced)
		err = j.replace(ctx, next)
	}
	if err == nil || j.service.alive.Err() != nil {
		return err
	}
	// What the run has in NATS and the store stays, since it may be the work of an earlier sitting of the user's own.
	cleared := j.service.files.Delete(ctx, next.Inputs)
	if isNew {
		cleared = errors.Join(cleared, j.deleteFiles(ctx))
	}
	if cleared != nil {
		j.service.Log.Warn("could not remove a refused job", "id", j.id, "error", cleared)
	}
	return inUsersWords(err, j.location(), r.Order.Folder)
}

// inUsersWords calls the run folder what its user does.
func inUsersWords(err error, ours, theirs string) error {
	f := failureOf(err)
	f.Text = strings.ReplaceAll(f.Text, ours, theirs)
	return f.err()
}

func (j *job) current() storedJob {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stored
}

// replace starts the next submission of a job that has stopped or, if that is refused, goes back to the one before.
func (j *job) replace(ctx context.Context, next storedJob) error {
	before := j.current()
	err := j.save(ctx, next)
	if err == nil {
		err = j.start(true).awaitBeginning()
	}
	switch {
	case j.service.alive.Err() != nil:
	case err == nil && before.Inputs != "":
		_ = j.service.files.Delete(ctx, before.Inputs) // else it goes with the job
	case err != nil && before.Job.State != "":
		err = errors.Join(err, j.save(ctx, before))
		if before.Job.State == task.JobRunning {
			j.start(false)
		}
	}
	return err
}

func (j *job) receive(ctx context.Context, r request, body io.Reader) (storedJob, error) {
	order := r.Order
	order.Run = j.id
	next := storedJob{Order: order, Inputs: fmt.Sprintf("%s/%s.%s.tar", jobsDir, j.id, strings.ToLower(rand.Text()[:8]))}
	folder, err := run.At(ctx, j.location())
	if err == nil && r.WithFolder {
		err = j.receiveFolder(ctx, folder, body)
	}
	if err != nil {
		return next, err
	}
	next.Job = task.Job{
		Run: j.id, Kind: order.Origin.Kind, Name: order.Origin.Name, Folder: order.Folder, Store: order.Store,
		State: task.JobRunning, Started: folder.Started, Service: j.service.id, Submitted: time.Now().UTC(),
	}
	return next, store.Write(ctx, j.service.files, next.Inputs, store.Durable, func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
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
	ended, inputs := storedJob{Job: status}, j.current().Inputs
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
		err = j.service.files.Delete(ctx, inputs)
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
	s := j.service
	if err := s.queue.Forget(ctx, j.id); err != nil {
		return err
	}
	if s.Store != "" {
		shared, err := store.At(s.Store)
		if err == nil {
			err = shared.DeleteAll(ctx, j.id)
		}
		if err != nil {
			return err
		}
	}
	return j.deleteFiles(ctx)
}

// deleteFiles removes the job from the service's own folder. Its file goes last, so that what a failure leaves can be removed again.
func (j *job) deleteFiles(ctx context.Context) error {
	files := j.service.files
	own, err := files.List(ctx, jobsDir+"/"+j.id+".")
	err = errors.Join(err, files.DeleteAll(ctx, runsDir+"/"+j.id))
	for _, file := range own {
		if file.Name != jobFile(j.id) {
			err = errors.Join(err, files.Delete(ctx, file.Name))
		}
	}
	if err == nil {
		err = files.Delete(ctx, jobFile(j.id))
	}
	if err == nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.stored, j.sitting = storedJob{}, nil
	}
	return err
}
