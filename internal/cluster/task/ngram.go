package task

import "github.com/bayesq/bayesq/internal/ngram/estimate"

// Estimate is one task of any stage of n-gram training.
var Estimate = Type[EstimateIn, estimate.Outcome]{Kind: "ngram", Name: "estimate"}

// EstimateIn is a task, and the way to each of the user's files that it names:
// the whole file, or its consecutive blocks.
type EstimateIn struct {
	Task   estimate.Task       `json:"task"`
	Inputs map[string][]Source `json:"inputs,omitempty"`
}
