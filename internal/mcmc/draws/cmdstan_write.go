package draws

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// WriteCmdStan writes r.Chains[i] as the CSV file that CmdStan would write under a config.
func (r *Run) WriteCmdStan(ctx context.Context, out io.Writer, i int, model string, config *stancsv.Config) error {
	w := stancsv.NewWriter(out, model, config)
	w.Setting("bayesq_sampler", r.Spec.Sampler)
	if r.Result.Draws > 0 {
		w.Setting("bayesq_verdict", stancsv.Plain(Headline(r.Result)))
	}
	if a := r.Approximation; a == nil {
		w.Setting("bayesq_warmup", r.firstSegment(i).WarmupIterations)
	} else if !math.IsNaN(float64(a.ParetoK)) {
		w.Setting("pareto_k", a.ParetoK)
	}
	columns, names := r.cmdStanColumns(config)
	w.Header(names)
	if config.Bool("save_warmup") || config.Bool("save_iterations") {
		if err := r.Warmup().Only(i).writeRows(ctx, w, columns); err != nil {
			return err
		}
	}
	if config.Text("algorithm") == "hmc" {
		adapted, err := r.Adapted(ctx, i, config.Text("metric"))
		if err != nil {
			return err
		}
		w.Adaptation(adapted)
	}
	// A job takes at least one draw, where CmdStan can be asked for warm-up alone.
	if config.Text("num_samples") != "0" {
		if err := r.Only(i).writeRows(ctx, w, columns); err != nil {
			return err
		}
	}
	if r.Approximation == nil {
		warmup, sampling := r.Times(i)
		stancsv.Elapsed(w, "# ", warmup, sampling)
	}
	return w.Flush()
}

// cmdStanColumns returns the columns to write, and their names, in the order that CmdStan has for a method.
func (r *Run) cmdStanColumns(config *stancsv.Config) (columns []int, names []string) {
	fixed := config.Text("algorithm") == "fixed_param"
	columns = r.Where(func(c Column) bool {
		return !c.Hidden && (!fixed || c.Role != Sampler || c.Name == LogProb || c.Name == Accept)
	})
	if config.Method() == sampling.Pathfinder {
		columns[0], columns[1] = columns[1], columns[0]
	}
	for _, c := range columns {
		names = append(names, r.Columns[c].Name)
	}
	if config.Method() == sampling.Laplace {
		names[0], names[1] = "log_p__", "log_q__"
	}
	return columns, names
}

func (s *Set) writeRows(ctx context.Context, w *stancsv.Writer, columns []int) error {
	values, err := s.Read(ctx, columns...)
	if err != nil {
		return err
	}
	row := make([]float64, len(values))
	for draw := range s.Len() {
		for j, column := range values {
			row[j] = column[draw]
		}
		w.Row(row)
	}
	return nil
}

// segments returns those of r.Chains[i]; none if the results were copied without the folder's hidden part.
func (r *Run) segments(i int) []sampling.Segment {
	if r.Histories == nil {
		return nil
	}
	return r.Histories[r.Chains[i].ID-1].Segments()
}

func (r *Run) firstSegment(i int) (first sampling.Segment) {
	if segments := r.segments(i); len(segments) > 0 {
		first = segments[0]
	}
	return first
}

// Times returns how long r.Chains[i] took.
func (r *Run) Times(i int) (warmup, sampling time.Duration) {
	for _, segment := range r.segments(i) {
		warmup, sampling = warmup+segment.WarmupTime, sampling+segment.SamplingTime
	}
	return warmup, sampling
}

// Adapted returns the step size of r.Chains[i], and its metric in one of CmdStan's forms.
func (r *Run) Adapted(ctx context.Context, i int, metric string) (stancsv.Adapted, error) {
	a, first := stancsv.Adapted{Metric: metric, Inverse: [][]float64{{}}}, r.firstSegment(i)
	steps, err := r.Only(i).Named(ctx, StepSize)
	if err != nil || steps == nil {
		return a, err
	}
	a.StepSize = steps[0]
	if metric == "dense_e" {
		a.Inverse, err = mcmc.InverseMetric(first.State)
		return a, err
	}
	for _, variance := range first.Variances {
		a.Inverse[0] = append(a.Inverse[0], float64(variance))
	}
	return a, nil
}

// exportConfig returns the arguments under which CmdStan would have written r.Chains[i]. Its readers demand
// one num_warmup, above 0, in all the files of a fit; bayesq_warmup has each chain's own.
func (r *Run) exportConfig(i int) (*stancsv.Config, error) {
	chain, spec := r.Chains[i], r.Spec
	args := []string{fmt.Sprint("id=", chain.ID), "random", fmt.Sprint("seed=", spec.Seed), "output", fmt.Sprint("sig_figs=", stancsv.AllDigits)}
	jacobian := fmt.Sprint("jacobian=", spec.HasJacobian())
	switch spec.Sampler {
	case sampling.Optimize:
		return stancsv.Parse(append(args, spec.Sampler, jacobian)...)
	case sampling.Laplace:
		return stancsv.Parse(append(args, spec.Sampler, jacobian, fmt.Sprint("draws=", chain.Len))...)
	case sampling.Pathfinder:
		return stancsv.Parse(append(args, spec.Sampler, fmt.Sprint("num_psis_draws=", chain.Len), fmt.Sprint("num_paths=", spec.Starts), fmt.Sprint("psis_resample=", !spec.Unweighted))...)
	}
	longest := 0
	for k := range r.Chains {
		longest = max(longest, r.firstSegment(k).WarmupIterations)
	}
	args = append(args, "sample", fmt.Sprint("num_samples=", chain.Len*spec.Thin), fmt.Sprint("thin=", spec.Thin))
	if longest > 0 {
		args = append(args, fmt.Sprint("num_warmup=", longest))
	}
	if !slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Role == Parameter }) {
		return stancsv.Parse(append(args, "algorithm=fixed_param")...)
	}
	return stancsv.Parse(append(args, "adapt", fmt.Sprint("engaged=", longest > 0 || r.Histories == nil), fmt.Sprint("delta=", cmp.Or(spec.TargetAccept, 0.8)),
		"algorithm=hmc", "engine=nuts", fmt.Sprint("max_depth=", spec.MaxDepth))...)
}
