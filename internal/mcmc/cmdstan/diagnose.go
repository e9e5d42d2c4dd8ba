package cmdstan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
)

// diagnose judges all the chains of a fit together. Scripts look for CmdStan's words for each check that passes.
func (h Host) diagnose(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return errors.New("diagnose takes the CSV files of a fit")
	}
	set, err := draws.OpenFiles(ctx, paths...)
	if err != nil {
		return err
	}
	defer set.Close()
	criteria := draws.Criteria{MaxRHat: sampling.DefaultMaxRHat, MinESS: float64(sampling.ESSPerChain * len(set.Chains))}
	rows, err := set.Summarize(ctx, set.Where(func(c draws.Column) bool { return c.Role != draws.Sampler }), draws.SummaryOptions{Criteria: criteria, Level: draws.DefaultLevel, Memory: scanMemory})
	if err != nil {
		return err
	}
	d, err := set.Diagnose(ctx, rows, criteria)
	if err != nil {
		return err
	}
	deep, lowEnergy := 0, false
	for _, chain := range d.Chains {
		deep, lowEnergy = deep+chain.MaxDepthHits, lowEnergy || chain.EBFMI < draws.LeastEBFMI
	}
	share := func(n int) string {
		return fmt.Sprintf("%d of %d (%.2f%%) transitions", n, set.Len(), 100*float64(n)/float64(set.Len()))
	}
	problems := len(d.Failures)+len(d.Warnings) > 0 || d.Approximation != nil
	for _, check := range []struct {
		failed    bool
		good, bad string
	}{
		{deep > 0, "Treedepth satisfactory for all transitions.", fmt.Sprintf("%s hit the maximum treedepth limit of %d.", share(deep), set.MaxDepth)},
		{d.Divergences > 0, "No divergent transitions found.", share(d.Divergences) + " ended with a divergence."},
		{lowEnergy, "E-BFMI satisfactory.", "The E-BFMI is below the nominal threshold."},
		{min(d.MinESSBulk, d.MinESSTail) < criteria.MinESS, "Rank-normalized split effective sample size satisfactory for all parameters.", "Some parameters have too small an effective sample size."},
		{d.MaxRHat > criteria.MaxRHat, "Rank-normalized split R-hat values satisfactory for all parameters.", "Some parameters have too large an R-hat."},
	} {
		if check.failed {
			problems = true
			fmt.Fprintln(h.Stdout, check.bad)
		} else if d.Approximation == nil {
			fmt.Fprintln(h.Stdout, check.good)
		}
	}
	fmt.Fprintln(h.Stdout, "\nbayesq:", stancsv.Plain(draws.Headline(d.Result())))
	for _, text := range slices.Concat(set.Notes, d.Failures, d.Warnings) {
		fmt.Fprintln(h.Stdout, inClientsWords.Replace(text))
	}
	if problems {
		fmt.Fprintln(h.Stdout, "\nProcessing complete.")
	} else {
		fmt.Fprintln(h.Stdout, "\nProcessing complete, no problems detected.")
	}
	return nil
}
