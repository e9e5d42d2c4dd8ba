package fits

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc"
)

// An outcome is how one of a fit's tasks ended: with a value, or with a failure that cost only its own chain.
type outcome struct {
	Value   json.RawMessage `json:"value,omitempty"`
	Failure string          `json:"failure,omitempty"`
}

// spread is what came of sending a fit's tasks to the queue.
type spread struct {
	outcomes map[string]outcome
	failure  string
}

// spread follows the plan of a large fit, with a task for each chain.
func (p *pass[C, R]) spread(ctx context.Context, i int) (spread, error) {
	// Each holds a model, which takes some tens of times the text of its data, and has half its share to summarise in.
	const mostAtOnce, bytesPerByte = 64, 50
	if err := p.encoding.Acquire(ctx, 1); err != nil {
		return spread{}, err
	}
	fit := p.Fit(ctx, i)
	share := min(p.host.Memory, max(p.host.Memory/mostAtOnce, bytesPerByte*int64(len(fit.Data)+len(p.Data))))
	err := p.room.Acquire(ctx, share)
	p.encoding.Release(1)
	if err != nil {
		return spread{}, err
	}
	defer p.room.Release(share)
	if fit.Error != "" {
		return spread{failure: fit.Error}, nil
	}
	tasks := newPrefixed(p.host, fmt.Sprintf("%s-fit-%d", p.stem, i+1))
	in, err := input(p.Common, fit)
	if err == nil {
		in.Program, in.Memory = p.program, p.host.Memory
		_, err = mcmc.Sample(ctx, nestedRun(tasks, tasks, share), p.host.Folder.Blobs(), in)
	}
	switch {
	case err == nil:
		return spread{outcomes: tasks.outcomes}, nil
	case ctx.Err() == nil && isOwnFault(err):
		return spread{failure: err.Error()}, nil
	}
	return spread{}, err
}

// isOwnFault reports whether an error ends only its fit. One of storage would fail any other as well.
func isOwnFault(err error) bool {
	return !errors.As(err, new(*store.Error)) && !errors.As(err, new(*store.DamageError)) && !errors.Is(err, context.Canceled)
}

// Alone makes a fit that the others depend on, with a task for each chain. The name must be its own.
func Alone(ctx context.Context, host *plan.Run, name string, in mcmc.Input) (*mcmc.Fit, error) {
	tasks := newPrefixed(host, name)
	return mcmc.Sample(ctx, nestedRun(tasks, tasks, host.Memory), host.Folder.Blobs(), in)
}

// nestedRun returns a coordinator for one fit. It shows nothing, and keeps its warnings to itself.
func nestedRun(tasks plan.Tasks, blobs plan.Blobs, memory int64) *plan.Run {
	setup := &plan.Setup{Messages: &plan.Messages{Show: func(progress.Event) {}}, Memory: memory}
	return &plan.Run{Setup: setup, Blobs: blobs, Tasks: tasks, Journal: run.UnsavedJournal()}
}

// prefixed gives the tasks and uploads of one fit names among the job's, and notes the outcomes.
type prefixed struct {
	plan.Tasks
	plan.Blobs
	prefix string

	mu       sync.Mutex // guards outcomes
	outcomes map[string]outcome
}

func newPrefixed(host *plan.Run, name string) *prefixed {
	return &prefixed{Tasks: host.Tasks, Blobs: host.Blobs, prefix: name + "-", outcomes: map[string]outcome{}}
}

func (p *prefixed) Upload(ctx context.Context, name string, data []byte) (task.Blob, error) {
	return p.Blobs.Upload(ctx, p.prefix+name, data)
}

type prefixedTask struct {
	plan.Task
	owner *prefixed
	name  string
}

func (p *prefixed) Submit(name, taskType string, input any) plan.Task {
	return prefixedTask{p.Tasks.Submit(p.prefix+name, taskType, input), p, name}
}

func (p *prefixed) First(ctx context.Context, tasks []plan.Task) (int, error) {
	own := make([]plan.Task, len(tasks))
	for i, t := range tasks {
		own[i] = t.(prefixedTask).Task
	}
	return p.Tasks.First(ctx, own)
}

func (t prefixedTask) Wait(ctx context.Context) (json.RawMessage, error) {
	value, err := t.Task.Wait(ctx)
	t.owner.mu.Lock()
	defer t.owner.mu.Unlock()
	if failure, ok := errors.AsType[*plan.TaskError](err); ok && !badinput.Is(err) {
		t.owner.outcomes[t.name] = outcome{Failure: failure.Message}
	} else if err == nil {
		t.owner.outcomes[t.name] = outcome{Value: value}
	}
	return value, err
}
