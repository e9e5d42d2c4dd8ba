// Package ngram is the kind of job that trains or mixes an n-gram model: its keys, its plan, its handler and its part of the report.
package ngram

import (
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/spec"
)

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{plan.Handle(estimateTask, estimateNGrams), plan.Handle(mixTask, mixModels), plan.Handle(arpaTask, writeARPAPiece)},
	Report:   describe,
}
