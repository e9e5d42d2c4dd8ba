package mcmc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// mcmcRun is one pass of the coordinator over an MCMC job.
type mcmcRun struct {
	*mcmcPlan
	host   *plan.Run
	draws  *draws.Run
	given  sampling.Given
	failed map[int]*plan.TaskError // by chain
	// mayRestart is that of the manifest with which the run began.
	mayRestart bool

	nextLook   time.Time // at the draws so far
	drawsShown int
	overall    progress.Overall
}

func (p *mcmcPlan) open(s *plan.Run) *mcmcRun {
	r := &draws.Run{Folder: s.Folder, Spec: p.spec, Manifest: p.manifest, Landscape: draws.Landscape(s.Journal), Batches: p.batches}
	r.ReadHistories(s.Journal)
	return &mcmcRun{mcmcPlan: p, host: s, draws: r, failed: map[int]*plan.TaskError{}, nextLook: time.Now().Add(lookInterval)}
}

// Run samples, and writes the results.
func (p *mcmcPlan) Run(ctx context.Context, s *plan.Run) (plan.Outcome, error) {
	r := p.open(s)
	if err := r.keepModel(ctx); err != nil {
		return plan.Outcome{}, err
	}
	parameters, err := r.sample(ctx)
	if err != nil {
		return plan.Outcome{}, err
	}
	return r.conclude(ctx, parameters)
}

// sample draws in rounds of doubling length until the parameters pass the convergence check, and returns their summary.
// The rounds depend on the job and the draws alone, so a resumed run stops where an unbroken one would.
func (r *mcmcRun) sample(ctx context.Context) ([]draws.Row, error) {
	if r.spec.Approximates() {
		return r.approximate(ctx)
	}
	if err := r.findModes(ctx); err != nil {
		return nil, err
	}
	for target := r.spec.Draws; ; {
		if err := r.advance(ctx, target); err != nil {
			return nil, err
		}
		r.draws.Set = r.draws.Stored()
		r.draws.Keep(draws.Thinned(target, r.spec.Thin), func(chain int) bool { return r.failed[chain] == nil })
		restarted, err := r.restartIfDivergent(ctx)
		if err != nil {
			return nil, err
		}
		if restarted {
			target = r.spec.Draws
			continue
		}
		parameters, err := r.summarizeParameters(ctx)
		if err != nil {
			return nil, err
		}
		reason, err := r.whyGoOn(ctx, parameters)
		if err != nil {
			return nil, err
		}
		if reason == "" || target == r.spec.MaxDraws || len(r.failed) > 0 {
			return parameters, nil
		}
		r.host.Show(progress.Note(fmt.Sprintf("After %d draws a chain, %s; sampling on.", target, reason)))
		target = min(2*target, r.spec.MaxDraws)
	}
}

// whyGoOn says why the draws so far are not enough, or returns "" if they are.
func (r *mcmcRun) whyGoOn(ctx context.Context, parameters []draws.Row) (string, error) {
	for _, row := range parameters {
		if row.Verdict == draws.Failed {
			return fmt.Sprintf("%s has R-hat %s and ESS %.0f", row.Name, draws.FormatRHat(row.RHat), min(row.ESSBulk, row.ESSTail)), nil
		}
	}
	return r.draws.Unsettled(ctx, r.draws.Criteria())
}

func (*mcmcPlan) Outputs() []string {
	return []string{
		sampling.ModelFile, sampling.DataFile, sampling.SummaryFile,
		draws.PartName(sampling.DrawsStem, 0), draws.PartName(sampling.DrawsStem, 1), draws.PartName(sampling.WarmupStem, 0), draws.PartName(sampling.WarmupStem, 1),
	}
}

// Partial writes the draws that the chains had saved when the run stopped.
func (p *mcmcPlan) Partial(ctx context.Context, s *plan.Run) (any, error) {
	r := p.open(s)
	r.draws.Set = r.draws.Stored()
	r.draws.KeepMost()
	if r.draws.Len() == 0 {
		return nil, nil
	}
	parameters, err := r.summarizeParameters(ctx)
	if err != nil {
		return nil, err
	}
	diagnosis, err := r.merge(ctx, parameters)
	if err != nil {
		return nil, err
	}
	diagnosis.Failures = slices.Concat(r.draws.Notes, diagnosis.Failures)
	r.warnOf(diagnosis)
	return r.result(diagnosis), nil
}

// keepModel puts the model and its data in the run folder, and within reach of the workers.
func (r *mcmcRun) keepModel(ctx context.Context) error {
	s := r.host
	first, err := plan.Decide(ctx, s, draws.ManifestName, func() (draws.Manifest, error) { return r.manifest, nil })
	if err != nil {
		return err
	}
	r.mayRestart = first.MayRestart
	if err := r.upload(ctx); err != nil {
		return err
	}
	whole, err := r.manifest.Model.Whole()
	if err != nil {
		return err
	}
	return errors.Join(s.Publish(ctx, r.given.Data, sampling.DataFile), s.Folder.WriteFile(ctx, sampling.ModelFile, []byte(whole)))
}

func (r *mcmcRun) upload(ctx context.Context) (err error) {
	r.given.Model, r.given.Threads = r.manifest.Model, r.spec.Threads
	if r.given.Data, err = r.host.Upload(ctx, "data", r.data.JSON); err != nil {
		return err
	}
	r.host.Preloaded.Store(modelKey(r.given), r.model)
	transformed, err := r.model.TransformedData()
	if transformed == nil || err != nil {
		return err
	}
	blob, err := r.host.Upload(ctx, "transformed-data", transformed)
	r.given.Transformed = &blob
	return err
}

