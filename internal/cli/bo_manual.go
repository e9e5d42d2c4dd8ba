package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/bo"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/spec"
)

// askKeys are the keys of a job that mean something when trials are run by hand.
var askKeys = []string{"direction", "seed", "acquisition", "kappa", "hyperparameters", "initial", "history"}

func boAskCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ask RUN", Short: "Propose trials for an experiment that no command can run", Args: cobra.ExactArgs(1),
		Long: "Propose trials for an experiment that no command can run. The first call describes the study, by --param\n" +
			"or by a job file with no command. Report each result with bayesq bo tell, in any order.",
		Example: lines("bayesq bo ask runs/bread --param celsius=int:180:260:5 --param flour=choice:rye,wheat --direction maximize",
			"bayesq bo tell runs/bread 1 7.5",
			"bayesq bo ask runs/bread --count 3"),
	}
	params := addParamFlag(cmd)
	file := cmd.Flags().String("job", "", "A job `FILE` that describes the study.")
	count := cmd.Flags().IntP("count", "n", 1, "Propose `N` trials to run side by side.")
	flags := addKeyFlags(cmd, new(study.Spec), keysNamed(askKeys...))
	return a.printCommand(cmd, func(ctx context.Context, p *printer, args []string) error {
		if *count < 1 || *count > limits.SearchParallel {
			return badinput.Errorf("--count must be from 1 to %d, got %d", limits.SearchParallel, *count)
		}
		settings, err := paramSettings(*params)
		if err != nil {
			return badinput.Wrap(err)
		}
		if given := flags.settings(); len(given) > 0 && len(settings) == 0 && *file == "" && run.Exists(ctx, args[0]) {
			return badinput.Errorf("%s has its settings already; leave out %s, or begin another study with --param", args[0], given[0].From)
		}
		if err := describeStudy(ctx, p, args[0], *file, append(settings, flags.settings()...)); err != nil {
			return err
		}
		return ask(ctx, p, args[0], *count)
	})
}

// describeStudy begins the study that a job file and settings describe. If the folder has a study already,
// a description is optional, and must be the same.
func describeStudy(ctx context.Context, p *printer, location, file string, settings []spec.Setting) (err error) {
	var j *spec.Job
	switch {
	case file != "":
		j, err = kinds.Load(file, settings...)
	case len(settings) == 0:
		if folder, err := run.At(ctx, location); err != nil || run.Exists(ctx, folder.Location) {
			return err
		}
		fallthrough
	default:
		j, err = kinds.New("bo", settings...)
	}
	if err != nil {
		return err
	}
	if keys, ok := j.Spec.(*study.Spec); !ok || !keys.Manual() {
		return badinput.Errorf("%s must be of kind bo, with no command or function; bayesq run runs any other job", file)
	}
	return bo.Begin(ctx, location, j, p.warn)
}

func ask(ctx context.Context, p *printer, location string, count int) error {
	s, asked, err := bo.Ask(ctx, location, count, p.warn)
	if err != nil {
		return err
	}
	if p.isJSON() {
		type proposal struct {
			Trial  int                        `json:"trial"`
			Params map[string]json.RawMessage `json:"params"`
		}
		var proposals []proposal
		for _, t := range asked {
			proposals = append(proposals, proposal{t.Number, s.Params(t.Point)})
		}
		return p.json(proposals)
	}
	columns := s.Columns(asked)[:1]
	for j := range s.Space {
		columns = append(columns, s.ParamColumn(j, asked))
	}
	err = printColumns(p, columns, len(asked))
	p.next(fmt.Sprintf("bayesq bo tell %s %d VALUE", shell.Quote(location), asked[0].Number))
	return err
}

func boTellCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "tell RUN TRIAL [VALUE]", Short: "Report the result of a trial that ask proposed", Args: cobra.RangeArgs(2, 3),
		Example: lines("bayesq bo ask runs/glue --param resin=float:0.2:0.8 --count 3",
			"bayesq bo tell runs/glue 1 7.5",
			"bayesq bo tell runs/glue 2 --value -0.5 --metric minutes=40",
			"bayesq bo tell runs/glue 3 --failed"),
	}
	values := cmd.Flags().StringArray("value", nil, "The result, `X`. A negative one can only be given this way.")
	failed := cmd.Flags().Bool("failed", false, "The trial gave no value, and settings like it should be avoided.")
	metrics := cmd.Flags().StringToString("metric", nil, "Anything else to record, as `NAME=VALUE`.")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if _, number, ok := strings.Cut(err.Error(), "' in -"); ok && strings.ContainsAny(number[:1], "0123456789.") {
			return badinput.Errorf("give a negative value as --value -%s", number)
		}
		return hintFlag(cmd, err)
	})
	return a.printCommand(cmd, func(ctx context.Context, p *printer, args []string) error {
		number, err := parseTrialNumber(args[1])
		if err != nil {
			return err
		}
		result, err := toldResult(append(*values, args[2:]...), *failed)
		if err != nil {
			return err
		}
		result.Metrics = *metrics
		return tell(ctx, p, args[0], number, result)
	})
}

func toldResult(values []string, failed bool) (trial.Result, error) {
	result := trial.Result{State: trial.Failed, Finished: time.Now().UTC()}
	if failed && len(values) == 0 {
		return result, nil
	}
	if failed || len(values) != 1 {
		return result, badinput.Errorf("give either one value or --failed")
	}
	value, err := strconv.ParseFloat(values[0], 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return result, badinput.Errorf("the value must be a finite number such as 0.25, got %q; for a trial that gave none, use --failed", values[0])
	}
	result.State, result.Value = trial.Complete, value
	return result, nil
}

func tell(ctx context.Context, p *printer, location string, number int, result trial.Result) error {
	s, told, err := bo.Tell(ctx, location, number, result)
	if err != nil {
		return err
	}
	if err := printColumns(p, s.Columns([]study.Trial{told}), 1); err != nil {
		return err
	}
	if best, ok := s.Best(); ok {
		p.say("The best so far is trial %d, with value %.6g.", best.Number, best.Value)
	}
	return nil
}
