// Package bo is the kind of job that searches for the best settings of a command: its plan, its handler and its part of the report.
package bo

import (
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/spec"
)

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(study.Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{plan.Handle(trialTask, runTrial)},
	Report:   describe,
}
