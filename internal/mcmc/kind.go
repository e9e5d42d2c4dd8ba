// Package mcmc is the kind of job that samples a Stan program: its plan, its handler and its part of the report.
package mcmc

import (
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/spec"
)

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(sampling.Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{plan.Handle(sampling.Sample, sampleChain), plan.Handle(sampling.Search, search), plan.Handle(sampling.Explore, explore)},
	Report:   describe,
}
