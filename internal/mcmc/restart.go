package mcmc

import (
	"context"
	"fmt"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// mostRestarts is how often the chains start again. Each time halves the step size, and so doubles the cost.
const mostRestarts = 2

// restartIfDivergent drops the draws so far if too many have diverged and more careful chains may do better,
// and reports whether it did. All the chains start again: to keep those that happened not to diverge
// would be to keep those that stayed away from the trouble.
func (r *mcmcRun) restartIfDivergent(ctx context.Context) (bool, error) {
	_, canImprove := r.start(1).Options.Careful()
	if !canImprove || !r.mayRestart || len(r.draws.Restarts) == mostRestarts || len(r.failed) > 0 {
		return false, nil
	}
	divergences, often, err := r.draws.EverDivergedTooOften(ctx)
	if !often || err != nil {
		return false, err
	}
	restart := sampling.Restart{Draws: r.draws.Len(), Divergences: divergences}
	for _, chain := range r.draws.Chains {
		restart.GradientEvaluations += r.evaluationsOf(chain)
	}
	if _, err := plan.Decide(ctx, r.host, draws.RestartName(len(r.draws.Restarts)+1), func() (sampling.Restart, error) { return restart, nil }); err != nil {
		return false, err
	}
	r.draws.ReadHistories(r.host.Journal)
	r.host.Show(progress.Note(fmt.Sprintf("%d of %d draws diverged; starting again with a new warm-up and shorter steps.", divergences, restart.Draws)))
	return true, nil
}

// carefulStart returns how a chain starts after the restarts so far.
func (r *mcmcRun) carefulStart(chain int) sampling.Start {
	start := r.start(chain)
	for range r.draws.Restarts {
		start.Options, _ = start.Options.Careful()
	}
	return start
}
