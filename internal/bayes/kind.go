// Package bayes is the kind of job that trains a naive Bayes classifier, and the report of exact updates.
package bayes

import (
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/spec"
)

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{plan.Handle(countTask, countExamples)},
	Report:   describe,
}
