package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/mcmc/crossval"
	"github.com/bayesq/bayesq/internal/mcmc/fitted"
	"github.com/bayesq/bayesq/internal/spec"
	public "github.com/bayesq/bayesq/job"
)

func refitUI() kindUI { return kindUI{kind: crossval.Kind.Name(), summarize: summarizeRefits} }

func summarizeRefits(ctx context.Context, p *printer, f *run.Folder) error {
	var result crossval.Result
	if _, err := f.Result(ctx, &result); err != nil {
		return err
	}
	p.say("%s", result.Headline())
	p.warnAll(result.Failures)
	p.files(f, crossval.PointsFile)
	return nil
}

func mcmcCompareCommand(a *app) *cobra.Command {
	var (
		wanted                   crossval.Spec
		pointwise, refit, detach bool
		runRefits                crossval.Runner
	)
	cmd := a.printCommand(&cobra.Command{
		Use:   "compare RUN...",
		Short: "Rank models by how well they predict left-out observations",
		Long: "Estimate leave-one-out cross-validation by Pareto-smoothed importance sampling (PSIS-LOO). A higher elpd_loo is better.\n" +
			"The log likelihood is the generated quantity log_lik or, without one, comes from the statement \"NAME ~ ...\".\n" +
			"--refit and --folds fit the models again without some observations, and keep those fits in RUN/refits.\n" +
			"With --nats and --detach the cluster takes those jobs; the same command without --detach then fetches and compares.",
		Example: lines(runMCMCExample,
			"sed 's/cauchy(0, 5)/normal(0, 1)/' example/eight-schools.stan > example/alike.stan",
			"bayesq mcmc sample example/alike.stan --data example/eight-schools.json --seed 1",
			"bayesq mcmc compare runs/eight-schools runs/alike --refit"),
		Args: cobra.MinimumNArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		switch {
		case wanted.Folds == 1 || wanted.Folds < 0:
			return badinput.Errorf("--folds must be at least 2, such as 10; got %d", wanted.Folds)
		case refit && wanted.Folds > 0:
			return badinput.Errorf("--folds refits for every observation, so it leaves --refit nothing to do; give one of them")
		case wanted.By != "" && wanted.Folds == 0:
			return badinput.Errorf("--by says how to make folds; add --folds K")
		case detach && !refit && wanted.Folds == 0:
			return badinput.Errorf("--detach hands refits to a cluster, and a plain comparison makes none; add --refit or --folds K")
		case !refit && wanted.Folds == 0:
			return compareByImportance(ctx, p, args, wanted.Observed, pointwise)
		}
		c, err := crossval.Compare(ctx, args, wanted, runRefits)
		if err != nil {
			return err
		}
		if c.Detached != nil {
			return a.printDetachedRefits(p, c.Detached)
		}
		if err := printComparison(p, c.Models, comparison{pointwise, true, wanted.Folds > 0}); err != nil || c.Failures == nil {
			return err
		}
		p.warnAll(c.Failures)
		return errFellShort
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&wanted.Observed, "observed", "", "Take the log likelihood from the statement of this data `VARIABLE`, and not from log_lik.")
	flags.BoolVar(&pointwise, "pointwise", false, "Print a row for each observation.")
	flags.BoolVar(&refit, "refit", false, "Fit again without each observation whose Pareto k is too high.")
	flags.IntVar(&wanted.Folds, "folds", 0, "Cross-validate over `K` folds, with a fit for each.")
	flags.StringVar(&wanted.By, "by", "", "With --folds, leave each group of this data `VARIABLE` out whole.")
	runRefits = a.refitRunner(cmd, &detach)
	flags.BoolVar(&detach, "detach", false, "Hand the refits to the cluster, print the id of each run's job and exit. The same command without this fetches them.")
	return cmd
}

// refitRunner gives cmd the flags that say where jobs run, and returns what runs refits there.
func (a *app) refitRunner(cmd *cobra.Command, detach *bool) crossval.Runner {
	quiet := cmd.Flags().BoolP("quiet", "q", false, "Show no progress.")
	place := a.addPlaceFlags(cmd)
	return func(ctx context.Context, keys crossval.Spec, out string, force bool) (string, error) {
		settings := []spec.Setting{{Key: "run", Value: keys.Run}, {Key: "observed", Value: keys.Observed}, {Key: "by", Value: keys.By}, {Key: "by_run", Value: keys.ByRun}}
		if keys.Folds > 0 {
			settings = append(settings, spec.Setting{Key: "folds", Value: fmt.Sprint(keys.Folds), From: "--folds"})
		}
		j, err := kinds.New(keys.Kind(), slices.DeleteFunc(settings, func(s spec.Setting) bool { return s.Value == "" })...)
		if err != nil {
			return "", err
		}
		display := progress.NewDisplay(a.stderr, *quiet)
		defer display.Close()
		options := coordinator.Options{Out: out, Force: force, Detach: *detach, Progress: display}
		restore, err := place(&options)
		if err != nil {
			return "", err
		}
		defer restore()
		result, err := coordinator.Run(ctx, (*public.Job)(j.Opaque()), options)
		if result.Detached != "" && ctx.Err() != nil {
			fmt.Fprintf(display, "The cluster goes on with job %s to its end. To fetch it:\n  %s\n", result.Detached, a.resumeCommand())
		}
		return result.Detached, err
	}
}

// printDetachedRefits puts the ids alone on standard output, for scripts.
func (a *app) printDetachedRefits(p *printer, jobs []crossval.Detached) error {
	fmt.Fprintf(a.stderr, "The cluster has the refits; `bayesq jobs list` shows their progress. To wait for them and compare:\n  %s\n", a.resumeCommand())
	if p.isJSON() {
		return p.json(jobs)
	}
	for _, job := range jobs {
		if _, err := fmt.Fprintln(p.out, job.ID); err != nil {
			return err
		}
	}
	return nil
}

func compareByImportance(ctx context.Context, p *printer, locations []string, observed string, pointwise bool) error {
	models := make([]*fitted.LOO, len(locations))
	for i, location := range locations {
		if err := withFit(ctx, p, location, "", func(fit *fitted.Fit) (err error) {
			if models[i], err = fit.LOO(ctx, observed); err != nil {
				return fmt.Errorf("%s: %w", location, err)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	if err := fitted.Rank(models); err != nil {
		return err
	}
	return printComparison(p, models, comparison{pointwise: pointwise})
}

// A comparison says which columns to print.
type comparison struct{ pointwise, refitted, folded bool }

// estimate returns the name of a column that depends on how observations were left out.
func (c comparison) estimate(stem string) string {
	if c.folded {
		return stem + "_kfold"
	}
	return stem + "_loo"
}

// choose returns those of a row's parts that the comparison has: all, those of importance sampling, and those of refits.
func choose[T any](c comparison, all, importance, refits []T) []T {
	if !c.folded {
		all = append(all, importance...)
	}
	if c.refitted {
		all = append(all, refits...)
	}
	return all
}

func printComparison(p *printer, models []*fitted.LOO, c comparison) error {
	if c.pointwise {
		return printPoints(p, models, c)
	}
	rows := make([][]any, len(models))
	for i, m := range models {
		rows[i] = choose(c,
			[]any{m.Run, rounded{m.ELPD, "%.1f"}, rounded{m.SE, "%.1f"}, rounded{m.Difference, "%.1f"}, rounded{m.DifferenceSE, "%.1f"}, rounded{m.Penalty, "%.1f"}},
			[]any{rounded{m.MaxK, "%.2f"}, len(m.Unreliable)}, []any{m.Refits, rounded{m.RefitMCSE, "%.2g"}})
	}
	header := choose(c, []string{"run", c.estimate("elpd"), "se", "elpd_diff", "se_diff", c.estimate("p")}, []string{"max_pareto_k", "unreliable"}, []string{"refits", "mcse"})
	if err := p.table(header, rows); err != nil {
		return err
	}
	p.say("\nHigher is better, over %d observations. A difference under 4, or under twice se_diff, says little.", len(models[0].Points))
	for _, m := range models {
		p.say("The likelihood of %s is from: %s", m.Run, m.Source)
	}
	for _, m := range models {
		if warning := m.Warning(); warning != "" && !c.refitted {
			p.warn("%s", warning)
		}
	}
	return nil
}

func printPoints(p *printer, models []*fitted.LOO, c comparison) error {
	w := p.stream(choose(c, []string{"run", "observation", c.estimate("elpd"), c.estimate("p")}, []string{"pareto_k"}, []string{"refitted", "mcse"})...)
	for _, m := range models {
		for _, point := range m.Points {
			refit := []any{false, nil}
			if point.Refit != nil {
				refit = []any{true, rounded{point.Refit.MCSE, "%.2g"}}
			}
			cells := []any{m.Run, point.Name, rounded{point.ELPD, "%.2f"}, rounded{point.Penalty, "%.2f"}}
			if err := w.row(choose(c, cells, []any{rounded{point.K, "%.2f"}}, refit)...); err != nil {
				return err
			}
		}
	}
	return w.close()
}
