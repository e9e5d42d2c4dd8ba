package worker

import (
	"context"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/task"
)

func sleep(ctx context.Context, a *attempt, in task.SleepIn) (out task.SleepOut, err error) {
	if _, err := a.restore(&out); err != nil {
		return out, err
	}
	for out.Steps < in.Steps {
		select {
		case <-ctx.Done():
			return out, ctx.Err()
		case <-time.After(in.Step):
		}
		if out.Steps++; out.Steps < in.Steps {
			if err := a.checkpoint(out); err != nil {
				return out, err
			}
		}
	}
	if in.Echo.IsZero() {
		return out, nil
	}
	data, err := a.read(in.Echo)
	if err == nil {
		out.Echo, err = a.put("echo", data)
	}
	return out, err
}
