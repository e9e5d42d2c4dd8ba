// Package crossval is the kind of job that cross-validates a run exactly, by fitting its model again without
// some observations: each of those that importance sampling cannot leave out, or each of K folds.
package crossval

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/spec"
)

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{use.Handler()},
	Report:   describe,
}

const kindName = "mcmc-refit"

// PointsFile has a row for each observation that was left out.
const PointsFile = "points.parquet"

var use = fits.Use[heldOut, prediction]{Task: task.Type[fits.TaskIn, fits.TaskOut]{Kind: kindName, Name: "fits"}, Examine: predict}

// Spec holds the keys of a job of refits. The sampler's are those of the run.
type Spec struct {
	Run      string `key:"run,path,required" help:"The folder of a finished MCMC run."`
	Observed string `key:"observed" shown:"that of log_lik, or the only one" help:"The data variable whose observations are left out."`
	Folds    int    `key:"folds" min:"2" max:"100000" shown:"each observation whose Pareto k is too high" help:"Leave out each of so many folds."`
	By       string `key:"by" help:"With folds, a data variable whose groups are each left out whole."`
	ByRun    string `key:"by_run,path" shown:"run" help:"The run whose data have that variable."`
}

// Kind returns "mcmc-refit".
func (*Spec) Kind() string { return kindName }

// Check implements spec.Spec.
func (s *Spec) Check(j *spec.Job) error {
	if s.By != "" && s.Folds == 0 {
		return j.Errorf("by", "by says how to make folds, so it needs folds too")
	}
	return nil
}

// Result is what a job of refits adds to result.json.
type Result struct {
	// Converged reports that every refit has passed its check.
	Converged bool `json:"converged"`
	fits.Tally
	Failures []string `json:"failures,omitempty"`
	// Observations counts those that were left out and predicted. ELPD is the sum of their log densities, and
	// MCSE its Monte Carlo error.
	Observations int     `json:"observations"`
	ELPD         float64 `json:"elpd"`
	MCSE         float64 `json:"mcse"`
}

// Headline gives the outcome in a sentence.
func (r *Result) Headline() string {
	return fmt.Sprintf("%d refits predict the %d observations that they left out with a log density of %.2f ± %.2g.", r.Fits-r.Failed, r.Observations, r.ELPD, r.MCSE)
}