func (r *mcmcRun) summarize(ctx context.Context, memory int64, keep func(draws.Column) bool) ([]draws.Row, error) {
	return r.draws.Summarize(ctx, r.draws.Where(keep), draws.SummaryOptions{Criteria: r.draws.Criteria(), Level: draws.DefaultLevel, Memory: memory})
}

func (r *mcmcRun) summarizeParameters(ctx context.Context) ([]draws.Row, error) {
	return r.summarize(ctx, r.host.Memory/2, func(c draws.Column) bool { return c.Role == draws.Parameter })
}

// conclude writes the results and gives the verdict.
func (r *mcmcRun) conclude(ctx context.Context, parameters []draws.Row) (plan.Outcome, error) {
	diagnosis, err := r.merge(ctx, parameters)
	if err != nil {
		return plan.Outcome{}, err
	}
	lost := r.lostChains()
	diagnosis.Failures = append(lost, diagnosis.Failures...)
	r.warnOf(diagnosis)
	if !math.IsNaN(diagnosis.MaxRHat) { // approximate draws have none
		r.overall.Best = "R-hat " + draws.FormatRHat(diagnosis.MaxRHat)
	}
	r.host.Show(r.overall)
	return plan.Outcome{Details: r.result(diagnosis), Shortfall: strings.Join(diagnosis.Failures, "\n"), Partial: len(lost) > 0}, nil
}

func (r *mcmcRun) lostChains() (lost []string) {
	for _, chain := range slices.Sorted(maps.Keys(r.failed)) {
		lost = append(lost, fmt.Sprintf("Chain %d failed, and is left out: %s", chain, r.failed[chain].Message))
	}
	return lost
}

func (r *mcmcRun) warnOf(diagnosis *draws.Diagnosis) {
	for _, warning := range append(r.rejectionWarnings(), diagnosis.Warnings...) {
		r.host.Warn("%s", warning)
	}
}

// merge writes the draws and their summary, given the summary of the parameters.
func (r *mcmcRun) merge(ctx context.Context, parameters []draws.Row) (*draws.Diagnosis, error) {
	var diagnosis *draws.Diagnosis
	share := r.host.Memory / 4
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := r.writeDraws(ctx, sampling.DrawsStem, r.draws.Set, share); err != nil || !r.spec.SaveWarmup {
			return err
		}
		return r.writeDraws(ctx, sampling.WarmupStem, r.draws.Warmup(), share)
	})
	group.Go(func() (err error) {
		var rows []draws.Row
		if rows, diagnosis, err = r.diagnose(ctx, parameters, share); err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(row draws.Row) bool { return row.Hidden })
		return r.host.Folder.Write(ctx, sampling.SummaryFile, func(w io.Writer) error { return draws.WriteSummary(w, rows) })
	})
	err := group.Wait()
	return diagnosis, err
}

// diagnose returns the summary of every output and the verdict, given the summary of the parameters.
func (r *mcmcRun) diagnose(ctx context.Context, parameters []draws.Row, memory int64) ([]draws.Row, *draws.Diagnosis, error) {
	others, err := r.summarize(ctx, memory, func(c draws.Column) bool { return c.Role == draws.Transformed || c.Role == draws.Generated })
	if err != nil {
		return nil, nil, err
	}
	rows := slices.Concat(parameters, others)
	diagnosis, err := r.draws.Diagnose(ctx, rows, r.draws.Criteria())
	return rows, diagnosis, err
}

func (r *mcmcRun) writeDraws(ctx context.Context, stem string, set *draws.Set, memory int64) error {
	for part, columns := range set.ParquetParts() {
		err := r.host.Folder.Write(ctx, draws.PartName(stem, part), func(w io.Writer) error { return set.WriteParquet(ctx, w, columns, memory) })
		if err != nil {
			return err
		}
	}
	return nil
}

// segmentsOf returns the segments that hold a chain's part of the results.
func (r *mcmcRun) segmentsOf(chain draws.Chain) []sampling.Segment {
	beyond := func(s sampling.Segment) bool { return draws.Thinned(s.From, r.spec.Thin) >= chain.Len }
	return slices.DeleteFunc(slices.Clone(r.draws.Histories[chain.ID-1].Segments()), beyond)
}

// evaluationsOf counts the gradients that a chain's part of the results has taken.
func (r *mcmcRun) evaluationsOf(chain draws.Chain) (evaluations int64) {
	byLadder := map[int]int64{}
	for _, segment := range r.segmentsOf(chain) {
		evaluations += segment.Evaluations - byLadder[segment.Ladder]
		byLadder[segment.Ladder] = segment.Evaluations
	}
	if replaced := r.draws.Histories[chain.ID-1].Replaced; replaced != nil {
		evaluations += replaced.Evaluations
	}
	return evaluations
}

func (r *mcmcRun) result(d *draws.Diagnosis) sampling.Result {
	result := d.Result()
	result.DroppedRows = r.data.Dropped
	if land := r.draws.Landscape; land != nil {
		result.GradientEvaluations = land.Evaluations
	}
	for _, restart := range result.Restarts {
		result.GradientEvaluations += restart.GradientEvaluations
	}
	for i, chain := range r.draws.Chains {
		for _, segment := range r.segmentsOf(chain) {
			result.Chains[i].Warmup += segment.WarmupIterations
		}
		result.Chains[i].GradientEvaluations = r.evaluationsOf(chain)
		result.GradientEvaluations += result.Chains[i].GradientEvaluations
	}
	return result
}
