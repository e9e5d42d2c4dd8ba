// Package calibrate is the kind of job that checks a Stan program by simulation-based calibration (Talts,
// Betancourt, Simpson, Vehtari and Gelman 2018; Modrák and others 2023).
//
// It draws true values from the prior and data given those, fits the model, and ranks each true value among
// the draws. If the model is the one that made the data and is sampled rightly, the ranks are uniform.
package calibrate

import (
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/spec"
)

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{use.Handler()},
	Report:   describe,
}

const kindName = "mcmc-calibrate"

// RanksFile has a row for each variable of each fit.
const RanksFile = "ranks.parquet"

var use = fits.Use[truth, []rank]{Task: task.Type[fits.TaskIn, fits.TaskOut]{Kind: kindName, Name: "fits"}, Examine: rankTruth}

// Spec holds the keys of a calibration. Those of the sampler apply to each of its fits.
type Spec struct {
	sampling.Spec
	Fits      int    `key:"fits" default:"500" min:"20" max:"20000" help:"The number of data sets to simulate and fit."`
	Generator string `key:"generator,path" shown:"the model itself" help:"A Stan program whose generated quantities give the true values and the data, by name."`

	// These hide the keys of the sampler that a calibration has no use for.
	By, PriorOnly, SaveWarmup, MetricFile struct{}
}

// Kind returns "mcmc-calibrate".
func (*Spec) Kind() string { return kindName }

// Check implements spec.Spec.
func (s *Spec) Check(j *spec.Job) error {
	if err := s.Spec.Check(j); err != nil {
		return err
	}
	if stored := s.Chains * draws.Thinned(s.Draws, s.Thin); stored < 2*maxRank {
		return j.Errorf("draws", "each fit would keep %d draws, and calibration needs at least %d to rank among", stored, 2*maxRank)
	}
	if j.Origin().Path == "" { // the model's own name is that of its ordinary run
		j.Name += "-calibration"
	}
	return nil
}
