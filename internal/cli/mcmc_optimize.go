package cli

import (
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/spec"
)

func mcmcOptimizeCommand(a *app) *cobra.Command {
	cmd := a.jobCommand(new(sampling.Spec), &cobra.Command{
		Use:   "optimize MODEL.stan",
		Short: "Find the mode of a Stan program, from several starts",
		Long: "Find the highest density by L-BFGS. Without --jacobian that is the penalised maximum likelihood estimate.\n" +
			"The exit code is 3 if no climb came to rest.",
		Example: lines("bayesq init mcmc example",
			"bayesq mcmc optimize example/eight-schools.stan --data example/eight-schools.json --jacobian --seed 1 -o runs/mode"),
		Args: cobra.ExactArgs(1),
	}, func(_ *cobra.Command, args []string) ([]spec.Setting, error) {
		return []spec.Setting{{Key: "model", Value: args[0], From: "MODEL.stan"}, {Key: "sampler", Value: sampling.Optimize}}, nil
	})
	for _, name := range []string{
		"chains", "draws", "warmup", "thin", "threads", "stream", "sampler", "ladders", "metric", "metric-file", "target-accept", "max-depth",
		"step-size", "steps", "proposals", "unweighted", "max-rhat", "min-ess", "max-draws", "checkpoint-every",
	} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

// printApproximate shows people a summary without the columns that only a Markov chain has.
func printApproximate(p *printer, rows []draws.Row, level float64) error {
	const located = 6 // the name, the mean, the sd and the quantiles
	header := append(draws.SummaryHeader(level)[:located], "verdict")
	isMode := !slices.ContainsFunc(rows, func(r draws.Row) bool { return !math.IsNaN(r.SD) })
	if isMode {
		header = []string{"variable", "estimate"}
	}
	table := make([][]any, len(rows))
	for i, row := range rows {
		table[i] = []any{row.Title()}
		if isMode {
			table[i] = append(table[i], rounded{row.Mean, "%.6g"})
			continue
		}
		for _, x := range row.Numbers()[:located-1] {
			table[i] = append(table[i], rounded{x, estimateFormat(row)})
		}
		table[i] = append(table[i], string(row.Verdict))
	}
	return p.table(header, table)
}
