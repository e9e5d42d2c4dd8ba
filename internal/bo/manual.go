package bo

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
	"github.com/bayesq/bayesq/pkg/bo"
)

// turnWait is how long a command waits for others that are changing the same study.
const turnWait = time.Minute

// Begin begins, at location, a study whose trials are run by hand. If there is one already, it must be the same.
func Begin(ctx context.Context, location string, j *spec.Job, warn func(string, ...any)) error {
	given := j.Spec.(*study.Spec)
	if folder, err := run.Open(ctx, location); err == nil && folder.Has(ctx, run.JobFile) {
		return checkSameStudy(ctx, folder, j)
	}
	if !j.Given("seed") {
		given.Seed = spec.RandomSeed()
	}
	history, _, err := study.LoadHistory(ctx, given, warn)
	if err != nil {
		return j.Errorf("history", "%w", err)
	}
	s, err := study.New(given, history)
	if err != nil {
		return err
	}
	folder, err := run.At(ctx, location)
	if err == nil && !folder.Begun() {
		err = folder.CheckRoom(ctx, true, study.TrialsFile)
	}
	if err != nil {
		return err
	}
	unlock, err := folder.LockWithin(ctx, turnWait)
	if err != nil {
		return err
	}
	defer unlock()
	if folder.Begun() { // by another, meanwhile
		return checkSameStudy(ctx, folder, j)
	}
	err = folder.CheckRoom(ctx, false, study.TrialsFile)
	if err == nil {
		err = folder.Begin(ctx, nil)
	}
	if err == nil {
		err = s.Write(ctx, folder)
	}
	if err != nil {
		return err
	}
	return folder.WriteJob(ctx, j)
}

func checkSameStudy(ctx context.Context, folder *run.Folder, j *spec.Job) error {
	given, recorded := j.Spec.(*study.Spec), new(study.Spec)
	if err := folder.ReadJob(ctx, recorded); err != nil {
		return err
	}
	recorded.HideEnv()
	if !j.Given("seed") {
		given.Seed = recorded.Seed
	}
	if changes := keys.Compare(recorded, given); len(changes) > 0 {
		return badinput.Errorf("%s holds another study: %s was %s and is now %s. Choose another folder, or ask with no description",
			folder.Location, changes[0].Key.Name, changes[0].From, changes[0].To)
	}
	return nil
}

// Ask proposes up to count trials of a study that is run by hand.
func Ask(ctx context.Context, location string, count int, warn func(string, ...any)) (*study.Study, []study.Trial, error) {
	var asked []study.Trial
	s, err := changeStudy(ctx, location, func(s *study.Study) error {
		for range count {
			_, err := s.Propose()
			if errors.Is(err, bo.ErrExhausted) && len(asked) > 0 {
				warn("%v", err)
				break
			} else if err != nil {
				return err
			}
			last := &s.Trials[len(s.Trials)-1]
			last.Started = time.Now().UTC()
			asked = append(asked, *last)
		}
		return nil
	})
	return s, asked, err
}

// Tell records the result of a trial that Ask proposed.
func Tell(ctx context.Context, location string, number int, result trial.Result) (*study.Study, study.Trial, error) {
	var i int
	s, err := changeStudy(ctx, location, func(s *study.Study) (err error) {
		if i, err = s.Find(number); err == nil {
			result.Started = s.Trials[i].Started
			err = s.Finish(number, result)
		}
		return badinput.Wrap(err)
	})
	if err != nil {
		return nil, study.Trial{}, err
	}
	return s, s.Trials[i], nil
}

// changeStudy applies a change to a study that is run by hand, and stores it, under the folder's lock.
func changeStudy(ctx context.Context, location string, change func(*study.Study) error) (*study.Study, error) {
	folder, err := run.At(ctx, location)
	if err == nil && !folder.Begun() {
		err = badinput.Errorf("%s holds no study; begin one with bayesq bo ask and --param", location)
	}
	if err != nil {
		return nil, err
	}
	// A study that bayesq runs itself is refused below, and may hold the lock for days.
	wait, recorded := turnWait, new(study.Spec)
	if folder.ReadJob(ctx, recorded) == nil && !recorded.Manual() {
		wait = 0
	}
	unlock, err := folder.LockWithin(ctx, wait)
	if err != nil {
		return nil, err
	}
	defer unlock()
	s, err := study.Read(ctx, folder)
	if err != nil {
		return nil, err
	}
	if !s.Spec.Manual() {
		return nil, badinput.Errorf("bayesq runs the trials of %s itself; to go on by hand, ask in another folder with --history %s",
			location, folder.Path(study.TrialsFile))
	}
	if err := change(s); err != nil {
		return nil, err
	}
	if err := s.Write(ctx, folder); err != nil {
		return nil, err
	}
	result := run.Result{Kind: s.Spec.Kind(), Status: run.Complete, Finished: time.Now().UTC()}
	if slices.ContainsFunc(s.Trials, func(t study.Trial) bool { return t.State == trial.Running }) {
		result.Status = run.Partial
	}
	if err := folder.WriteResult(ctx, result, s.Result()); err != nil {
		return nil, err
	}
	return s, report.Write(ctx, folder, describe)
}
