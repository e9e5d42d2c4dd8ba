package groups

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

func (*groupsPlan) Outputs() []string {
	return []string{sampling.ModelFile, sampling.SummaryFile, FitsFile, fits.Part{}.File()}
}

// Run fits every group.
func (p *groupsPlan) Run(ctx context.Context, host *plan.Run) (plan.Outcome, error) {
	if _, err := plan.Decide(ctx, host, manifestName, func() (manifest, error) { return manifest{p.Model, len(p.Sizes)}, nil }); err != nil {
		return plan.Outcome{}, err
	}
	if err := p.WriteModel(ctx, host); err != nil {
		return plan.Outcome{}, err
	}
	if err := p.Job.Run(ctx, host); err != nil {
		return plan.Outcome{}, err
	}
	result, err := p.writeTables(ctx, host)
	if err != nil {
		return plan.Outcome{}, err
	}
	good := result.Fits - result.FellShort - result.Failed
	host.Show(progress.Overall{Done: int64(result.Fits), Total: int64(result.Groups), Unit: "fits", Best: fmt.Sprint(good, " passed")})
	return plan.Outcome{Details: result, Shortfall: strings.Join(result.Failures, "\n")}, nil
}

// Partial writes the tables of the groups that are done.
func (p *groupsPlan) Partial(ctx context.Context, host *plan.Run) (any, error) {
	if len(use.Kept(host.Folder, host.Journal, &p.Spec).Parts) == 0 {
		return nil, nil
	}
	return p.writeTables(ctx, host)
}

func (p *groupsPlan) writeTables(ctx context.Context, host *plan.Run) (Result, error) {
	result, verdicts := Result{By: p.Spec.By, Groups: len(p.Sizes)}, new(verdictTable)
	index := 0
	err := host.Folder.Write(ctx, sampling.SummaryFile, func(w io.Writer) error {
		summary := &summaryWriter{out: table.NewWriter(w, draws.Meta())}
		err := use.Kept(host.Folder, host.Journal, &p.Spec).Each(ctx, func(r fits.Record[kept]) error {
			index += slices.Index(p.groups.Names[index:], r.Name)
			fits.Count(&result.Tally, r)
			verdicts.add(r, p.groups.Rows[index], fits.Seed(p.Spec.Seed, r.Name))
			return summary.add(r.Name, r.Found.rows())
		})
		if err != nil {
			return err
		}
		return summary.close()
	})
	if err != nil {
		return result, err
	}
	result.conclude(&p.Spec)
	for _, warning := range result.Warnings() {
		host.Warn("%s", warning)
	}
	return result, host.Folder.Write(ctx, FitsFile, verdicts.write)
}

// conclude gives the verdict, once the fits are counted.
func (r *Result) conclude(spec *sampling.Spec) {
	if spec.Approximates() {
		r.Approximation = spec.Sampler
	}
	r.Failures = r.Troubles()
	r.Converged = r.Failures == nil && r.Fits == r.Groups && r.Approximation == ""
}

// ApproximationNote says what a run with an Approximation cannot be trusted for.
func (r *Result) ApproximationNote() string {
	return fmt.Sprintf("The fits are by %s, which only approximates a posterior.", r.Approximation)
}

// Headline gives the verdict in a sentence.
func (r *Result) Headline() string {
	by := strings.Join(r.By, " and ")
	caveat := ""
	if r.Approximation != "" {
		caveat = " " + r.ApproximationNote()
	}
	switch passed := r.Fits - r.FellShort - r.Failed; {
	case passed < r.Fits:
		return fmt.Sprintf("Of %d groups by %s, %d passed their check, %d fell short and %d failed.%s", r.Fits, by, passed, r.FellShort, r.Failed, caveat)
	case r.Fits < r.Groups:
		return fmt.Sprintf("So far %d of %d groups by %s are fitted, and have passed their check.%s", r.Fits, r.Groups, by, caveat)
	case r.Approximation != "":
		return fmt.Sprintf("All %d groups by %s are fitted by %s, which only approximates a posterior.", r.Fits, by, r.Approximation)
	case math.IsNaN(float64(r.MaxRHat)):
		return fmt.Sprintf("All %d groups by %s are done. No parameter varies, so there is no convergence to check.", r.Fits, by)
	}
	return fmt.Sprintf("All %d groups by %s converged: the largest R-hat is %s, and the smallest bulk ESS %.0f.", r.Fits, by, draws.FormatRHat(float64(r.MaxRHat)), r.MinESSBulk)
}

// summaryWriter writes the summaries of all groups, a row group at a time.
type summaryWriter struct {
	out     *table.Writer
	groups  []string
	rows    []draws.Row
	started bool
}

func (w *summaryWriter) add(group string, rows []draws.Row) error {
	const rowGroup = 1 << 14
	w.groups, w.rows = append(w.groups, slices.Repeat([]string{group}, len(rows))...), append(w.rows, rows...)
	if len(w.rows) < rowGroup {
		return nil
	}
	return w.flush()
}

func (w *summaryWriter) flush() error {
	err := w.out.WriteRowGroup(append([]table.Column{table.Col(draws.GroupField, w.groups)}, draws.SummaryColumns(w.rows, true)...)...)
	w.groups, w.rows, w.started = w.groups[:0], w.rows[:0], true
	return err
}

func (w *summaryWriter) close() error {
	if len(w.rows) > 0 || !w.started {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return w.out.Close()
}

// verdictTable holds the columns of [FitsFile].
type verdictTable struct {
	group, failure, shortfall, warnings []string
	rows, divergences, draws, seed      []int64
	converged, failed                   []bool
	maxRHat, minESS                     []float64
}

func (t *verdictTable) add(r fits.Record[kept], rows int, seed int64) {
	t.group, t.rows, t.seed = append(t.group, r.Name), append(t.rows, int64(rows-r.Result.DroppedRows)), append(t.seed, seed)
	t.converged, t.failed = append(t.converged, r.Result.Converged), append(t.failed, r.Error != "")
	t.maxRHat, t.minESS = append(t.maxRHat, float64(r.Result.MaxRHat)), append(t.minESS, float64(r.Result.MinESSBulk))
	t.divergences, t.draws = append(t.divergences, int64(r.Result.Divergences)), append(t.draws, int64(r.Result.Draws))
	t.failure, t.shortfall = append(t.failure, r.Error), append(t.shortfall, strings.Join(r.Result.Failures, " "))
	t.warnings = append(t.warnings, strings.Join(r.Warnings, " "))
}

func (t *verdictTable) write(w io.Writer) error {
	return table.Write(w, draws.Meta(),
		table.Col(draws.GroupField, t.group), table.Col("rows", t.rows), table.Col("converged", t.converged),
		table.Nullable("max_rhat", t.maxRHat, t.failed), table.Nullable("min_ess_bulk", t.minESS, t.failed),
		table.Nullable("divergences", t.divergences, t.failed), optional("error", t.failure),
		optional("shortfall", t.shortfall), optional("warnings", t.warnings), table.Col("draws", t.draws), table.Col("seed", t.seed))
}

// optional returns a column that is null where a text is empty.
func optional(name string, texts []string) table.Column {
	null := make([]bool, len(texts))
	for i, text := range texts {
		null[i] = text == ""
	}
	return table.Nullable(name, texts, null)
}
