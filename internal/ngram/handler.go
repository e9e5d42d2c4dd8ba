package ngram

import (
	"context"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/shards"
	"github.com/bayesq/bayesq/pkg/ngram"
)

func estimateNGrams(ctx context.Context, a plan.Attempt, in estimateIn) (estimate.Outcome, error) {
	// A task that needs more than a slot's share waits for others, so that many cores do not overrun a small budget.
	memory, release, err := a.Reserve(ctx, max(a.Slot().Memory, in.Task.MinMemory()))
	if err != nil {
		return estimate.Outcome{}, err
	}
	defer release()

	var subwords *ngram.Subwords
	if !in.Subwords.IsZero() {
		if subwords, err = plan.Cached(a, "subwords", func() (*ngram.Subwords, error) { return shards.FetchSubwords(a, in.Subwords) }); err != nil {
			return estimate.Outcome{}, err
		}
	}
	var writers []plan.BlobWriter
	defer func() {
		for _, w := range writers {
			w.Abort()
		}
	}()
	return estimate.Env{
		Create: func(label string) (estimate.BlobWriter, error) {
			w, err := a.Create(label)
			if err == nil {
				writers = append(writers, w)
			}
			return w, err
		},
		Open:      a.Open,
		OpenInput: func(name string) (store.File, error) { return in.Inputs.Open(a, name), nil },
		Advance:   a.Advance,
		TempDir:   a.TempDir,
		Subwords:  subwords,
		Memory:    memory,
	}.Run(ctx, in.Task)
}
