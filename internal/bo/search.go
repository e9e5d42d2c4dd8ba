package bo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/pkg/bo"
)

const (
	// hopelessTrials is how many trials must fail, from the first, for the command to count as broken.
	hopelessTrials = 5
	// tableDelay is how long the table of trials may lag behind the journal, to save rewriting it for each.
	tableDelay = 2 * time.Second
)

// A search keeps a study's slots filled until its budget is spent.
type search struct {
	host  *plan.Run
	spec  *study.Spec
	study *study.Study
	// giveUps counts the times that the study stopped because its first trials all failed. Those failures
	// were most likely a broken command's, so each time the trials get new names, and run again.
	giveUps int

	// archive has the files that the study brings.
	archive  task.Blob
	subject  subject
	filesKey string
	mask     *trial.Mask

	// waiting has the numbers of the trials that have been proposed, and need a run.
	waiting []int
	flights []*flight
	// wake holds a token when a flight has news.
	wake   chan struct{}
	roster roster
	// lastFailure has the error of the latest trial that each worker failed.
	lastFailure map[string]string
	// firstStderr is the end of the first trial's standard error, if that failed.
	firstStderr string
	// commit is that of the first trial that had one.
	commit string

	began    time.Time
	earlier  time.Duration // the time that the study ran before
	finished []study.Trial // since it began
	stopped  study.Stop
	// tableDue is when the table must be written; zero if it is up to date.
	tableDue time.Time
}

func (b *search) trialName(number int) string {
	if b.giveUps == 0 {
		return fmt.Sprint("trial-", number)
	}
	return fmt.Sprintf("trial-%d-again-%d", number, b.giveUps)
}

func newSearch(ctx context.Context, s *plan.Run, p *studyPlan) (*search, error) {
	b := &search{
		host: s, spec: p.spec, began: time.Now(),
		filesKey: filesKey(p.files), mask: study.MaskOf(p.spec.Secrets), roster: make(roster), lastFailure: make(map[string]string), wake: make(chan struct{}, 1),
	}
	for {
		_, found, err := run.Planned[bool](s.Journal, giveUpName(b.giveUps+1))
		if err != nil {
			return nil, err
		} else if !found {
			break
		}
		b.giveUps++
	}
	o, err := plan.Decide(ctx, s, originName, func() (origin, error) { return p.originUnder(s.Journal, cmp.Or(p.before, p.spec)) })
	if err != nil {
		return nil, err
	}
	if b.study, err = replay(s.Journal, p.spec, o); err != nil {
		return nil, err
	}
	return b, nil
}

// takeUp brings the study up to date with the journal, and records what it measures from now on.
func (b *search) takeUp(ctx context.Context, p *studyPlan) error {
	before, now, err := p.subjects(b.host.Journal, b.host.Folder.ID, b.spec)
	if err != nil {
		return err
	}
	b.subject = now
	for _, t := range b.study.Own() {
		if err := b.restore(ctx, t.Number); err != nil {
			return err
		}
	}
	for _, t := range b.study.Trials {
		_, forgotten, err := run.Planned[bool](b.host.Journal, forgottenName(t.Number))
		if forgotten && err == nil {
			err = b.study.Forget(t.Number)
		}
		if err != nil {
			return err
		}
	}
	// A cluster may still hold the tasks of an earlier sitting, which ask for the files as they were.
	outdated := b.host.Cluster && (len(now.changes(before)) > 0 || p.before != nil && !slices.Equal(p.before.IgnoreChanges, b.spec.IgnoreChanges))
	for _, t := range b.study.Own() {
		switch {
		case t.State != trial.Running:
		case outdated:
			err = errors.Join(err, b.runAgain(ctx, t.Number))
		default:
			b.waiting = append(b.waiting, t.Number)
		}
	}
	_, b.earlier = study.Work(b.study.Own())
	if err != nil || len(b.spec.Command) == 0 {
		return err
	}
	return b.host.Journal.Plan(ctx, subjectName, b.subject)
}

func (b *search) run(ctx context.Context) error {
	for {
		if err := b.giveUpIfHopeless(ctx, hopelessTrials*(b.giveUps+1)); err != nil {
			return err
		}
		if err := b.fillSlots(ctx); err != nil {
			return err
		}
		b.showOverall()
		if len(b.flights) == 0 {
			return b.giveUpIfHopeless(ctx, b.study.Spent())
		}
		if err := b.awaitTrial(ctx); err != nil {
			return err
		}
	}
}

