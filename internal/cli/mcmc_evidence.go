package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/mcmc/fitted"
)

func mcmcEvidenceCommand(a *app) *cobra.Command {
	return a.printCommand(&cobra.Command{
		Use:   "evidence RUN...",
		Short: "Give each model's marginal likelihood, and its probability among the others",
		Long: "Estimate the log marginal likelihood by bridge sampling, with all constants, and with the prior normalised over the declared bounds.\n" +
			"probability is that of each model among those given, at equal prior odds. An improper prior is refused.\n" +
			"The exit code is 3 if an estimate is too rough to use.",
		Example: lines(runMCMCExample,
			"sed 's/cauchy(0, 5)/normal(0, 1)/' example/eight-schools.stan > example/alike.stan",
			"bayesq mcmc sample example/alike.stan --data example/eight-schools.json --seed 1",
			"bayesq mcmc evidence runs/eight-schools runs/alike"),
		Args: cobra.MinimumNArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		var fits []*fitted.Fit
		for _, location := range args {
			fit, err := openFittedRun(ctx, location, "")
			if err != nil {
				return err
			}
			defer fit.Close()
			fits = append(fits, fit)
		}
		all, err := fitted.Weigh(ctx, fits)
		if err != nil {
			return err
		}
		err = printEvidence(p, all)
		for _, fit := range fits {
			p.warnAll(fit.Warnings)
		}
		return err
	})
}

func printEvidence(p *printer, all []fitted.Evidence) error {
	rows := make([][]any, len(all))
	for i, e := range all {
		rows[i] = []any{e.Run, rounded{e.Log, "%.3f"}, rounded{e.SE, "%.2g"}, rounded{e.Probability, "%.3g"}}
	}
	err := p.table([]string{"run", "log_evidence", "se", "probability"}, rows)
	if err != nil {
		return err
	}
	p.say("\nHigher is better. probability is among these runs, at equal prior odds, and depends on how wide each model's priors are.")
	for _, e := range all {
		p.say("The likelihood of %s is from: %s", e.Run, e.Source)
	}
	for _, e := range all {
		if !e.Reliable() {
			p.warn("The evidence of %s is too rough to use, and may be off by more than its se. Try more draws, or bayesq mcmc compare.", e.Run)
			err = errFellShort
		}
	}
	return err
}
