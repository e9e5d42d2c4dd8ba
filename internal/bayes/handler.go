package bayes

import (
	"context"

	"github.com/bayesq/bayesq/internal/bayes/naive"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

func countExamples(_ context.Context, a plan.Attempt, in examplesIn) (task.Blob, error) {
	shard, err := a.Open(in.Shard)
	if err != nil {
		return task.Blob{}, err
	}
	defer shard.Close()
	counts, err := in.Schema.CountShard(shard)
	if err != nil {
		return task.Blob{}, err
	}
	data, err := counts.Encode()
	if err != nil {
		return task.Blob{}, err
	}
	return a.Put("counts", data)
}

// countTask counts one shard of a labelled table. Its outcome is what
// bayes.Counts.Encode returns.
var countTask = task.Type[examplesIn, task.Blob]{Kind: "naive-bayes", Name: "count"}

// examplesIn is a shard, as naive.Examples.WriteShard wrote it.
type examplesIn struct {
	Schema naive.Schema `json:"schema"`
	Shard  task.Blob    `json:"shard"`
}
