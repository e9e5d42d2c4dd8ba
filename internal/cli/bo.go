package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/spec"
)

// runBOExample makes the run that examples read.
const runBOExample = "bayesq init bo example && bayesq run example/branin.yaml"

func boUI() kindUI {
	return kindUI{kind: "bo", command: boCommand, summarize: summarizeBO, starter: []string{"branin.yaml", "branin.awk"}}
}

func boCommand(a *app) *cobra.Command {
	return group("bo", "Search for the best settings of a command", lines(runBOExample,
		"bayesq bo best runs/branin"),
		boRunCommand(a), boTrialsCommand(a), boBestCommand(a), boLogsCommand(a), boAskCommand(a), boTellCommand(a), boForgetCommand(a))
}

func boRunCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run --param NAME=RANGE... -- COMMAND...",
		Short: "Run a command many times, in search of its best settings",
		Long: "Run a command many times, in search of its best settings. {NAME} in the command stands for a parameter,\n" +
			"and the last line that it prints is the value to minimize. The same command again resumes the study,\n" +
			"and a larger --trials extends it.",
		Example: `bayesq bo run --param x=float:0:1 --param n=int:1:9 --trials 20 -o runs/bowl -- awk -v x={x} -v n={n} 'BEGIN {{ print (x-0.3)^2 + (n-4)^2 }}'`,
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.Flags().NArg() > 0 {
			return fmt.Errorf("%w; if that is meant for your command, put -- before the command", hintFlag(cmd, err))
		}
		return hintFlag(cmd, err)
	})
	params := addParamFlags(cmd)
	return a.jobCommand(new(study.Spec), cmd, func(_ *cobra.Command, args []string) ([]spec.Setting, error) {
		settings, err := params.settings()
		if len(args) > 0 {
			settings = append(settings, spec.Setting{Key: "command", List: args, From: "the command"})
		}
		return settings, err
	})
}

func boTrialsCommand(a *app) *cobra.Command {
	return a.printCommand(&cobra.Command{
		Use: "trials RUN", Short: "List the trials of a study, even while it runs", Args: cobra.ExactArgs(1),
		Example: lines(runBOExample,
			"bayesq bo trials runs/branin --format csv"),
	}, func(ctx context.Context, p *printer, args []string) error {
		_, s, err := openStudy(ctx, args[0])
		if err != nil {
			return err
		}
		return printColumns(p, s.Columns(s.Trials), len(s.Trials))
	})
}

func boBestCommand(a *app) *cobra.Command {
	return a.printCommand(&cobra.Command{
		Use: "best RUN", Short: "Show the best trial and its command ready to paste, or the Pareto front", Args: cobra.ExactArgs(1),
		Example: lines(runBOExample,
			"bayesq bo best runs/branin"),
	}, func(ctx context.Context, p *printer, args []string) error {
		_, s, err := openStudy(ctx, args[0])
		if err != nil {
			return err
		}
		return printBest(p, s, s.Result())
	})
}

func boLogsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "logs RUN TRIAL", Short: "Show what a trial printed", Args: cobra.ExactArgs(2),
		Example: lines(runBOExample,
			"bayesq bo logs runs/branin 7"),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, s, err := openStudy(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			number, err := parseTrialNumber(args[1])
			if err != nil {
				return err
			}
			log, err := folder.ReadFile(cmd.Context(), study.LogName(number))
			if errors.Is(err, fs.ErrNotExist) {
				if _, err := s.Find(number); err != nil {
					return badinput.Wrap(err)
				}
				return badinput.Errorf("trial %d has no log, since bayesq ran no command for it", number)
			} else if err != nil {
				return err
			}
			_, err = a.stdout.Write(log)
			return err
		},
	}
}

func parseTrialNumber(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, badinput.Errorf("TRIAL must be a trial's number, such as 7, got %q", text)
	}
	return number, nil
}

func openStudy(ctx context.Context, location string) (*run.Folder, *study.Study, error) {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return nil, nil, err
	}
	s, err := study.Read(ctx, folder)
	return folder, s, err
}

