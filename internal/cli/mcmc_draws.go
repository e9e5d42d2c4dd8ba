package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// openFit opens a run folder, or files of draws. The caller closes the fit.
func openFit(ctx context.Context, args []string, group string) (*fitted.Fit, error) {
	if namesRun(args) {
		return openFittedRun(ctx, args[0], group)
	}
	set, err := draws.OpenFiles(ctx, args...)
	if err != nil {
		return nil, err
	}
	return fitted.FromFiles(set), nil
}

func openFittedRun(ctx context.Context, location, group string) (*fitted.Fit, error) {
	r, err := openRunOrGroup(ctx, location, group)
	if err != nil {
		return nil, err
	}
	fit, err := fitted.FromRun(ctx, r)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return fit, nil
}

// withFit opens a run, or a group of it, for use, and afterwards says why the answer may be wrong.
func withFit(ctx context.Context, p *printer, location, group string, use func(*fitted.Fit) error) error {
	fit, err := openFittedRun(ctx, location, group)
	if err != nil {
		return err
	}
	defer fit.Close()
	if err = use(fit); err == nil {
		warnOfFit(p, location, fit)
	}
	return err
}

func warnOfFit(p *printer, location string, fit *fitted.Fit) {
	p.warnAll(slices.Concat(fit.Notes, fit.Warnings))
	if fit.PriorOnly {
		p.note("%s sampled the prior alone, so this is what the model expects before it sees the data.", location)
	}
	if fit.Approximation != nil {
		p.warn("%s is no Markov chain. %s", location, fit.Approximation.Headline(fit.Len()))
	} else if fit.Unconverged {
		p.warn("%s has not converged, so this may be wrong; bayesq mcmc summary says why.", location)
	}
}

// openExtended opens draws with the columns of some expressions, and names those. The caller closes the set.
func openExtended(ctx context.Context, p *printer, args, expressions []string) (set *draws.Set, names []string, err error) {
	fit, err := openFit(ctx, args, "")
	if err != nil {
		return nil, nil, err
	}
	for _, text := range expressions {
		more, err := fit.Extend(ctx, text)
		if err != nil {
			return nil, nil, errors.Join(err, fit.Close())
		}
		names = append(names, more...)
	}
	p.warnAll(fit.Warnings)
	return fit.Set, names, nil
}

func mcmcProbCommand(a *app) *cobra.Command {
	var group string
	cmd := a.printCommand(&cobra.Command{
		Use:   "prob RUN|FILE... CONDITION",
		Short: "Give the posterior probability of a condition",
		Long: "Give the share of the draws in which a Stan expression is true, with its Monte Carlo standard error.\n" +
			"The expression may use the stored variables, the data and Stan's functions.",
		Example: lines(runMCMCExample,
			"bayesq mcmc prob runs/eight-schools 'mu > 0'",
			"bayesq mcmc prob runs/eight-schools 'theta[1] == max(theta)'"),
		Args: cobra.MinimumNArgs(2),
	}, func(ctx context.Context, p *printer, args []string) error {
		if grouped, err := openGroups(ctx, args[:len(args)-1], group); err != nil {
			return err
		} else if grouped != nil && group == "" {
			return printGroupProbabilities(ctx, p, grouped, args[len(args)-1])
		}
		fit, err := openFit(ctx, args[:len(args)-1], group)
		if err != nil {
			return err
		}
		defer fit.Close()
		probability, mcse, err := fit.Probability(ctx, args[len(args)-1])
		if err != nil {
			return err
		}
		defer warnOfFit(p, args[0], fit)
		return p.record([]string{"probability", "mcse"}, []any{rounded{probability, "%.4f"}, rounded{mcse, "%.2g"}})
	})
	addGroupFlag(cmd, &group)
	return cmd
}

