package ngram

import (
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
)

// estimateTask is one task of any stage of n-gram training.
var estimateTask = task.Type[estimateIn, estimate.Outcome]{Kind: "ngram", Name: "estimate"}

// estimateIn is a task, and the way to each of the user's files that it names:
// the whole file, or its consecutive blocks.
type estimateIn struct {
	Task   estimate.Task            `json:"task"`
	Inputs map[string][]task.Source `json:"inputs,omitempty"`
}
