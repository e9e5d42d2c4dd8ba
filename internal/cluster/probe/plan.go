package probe

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
)

type probePlan struct{ *Spec }

func prepare(_ context.Context, su *plan.Setup) (plan.Plan, error) {
	spec := su.Job.Spec.(*Spec)
	su.StoreBytes = int64(spec.Bytes) * int64(spec.Tasks+1)
	return probePlan{spec}, nil
}

func (p probePlan) Run(ctx context.Context, s *plan.Run) (plan.Outcome, error) {
	steps := p.Checkpoints + 1
	in := SleepIn{Steps: steps, Step: p.Sleep / time.Duration(steps)}
	sent := make([]byte, p.Bytes)
	if p.Bytes > 0 {
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		var err error
		if in.Echo, err = s.Upload(ctx, "echo", sent); err != nil {
			return plan.Outcome{}, err
		}
	}
	outs, err := plan.RunAll(ctx, s, Sleep, plan.Stage{Name: "sleep", Title: "Sleeping"}, slices.Repeat([]SleepIn{in}, p.Tasks))
	if err != nil {
		return plan.Outcome{}, err
	}
	for i, out := range outs {
		if p.Bytes == 0 {
			break
		}
		if got, err := s.Read(ctx, out.Echo); err != nil {
			return plan.Outcome{}, err
		} else if !bytes.Equal(got, sent) {
			return plan.Outcome{}, fmt.Errorf("task %d sent back other bytes than it was given", i)
		}
	}
	return plan.Outcome{Details: measure(s.Journal.Timeline())}, nil
}

func (probePlan) Outputs() []string { return nil }

func (probePlan) Partial(_ context.Context, s *plan.Run) (any, error) {
	return measure(s.Journal.Timeline()), nil
}
