package task

import "github.com/bayesq/bayesq/internal/bayes/naive"

// CountExamples counts one shard of a labelled table. Its outcome is what
// bayes.Counts.Encode returns.
var CountExamples = Type[ExamplesIn, Blob]{Kind: "naive-bayes", Name: "count"}

// ExamplesIn is a shard, as naive.Examples.WriteShard wrote it.
type ExamplesIn struct {
	Schema naive.Schema `json:"schema"`
	Shard  Blob         `json:"shard"`
}