// restore takes the outcome of a trial from the journal, if it is there and not yet in the study.
func (b *search) restore(ctx context.Context, number int) error {
	c, err := b.courseOf(number)
	if err != nil {
		return err
	}
	name, decision := c.current()
	out, state := run.Recorded(b.host.Journal, trialTask, name)
	stop, err := b.stopOf(name)
	if state != run.Done && stop != nil && !b.host.Cluster {
		out, state = trialOut{Result: *stop}, run.Done // it ended with the coordinator that had just stopped it
	}
	if err != nil || state != run.Done || b.study.Trials[number-1].State != trial.Running {
		return err
	}
	if !out.State.IsFailure() {
		b.roster.of(out.Worker).completed++
	} else if len(decision.FailedOn) == 0 {
		b.roster.failed(out.Worker, number)
	}
	return b.record(ctx, number, withStop(out, stop))
}

func (b *search) fillSlots(ctx context.Context) error {
	for len(b.flights) < b.spec.Parallel && ctx.Err() == nil {
		if len(b.waiting) == 0 {
			if err := b.propose(ctx); err != nil || len(b.waiting) == 0 {
				return err
			}
		}
		if err := b.start(b.waiting[0]); err != nil {
			return err
		}
		b.waiting = b.waiting[1:]
	}
	return context.Cause(ctx)
}

// propose adds a trial to those that wait, unless the study has had enough.
func (b *search) propose(ctx context.Context) error {
	if !b.wantsMore() {
		return nil
	}
	_, err := plan.Decide(ctx, b.host, proposalName(len(b.study.Trials)+1), b.study.Propose)
	if errors.Is(err, bo.ErrExhausted) {
		b.stopped = study.StopExhausted
		return nil
	} else if err == nil {
		b.waiting = append(b.waiting, len(b.study.Trials))
	}
	return err
}

func (b *search) wantsMore() bool {
	switch {
	case b.stopped != "" || b.study.Spent() >= b.spec.Trials:
		return false
	case b.study.ReachedTarget():
		b.stopped = study.StopTarget
	case b.spec.MaxTime > 0 && b.study.Spent() > 0 && b.earlier+time.Since(b.began) >= b.spec.MaxTime:
		b.stopped = study.StopMaxTime
	}
	return b.stopped == ""
}

// awaitTrial takes in the next trial to end, or else what is due after a moment.
func (b *search) awaitTrial(ctx context.Context) error {
	f, out, err := b.nextToEnd(ctx)
	if err == nil && f != nil {
		err = b.takeIn(ctx, f, withStop(out, f.stop))
	}
	if err == nil {
		err = b.stopPoorTrials(ctx)
	}
	if err == nil {
		err = b.dropUnclaimed(ctx)
	}
	if err != nil || b.tableDue.IsZero() || time.Now().Before(b.tableDue) {
		return err
	}
	b.tableDue = time.Time{}
	return b.study.Write(ctx, b.host.Folder)
}

// giveUpIfHopeless ends the study if its first n trials have all failed, and no later one has done better.
// Going by number, not by time, keeps quick crashes from ending a study whose good trials are slow.
func (b *search) giveUpIfHopeless(ctx context.Context, n int) error {
	own := b.study.Own()
	isRunning := func(t study.Trial) bool { return t.State == trial.Running }
	hasWorked := func(t study.Trial) bool { return !isRunning(t) && !t.State.IsFailure() }
	if n == 0 || len(own) < n || slices.ContainsFunc(own, hasWorked) || slices.ContainsFunc(own[:n], isRunning) {
		return nil
	}
	if err := b.host.Journal.Plan(ctx, giveUpName(b.giveUps+1), true); err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "the first %d trials all failed, so the study has stopped", n)
	for _, t := range own[:min(n, hopelessTrials)] {
		fmt.Fprintf(&text, "\n  trial %d (%s): %s", t.Number, b.study.Describe(t.Point), t.Error)
	}
	if b.firstStderr != "" {
		fmt.Fprintf(&text, "\nThe standard error of trial %d ends:\n  %s", own[0].Number, strings.ReplaceAll(b.firstStderr, "\n", "\n  "))
	}
	text.WriteString("\nOnce the cause is mended, the same command runs them again. If you change the job, the study starts afresh")
	return errors.New(text.String())
}

// conclude writes the table of trials, and returns the result.
func (b *search) conclude(ctx context.Context) (study.Result, error) {
	worked, _ := study.Work(b.finished)
	busy := worked.Seconds() / time.Since(b.began).Seconds() / float64(b.spec.Parallel)
	result := b.study.Result()
	result.Stopped, result.SetAside, result.SlotsBusy = b.stopped, b.roster.aside(), min(busy, 1)
	if len(b.spec.Constraints) > 0 && result.Trials > result.Failed && result.Best == nil && result.Front == nil {
		b.host.Warn("no trial meets the constraints, so none is the best")
	}
	return result, b.study.Write(ctx, b.host.Folder)
}
