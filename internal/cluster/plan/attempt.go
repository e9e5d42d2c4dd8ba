package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"runtime/debug"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// A Handler runs one type of task.
type Handler struct {
	Type string
	Run  func(ctx context.Context, a Attempt, input json.RawMessage) (any, error)
}

// Handle binds a type of task to the function that does it. When ctx ends, the
// function should checkpoint if it can, and return ctx's error.
func Handle[In, Out any](t task.Type[In, Out], run func(context.Context, Attempt, In) (Out, error)) Handler {
	return Handler{t.String(), func(ctx context.Context, a Attempt, input json.RawMessage) (out any, err error) {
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

// An Attempt is one run of a task on a worker. Its methods outlive the
// handler's context, so that a draining task can checkpoint.
type Attempt interface {
	Storage
	Progress
	Machine
}

// Storage is an attempt's bulk data. Every blob that it writes has a name that no other attempt uses.
type Storage interface {
	// Create starts a blob that lasts until the job completes, and Put writes one whole.
	Create(label string) (BlobWriter, error)
	Put(label string, data []byte) (task.Blob, error)
	// PutKept writes a blob that the coordinator copies to the run folder.
	PutKept(label string, data []byte) (task.Blob, error)
	// Open reads a blob. What is left unread is checked when the handler returns.
	Open(task.Blob) (io.ReadCloser, error)
	Read(task.Blob) ([]byte, error)
	// OpenSource opens a range of a user's file, which it first fetches if it was uploaded.
	OpenSource(task.Source) (store.File, error)
}

// A BlobWriter writes a blob, which appears at Commit. Abort after that does nothing.
type BlobWriter interface {
	io.Writer
	// Cut returns the bytes written since the last Cut.
	Cut() task.Blob
	Commit() (task.Blob, error)
	Abort()
}

// Progress is what an attempt knows of earlier ones, and tells of itself.
type Progress interface {
	// Restore decodes the latest checkpoint, if there is one, into out.
	Restore(out any) error
	// Checkpoint records the outcome so far. It fails if another attempt has taken the task.
	Checkpoint(out any) error
	// Report is Advance that also shows the state of a chain. It is cheap enough for every iteration.
	Report(chain progress.Chain, units int64)
	// Advance shows how much of the task is done, in the unit of its stage.
	Advance(units int64)
	// Send gives a value to the plan that listens to the task. It may be lost, so each should hold all of the earlier ones.
	Send(value any)
	// StopAsked receives once the plan has asked the task to end early, with the outcome that it has so far.
	StopAsked() <-chan struct{}
}

// Machine is what an attempt may use of its worker.
type Machine interface {
	Slot() Slot
	// Cores returns how many the attempt can use just now: an even share of the worker's, among the tasks that it runs.
	Cores() int
	// Reserve waits until at least so many bytes of the worker's budget are free, or all of it if that is less.
	Reserve(ctx context.Context, least int64) (bytes int64, release func(), err error)
	// TempDir returns a folder that is removed when the attempt ends.
	TempDir() (string, error)
	// Enter makes the files of a tar archive the attempt's Workdir, if the worker allows a job to bring code.
	// A worker inside the job's own process has the originals, and stays with them.
	Enter(archive task.Blob) error
	// Command returns a command that the worker allows, ready to start. It has no
	// shell, and none of the worker's NATS and S3 secrets.
	Command(argv []string, env map[string]string) (*exec.Cmd, error)
	// Cached is [Cached] without its type.
	Cached(key string, compute func() (any, error)) (any, error)
}

// A Slot says where an attempt runs.
type Slot struct {
	Run, Worker string
	// Memory is the slot's share of the worker's budget.
	Memory int64
	// WorkerMemory is the whole budget, for what the slots share through [Cached].
	WorkerMemory int64
	// Workdir is where commands run.
	Workdir string
	// RunFolder is the path of the run folder, if it is this process's own and is local.
	RunFolder string
}

// Cached returns what compute gives, and shares it among the tasks of a run. It remembers no error.
func Cached[T any](a Attempt, key string, compute func() (T, error)) (T, error) {
	value, err := a.Cached(key, func() (any, error) { return compute() })
	typed, _ := value.(T)
	return typed, err
}

// A Refusal is why one worker will not run a task that another might. It costs the task no attempt.
type Refusal struct{ error }

// Refuse returns a Refusal. Its text follows the worker's name and "declines:".
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }
