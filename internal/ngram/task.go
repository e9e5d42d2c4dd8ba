package ngram

import (
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/shards"
)

// estimateTask is one task of any stage of n-gram training.
var estimateTask = task.Type[estimateIn, estimate.Outcome]{Kind: "ngram", Name: "estimate"}

// estimateIn is a task, and the way to the files that it names.
type estimateIn struct {
	Task     estimate.Task  `json:"task"`
	Inputs   shards.Sources `json:"inputs,omitempty"`
	Subwords task.Blob      `json:"subwords,omitzero"`
}
