package bo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bayesq/bayesq/internal/bo/named"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/plan"
)

// A flight is a run of a trial that has been submitted, and has not ended.
type flight struct {
	number int
	name   string
	future plan.Future[trialOut]
	// failedOn has the workers that have failed the trial. unclaimedSince is when another was last seen at work.
	failedOn       []string
	unclaimedSince time.Time
	// news is the latest from the trial's worker, or nil.
	news atomic.Pointer[heardNews]
	// judged is the news that early stopping has seen, and stop its decision, if it has made one.
	judged *heardNews
	stop   *trial.Result
}

type heardNews struct {
	trialNews
	at time.Time
}

// isOnAnotherThan reports whether the trial is running on a worker that is not among the given ones.
func (f *flight) isOnAnotherThan(workers []string) bool {
	news := f.news.Load()
	return news != nil && time.Since(news.at) < 3*newsPeriod && !slices.Contains(workers, news.Worker)
}

// abandon has the trial stopped, whenever a worker runs it.
func (f *flight) abandon() {
	task := f.future.Task()
	task.Listen(func(json.RawMessage) { task.AskToStop() })
}

func (b *search) start(number int) error {
	c, err := b.courseOf(number)
	if err != nil {
		return err
	}
	name, decision := c.current()
	f := &flight{number: number, name: name, failedOn: decision.FailedOn, unclaimedSince: time.Now()}
	if f.stop, err = b.stopOf(name); err != nil {
		return err
	}
	in := b.input(number)
	in.Avoid = slices.Concat(decision.FailedOn, b.roster.aside())
	f.future = plan.Submit(b.host, trialTask, name, in)
	f.future.Task().Listen(func(sent json.RawMessage) {
		news := heardNews{at: time.Now()}
		if json.Unmarshal(sent, &news.trialNews) == nil {
			f.news.Store(&news)
		}
		select {
		case b.wake <- struct{}{}:
		default:
		}
	})
	b.flights = append(b.flights, f)
	return nil
}

func (b *search) input(number int) trialIn {
	point := b.study.Trials[number-1].Point
	if b.spec.Function != "" {
		return trialIn{Number: number, Function: b.spec.Function, Point: point, Seed: uint64(b.spec.Seed)}
	}
	invocation := b.study.Invocation(point)
	return trialIn{
		Number: number, Command: invocation.Command, Env: invocation.Env, Values: invocation.Values,
		Objectives: b.spec.ObjectiveNames(), Needs: b.spec.Needs(), Curves: b.spec.EarlyStopping,
		ParamsJSON: b.study.ParamsJSON(point), ValuePattern: b.spec.ValuePattern, Timeout: b.spec.Timeout,
		Files:    slices.DeleteFunc(slices.Clone(b.subject.Files), func(f named.File) bool { return isIgnored(b.spec, f.Name) }),
		FilesKey: b.filesKey, Archive: b.archive,
	}
}

func (b *search) land(f *flight) {
	b.flights = slices.DeleteFunc(b.flights, func(other *flight) bool { return other == f })
}

// nextToEnd returns the first flight to end, or nil if there is news first, or a moment has passed.
func (b *search) nextToEnd(ctx context.Context) (*flight, trialOut, error) {
	moment, cancel := context.WithTimeout(ctx, newsPeriod)
	var waking sync.WaitGroup
	defer waking.Wait()
	defer cancel()
	waking.Go(func() {
		select {
		case <-b.wake:
			cancel()
		case <-moment.Done():
		}
	})
	futures := make([]plan.Future[trialOut], len(b.flights))
	for i, f := range b.flights {
		futures[i] = f.future
	}
	i, err := plan.WaitAny(moment, b.host, futures...)
	if err != nil {
		return nil, trialOut{}, context.Cause(ctx)
	}
	f := b.flights[i]
	out, err := f.future.Wait(ctx)
	if err != nil {
		return nil, out, fmt.Errorf("trial %d: %w", f.number, err)
	}
	b.land(f)
	return f, out, nil
}
