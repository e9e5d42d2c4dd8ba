package plan

import (
	"context"
	"encoding/json"
	"io"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// A Run is a coordinator as a plan sees it, once the run folder is its own.
type Run struct {
	*Setup
	Blobs
	Tasks   Tasks
	Folder  *run.Folder
	Journal *run.Journal
}

// Tasks takes tasks to the workers, and their outcomes to the journal. Plans use it through [Submit] and [WaitAny].
type Tasks interface {
	// Submit asks for a task, unless the journal has its outcome or it is under way.
	Submit(name, taskType string, input any) Task
	// First waits for one of the tasks to end, and returns the index of the one that ended first.
	First(ctx context.Context, tasks []Task) (int, error)
	// Workers names the workers of a cluster that take this kind of job, as of a few seconds ago.
	Workers() []string
}

// A Task has been submitted.
type Task interface {
	// Wait returns the outcome once it is in the run folder.
	Wait(context.Context) (json.RawMessage, error)
	// Progress returns what the task last gave to Advance, and whether it has succeeded.
	Progress() (units int64, succeeded bool)
	// Listen has hear called with what the task gives to Send from now on. hear must not block.
	Listen(hear func(json.RawMessage))
	// AskToStop asks the attempt that is running to end early. The request may be lost, so repeat it while the task sends.
	AskToStop()
}

// Blobs moves bulk data between the coordinator, the store and the run folder.
type Blobs interface {
	Read(ctx context.Context, blob task.Blob) ([]byte, error)
	// Publish makes a blob a file of the run folder.
	Publish(ctx context.Context, blob task.Blob, name string) error
	// PublishJoined makes one file of several scratch blobs.
	PublishJoined(ctx context.Context, blobs []task.Blob, name string) error
	// JoinsInPlace reports whether PublishJoined can leave the bytes of large blobs to the store's server.
	JoinsInPlace() bool
	// Release deletes scratch blobs early. One that turns out to be needed is computed again.
	Release(ctx context.Context, blobs ...task.Blob)
	// Upload puts data in the store for workers to read, unless it is there.
	Upload(ctx context.Context, name string, data []byte) (task.Blob, error)
	// UploadFrom is Upload for data that is streamed, and so is written once by each process.
	UploadFrom(ctx context.Context, name string, fill func(io.Writer) error) (task.Blob, error)
	// Share gives workers a range of a user's file: by its path if they may all read it, else by uploading it.
	Share(ctx context.Context, path string, offset, size int64) (task.Source, error)
}

// A TaskError is the failure of a task that any worker would fail alike.
type TaskError struct {
	Task, Message string
}

func (e *TaskError) Error() string { return e.Message }

// A Future is the outcome, in time, of a submitted task.
type Future[Out any] struct{ task Task }

// Submit asks for a task, unless the run folder has its outcome or it is under way.
// The name is its place in the plan: one name always means one task.
func Submit[In, Out any](r *Run, t task.Type[In, Out], name string, in In) Future[Out] {
	return Future[Out]{r.Tasks.Submit(name, t.String(), in)}
}

// Wait returns the task's outcome once it is in the run folder.
func (f Future[Out]) Wait(ctx context.Context) (out Out, err error) {
	data, err := f.task.Wait(ctx)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	return out, err
}

// Task returns the task whose outcome this is.
func (f Future[Out]) Task() Task { return f.task }

// Progress returns what the task last gave to Advance.
func (f Future[Out]) Progress() int64 {
	units, _ := f.task.Progress()
	return units
}

// WaitAny returns the index of the future that ended first.
func WaitAny[Out any](ctx context.Context, r *Run, futures ...Future[Out]) (int, error) {
	tasks := make([]Task, len(futures))
	for i, f := range futures {
		tasks[i] = f.task
	}
	return r.Tasks.First(ctx, tasks)
}

// Decide makes a decision once in the life of the run, and records it before anything can act on it.
func Decide[T any](ctx context.Context, r *Run, name string, decide func() (T, error)) (T, error) {
	value, found, err := run.Planned[T](r.Journal, name)
	if found || err != nil {
		return value, err
	}
	if value, err = decide(); err != nil {
		return value, err
	}
	return value, r.Journal.Plan(ctx, name, value)
}
