package bo

import (
	"context"
	"time"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
)

// stopPoorTrials judges the trials that have sent news. The decision to stop one is in the journal before its worker
// hears of it, and the request is repeated for as long as the trial sends news.
func (b *search) stopPoorTrials(ctx context.Context) error {
	for _, f := range b.flights {
		news := f.news.Load()
		if news == f.judged {
			continue
		}
		f.judged = news
		if f.stop == nil && b.study.ShouldStop(f.number, news.Curve) {
			f.stop = &trial.Result{State: trial.Stopped, Curve: news.Curve, Worker: news.Worker, Started: news.Started, Finished: time.Now().UTC()}
			if err := b.host.Journal.Plan(ctx, stopName(f.name), f.stop); err != nil {
				return err
			}
		}
		if f.stop != nil {
			f.future.Task().AskToStop()
		}
	}
	return nil
}

// stopOf returns a run of a trial as it was when the decision to stop it was made, or nil if there was none.
func (b *search) stopOf(runName string) (*trial.Result, error) {
	stop, _, err := run.Planned[*trial.Result](b.host.Journal, stopName(runName))
	return stop, err
}

// withStop gives a stopped run the curve that it was stopped for, if it has started anew since then.
func withStop(out trialOut, stop *trial.Result) trialOut {
	if stop != nil && out.State == trial.Stopped && len(out.Curve) < len(stop.Curve) {
		out.Curve = stop.Curve
	}
	return out
}

// noteSteps says, once in the life of a study, that its trials could be stopped early.
func (b *search) noteSteps(ctx context.Context) error {
	if _, noted, err := run.Planned[bool](b.host.Journal, stepsNoteName); noted || err != nil {
		return err
	}
	b.host.Show(progress.Note(stepsNote))
	return b.host.Journal.Plan(ctx, stepsNoteName, true)
}

const stepsNote = "The trials report their progress step by step. With early_stopping: true, or --early-stopping, poor ones would be ended early."
