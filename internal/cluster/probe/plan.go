package probe

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/store"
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
	checks, checking := errgroup.WithContext(ctx)
	checks.SetLimit(min(store.Overlap, 1+64<<20/max(p.Bytes, 1))) // each holds its bytes in memory
	for i := 0; i < len(outs) && p.Bytes > 0; i++ {
		checks.Go(func() error {
			got, err := s.Read(checking, outs[i].Echo)
			if err == nil && !bytes.Equal(got, sent) {
				return fmt.Errorf("task %d sent back other bytes than it was given", i)
			}
			return err
		})
	}
	if err := checks.Wait(); err != nil {
		return plan.Outcome{}, err
	}
	return plan.Outcome{Details: measure(s.Journal.Timeline())}, nil
}

func (probePlan) Outputs() []string { return nil }

func (probePlan) Partial(_ context.Context, s *plan.Run) (any, error) {
	return measure(s.Journal.Timeline()), nil
}
