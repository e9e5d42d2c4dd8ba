package coordinator

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/job"
)

type probePlan struct{ *job.Probe }

func prepareProbe(_ context.Context, su *setup, spec *job.Probe) (plan, error) {
	su.storeBytes = int64(spec.Bytes) * int64(spec.Tasks+1)
	return probePlan{spec}, nil
}

func (p probePlan) run(ctx context.Context, s *session) (_ any, err error) {
	steps := p.Checkpoints + 1
	in := task.SleepIn{Steps: steps, Step: p.Sleep / time.Duration(steps)}
	sent := make([]byte, p.Bytes)
	if p.Bytes > 0 {
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		if in.Echo, err = s.upload(ctx, "echo", sent); err != nil {
			return nil, err
		}
	}
	outs, err := runAll(ctx, s, task.Sleep, stage{name: "sleep", title: "Sleeping"}, slices.Repeat([]task.SleepIn{in}, p.Tasks))
	if err != nil {
		return nil, err
	}
	for i, out := range outs {
		if p.Bytes == 0 {
			break
		}
		if got, err := s.read(ctx, out.Echo); err != nil {
			return nil, err
		} else if !bytes.Equal(got, sent) {
			return nil, fmt.Errorf("task %d sent back other bytes than it was given", i)
		}
	}
	return p.partial(ctx, s)
}

func (probePlan) outputs() []string { return nil }

func (probePlan) partial(_ context.Context, s *session) (any, error) {
	return run.MeasureProbe(s.journal.Timeline()), nil
}
