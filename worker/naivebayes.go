package worker

import (
	"context"

	"github.com/bayesq/bayesq/internal/cluster/task"
)

func countExamples(_ context.Context, a *attempt, in task.ExamplesIn) (task.Blob, error) {
	shard, err := a.open(in.Shard)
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
	return a.put("counts", data)
}
