package worker

import (
	"context"

	"github.com/bayesq/bayesq/internal/task"
)

func countExamples(_ context.Context, a *attempt, in task.ExamplesIn) (task.Blob, error) {
	data, err := a.read(in.Shard)
	if err != nil {
		return task.Blob{}, err
	}
	examples, err := in.Schema.ReadShard(data)
	if err != nil {
		return task.Blob{}, err
	}
	counts, err := examples.Count().MarshalBinary()
	if err != nil {
		return task.Blob{}, err
	}
	return a.put("counts", counts)
}