// printColumns prints a table of trials. For the eye, it leaves out columns that are empty or rarely wanted.
func printColumns(p *printer, columns []study.Column, rows int) error {
	var names []string
	cells := make([][]any, rows)
	for _, c := range columns {
		empty := rows > 0
		for row := range rows {
			empty = empty && c.Cell(row) == nil
		}
		if p.isTable() && (empty || c.Name == "finished" || c.Name == "commit") {
			continue
		}
		names = append(names, c.Name)
		for row := range cells {
			cells[row] = append(cells[row], c.Cell(row))
		}
	}
	return p.table(names, cells)
}

// bestTrial is the JSON that `bo best` prints.
type bestTrial struct {
	*study.Pick
	Command     []string      `json:"command,omitempty"`
	Recommended *study.Pick   `json:"recommended"`
	OnBound     []study.Bound `json:"on_bound,omitempty"`
}

func printFront(p *printer, s *study.Study, result study.Result) error {
	front := s.Front()
	if p.isJSON() {
		type member struct {
			study.Pick
			Command []string `json:"command,omitempty"`
		}
		members := make([]member, len(front))
		for i, t := range front {
			members[i] = member{result.Front[i], s.CommandLine(t)}
		}
		return p.json(map[string][]member{"front": members})
	}
	columns := s.Columns(front)
	if p.isTable() {
		p.say("The Pareto front, whose trials no other beats in every objective:")
		columns = slices.DeleteFunc(columns, func(c study.Column) bool {
			return c.Name != "trial" && !strings.HasPrefix(c.Name, "values_") && !strings.HasPrefix(c.Name, "params_")
		})
	}
	return printColumns(p, columns, len(front))
}

func printBest(p *printer, s *study.Study, result study.Result) error {
	best, ok := s.Best()
	switch {
	case !ok && slices.ContainsFunc(s.Trials, func(t study.Trial) bool { return t.State == trial.Complete }):
		return errors.New("no trial meets the constraints yet")
	case !ok:
		return errors.New("no trial is complete yet")
	case s.HasFront():
		return printFront(p, s, result)
	case p.isJSON():
		return p.json(bestTrial{result.Best, s.CommandLine(best), result.Recommended, result.OnBound})
	case p.format == formatCSV:
		return printColumns(p, s.Columns([]study.Trial{best}), 1)
	}
	p.say("Best: trial %d, with value %.6g\n  %s", best.Number, best.Value, progress.Printable(s.Describe(best.Point)))
	r := result.Recommended
	if i, err := s.Find(r.Trial); err == nil && r.Interval != nil && s.Trials[i].Value != best.Value {
		p.say("If values are noisy, prefer trial %d, estimated at %.6g (95%% interval %.4g to %.4g)\n  %s",
			r.Trial, r.Value, r.Interval[0], r.Interval[1], progress.Printable(s.Describe(s.Trials[i].Point)))
	}
	for _, bound := range result.OnBound {
		p.say("%s", bound.Advice())
	}
	if command := s.ShellCommand(best); command != "" {
		p.say("\nTo run the best again:\n  %s", command)
	}
	return nil
}

var stopReasons = map[study.Stop]string{
	study.StopTarget:    " Stopped early: the target was reached.",
	study.StopMaxTime:   " Stopped early: max_time has passed.",
	study.StopExhausted: " Stopped early: every combination has been tried.",
}

func summarizeBO(ctx context.Context, p *printer, f *run.Folder) error {
	var result study.Result
	if _, err := f.Result(ctx, &result); err != nil {
		return err
	}
	s, err := study.Read(ctx, f)
	if err != nil {
		return err
	}
	count := fmt.Sprintf("%d trials", result.Trials)
	var ends []string
	if result.StoppedEarly == 1 {
		ends = append(ends, "1 was stopped early")
	} else if result.StoppedEarly > 1 {
		ends = append(ends, fmt.Sprintf("%d were stopped early", result.StoppedEarly))
	}
	if result.Failed > 0 {
		ends = append(ends, fmt.Sprintf("%d failed", result.Failed))
	}
	if ends != nil {
		count += ", of which " + strings.Join(ends, " and ")
	}
	p.say("%s.%s", count, stopReasons[result.Stopped])
	if result.Best != nil || result.Front != nil {
		err = printBest(p, s, result)
	}
	if s.HasCurves() {
		p.files(f, study.TrialsFile, study.CurvesFile)
	} else {
		p.files(f, study.TrialsFile)
	}
	p.next("bayesq bo trials " + shell.Quote(f.Location))
	return err
}
