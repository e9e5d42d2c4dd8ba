// Package kinds is the one table of the kinds of job, and the only way to them from a coordinator or a worker.
package kinds

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/bayes"
	"github.com/bayesq/bayesq/internal/bo"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/mcmc/calibrate"
	"github.com/bayesq/bayesq/internal/mcmc/crossval"
	"github.com/bayesq/bayesq/internal/mcmc/groups"
	"github.com/bayesq/bayesq/internal/ngram"
	"github.com/bayesq/bayesq/internal/ngram/filter"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/spec"
)

// All lists the kinds, in the order in which help shows them.
var All = []plan.Kind{
	groups.Kind,
	calibrate.Kind,
	crossval.Kind,
	ngram.Kind,
	filter.Kind,
	bo.Kind,
	bayes.Kind,
	probe.Kind,
}

// Names returns the name of each kind.
func Names() (names []string) {
	for _, kind := range All {
		names = append(names, kind.Name())
	}
	return names
}

// Specs returns the keys of each kind, with no values.
func Specs() (specs []spec.Spec) {
	for _, kind := range All {
		specs = append(specs, kind.NewSpec())
	}
	return specs
}

// Named returns a kind.
func Named(name string) (plan.Kind, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return plan.Kind{}, badinput.Errorf("this bayesq knows no job of kind %q; use a newer release", name)
	}
	return All[i], nil
}

// Load reads and checks a job file of any kind.
func Load(path string, settings ...spec.Setting) (*spec.Job, error) {
	return spec.Load(Specs(), path, settings...)
}

// New makes and checks a job that has no file.
func New(kind string, settings ...spec.Setting) (*spec.Job, error) {
	return spec.New(Specs(), kind, settings...)
}

// Describe adds to a page what the run's own kind has to say.
func Describe(ctx context.Context, page *report.Page, src report.Source) error {
	kind, err := Named(src.Result.Kind)
	if err != nil || kind.Report == nil {
		return err
	}
	return kind.Report(ctx, page, src)
}
