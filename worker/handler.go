package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"

	"github.com/bayesq/bayesq/internal/cluster/task"
)

// A handler runs one type of task.
type handler struct {
	kind, name string
	run        func(ctx context.Context, a *attempt, input json.RawMessage) (any, error)
}

// handle binds a type of task to the function that does it. When ctx ends, the
// function should checkpoint if it can, and return ctx's error.
func handle[In, Out any](t task.Type[In, Out], run func(context.Context, *attempt, In) (Out, error)) handler {
	return handler{t.Kind, t.String(), func(ctx context.Context, a *attempt, input json.RawMessage) (out any, err error) {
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
