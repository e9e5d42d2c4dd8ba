// Package probe is the kind of job whose tasks only sleep. It tries a cluster, and is the smallest example of a kind.
package probe

import (
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/spec"
)

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{plan.Handle(Sleep, sleep)},
}
