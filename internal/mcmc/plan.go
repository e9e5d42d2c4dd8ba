package mcmc

import (
	"cmp"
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

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// mcmcRun is one pass of the coordinator over an MCMC job.
type mcmcRun struct {
	*mcmcPlan
	host     *plan.Run
	draws    *draws.Run
	dataBlob task.Blob
	failed   map[int]*plan.TaskError // by chain

	nextLook   time.Time // at the draws so far
	drawsShown int
}

const lookInterval = 2 * time.Second

func (p *mcmcPlan) open(s *plan.Run) *mcmcRun {
	r := &draws.Run{Folder: s.Folder, Spec: p.spec, Manifest: p.manifest, Histories: draws.Histories(s.Journal, p.spec.Chains)}
	return &mcmcRun{mcmcPlan: p, host: s, draws: r, failed: map[int]*plan.TaskError{}, nextLook: time.Now().Add(lookInterval)}
}

// Run samples in rounds of doubling length until the parameters pass the convergence check.
// The rounds depend on the job and the draws alone, so a resumed run stops where an unbroken one would.
func (p *mcmcPlan) Run(ctx context.Context, s *plan.Run) (plan.Outcome, error) {
	r := p.open(s)
	if err := r.keepModel(ctx); err != nil {
		return plan.Outcome{}, err
	}
	for target := p.spec.Draws; ; target = min(2*target, p.spec.MaxDraws) {
		if err := r.advance(ctx, target); err != nil {
			return plan.Outcome{}, err
		}
		r.draws.Set = r.draws.Stored()
		r.draws.Keep(draws.Thinned(target, p.spec.Thin), func(chain int) bool { return r.failed[chain] == nil })
		parameters, err := r.summarizeParameters(ctx)
		if err != nil {
			return plan.Outcome{}, err
		}
		at := slices.IndexFunc(parameters, func(row draws.Row) bool { return row.Verdict == draws.Failed })
		if at < 0 || target == p.spec.MaxDraws || len(r.failed) > 0 {
			return r.conclude(ctx, parameters)
		}
		row := parameters[at]
		s.Show(progress.Note(fmt.Sprintf("After %d draws a chain, %s has R-hat %s and ESS %.0f; sampling on.",
			target, row.Name, draws.FormatRHat(row.RHat), min(row.ESSBulk, row.ESSTail))))
	}
}

func (*mcmcPlan) Outputs() []string {
	return []string{sampling.ModelFile, sampling.DataFile, sampling.SummaryFile, draws.PartName(sampling.DrawsStem, 0), draws.PartName(sampling.WarmupStem, 0)}
}

// Partial writes the draws that the chains had saved when the run stopped.
func (p *mcmcPlan) Partial(ctx context.Context, s *plan.Run) (any, error) {
	r := p.open(s)
	r.draws.Set = r.draws.Stored()
	if r.draws.KeepMost(); r.draws.Len() == 0 {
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
func (r *mcmcRun) keepModel(ctx context.Context) (err error) {
	s := r.host
	s.Preloaded.Store(modelKey, r.model)
	if _, err := plan.Decide(ctx, s, draws.ManifestName, func() (draws.Manifest, error) { return r.manifest, nil }); err != nil {
		return err
	}
	if r.dataBlob, err = s.Upload(ctx, "data", r.data.JSON); err != nil {
		return err
	}
	whole, err := r.manifest.Model.Whole()
	if err != nil {
		return err
	}
	return errors.Join(s.Publish(ctx, r.dataBlob, sampling.DataFile), s.Folder.WriteFile(ctx, sampling.ModelFile, []byte(whole)))
}

// advance brings every chain to at least target draws, but for those that fail.
func (r *mcmcRun) advance(ctx context.Context, target int) error {
	for {
		segments := r.submitSegments(target)
		if len(segments) == 0 && !r.rerunLaggards() {
			return nil
		}
		chains, futures := slices.Sorted(maps.Keys(segments)), []plan.Future[sampling.Segment]{}
		for _, chain := range chains {
			futures = append(futures, segments[chain])
		}
		for len(chains) > 0 {
			i, err := r.watch(ctx, futures)
			if err != nil {
				return err
			}
			chain := chains[i]
			segment, err := futures[i].Wait(ctx)
			chains, futures = slices.Delete(chains, i, i+1), slices.Delete(futures, i, i+1)
			// A mistake in the program ends the run: the other chains have merely not come to it.
			if failure, ok := errors.AsType[*plan.TaskError](err); ok && !badinput.Is(err) {
				r.failed[chain] = failure
				continue
			} else if err != nil {
				return err
			}
			history := &r.draws.Histories[chain-1]
			history.Done, history.Unfinished = append(history.Done, segment), nil
		}
		if len(r.failed) == r.spec.Chains {
			return fmt.Errorf("every chain failed. Chain 1: %s", r.failed[1].Message)
		}
	}
}

// rerunLaggards marks to be run again each chain whose automatic warm-up ended in a negligible mode,
// which no chain can tell by itself, and reports whether there was any. Only first warm-ups count, so
// the choice depends neither on draws nor on interruptions. Initial values that the user gave stand.
func (r *mcmcRun) rerunLaggards() (found bool) {
	if r.spec.Warmup != nil || len(r.spec.Init) > 0 {
		return false
	}
	leader := draws.Leader(r.draws.Histories)
	for i, history := range r.draws.Histories {
		first := history.First()
		if r.failed[i+1] != nil || !draws.Lags(first, leader) {
			continue
		}
		r.host.Warn("The posterior seems to have separate modes: chain %d settled at a log density near %.0f, and chain %d near %.0f. "+
			"The lower mode seems negligible, so chain %[1]d was started again from the higher. Give warmup to keep every chain where it settles.",
			i+1, slices.Max(first.Arrival), leader.Chain, slices.Max(leader.Arrival))
		if history.Replaced == nil {
			r.draws.Histories[i], found = draws.History{Replaced: &first}, true
		}
	}
	return found
}

// watch returns the index of the segment that ends first, and meanwhile shows the R-hat of the draws that the chains have saved.
func (r *mcmcRun) watch(ctx context.Context, segments []plan.Future[sampling.Segment]) (int, error) {
	const costShare = 50 // looking takes at most one part in this of the time
	for {
		tick, cancel := context.WithDeadline(ctx, r.nextLook)
		first, err := plan.WaitAny(tick, r.host, segments...)
		cancel()
		if err == nil {
			return first, nil
		}
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		start := time.Now()
		r.showRHat(ctx)
		r.nextLook = time.Now().Add(max(lookInterval, costShare*time.Since(start)))
	}
}

// showRHat passes over any error: the merge will meet it again, and deal with it.
func (r *mcmcRun) showRHat(ctx context.Context) {
	live := r.open(r.host)
	live.draws.Set = live.draws.Stored()
	if live.draws.KeepMost(); live.draws.Len() == r.drawsShown {
		return
	}
	r.drawsShown = live.draws.Len()
	rows, _ := live.summarizeParameters(ctx)
	if rows = slices.DeleteFunc(rows, func(row draws.Row) bool { return math.IsNaN(row.RHat) }); len(rows) > 0 {
		worst := slices.MaxFunc(rows, func(a, b draws.Row) int { return cmp.Compare(a.RHat, b.RHat) })
		r.host.Show(progress.Status(fmt.Sprintf("R-hat so far %s (%s), in %d draws", draws.FormatRHat(worst.RHat), worst.Title(), r.drawsShown)))
	}
}

// submitSegments queues the next segment of each chain that is short of target.
func (r *mcmcRun) submitSegments(target int) map[int]plan.Future[sampling.Segment] {
	segments := map[int]plan.Future[sampling.Segment]{}
	for i, history := range r.draws.Histories {
		chain, reached, to := i+1, history.Reached(), target
		if reached.To >= target || r.failed[chain] != nil {
			continue
		}
		// A segment planned under other settings is finished first: it may be running still.
		if history.Unfinished != nil {
			to = history.Unfinished.To
		}
		name, in := fmt.Sprintf("chain-%d-draws-%d-%d", chain, reached.To+1, to), r.segment(chain, r.dataBlob, reached, to)
		if history.Replaced != nil {
			leader := draws.Leader(r.draws.Histories)
			name, in.Rerun = name+"-rerun", true
			in.Init, in.Options.InitInts = leader.ArrivedAt, maps.Collect(slices.All(leader.ArrivedInts))
		}
		segments[chain] = plan.Submit(r.host, sampling.Sample, name, in)
	}
	return segments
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
	var lost []string
	for _, chain := range slices.Sorted(maps.Keys(r.failed)) {
		lost = append(lost, fmt.Sprintf("Chain %d failed, and is left out: %s", chain, r.failed[chain].Message))
	}
	diagnosis.Failures = append(lost, diagnosis.Failures...)
	r.warnOf(diagnosis)
	return plan.Outcome{Details: r.result(diagnosis), Shortfall: strings.Join(diagnosis.Failures, "\n"), Partial: len(lost) > 0}, nil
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
	group.Go(func() error {
		others, err := r.summarize(ctx, share, func(c draws.Column) bool { return c.Role == draws.Transformed || c.Role == draws.Generated })
		if err != nil {
			return err
		}
		rows := slices.Concat(parameters, others)
		if diagnosis, err = r.draws.Diagnose(ctx, rows, r.draws.Criteria()); err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(row draws.Row) bool { return row.Hidden })
		return r.host.Folder.Write(ctx, sampling.SummaryFile, func(w io.Writer) error { return draws.WriteSummary(w, rows) })
	})
	err := group.Wait()
	return diagnosis, err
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

func (r *mcmcRun) result(d *draws.Diagnosis) sampling.Result {
	result := d.Result()
	result.DroppedRows = r.data.Dropped
	for i, chain := range r.draws.Chains {
		segments := r.segmentsOf(chain)
		result.Chains[i].Warmup = segments[0].WarmupIterations
		result.Chains[i].GradientEvaluations = segments[len(segments)-1].Evaluations
		if replaced := r.draws.Histories[chain.ID-1].Replaced; replaced != nil {
			result.Chains[i].GradientEvaluations += replaced.Evaluations
		}
		result.GradientEvaluations += result.Chains[i].GradientEvaluations
	}
	return result
}
