package worker

import (
	"context"

	"github.com/bayesq/bayesq/internal/naive"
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
	out, err := a.create("counts")
	if err != nil {
		return task.Blob{}, err
	}
	defer out.Abort()
	model := naive.Model{Schema: in.Schema, Counts: examples.Count()}
	if err := model.Write(out); err != nil {
		return task.Blob{}, err
	}
	return out.Commit()
}
