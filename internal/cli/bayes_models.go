package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/bayes/exact"
	"github.com/bayesq/bayesq/pkg/bayes"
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

// groupsOf names n groups of totals A, B and so on.
func groupsOf(n int, data func(group int) bayes.Data) (*exact.Observations, error) {
	if n > 26 {
		return nil, errors.New("give more than 26 groups as a table, with --data and --by")
	}
	o := &exact.Observations{Groups: make([]exact.Group, n)}
	for i := range o.Groups {
		o.Groups[i].Data = data(i)
		if n > 1 {
			o.Groups[i].Name = string(rune('A' + i))
		}
	}
	return o, nil
}

// countsOver makes groups from two lists of totals, whose flags are named in the error.
func countsOver(counts, sizes []float64, flags string) (*exact.Observations, error) {
	if len(counts) != len(sizes) {
		return nil, fmt.Errorf("%s go together, with a number for each group; got %d and %d", flags, len(counts), len(sizes))
	}
	return groupsOf(len(counts), func(i int) bayes.Data { return bayes.Data{Sum: counts[i], N: sizes[i]} })
}

func betaBinomialCommand(a *app) *cobra.Command {
	const totalFlags = "--successes and --trials"
	var successes, trials []float64
	cmd, columns := conjugateModel{
		family: exact.Binomial, totalFlags: totalFlags,
		priorHelp: "ALPHA,BETA of a beta distribution. The default, 1,1, is flat.",
		prior: func(numbers []float64, _ *exact.Observations) (bayes.Conjugate, error) {
			switch len(numbers) {
			case 0:
				return bayes.BetaBinomial{Alpha: 1, Beta: 1}, nil
			case 2:
				return bayes.BetaBinomial{Alpha: numbers[0], Beta: numbers[1]}, nil
			}
			return nil, errors.New("give --prior ALPHA,BETA, such as 1,1")
		},
		totals: func() (*exact.Observations, error) { return countsOver(successes, trials, totalFlags) },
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
		prior: func(numbers []float64, _ *exact.Observations) (bayes.Conjugate, error) {
			if len(numbers) != 2 {
				return nil, errors.New("give --prior SHAPE,RATE; 1,0.1 is worth one event over an exposure of 0.1")
			}
			return bayes.GammaPoisson{Shape: numbers[0], Rate: numbers[1]}, nil
		},
		totals: func() (*exact.Observations, error) { return countsOver(events, exposure, totalFlags) },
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
		prior: func(numbers []float64, _ *exact.Observations) (bayes.Conjugate, error) {
			switch known := cmd.Flags().Changed("sigma"); {
			case known && len(numbers) == 2:
				return bayes.Normal{Mean: numbers[0], SD: numbers[1], Sigma: sigma}, nil
			case !known && len(numbers) == 4:
				return bayes.NormalInverseGamma{Mean: numbers[0], Weight: numbers[1], Shape: numbers[2], Scale: numbers[3]}, nil
			}
			return nil, errors.New("give --prior MEAN,SD and --sigma if the observations' standard deviation is known, and otherwise --prior MEAN,WEIGHT,SHAPE,SCALE, such as 0,0.01,1,1")
		},
		totals: func() (*exact.Observations, error) {
			if cmd.Flags().Changed("sigma") && sds == nil {
				sds = make([]float64, len(means)) // which the model does not use
			}
			if len(sizes) != len(means) || len(sds) != len(means) || slices.ContainsFunc(sds, func(sd float64) bool { return sd < 0 }) {
				return nil, errors.New("--mean, --n and --sd (0 or more; not needed with --sigma) go together, with a number for each group")
			}
			return groupsOf(len(means), func(i int) bayes.Data {
				return bayes.Data{N: sizes[i], Sum: sizes[i] * means[i], Squares: max(sizes[i]-1, 0) * sds[i] * sds[i]}
			})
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
		prior: func(numbers []float64, o *exact.Observations) (bayes.Conjugate, error) {
			if len(numbers) == 0 {
				numbers = []float64{1}
			}
			if len(numbers) == 1 {
				numbers = slices.Repeat(numbers, len(o.Categories))
			}
			return bayes.DirichletMultinomial{Categories: o.Categories, Alpha: numbers}, nil
		},
		totals: func() (*exact.Observations, error) { return categoryTotals(counts) },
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
	data := make([]bayes.Data, len(lists))
	for i, list := range lists {
		if i == 0 {
			categories, data[i].Counts, err = parseNamedNumbers(list)
		} else {
			data[i].Counts, err = parseNumbersFor(categories, list)
		}
		if err != nil {
			return nil, fmt.Errorf("--counts: %w", err)
		}
		for _, n := range data[i].Counts {
			data[i].N += n
		}
	}
	o, err := groupsOf(len(data), func(i int) bayes.Data { return data[i] })
	if err == nil {
		o.Categories = categories
	}
	return o, err
}
