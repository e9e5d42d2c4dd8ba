package mcmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

const lookInterval = 2 * time.Second

// A segmentStart is a chain, and the number of its draws before a segment.
type segmentStart struct{ chain, from int }

// queued is a segment that has been submitted.
type queued struct {
	segmentStart
	future plan.Future[sampling.Segment]
}

// advance brings every chain to at least target draws, but for those that fail.
func (r *mcmcRun) advance(ctx context.Context, target int) error {
	var queue []queued
	for {
		queue = r.submitSegments(queue, target)
		r.showDraws(queue, target)
		if len(queue) == 0 {
			if !r.rerunLaggards() {
				return nil
			}
			continue
		}
		i, err := r.watch(ctx, queue, target)
		if err != nil {
			return err
		}
		chain := queue[i].chain
		segment, err := queue[i].future.Wait(ctx)
		queue = slices.Delete(queue, i, i+1)
		failure, taskFailed := errors.AsType[*plan.TaskError](err)
		switch {
		case err == nil:
			r.draws.Histories[chain-1].Add(segment)
		case taskFailed && !badinput.Is(err):
			r.failed[chain] = failure
		default:
			// A mistake in the program ends the run: the other chains have merely not come to it.
			return err
		}
		if len(r.failed) == r.spec.Chains {
			return fmt.Errorf("every chain failed. Chain 1: %s", r.failed[1].Message)
		}
	}
}

// submitSegments adds to the queue each segment short of target that can start. A plain chain has one
// at a time, and a tempered chain one for each ladder.
func (r *mcmcRun) submitSegments(queue []queued, target int) []queued {
	underWay := map[segmentStart]bool{}
	for _, q := range queue {
		underWay[q.segmentStart] = true
	}
	for i := range r.draws.Histories {
		chain, history := i+1, &r.draws.Histories[i]
		for from := history.Reached().To; from < target && r.failed[chain] == nil; {
			turn := r.turnAt(from)
			// A segment planned under other settings is finished first: it may be running still.
			known, finished := history.Starting(from)
			to, after := cmp.Or(known.To, min(turn.To, target)), from
			if from == turn.From {
				after = turn.After
			}
			start := segmentStart{chain, from}
			if !finished && !underWay[start] {
				if previous, ready := history.Ending(after); ready {
					queue = append(queue, queued{start, r.submitSegment(start, turn, to, previous.State)})
				}
			}
			from = to
		}
	}
	return queue
}

// turnAt returns the turn that holds the draw after so many. A plain chain is a single one.
func (r *mcmcRun) turnAt(draws int) sampling.Turn {
	if !r.draws.Tempered() {
		return sampling.Turn{To: math.MaxInt}
	}
	return sampling.TurnAt(draws, r.spec.LaddersPerChain())
}

func (r *mcmcRun) submitSegment(start segmentStart, turn sampling.Turn, to int, state []byte) plan.Future[sampling.Segment] {
	name := fmt.Sprintf("chain-%d-draws-%d-%d", start.chain, start.from+1, to)
	in := sampling.ChainIn{
		Given: r.given, Start: r.carefulStart(start.chain), Landscape: r.draws.Landscape,
		Stored: r.stored, Thin: r.spec.Thin, SaveWarmup: r.spec.SaveWarmup, CheckpointEvery: r.spec.CheckpointEvery,
		From: start.from, To: to, State: state, Ladder: turn.Ladder, Skipped: turn.From - turn.Earlier, Restarts: len(r.draws.Restarts),
	}
	if in.Restarts > 0 {
		name += "-" + draws.RestartName(in.Restarts)
	}
	if r.draws.Histories[start.chain-1].Replaced != nil {
		leader := draws.Leader(r.draws.Histories)
		name, in.Rerun = name+"-rerun", true
		in.Init, in.Options.InitInts = leader.ArrivedAt, maps.Collect(slices.All(leader.ArrivedInts))
	}
	return plan.Submit(r.host, sampling.Sample, name, in)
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
			r.draws.Histories[i].Replace()
			found = true
		}
	}
	return found
}

// watch returns the index of the segment that ends first, and meanwhile shows the R-hat of the draws that the chains have saved.
func (r *mcmcRun) watch(ctx context.Context, queue []queued, target int) (int, error) {
	const costShare = 50 // looking takes at most one part in this of the time
	var futures []plan.Future[sampling.Segment]
	for _, q := range queue {
		futures = append(futures, q.future)
	}
	for {
		tick, cancel := context.WithDeadline(ctx, r.nextLook)
		first, err := plan.WaitAny(tick, r.host, futures...)
		cancel()
		if err == nil {
			return first, nil
		}
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		start := time.Now()
		r.showDraws(queue, target)
		r.showRHat(ctx)
		r.nextLook = time.Now().Add(max(lookInterval, costShare*time.Since(start)))
	}
}

// showDraws shows how many draws the chains have. Ladders have no bars of their own, and get this one.
func (r *mcmcRun) showDraws(queue []queued, target int) {
	stage := progress.Stage{Title: "Tempering", Total: int64(r.spec.Chains * target), Unit: "draws"}
	for _, history := range r.draws.Histories {
		stage.Done += int64(min(history.Finished(), target))
	}
	for _, q := range queue {
		stage.Done += q.future.Progress()
	}
	stage.Done = min(stage.Done, stage.Total)
	r.overall.Done, r.overall.Total, r.overall.Unit = stage.Done, stage.Total, stage.Unit
	r.host.Show(r.overall)
	if r.draws.Tempered() {
		r.host.Show(stage)
	}
}

// showRHat passes over any error: the merge will meet it again, and deal with it.
func (r *mcmcRun) showRHat(ctx context.Context) {
	live := r.open(r.host)
	live.draws.Set = live.draws.Stored()
	live.draws.KeepMost()
	if live.draws.Len() == r.drawsShown {
		return
	}
	r.drawsShown = live.draws.Len()
	rows, _ := live.summarizeParameters(ctx)
	if rows = slices.DeleteFunc(rows, func(row draws.Row) bool { return math.IsNaN(row.RHat) }); len(rows) > 0 {
		worst := slices.MaxFunc(rows, func(a, b draws.Row) int { return cmp.Compare(a.RHat, b.RHat) })
		r.overall.Best = "R-hat " + draws.FormatRHat(worst.RHat)
		r.host.Show(progress.Status(fmt.Sprintf("R-hat so far %s (%s), in %d draws", draws.FormatRHat(worst.RHat), worst.Title(), r.drawsShown)))
	}
}
