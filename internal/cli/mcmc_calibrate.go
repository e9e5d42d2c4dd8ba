package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/mcmc/calibrate"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/spec"
)

func calibrateUI() kindUI {
	return kindUI{kind: calibrate.Kind.Name(), summarize: summarizeCalibration}
}

func mcmcCalibrateCommand(a *app) *cobra.Command {
	return a.jobCommand(new(calibrate.Spec), &cobra.Command{
		Use:   "calibrate MODEL.stan",
		Short: "Check that a model recovers the values that made simulated data",
		Long: "Draw parameters from the prior, simulate data, fit them, and rank the true values among the draws (simulation-based calibration).\n" +
			"The data files give the sizes and the predictors. The exit code is 3 if the ranks are uneven.",
		Example: lines("bayesq init mcmc example",
			"bayesq mcmc calibrate example/eight-schools.stan --data example/eight-schools.json --fits 20 --seed 1"),
		Args: cobra.ExactArgs(1),
	}, func(_ *cobra.Command, args []string) ([]spec.Setting, error) {
		return []spec.Setting{{Key: "model", Value: args[0], From: "MODEL.stan"}}, nil
	})
}

func summarizeCalibration(ctx context.Context, p *printer, f *run.Folder) error {
	const screen = 40
	var result calibrate.Result
	if _, err := f.Result(ctx, &result); err != nil {
		return err
	}
	shown := result.Variables
	if p.isTable() && len(shown) > screen {
		isOK := func(v calibrate.Variable) bool { return v.Verdict == draws.OK }
		failed := slices.DeleteFunc(slices.Clone(shown), isOK)
		shown = append(failed, slices.DeleteFunc(slices.Clone(shown), func(v calibrate.Variable) bool { return !isOK(v) })...)[:screen]
	}
	var rows [][]any
	for _, v := range shown {
		var contraction any
		if v.Name != calibrate.LogLikelihood {
			contraction = rounded{float64(v.Contraction), "%.2f"}
		}
		rows = append(rows, []any{v.Name, rounded{v.Coverage50, "%.2f"}, rounded{v.Coverage90, "%.2f"}, rounded{v.Coverage95, "%.2f"}, contraction, rounded{v.PValue, "%.2g"}, string(v.Verdict)})
	}
	if err := p.table([]string{"variable", "coverage_50", "coverage_90", "coverage_95", "contraction", "p_value", "verdict"}, rows); err != nil {
		return err
	}
	if more := len(result.Variables) - len(shown); more > 0 {
		p.say("(%d more variables are in %s)", more, run.ResultFile)
	}
	p.say("\n%s", result.Headline())
	p.warnAll(result.Failures)
	p.files(f, calibrate.RanksFile)
	return nil
}
