package cli

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/bayes/exact"
)

// A numberList is a flag such as 1,0.5. Given again, it grows.
type numberList []float64

func (*numberList) String() string { return "" }
func (*numberList) Type() string   { return "numbers" }

func (l *numberList) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		x, ok := parseProportion(strings.TrimSpace(item))
		if !ok {
			return fmt.Errorf("%q is not a number", item)
		}
		if len(item) > 1 && item[0] == '0' && unicode.IsDigit(rune(item[1])) {
			return errors.New("commas separate numbers here, so write a thousand as 1000")
		}
		*l = append(*l, x)
	}
	return nil
}

const perGroup = " Several, such as 12,15, are groups A, B and so on."

func betaBinomialCommand(a *app) *cobra.Command {
	const totalFlags = "--successes and --trials"
	var successes, trials []float64
	cmd, columns := conjugateModel{
		family: exact.Binomial, totalFlags: totalFlags,
		priorHelp: "ALPHA,BETA of a beta distribution. The default, 1,1, is flat.",
		totals: func() (*exact.Observations, error) {
			return exact.FromCounts(exact.Binomial, successes, trials, totalFlags)
		},
	}.command(a, &cobra.Command{
		Use:   "beta-binomial",
		Short: "A proportion, from successes in trials",
		Example: lines("bayesq bayes conjugate beta-binomial --prior 1,1 --successes 67 --trials 100",
			"bayesq bayes conjugate beta-binomial --successes 48,71 --trials 1000,1000"),
	})
	cmd.Flags().Var((*numberList)(&successes), "successes", "The number of successes."+perGroup)
	cmd.Flags().Var((*numberList)(&trials), "trials", "The number of trials.")
	cmd.Flags().StringVar(&columns.Success, "success", "", "The `VALUE` in --column that is a success, unless it is 1, true or yes.")
	cmd.Flags().StringVar(&columns.Size, "trials-column", "", "The `COLUMN` with each row's trials, if --column counts successes.")
	return cmd
}

func gammaPoissonCommand(a *app) *cobra.Command {
	const totalFlags = "--events and --exposure"
	var events, exposure []float64
	cmd, columns := conjugateModel{
		family: exact.Poisson, totalFlags: totalFlags,
		priorHelp: "SHAPE,RATE of a gamma distribution: worth SHAPE events over an exposure of RATE.",
		totals: func() (*exact.Observations, error) {
			return exact.FromCounts(exact.Poisson, events, exposure, totalFlags)
		},
	}.command(a, &cobra.Command{
		Use:     "gamma-poisson",
		Short:   "A rate, from counts of events",
		Example: "bayesq bayes conjugate gamma-poisson --prior 1,0.1 --events 47 --exposure 12",
	})
	cmd.Flags().Var((*numberList)(&events), "events", "The number of events."+perGroup)
	cmd.Flags().Var((*numberList)(&exposure), "exposure", "The time, or other extent, over which they were counted.")
	cmd.Flags().StringVar(&columns.Size, "exposure-column", "", "The `COLUMN` with each row's exposure, which is otherwise 1.")
	return cmd
}

func normalCommand(a *app) *cobra.Command {
	var sigma float64
	var means, sizes, sds []float64
	var cmd *cobra.Command
	cmd, _ = conjugateModel{
		family: exact.Normal, totalFlags: "--mean, --n and --sd",
		priorHelp: "With --sigma, MEAN,SD of the mean. Without, MEAN,WEIGHT,SHAPE,SCALE of a normal-inverse-gamma distribution.",
		sigma:     &sigma,
		totals: func() (*exact.Observations, error) {
			if cmd.Flags().Changed("sigma") && sds == nil {
				sds = make([]float64, len(means)) // which the model does not use
			}
			return exact.FromMoments(means, sizes, sds)
		},
	}.command(a, &cobra.Command{
		Use:   "normal",
		Short: "A mean, from measurements whose variance is known or not",
		Example: lines("bayesq bayes conjugate normal --prior 0,10 --sigma 1 --mean 0.86 --n 20",
			"bayesq bayes conjugate normal --prior 0,0.01,1,1 --mean 0.86 --sd 0.92 --n 20"),
	})
	cmd.Flags().Float64Var(&sigma, "sigma", 0, "The standard deviation of an observation, if it is known.")
	cmd.Flags().Var((*numberList)(&means), "mean", "The mean of the observations."+perGroup)
	cmd.Flags().Var((*numberList)(&sizes), "n", "The number of observations.")
	cmd.Flags().Var((*numberList)(&sds), "sd", "Their sample standard deviation, over n - 1.")
	return cmd
}

func dirichletCommand(a *app) *cobra.Command {
	var counts []string
	cmd, _ := conjugateModel{
		family: exact.Multinomial, totalFlags: "--counts",
		priorHelp: "A number for every category, or one for each: in the order of --counts, or sorted for --data. The default, 1, is flat.",
		totals:    func() (*exact.Observations, error) { return categoryTotals(counts) },
	}.command(a, &cobra.Command{
		Use:     "dirichlet-multinomial",
		Short:   "The shares of several categories, from their counts",
		Example: "bayesq bayes conjugate dirichlet-multinomial --counts red=12,green=5,blue=0",
	})
	cmd.Flags().StringArrayVar(&counts, "counts", nil, "The count of each category, as NAME=COUNT,... Repeat it for groups A, B and so on.")
	return cmd
}

func categoryTotals(lists []string) (_ *exact.Observations, err error) {
	var categories []string
	counts := make([][]float64, len(lists))
	for i, list := range lists {
		if i == 0 {
			categories, counts[i], err = parseNamedNumbers(list)
		} else {
			counts[i], err = parseNumbersFor(categories, list)
		}
		if err != nil {
			return nil, fmt.Errorf("--counts: %w", err)
		}
	}
	return exact.FromCategories(categories, counts)
}
