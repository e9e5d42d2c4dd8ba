package bo

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
)

// takeIn makes the end of a run part of the study, unless the trial is to run again.
func (b *search) takeIn(ctx context.Context, f *flight, out trialOut) error {
	if out.State.IsFailure() {
		b.lastFailure[out.Worker] = out.Error
	}
	if err := b.noteFiles(ctx, out); err != nil {
		return err
	}
	if stands, err := b.judge(ctx, f, out); err != nil {
		return err
	} else if !stands {
		b.host.Show(progress.Note(fmt.Sprintf("Trial %d failed on %s, and is tried on another worker: %s", f.number, out.Worker, out.Error)))
		return nil
	}
	if err := b.record(ctx, f.number, out); err != nil {
		return err
	}
	b.finished = append(b.finished, b.study.Trials[f.number-1])
	b.announce(f.number)
	if out.HasSteps {
		return b.noteSteps(ctx)
	}
	return nil
}

func (b *search) record(ctx context.Context, number int, out trialOut) error {
	if !out.Masked {
		out.Result, out.Stderr = b.mask.Result(out.Result), b.mask.Apply(out.Stderr)
	}
	if err := b.study.Finish(number, out.Result); err != nil {
		return err
	}
	if b.tableDue.IsZero() {
		b.tableDue = time.Now().Add(tableDelay)
	}
	if number == b.study.Own()[0].Number {
		b.firstStderr = out.Stderr
	}
	b.commit = cmp.Or(b.commit, out.Commit)
	if out.Commit != "" && out.Commit != b.commit {
		b.host.Warn("trials ran at different git commits, %.10s and %.10s, so their values may not be comparable", b.commit, out.Commit)
	}
	if out.Log.IsZero() {
		return nil
	}
	// A log that has been lost is no reason to run its trial again, so the damage is not passed on.
	if err := b.writeLog(ctx, number, out); err != nil && ctx.Err() == nil {
		b.host.Warn("could not write the log of trial %d: %v", number, err)
	}
	return nil
}

func (b *search) writeLog(ctx context.Context, number int, out trialOut) error {
	if out.Masked || b.mask == nil {
		return b.host.Publish(ctx, out.Log, study.LogName(number))
	}
	log, err := b.host.Read(ctx, out.Log)
	if err != nil {
		return err
	}
	return b.host.Folder.WriteFile(ctx, study.LogName(number), []byte(b.mask.Apply(string(log))))
}

func (b *search) announce(number int) {
	t := b.study.Trials[number-1]
	event := progress.Trial{
		Number: t.Number, Total: len(b.study.Trials) - b.study.Spent() + b.spec.Trials, State: string(t.State),
		Value: t.Value, Best: math.NaN(), Params: b.study.Describe(t.Point), Worker: t.Worker,
	}
	if best, ok := b.study.Best(); ok {
		event.Best = best.Value
	}
	if t.State.IsFailure() {
		event.Value = math.NaN()
		b.host.Show(progress.Note(fmt.Sprintf("Trial %d: %s", t.Number, t.Error)))
	}
	if t.State == trial.Complete && !b.study.IsFeasible(t) {
		event.State = "not feasible"
	}
	if b.study.HasFront() {
		event.Params = strings.TrimSpace(b.study.DescribeValues(t) + "  " + event.Params)
	}
	b.host.Show(event)
}

func (b *search) showOverall() {
	overall := progress.Overall{Total: int64(b.spec.Trials), Unit: "trials", Done: int64(max(b.study.Spent()-len(b.flights)-len(b.waiting), 0))}
	if best, ok := b.study.Best(); ok {
		overall.Best = fmt.Sprintf("%.6g", best.Value)
	}
	b.host.Show(overall)
}
