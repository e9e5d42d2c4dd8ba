package bo

import (
	"context"
	"errors"
	"fmt"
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

// Begin begins, at location, a study whose trials are run by hand. If there is one already, it is changed to fit.
func Begin(ctx context.Context, location string, j *spec.Job, warn func(string, ...any)) error {
	given := j.Spec.(*study.Spec)
	if folder, err := run.Open(ctx, location); err == nil && folder.Has(ctx, run.JobFile) {
		unlock, err := folder.LockWithin(ctx, turnWait)
		if err != nil {
			return err
		}
		defer unlock()
		return redescribe(ctx, folder, j)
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
		err = folder.CheckRoom(ctx, true, study.TrialsFile, study.CurvesFile)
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
		return redescribe(ctx, folder, j)
	}
	err = folder.CheckRoom(ctx, false, study.TrialsFile, study.CurvesFile)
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

// redescribe gives a study that is run by hand another description, if its trials can be kept under that.
// The caller holds the folder's lock.
func redescribe(ctx context.Context, folder *run.Folder, j *spec.Job) error {
	s, err := readManual(ctx, folder)
	if err != nil {
		return err
	}
	given := j.Spec.(*study.Spec)
	// What a description leaves out, such as the seed, stays as it was.
	for _, key := range keys.Of(given) {
		if !j.Given(key.Name) {
			key.In(given).Set(key.In(s.Spec))
		}
	}
	if err := given.Check(j); err != nil {
		return err
	}
	changes, why := keys.Compare(s.Spec, given), s.ObstacleTo(given)
	if i := slices.IndexFunc(changes, func(c keys.Change) bool { return !c.Allowed }); i >= 0 {
		why = fmt.Sprintf("%s was %s and is now %s", changes[i].Key.Name, changes[i].From, changes[i].To)
	}
	if why != "" {
		return badinput.Errorf("%s holds another study: %s. Choose another folder, or ask with no description", folder.Location, why)
	}
	if len(changes) == 0 {
		return nil
	}
	if s, err = s.Under(given); err != nil {
		return err
	}
	// The job goes first, since it can read the table as it was.
	if err := folder.WriteJob(ctx, j); err != nil {
		return err
	}
	return s.Write(ctx, folder)
}

// Ask proposes up to count trials of a study that is run by hand.
func Ask(ctx context.Context, location string, count int, warn func(string, ...any)) (*study.Study, []study.Trial, error) {
	var asked []study.Trial
	s, err := changeStudy(ctx, location, readManual, func(_ *run.Folder, s *study.Study) error {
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

// Forget withdraws the result of a trial, in any study that is not running.
func Forget(ctx context.Context, location string, number int) (*study.Study, error) {
	return changeStudy(ctx, location, study.Read, func(folder *run.Folder, s *study.Study) error {
		if err := s.Forget(number); err != nil || s.Spec.Manual() {
			return badinput.Wrap(err)
		}
		journal, err := folder.Journal(ctx)
		if err != nil {
			return err
		}
		return journal.Plan(ctx, forgottenName(number), true)
	})
}

func readManual(ctx context.Context, folder *run.Folder) (*study.Study, error) {
	s, err := study.Read(ctx, folder)
	if err == nil && !s.Spec.Manual() {
		return nil, badinput.Errorf("bayesq runs the trials of %s itself; to go on by hand, ask in another folder with --history %s",
			folder.Location, folder.Path(study.TrialsFile))
	}
	return s, err
}

// changeStudy reads a study, applies a change and stores it, under the folder's lock.
func changeStudy(ctx context.Context, location string, read func(context.Context, *run.Folder) (*study.Study, error),
	change func(*run.Folder, *study.Study) error) (*study.Study, error) {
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
	s, err := read(ctx, folder)
	if err == nil {
		err = change(folder, s)
	}
	if err == nil {
		err = s.Write(ctx, folder)
	}
	if err == nil {
		err = writeResult(ctx, folder, s)
	}
	if err != nil {
		return nil, err
	}
	return s, report.Write(ctx, folder, describe)
}

// writeResult brings result.json up to date with a study that has been changed by hand.
func writeResult(ctx context.Context, folder *run.Folder, s *study.Study) error {
	details := s.Result()
	if s.Spec.Manual() {
		result := run.Result{Kind: s.Spec.Kind(), Status: run.Complete, Finished: time.Now().UTC()}
		if slices.ContainsFunc(s.Trials, func(t study.Trial) bool { return t.State == trial.Running }) {
			result.Status = run.Partial
		}
		return folder.WriteResult(ctx, result, details)
	}
	var before study.Result
	result, err := folder.Result(ctx, &before)
	if err != nil {
		return err
	}
	details.Stopped, details.SetAside, details.SlotsBusy = before.Stopped, before.SetAside, before.SlotsBusy
	// The reason to end early may have gone, and then the same command goes on.
	if before.Stopped == study.StopExhausted || before.Stopped == study.StopTarget && !s.ReachedTarget() {
		result.Status, details.Stopped = run.Partial, ""
	}
	return folder.WriteResult(ctx, result, details)
}
