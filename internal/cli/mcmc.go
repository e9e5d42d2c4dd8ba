package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/groups"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

// runMCMCExample makes the run that examples read.
const runMCMCExample = "bayesq init mcmc example && bayesq run example/eight-schools.yaml"

func mcmcUI() kindUI {
	return kindUI{
		kind: "mcmc", command: mcmcCommand, summarize: summarizeMCMC,
		starter: []string{"eight-schools.yaml", "eight-schools.stan", "eight-schools.json"},
	}
}

func mcmcCommand(a *app) *cobra.Command {
	return group("mcmc", "Sample Stan programs, and use the draws", lines(runMCMCExample,
		"bayesq mcmc summary runs/eight-schools"),
		mcmcSampleCommand(a),
		mcmcOptimizeCommand(a),
		mcmcSummaryCommand(a),
		mcmcProbCommand(a),
		mcmcPPCCommand(a),
		mcmcCompareCommand(a),
		mcmcEvidenceCommand(a),
		mcmcCalibrateCommand(a),
		mcmcPredictCommand(a),
		mcmcCheckCommand(a),
		mcmcLogpCommand(a),
		mcmcProfileCommand(a),
		mcmcExportCommand(a),
	)
}

func mcmcSampleCommand(a *app) *cobra.Command {
	return a.jobCommand(new(sampling.Spec), &cobra.Command{
		Use:   "sample MODEL.stan",
		Short: "Draw from the posterior of a Stan program",
		Example: lines("bayesq init mcmc example",
			"bayesq mcmc sample example/eight-schools.stan --data example/eight-schools.json --draws 2000 --target-accept 0.9 --seed 1 -o runs/schools-longer"),
		Args: cobra.ExactArgs(1),
	}, func(_ *cobra.Command, args []string) ([]spec.Setting, error) {
		return []spec.Setting{{Key: "model", Value: args[0], From: "MODEL.stan"}}, nil
	})
}

// summarizeMCMC ends a job with its summary and the verdict.
func summarizeMCMC(ctx context.Context, p *printer, f *run.Folder) error {
	if groups.Has(ctx, f) {
		return summarizeGroups(ctx, p, f)
	}
	var result sampling.Result
	if _, err := f.Result(ctx, &result); err != nil || result.Draws == 0 {
		return err
	}
	content, err := f.ReadFile(ctx, sampling.SummaryFile)
	if err != nil {
		return err
	}
	rows, err := draws.ParseSummary(f.Path(sampling.SummaryFile), content)
	if err != nil {
		return err
	}
	if err := printBriefSummary(p, rows); err != nil {
		return err
	}
	if err := printModes(p, result, rows); err != nil {
		return err
	}
	p.say("\n%s", draws.Headline(result))
	p.warnAll(result.Failures)
	p.files(f, draws.PartName(sampling.DrawsStem, 0), sampling.SummaryFile)
	p.next("bayesq mcmc summary " + shell.Quote(f.Location))
	return nil
}

// printBriefSummary prints a summary that is also in a file.
func printBriefSummary(p *printer, rows []draws.Row) error {
	shown := rows
	if p.isTable() {
		shown = firstOfEach(rows)
	}
	if err := printSummary(p, shown, draws.DefaultLevel); err != nil {
		return err
	}
	if len(shown) < len(rows) {
		p.say("(%d more rows are in the full summary)", len(rows)-len(shown))
	}
	return nil
}

// firstOfEach cuts a long summary down to a screen, with the first elements of each variable.
func firstOfEach(rows []draws.Row) (shown []draws.Row) {
	const screen, each = 40, 4
	if len(rows) <= screen {
		return rows
	}
	for i, row := range rows {
		if len(shown) < screen && (i < each || rows[i-each].Variable() != row.Variable()) {
			shown = append(shown, row)
		}
	}
	return shown
}

// printSummary gives scripts a column of labels, and shows people the labels in place of the names.
func printSummary(p *printer, rows []draws.Row, level float64) error {
	if p.isTable() && len(rows) > 0 && rows[0].Verdict == draws.Approximate {
		return printApproximate(p, rows, level)
	}
	header := draws.SummaryHeader(level)
	labelColumn := !p.isTable() && draws.Labelled(rows)
	if labelColumn {
		header = append(header, draws.LabelField)
	}
	table := make([][]any, len(rows))
	for i, row := range rows {
		table[i] = summaryCells(p, row, labelColumn)
	}
	return p.table(header, table)
}

func summaryCells(p *printer, row draws.Row, labelColumn bool) []any {
	cells := []any{row.Name}
	if p.isTable() {
		cells[0] = row.Title()
	}
	location := estimateFormat(row)
	formats := []string{location, location, location, location, location, "%.2g", "%.0f", "%.0f", "%.3f"}
	for j, x := range row.Numbers() {
		cells = append(cells, rounded{x, formats[j]})
	}
	last := len(cells) - 1
	if p.isTable() && row.Constant {
		clear(cells[last-2:]) // it has no ESS or R-hat
	} else if p.isTable() && row.RHat > 10 {
		cells[last] = rounded{row.RHat, "%.3g"}
	}
	cells = append(cells, string(row.Verdict))
	if labelColumn {
		cells = append(cells, row.Title())
	}
	return cells
}

// estimateFormat shows a variable to the third digit of its standard deviation.
func estimateFormat(row draws.Row) string {
	if row.Constant {
		return "%.10g"
	} else if !(row.SD > 1e-5 && row.SD < 1e8) {
		return "%.4g"
	}
	return fmt.Sprintf("%%.%df", max(0, 2-int(math.Floor(math.Log10(row.SD)))))
}

