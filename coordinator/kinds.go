package coordinator

import (
	"context"
	"fmt"

	"github.com/bayesq/bayesq/internal/job"
)

// A plan is a job whose input has been read and checked.
type plan interface {
	// run does the job, and returns a struct to merge into result.json. It is
	// called again when the job resumes and after it returns a *store.DamageError;
	// the tasks that are done then return at once.
	run(ctx context.Context, s *session) (details any, err error)
	// outputs names the files that only this kind writes, so that none of the user's is replaced.
	outputs() []string
	// partial writes what is readable after an interruption or a failure.
	partial(ctx context.Context, s *session) (details any, err error)
}

// prepare reads and checks a job's input. Any error from it is bad input.
func prepare(ctx context.Context, su *setup) (plan, error) {
	switch spec := su.job.Spec.(type) {
	case *job.MCMC:
		return prepareMCMC(ctx, su, spec)
	case *job.NGram:
		return prepareNGram(ctx, su, spec)
	case *job.BO:
		return prepareBO(ctx, su, spec)
	case *job.NaiveBayes:
		return prepareNaiveBayes(ctx, su, spec)
	case *job.Probe:
		return prepareProbe(ctx, su, spec)
	default:
		return nil, fmt.Errorf("cannot run a job of kind %s", spec.Kind())
	}
}
