package fits

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc"
)

// inPlace runs the tasks of one fit as they are submitted, within the task of its part. It implements plan.Tasks.
type inPlace struct {
	// run gives a task to its handler.
	run func(taskType string, input json.RawMessage) (any, error)
	// known has the outcomes of the tasks that have run elsewhere.
	known map[string]outcome
}

func newInPlace(ctx context.Context, a plan.Attempt, known map[string]outcome) *inPlace {
	return &inPlace{known: known, run: func(taskType string, input json.RawMessage) (any, error) {
		handlers := mcmc.Kind.Handlers
		return handlers[slices.IndexFunc(handlers, func(h plan.Handler) bool { return h.Type == taskType })].Run(ctx, a, input)
	}}
}

func (p *inPlace) Submit(name, taskType string, in any) plan.Task {
	if o, ok := p.known[name]; ok && o.Failure != "" {
		return ended{err: &plan.TaskError{Task: name, Message: o.Failure}}
	} else if ok {
		return ended{value: o.Value}
	}
	// What a handler sees must not depend on where it runs, so it goes through JSON here too.
	input, err := json.Marshal(in)
	if err != nil {
		return ended{err: err}
	}
	out, err := p.run(taskType, input)
	switch {
	case err == nil:
		value, err := json.Marshal(out)
		return ended{value, err}
	case badinput.Is(err) || !isOwnFault(err):
		return ended{err: err}
	}
	return ended{err: &plan.TaskError{Task: name, Message: err.Error()}}
}

func (*inPlace) First(context.Context, []plan.Task) (int, error) { return 0, nil }

func (*inPlace) Workers() []string { return nil }

// ended is a task that is over.
type ended struct {
	value json.RawMessage
	err   error
}

func (t ended) Wait(context.Context) (json.RawMessage, error) { return t.value, t.err }
func (t ended) Progress() (int64, bool)                       { return 0, t.err == nil }
func (ended) Listen(func(json.RawMessage))                    {}
func (ended) AskToStop()                                      {}

// innerAttempt is a part's attempt as the tasks of one of its fits see it. They have blobs of their own and no
// checkpoints, and show no progress.
type innerAttempt struct {
	plan.Attempt
	blobs     *scratch
	preloaded *sync.Map
}

func (a *innerAttempt) Put(_ string, data []byte) (task.Blob, error)     { return a.blobs.put(data) }
func (a *innerAttempt) PutKept(_ string, data []byte) (task.Blob, error) { return a.blobs.put(data) }
func (a *innerAttempt) Read(blob task.Blob) ([]byte, error)              { return a.blobs.read(blob) }
func (*innerAttempt) Restore(any) error                                  { return nil }
func (*innerAttempt) Checkpoint(any) error                               { return nil }
func (*innerAttempt) Report(progress.Chain, int64)                       {}
func (*innerAttempt) Advance(int64)                                      {}

func (a *innerAttempt) Cached(key string, compute func() (any, error)) (any, error) {
	if value, ok := a.preloaded.Load(key); ok {
		return value, nil
	}
	return compute()
}

// uploads is the little of plan.Blobs that a single fit asks for.
type uploads struct {
	plan.Blobs
	blobs *scratch
}

func (u uploads) Upload(_ context.Context, _ string, data []byte) (task.Blob, error) {
	return u.blobs.put(data)
}
