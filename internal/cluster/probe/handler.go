package probe

import (
	"context"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

func sleep(ctx context.Context, a plan.Attempt, in SleepIn) (out SleepOut, err error) {
	if err := a.Restore(&out); err != nil {
		return out, err
	}
	for out.Steps < in.Steps {
		select {
		case <-ctx.Done():
			return out, ctx.Err()
		case <-time.After(in.Step):
		}
		out.Steps++
		if out.Steps < in.Steps {
			if err := a.Checkpoint(out); err != nil {
				return out, err
			}
		}
	}
	if in.Echo.IsZero() {
		return out, nil
	}
	data, err := a.Read(in.Echo)
	if err == nil {
		out.Echo, err = a.Put("echo", data)
	}
	return out, err
}

// Sleep is the task of a probe job. It does no work but the queue's own.
var Sleep = task.Type[SleepIn, SleepOut]{Kind: "probe", Name: "sleep"}

// SleepIn asks for a sleep in steps, with a checkpoint after each but the last.
type SleepIn struct {
	Steps int           `json:"steps"`
	Step  time.Duration `json:"step"`
	// Echo, if set, is copied to a new blob, to try the store in both directions.
	Echo task.Blob `json:"echo,omitzero"`
}

// SleepOut says how far a sleep has got.
type SleepOut struct {
	Steps int       `json:"steps"`
	Echo  task.Blob `json:"echo,omitzero"`
}
