package bo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/progress"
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
	archive task.Blob // the files that the study brings
	host    *plan.Run
	spec    *study.Spec
	study   *study.Study
	// giveUps counts the times that the study stopped because its first trials all failed. Those failures
	// were most likely a broken command's, so each time the trials get new names, and run again.
	giveUps int

	subject  subject
	filesKey string
	mask     *trial.Mask

	// waiting has the numbers of the trials that have been proposed, and need a run.
	waiting []int
	flights []*flight
	roster  roster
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

func proposalName(number int) string { return fmt.Sprint("proposal-", number) }
func giveUpName(count int) string    { return fmt.Sprint("gave-up-", count) }

func (b *search) trialName(number int) string {
	if b.giveUps == 0 {
		return fmt.Sprint("trial-", number)
	}
	return fmt.Sprintf("trial-%d-again-%d", number, b.giveUps)
}

func newSearch(s *plan.Run, p *studyPlan) (b *search, err error) {
	b = &search{
		host: s, spec: p.spec, began: time.Now(),
		filesKey: filesKey(p.files), mask: study.MaskOf(p.spec.Secrets), roster: make(roster), lastFailure: make(map[string]string),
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
	if b.study, err = study.New(p.spec, p.history); err != nil {
		return nil, err
	}
	for {
		proposal, found, err := run.Planned[study.Proposal](s.Journal, proposalName(len(b.study.Trials)+1))
		if err != nil {
			return nil, err
		} else if !found {
			return b, nil
		}
		if err := b.study.Replay(proposal); err != nil {
			return nil, err
		}
	}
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
	// A cluster may still hold the tasks of an earlier sitting, which ask for the files as they were.
	outdated := b.host.Cluster && (len(now.changes(before)) > 0 || p.ignoresOthers)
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

func (b *search) showOverall() {
	overall := progress.Overall{Total: int64(b.spec.Trials), Unit: "trials", Done: int64(max(b.study.Spent()-len(b.flights)-len(b.waiting), 0))}
	if best, ok := b.study.Best(); ok {
		overall.Best = fmt.Sprintf("%.6g", best.Value)
	}
	b.host.Show(overall)
}

// restore takes the outcome of a trial from the journal, if it is there and not yet in the study.
func (b *search) restore(ctx context.Context, number int) error {
	c, err := b.courseOf(number)
	if err != nil {
		return err
	}
	name, decision := c.current()
	out, state := run.Recorded(b.host.Journal, trialTask, name)
	if state != run.Done || b.study.Trials[number-1].State != trial.Running {
		return nil
	}
	if !out.State.IsFailure() {
		b.roster.of(out.Worker).completed++
	} else if len(decision.FailedOn) == 0 {
		b.roster.failed(out.Worker, number)
	}
	return b.record(ctx, number, out)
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
		err = b.takeIn(ctx, f, out)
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
	if t.State != trial.Complete {
		event.Value = math.NaN()
		b.host.Show(progress.Note(fmt.Sprintf("Trial %d: %s", t.Number, t.Error)))
	}
	b.host.Show(event)
}

// giveUpIfHopeless ends the study if its first n trials have all failed, and no later one has done better.
// Going by number, not by time, keeps quick crashes from ending a study whose good trials are slow.
func (b *search) giveUpIfHopeless(ctx context.Context, n int) error {
	own := b.study.Own()
	inState := func(state trial.State) func(study.Trial) bool {
		return func(t study.Trial) bool { return t.State == state }
	}
	if n == 0 || len(own) < n || slices.ContainsFunc(own, inState(trial.Complete)) || slices.ContainsFunc(own[:n], inState(trial.Running)) {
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
	return result, b.study.Write(ctx, b.host.Folder)
}
