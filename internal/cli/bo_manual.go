package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/bo"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/spec"
)

// askKeys are the keys of a job that mean something when trials are run by hand.
var askKeys = []string{"direction", "objectives", "constraints", "early_stopping", "noisy", "seed", "acquisition", "kappa", "hyperparameters", "initial", "history"}

func boAskCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ask RUN", Short: "Propose trials for an experiment that no command can run", Args: cobra.ExactArgs(1),
		Long: "Propose trials for an experiment that no command can run. The first call describes the study, by --param\n" +
			"or by a job file with no command. Report each result with bayesq bo tell, in any order.\n" +
			"A later description may change the ranges, and keeps the trials.",
		Example: lines("bayesq bo ask runs/bread --param celsius=int:180:260:5 --param flour=choice:rye,wheat --direction maximize",
			"bayesq bo tell runs/bread 1 7.5",
			"bayesq bo ask runs/bread --count 3"),
	}
	params := addParamFlags(cmd)
	file := cmd.Flags().String("job", "", "A job `FILE` that describes the study.")
	count := cmd.Flags().IntP("count", "n", 1, "Propose `N` trials to run side by side.")
	flags := addKeyFlags(cmd, new(study.Spec), keysNamed(askKeys...))
	return a.printCommand(cmd, func(ctx context.Context, p *printer, args []string) error {
		if *count < 1 || *count > limits.SearchParallel {
			return badinput.Errorf("--count must be from 1 to %d, got %d", limits.SearchParallel, *count)
		}
		settings, err := params.settings()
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
// a description is optional, and changes it.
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
		Use: "tell RUN TRIAL [VALUE]", Short: "Report the result or the progress of a trial that ask proposed", Args: cobra.RangeArgs(2, 3),
		Example: lines("bayesq bo ask runs/glue --param resin=float:0.2:0.8 --count 3",
			"bayesq bo tell runs/glue 1 7.5",
			"bayesq bo tell runs/glue 2 --value -0.5 --metric minutes=40",
			"bayesq bo tell runs/glue 3 --failed"),
	}
	values := cmd.Flags().StringArray("value", nil, "The result, `X`. A negative one can only be given this way.")
	step := cmd.Flags().Float64("step", 0, "The value is the trial's progress at step `N`. The answer has its state: running, or stopped if it should be ended.")
	failed := cmd.Flags().Bool("failed", false, "The trial gave no value, and settings like it should be avoided.")
	metrics := cmd.Flags().StringToString("metric", nil, "An objective, a metric that a constraint names, or anything else to record, as `NAME=VALUE`.")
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
		told := bo.Told{Metrics: *metrics, Failed: *failed}
		if cmd.Flags().Changed("step") {
			if *failed || math.IsNaN(*step) || math.IsInf(*step, 0) {
				return badinput.Errorf("--step takes a finite number, and goes with a value")
			}
			told.Step = step
		}
		if told.Value, err = toldValue(append(*values, args[2:]...), *failed); err != nil {
			return err
		}
		return tell(ctx, p, args[0], number, told)
	})
}

// toldValue returns nil if no value is given.
func toldValue(values []string, failed bool) (*float64, error) {
	if len(values) == 0 {
		return nil, nil
	}
	if failed || len(values) != 1 {
		return nil, badinput.Errorf("give either one value or --failed")
	}
	value, err := strconv.ParseFloat(values[0], 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return nil, badinput.Errorf("the value must be a finite number such as 0.25, got %q; for a trial that gave none, use --failed", values[0])
	}
	return &value, nil
}

func tell(ctx context.Context, p *printer, location string, number int, told bo.Told) error {
	s, t, err := bo.Tell(ctx, location, number, told, func(note string) { p.note("%s", note) })
	if err != nil {
		return err
	}
	return printTrial(p, s, t)
}

// printTrial prints a trial that has changed, and where the study stands now.
func printTrial(p *printer, s *study.Study, t study.Trial) error {
	if err := printColumns(p, s.Columns([]study.Trial{t}), 1); err != nil {
		return err
	}
	if best, ok := s.Best(); ok && s.HasFront() {
		p.say("Trials on the Pareto front so far: %d.", len(s.Front()))
	} else if ok {
		p.say("The best so far is trial %d, with value %.6g.", best.Number, best.Value)
	}
	return nil
}

func boForgetCommand(a *app) *cobra.Command {
	return a.printCommand(&cobra.Command{
		Use: "forget RUN TRIAL", Short: "Withdraw the result of a trial that was wrong", Args: cobra.ExactArgs(2),
		Long: "Withdraw the result of a trial that was wrong. Its row stays, with the state forgotten, and the search learns\n" +
			"nothing from it. In a study that is run by hand, you may then tell the right result.",
		Example: lines("bayesq bo ask runs/jam --param sugar=float:0.3:0.7",
			"bayesq bo tell runs/jam 1 75",
			"bayesq bo forget runs/jam 1",
			"bayesq bo tell runs/jam 1 7.5"),
	}, func(ctx context.Context, p *printer, args []string) error {
		number, err := parseTrialNumber(args[1])
		if err != nil {
			return err
		}
		s, err := bo.Forget(ctx, args[0], number)
		if err != nil {
			return err
		}
		i, _ := s.Find(number) // Forget has found it
		return printTrial(p, s, s.Trials[i])
	})
}
