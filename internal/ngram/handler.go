package ngram

import (
	"context"
	"math"

	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/shards"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// reserve returns the bytes that a task's data may take: its slot's share, or what it needs if the worker has that.
// Then it waits for other tasks, so that many cores do not overrun a small budget.
func reserve(ctx context.Context, a plan.Attempt, need int64) (bytes int64, release func(), _ error) {
	slot := a.Slot()
	share := machine.TaskShare(slot.WorkerMemory)
	withOverhead := int64(math.Ceil(float64(min(need, slot.WorkerMemory)) / share))
	reserved, release, err := a.Reserve(ctx, max(slot.Memory, withOverhead))
	return int64(math.Ceil(float64(reserved) * share)), release, err
}

func estimateNGrams(ctx context.Context, a plan.Attempt, in estimateIn) (estimate.Outcome, error) {
	memory, release, err := reserve(ctx, a, in.Task.MinMemory())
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
	// The pack stays open, or a block of it would be fetched again after each large file among the small ones.
	pack := in.Inputs.Open(a, corpus.PackName)
	defer pack.Close()
	return estimate.Env{
		Create: func(label string) (estimate.BlobWriter, error) {
			w, err := a.Create(label)
			if err == nil {
				writers = append(writers, w)
			}
			return w, err
		},
		Open: a.Open,
		OpenInput: func(name string) (store.File, error) {
			if name == corpus.PackName {
				return store.LeftOpen(pack), nil
			}
			return in.Inputs.Open(a, name), nil
		},
		Advance:  a.Advance,
		TempDir:  a.TempDir,
		Subwords: subwords,
		Memory:   memory,
	}.Run(ctx, in.Task)
}
