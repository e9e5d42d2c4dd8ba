package crossval

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/report"
)

func (*refits) Outputs() []string { return []string{PointsFile} }

// Run makes the refits, and writes what they predict.
func (r *refits) Run(ctx context.Context, host *plan.Run) (plan.Outcome, error) {
	if err := r.Job.Run(ctx, host); err != nil {
		return plan.Outcome{}, err
	}
	var (
		result Result
		points pointTable
	)
	err := use.Kept(host.Folder, host.Journal, &r.Spec).Each(ctx, func(record fits.Record[prediction]) error {
		fits.Count(&result.Tally, record)
		p := record.Found
		for i, point := range p.Points {
			points.index, points.name, points.fit = append(points.index, int32(point+1)), append(points.name, r.points[point].Name), append(points.fit, int32(result.Fits))
			points.elpd, points.mcse, points.sound = append(points.elpd, p.ELPD[i]), append(points.mcse, p.MCSE[i]), append(points.sound, record.Trouble() == "")
			result.ELPD += p.ELPD[i]
		}
		result.MCSE = math.Hypot(result.MCSE, p.SumMCSE)
		return nil
	})
	if err != nil {
		return plan.Outcome{}, err
	}
	result.Observations, result.Failures = len(points.index), result.Troubles()
	result.Converged = result.Failures == nil
	if warning := points.noiseWarning(); warning != "" {
		host.Warn("%s", warning)
	}
	return plan.Outcome{Details: result, Shortfall: strings.Join(result.Failures, "\n")}, host.Folder.Write(ctx, PointsFile, points.write)
}

// Partial writes nothing, since some of the refits say nothing of the whole.
func (*refits) Partial(context.Context, *plan.Run) (any, error) { return nil, nil }

// pointTable holds the columns of [PointsFile].
type pointTable struct {
	index, fit []int32 // from 1
	name       []string
	elpd, mcse []float64
	sound      []bool
}

func (t *pointTable) write(w io.Writer) error {
	return table.Write(w, draws.Meta(), table.Col("observation", t.name), table.Col("index", t.index), table.Col("fit", t.fit),
		table.Col("elpd", t.elpd), table.Col("mcse", t.mcse), table.Col("converged", t.sound))
}

func readPoints(ctx context.Context, folder *run.Folder) (t pointTable, _ error) {
	content, err := folder.ReadFile(ctx, PointsFile)
	if err != nil {
		return t, err
	}
	f, err := table.ParseParquet(folder.Path(PointsFile), content)
	readColumn(f, "observation", &t.name, &err)
	readColumn(f, "index", &t.index, &err)
	readColumn(f, "fit", &t.fit, &err)
	readColumn(f, "elpd", &t.elpd, &err)
	readColumn(f, "mcse", &t.mcse, &err)
	readColumn(f, "converged", &t.sound, &err)
	return t, err
}

// readColumn does nothing after an error.
func readColumn[T table.Value](f *table.File, name string, dst *[]T, err *error) {
	if *err == nil {
		*dst, *err = table.Read[T](f, name)
	}
}

// noisy is the Monte Carlo error of an estimate that rests on about ten draws.
const noisy = 0.3

func (t *pointTable) noiseWarning() string {
	count, worst := 0, 0
	for i, mcse := range t.mcse {
		if mcse > noisy {
			count++
		}
		if mcse > t.mcse[worst] {
			worst = i
		}
	}
	if count == 0 {
		return ""
	}
	others := ""
	if count > 1 {
		others = fmt.Sprintf(" The same holds for %d more.", count-1)
	}
	return fmt.Sprintf("%s lies so far from what its refit expects that a few draws decide its density, which may be off by more than its mcse.%s "+
		"More draws would help, or heavier tails.", t.name[worst], others)
}

func describe(ctx context.Context, p *report.Page, src report.Source) error {
	const mostListed = 10000
	if src.Result.Status != run.Complete {
		return nil
	}
	var result Result
	if _, err := src.Folder.Result(ctx, &result); err != nil {
		return err
	}
	points, err := readPoints(ctx, src.Folder)
	if err != nil {
		return err
	}
	p.Verdict, p.Notes = result.Headline(), result.Failures
	if !result.Converged {
		p.Tone = report.Bad
	}
	g := report.NewGrid("observation", "refit", "log density", "MCSE")
	for i, name := range points.name[:min(len(points.name), mostListed)] {
		g.AddRow(!points.sound[i] || points.mcse[i] > noisy, name, fmt.Sprint(points.fit[i]), report.Number(points.elpd[i]), report.Number(points.mcse[i]))
	}
	p.AddSection("Observations", "Each as predicted by a fit that did not have it. "+PointsFile+" has them all.").Table = g
	return nil
}