func mcmcSummaryCommand(a *app) *cobra.Command {
	var lists, expressions []string
	var level float64
	var group string
	cmd := a.printCommand(&cobra.Command{
		Use:   "summary RUN|FILE...",
		Short: "Summarise draws, and say whether they have converged",
		Long: "Summarise the draws of a run, finished or not; of CmdStan's CSV files; or of any table with a chain column.\n" +
			"The exit code is 3 if R-hat or the effective sample size falls short.",
		Example: lines(runMCMCExample,
			"bayesq mcmc summary runs/eight-schools --variables mu,tau --level 0.9",
			"bayesq mcmc summary runs/eight-schools --expr 'theta[1] - theta[3]'"),
		Args: cobra.MinimumNArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		if !(level > 0 && level < 1) {
			return badinput.Errorf("--level must be between 0 and 1, such as 0.9; got %v", level)
		}
		variables := keys.SplitAtCommas(strings.Join(lists, ","))
		if grouped, err := openGroups(ctx, args, group); err != nil {
			return err
		} else if grouped != nil {
			return printGroupSummaries(ctx, p, grouped, group, groups.Question{Variables: variables, Expressions: expressions, Level: level})
		}
		set, criteria, lost, err := openDraws(ctx, args)
		if err != nil {
			return err
		}
		defer set.Close()
		if expressions != nil {
			var names []string
			if set, names, err = openExtended(ctx, p, args, expressions); err != nil {
				return err
			}
			defer set.Close()
			variables = append(variables, names...)
		}
		const memory = 256 << 20
		return printDraws(ctx, p, set, variables, lost, draws.SummaryOptions{Criteria: criteria, Level: level, Memory: memory})
	})
	cmd.Flags().StringArrayVar(&lists, "variables", nil, "Show only the variables in this `LIST`.")
	cmd.Flags().StringArrayVar(&expressions, "expr", nil, "Show this Stan `EXPRESSION` of the draws. May be repeated.")
	cmd.Flags().Float64Var(&level, "level", draws.DefaultLevel, "The probability `X` of the central interval.")
	addGroupFlag(cmd, &group)
	return cmd
}

// namesRun reports whether the arguments mean a run folder, and not files of draws.
func namesRun(args []string) bool {
	return len(args) == 1 && (store.IsURL(args[0]) || isFolder(args[0]))
}

// openDraws opens a run folder or files. lost says why a run is not converged whatever its draws show.
func openDraws(ctx context.Context, args []string) (set *draws.Set, criteria draws.Criteria, lost []string, err error) {
	if namesRun(args) {
		r, err := openMCMCRun(ctx, args[0])
		if err != nil {
			return nil, criteria, nil, err
		}
		if missing := r.Spec.Chains - len(r.Chains); missing > 0 {
			lost = append(lost, fmt.Sprintf("%d of the run's %d chains failed or are unfinished, and are left out. The command that began the run resumes it.", missing, r.Spec.Chains))
		}
		return r.Set, r.Criteria(), lost, nil
	}
	if set, err = draws.OpenFiles(ctx, args...); err != nil {
		return nil, criteria, nil, err
	}
	return set, draws.Criteria{MaxRHat: sampling.DefaultMaxRHat, MinESS: float64(sampling.ESSPerChain * len(set.Chains))}, nil, nil
}

func openMCMCRun(ctx context.Context, location string) (*draws.Run, error) {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return draws.OpenRun(ctx, folder)
}

// printDraws prints the summary of the named variables, or of all. The verdict covers every parameter.
func printDraws(ctx context.Context, p *printer, set *draws.Set, variables, lost []string, opts draws.SummaryOptions) error {
	for _, name := range variables {
		if _, err := set.Find(name); err != nil {
			return err
		}
	}
	wanted := func(c draws.Column) bool {
		return len(variables) == 0 && c.Role != draws.Sampler && !c.Hidden || slices.ContainsFunc(variables, c.Matches)
	}
	rows, err := set.Summarize(ctx, set.Where(func(c draws.Column) bool { return wanted(c) || c.Role == draws.Parameter }), opts)
	if err != nil {
		return err
	}
	diagnosis, err := set.Diagnose(ctx, rows, opts.Criteria)
	if err != nil {
		return err
	}
	if err := printSummary(p, slices.DeleteFunc(slices.Clone(rows), func(r draws.Row) bool { return !wanted(r.Column) }), opts.Level); err != nil {
		return err
	}
	if err := printModes(p, diagnosis.Result(), rows); err != nil {
		return err
	}
	diagnosis.Failures = append(lost, diagnosis.Failures...)
	p.say("\n%s", draws.Headline(diagnosis.Result()))
	p.warnAll(slices.Concat(set.Notes, diagnosis.Failures, diagnosis.Warnings))
	if len(diagnosis.Failures) > 0 {
		return errFellShort
	}
	return nil
}

func mcmcExportCommand(a *app) *cobra.Command {
	var group string
	cmd := a.printCommand(&cobra.Command{
		Use:   "export RUN DIR",
		Short: "Write the draws as CmdStan's CSV files, one for each chain",
		Example: lines(runMCMCExample,
			"bayesq mcmc export runs/eight-schools csv",
			"bayesq mcmc summary csv/chain-*.csv"),
		Args: cobra.ExactArgs(2),
	}, func(ctx context.Context, p *printer, args []string) error {
		r, err := openRunOrGroup(ctx, args[0], group)
		if err != nil {
			return err
		}
		defer r.Close()
		paths, err := r.ExportCmdStan(ctx, args[1])
		if err != nil {
			return err
		}
		var written [][]any
		for i, chain := range r.Chains {
			written = append(written, []any{chain.ID, chain.Len, paths[i]})
		}
		p.warnAll(r.Notes)
		return p.table([]string{"chain", "draws", "file"}, written)
	})
	addGroupFlag(cmd, &group)
	return cmd
}