func mcmcPPCCommand(a *app) *cobra.Command {
	var observed, replicated, by, group string
	cmd := a.printCommand(&cobra.Command{
		Use:   "ppc RUN",
		Short: "Check the data against what the fitted model simulates",
		Long: "Set the mean, variance, minimum, maximum and skewness of the data against those of replicated data.\n" +
			"The replicates are the generated quantity NAME_rep or, without one, are simulated from the statement \"NAME ~ ...\".\n" +
			"After a run with prior_only, this is a prior predictive check.",
		Example: lines(runMCMCExample,
			"bayesq mcmc ppc runs/eight-schools --observed y"),
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		return withFit(ctx, p, args[0], group, func(fit *fitted.Fit) error {
			replicates, err := fit.Replicates(ctx, observed, replicated)
			if err != nil {
				return err
			}
			return printCheck(ctx, p, replicates, by)
		})
	})
	cmd.Flags().StringVar(&observed, "observed", "", "The data `VARIABLE` to check, if the model has several.")
	cmd.Flags().StringVar(&replicated, "replicated", "", "The `NAME` of the generated quantity that replicates it.")
	cmd.Flags().StringVar(&by, "by", "", "Check each group of this data `VARIABLE` alone.")
	addGroupFlag(cmd, &group)
	return cmd
}

func printCheck(ctx context.Context, p *printer, replicates *fitted.Replicates, by string) error {
	first := 0
	if by == "" {
		first = 1 // no column of groups
	}
	var rows [][]any
	surprise, err := replicates.Check(ctx, fitted.CheckOptions{By: by}, func(s fitted.Statistic, _ []float64) {
		rows = append(rows, []any{s.Group, s.Name, rounded{s.Observed, "%.4g"}, rounded{s.Low, "%.4g"}, rounded{s.Median, "%.4g"}, rounded{s.High, "%.4g"},
			rounded{s.Below, "%.3f"}, rounded{s.Above, "%.3f"}, s.Verdict()}[first:])
	})
	if err != nil {
		return err
	}
	if err := p.table([]string{"group", "statistic", "observed", "q2_5", "q50", "q97_5", "p_below", "p_above", "verdict"}[first:], rows); err != nil {
		return err
	}
	p.say("\nReplicates of %s are from: %s\np_below and p_above are the shares of them at or beyond the data; under %v is extreme.", replicates.Name, replicates.Source, fitted.ExtremeTail)
	p.say("%s", surprise)
	if replicates.Omitted != "" {
		p.warn("%s", replicates.Omitted)
	}
	return nil
}

func mcmcPredictCommand(a *app) *cobra.Command {
	var flags dataFlags
	var options fitted.PredictOptions
	var group string
	cmd := a.printCommand(&cobra.Command{
		Use:   "predict RUN --data FILE -o DIR",
		Short: "Predict for new data from the stored draws",
		Long: "Run the generated quantities on new data at each stored draw. A model without any has its observed variable simulated.\n" +
			"Variables that the new data lack keep their values from the fit.",
		Example: lines(runMCMCExample,
			`echo '{"sigma": [5, 5, 5, 5, 5, 5, 5, 5]}' > larger-trials.json`,
			"bayesq mcmc predict runs/eight-schools --data larger-trials.json -o predictions"),
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, p *printer, args []string) (err error) {
		if options.Files, options.Binding, err = flags.binding(); err != nil {
			return err
		}
		return withFit(ctx, p, args[0], group, func(fit *fitted.Fit) error {
			prediction, err := fit.Predict(ctx, options)
			if err != nil {
				return err
			}
			p.warnAll(prediction.Notes)
			if err := printBriefSummary(p, prediction.Rows); err != nil {
				return err
			}
			p.say("\nFiles in %s: %s, %s", options.Output, draws.PartName(sampling.DrawsStem, 0), sampling.SummaryFile)
			return nil
		})
	})
	flags.register(cmd)
	cmd.Flags().StringVarP(&options.Output, "out", "o", "", "The `DIR` for the predictions.")
	cmd.Flags().StringVar(&options.Observed, "observed", "", "Simulate this data `VARIABLE` from its statement, in place of the generated quantities.")
	addGroupFlag(cmd, &group)
	requireFlags(cmd, "data", "out")
	return cmd
}
