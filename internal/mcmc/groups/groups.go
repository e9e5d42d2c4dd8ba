// Package groups fits a Stan program to each group of a table: the MCMC job with the key by.
package groups

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/stan/data"
)

// Kind is [mcmc.Kind], widened to jobs with groups.
var Kind = plan.Kind{
	NewSpec:  mcmc.Kind.NewSpec,
	Handlers: append(slices.Clone(mcmc.Kind.Handlers), use.Handler()),
	Prepare: func(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
		if spec := su.Job.Spec.(*sampling.Spec); len(spec.By) > 0 {
			return prepare(ctx, su, spec)
		}
		return mcmc.Kind.Prepare(ctx, su)
	},
	Report: func(ctx context.Context, page *report.Page, src report.Source) error {
		if Has(ctx, src.Folder) {
			return describe(ctx, page, src)
		}
		return mcmc.Kind.Report(ctx, page, src)
	},
}

// FitsFile has a row for each group.
const FitsFile = "fits.parquet"

// manifestName is that of the run's manifest among the plans of its journal.
const manifestName = "groups"

// A manifest has what the commands need of a run, beside its job and its fits.
type manifest struct {
	Model  stanfile.Model `json:"model"`
	Groups int            `json:"groups"`
}

var use = fits.Use[struct{}, kept]{Task: task.Type[fits.TaskIn, fits.TaskOut]{Kind: "mcmc", Name: "groups"}, Examine: keep}

// Result is what a run with groups adds to result.json.
type Result struct {
	By []string `json:"by"`
	// Converged reports that every group's fit has.
	Converged bool `json:"converged"`
	Groups    int  `json:"groups"`
	fits.Tally
	// Failures tell of the groups that failed or fell short.
	Failures []string `json:"failures,omitempty"`
	// Approximation is the sampler, if it is one whose fits cannot be called converged.
	Approximation string `json:"approximated_by,omitempty"`
}

// kept is all that the commands need of a group, beside its draws.
type kept struct {
	Data    string      `json:"data"`
	Labels  data.Labels `json:"labels,omitzero"`
	Summary []keptRow   `json:"summary"`
}

type keptRow struct {
	draws.Column
	Numbers []jsonfloat.Float `json:"numbers"`
	Verdict draws.Verdict     `json:"verdict"`
}

func keep(_ context.Context, fit *mcmc.Fit, in mcmc.Input, _ struct{}) (kept, error) {
	k := kept{Data: string(in.Data.JSON), Labels: in.Data.Labels}
	for _, row := range fit.Rows {
		if row.Hidden {
			continue
		}
		stored := keptRow{Column: row.Column, Verdict: row.Verdict}
		for _, x := range row.Numbers() {
			stored.Numbers = append(stored.Numbers, jsonfloat.Float(x))
		}
		k.Summary = append(k.Summary, stored)
	}
	return k, nil
}

func (k kept) rows() []draws.Row {
	rows := make([]draws.Row, len(k.Summary))
	for i, stored := range k.Summary {
		rows[i] = draws.Row{Column: stored.Column, Verdict: stored.Verdict}
		rows[i].SetNumbers(func(j int) float64 { return float64(stored.Numbers[j]) })
	}
	return rows
}
