package main

import (
	"time"

	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/pkg/bo"
)

// timedAsks is how many suggestions are averaged. It spans two of our refits from scratch.
const timedAsks = 8

// checkCPU times both tools on the same trials: those of our own study of hartmann6.
func (b *bench) checkCPU() error {
	f, _ := testfunc.Lookup("hartmann6")
	peer, err := launchOptuna(b.python)
	if err != nil {
		return err
	}
	defer peer.close()
	study, err := bo.NewStudy(f.Space, b.options)
	if err != nil {
		return err
	}
	for _, size := range []int{50, 200, 500} {
		if _, err := advance(study, f, size-len(study.Trials()), cpuTime); err != nil {
			return err
		}
		theirs, err := timePeer(peer, f, study.Trials())
		if err != nil {
			return err
		}
		ours, err := advance(study, f, timedAsks, cpuTime)
		if err != nil {
			return err
		}
		b.Judge(5*ours <= theirs, "%d trials: ours %s, Optuna's GP %s of CPU a suggestion, ratio %.3f (at most 0.2)",
			size, ours.Round(10*time.Microsecond), theirs.Round(10*time.Microsecond), ours.Seconds()/theirs.Seconds())
	}
	if err := pad(study, f, 2000); err != nil {
		return err
	}
	ours, err := advance(study, f, timedAsks, cpuTime)
	b.Judge(err == nil && ours < time.Second, "2000 trials: ours %s of CPU a suggestion (under 1s)", ours.Round(10*time.Microsecond))
	return err
}

// advance runs n trials, and returns how far the clock moves in each.
func advance(o optimizer, f testfunc.Function, n int, clock func() time.Duration) (time.Duration, error) {
	before := clock()
	_, err := simulate(o, problem{f, n}, 1, 0)
	return (clock() - before) / time.Duration(n), err
}

// timePeer gives Optuna the trials, and one suggestion in which to warm up its imports and its fit.
func timePeer(peer *optuna, f testfunc.Function, trials []bo.Trial) (time.Duration, error) {
	if err := peer.start(f.Space, "optuna-gp", 0); err != nil {
		return 0, err
	}
	for _, t := range trials[:len(trials)-1] {
		if err := peer.add(t.Point, t.Value); err != nil {
			return 0, err
		}
	}
	clock := func() time.Duration { return peer.asking }
	if _, err := advance(peer, f, 1, clock); err != nil {
		return 0, err
	}
	return advance(peer, f, timedAsks, clock)
}

// pad brings a study to the given size with random trials.
func pad(study *bo.Study, f testfunc.Function, size int) error {
	random, err := bo.NewStudy(f.Space, bo.Options{Acquisition: bo.Random})
	for n := len(study.Trials()); n < size && err == nil; n++ {
		var t bo.Trial
		if t, err = random.Ask(); err == nil {
			t, err = study.Add(t.Point)
		}
		if err == nil {
			err = study.Tell(t.Number, f.Value(t.Point))
		}
	}
	return err
}
