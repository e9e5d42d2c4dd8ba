package bo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
)

// checkPatience is how long a failed trial waits for another worker, while none is at work for the study.
const checkPatience = 20 * time.Second

// A rerun is the decision to run a trial again, under a new name and at no cost to the study.
type rerun struct {
	// FailedOn has the workers that have failed the trial, and so may not take it.
	FailedOn []string `json:"failed_on,omitempty"`
	// Dropped says that no other worker came, so that the earlier outcome stands.
	Dropped bool `json:"dropped,omitempty"`
}

// A course is the runs of one trial. Run 0 is the first, and run k follows from reruns[k-1].
type course struct {
	name   string
	reruns []rerun
}

func (c course) runName(k int) string {
	if k == 0 {
		return c.name
	}
	return fmt.Sprintf("%s-rerun-%d", c.name, k)
}

// current returns the name of the run that counts, and the decision that it follows from.
func (c course) current() (string, rerun) {
	for k, decision := range slices.Backward(c.reruns) {
		if !decision.Dropped {
			return c.runName(k + 1), decision
		}
	}
	return c.name, rerun{}
}

func (b *search) courseOf(number int) (course, error) {
	c := course{name: b.trialName(number)}
	for {
		decision, found, err := run.Planned[rerun](b.host.Journal, c.runName(len(c.reruns)+1))
		if err != nil || !found {
			return c, err
		}
		c.reruns = append(c.reruns, decision)
	}
}

// runAgain gives a trial a new run.
func (b *search) runAgain(ctx context.Context, number int, failedOn ...string) error {
	c, err := b.courseOf(number)
	if err != nil {
		return err
	}
	b.waiting = append(b.waiting, number)
	return b.host.Journal.Plan(ctx, c.runName(len(c.reruns)+1), rerun{FailedOn: failedOn})
}

// judge weighs what the end of a run says of the workers, and reports whether its outcome stands.
// If not, the trial runs again, and the search has learnt nothing from it.
func (b *search) judge(ctx context.Context, f *flight, out trialOut) (stands bool, err error) {
	if !b.host.Cluster {
		return true, nil
	}
	if !out.State.IsFailure() {
		b.roster.completed(out.Worker)
		return true, b.blame(ctx, f.failedOn)
	}
	for _, worker := range b.host.Tasks.Workers() {
		b.roster.of(worker)
	}
	failedOn := append(slices.Clone(f.failedOn), out.Worker)
	// Two workers may be broken alike, so a failure is confirmed by one that has worked; while none has, by three.
	confirmed := len(failedOn) >= 2 && slices.ContainsFunc(failedOn, b.roster.isSound) || len(failedOn) >= 3 && !b.roster.anySound()
	wanted := !confirmed && (len(failedOn) >= 2 || b.roster.dueForCheck(out.Worker))
	if b.roster.of(out.Worker).aside || wanted && len(b.roster.others(failedOn)) > 0 {
		return false, b.runAgain(ctx, f.number, failedOn...)
	}
	if !confirmed || !b.roster.isSound(out.Worker) {
		b.roster.failed(out.Worker, f.number)
	}
	if len(failedOn) >= 2 {
		b.roster.cleared(failedOn[0])
	}
	return true, nil
}

// blame gives a strike to workers that failed a trial which another has completed.
func (b *search) blame(ctx context.Context, workers []string) error {
	for _, worker := range workers {
		again, setAside := b.roster.strike(worker)
		if setAside {
			b.host.Warn("the worker %s fails trials that others complete, so it is set aside, and its trials run again. Its last failure: %s",
				worker, b.lastFailure[worker])
		}
		for _, number := range again {
			if !b.study.Trials[number-1].State.IsFailure() {
				continue // it has been forgotten
			}
			if err := b.study.Replace(number, trial.Result{State: trial.Running}); err != nil {
				return err
			}
			if err := b.runAgain(ctx, number, worker); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropUnclaimed lets the failure of a trial stand if no other worker has come to run it again.
func (b *search) dropUnclaimed(ctx context.Context) error {
	for _, f := range slices.Clone(b.flights) {
		if len(f.failedOn) == 0 {
			continue
		}
		last := f.failedOn[len(f.failedOn)-1]
		if b.roster.of(last).aside || slices.ContainsFunc(b.flights, func(other *flight) bool { return other.isOnAnotherThan(f.failedOn) }) {
			f.unclaimedSince = time.Now()
		}
		if time.Since(f.unclaimedSince) < checkPatience {
			continue
		}
		if err := b.host.Journal.Plan(ctx, f.name, rerun{Dropped: true}); err != nil {
			return err
		}
		b.land(f)
		f.abandon()
		b.roster.cleared(last)
		if err := b.restore(ctx, f.number); err != nil {
			return err
		}
		b.announce(f.number)
	}
	return nil
}
