package calibrate

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

func (*calibration) Outputs() []string { return []string{sampling.ModelFile, RanksFile} }

// Run makes the fits, and judges their ranks.
func (c *calibration) Run(ctx context.Context, host *plan.Run) (plan.Outcome, error) {
	if err := c.WriteModel(ctx, host); err != nil {
		return plan.Outcome{}, err
	}
	if o, ok := c.simulator.(*own); ok && o.exact == nil {
		if err := c.samplePrior(ctx, host, o); err != nil {
			return plan.Outcome{}, err
		}
	}
	if err := c.Job.Run(ctx, host); err != nil {
		return plan.Outcome{}, err
	}
	result, err := c.writeRanks(ctx, host)
	if err != nil {
		return plan.Outcome{}, err
	}
	return plan.Outcome{Details: result, Shortfall: strings.Join(result.Failures, "\n")}, nil
}

// Partial writes the ranks so far. They may fail, but do not yet pass.
func (c *calibration) Partial(ctx context.Context, host *plan.Run) (any, error) {
	if len(use.Kept(host.Folder, host.Journal, &c.Spec).Parts) == 0 {
		return nil, nil
	}
	result, err := c.writeRanks(ctx, host)
	if err == nil {
		result.Calibrated = false
	}
	return result, err
}

func (c *calibration) writeRanks(ctx context.Context, host *plan.Run) (*Result, error) {
	var l ledger
	err := host.Folder.Write(ctx, RanksFile, func(w io.Writer) error {
		const rowGroup = 1 << 16
		out, rows := table.NewWriter(w, draws.Meta()), new(rankTable)
		err := use.Kept(host.Folder, host.Journal, &c.Spec).Each(ctx, func(record fits.Record[[]rank]) error {
			l.add(record)
			if len(rows.fit) >= rowGroup {
				if err := rows.flush(out); err != nil {
					return err
				}
			}
			rows.add(record)
			return nil
		})
		if err == nil {
			err = rows.flush(out)
		}
		if err != nil {
			return err
		}
		return out.Close()
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range l.tally.Troubles() {
		host.Warn("%s", warning)
	}
	return l.judge(), nil
}

// rankTable holds some rows of [RanksFile].
type rankTable struct {
	fit, rank       []int32
	variable        []string
	truth, mean, sd []float64
	converged       []bool
}

func (t *rankTable) add(record fits.Record[[]rank]) {
	number, _ := strconv.Atoi(record.Name) // a fit's name is its number
	for _, r := range record.Found {
		t.fit, t.variable, t.rank = append(t.fit, int32(number)), append(t.variable, r.Variable), append(t.rank, int32(r.Rank))
		t.truth, t.mean, t.sd = append(t.truth, float64(r.Truth)), append(t.mean, float64(r.Mean)), append(t.sd, float64(r.SD))
		t.converged = append(t.converged, record.Result.Converged)
	}
}

func (t *rankTable) flush(out *table.Writer) error {
	defer func() { *t = rankTable{} }()
	return out.WriteRowGroup(table.Col("fit", t.fit), table.Col("variable", t.variable), table.Col("rank", t.rank),
		table.Col("max_rank", slices.Repeat([]int32{maxRank}, len(t.fit))), table.Col("true_value", t.truth),
		table.Col("mean", t.mean), table.Col("sd", t.sd), table.Col("converged", t.converged))
}
