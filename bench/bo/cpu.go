package main

import (
	"time"

	"github.com/bayesq/bayesq/bench/internal/clock"
	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/pkg/bo"
)

// timedAsks is how many suggestions are averaged. It spans two of our refits from scratch.
const timedAsks = 8

// checkCPU times both tools on the same trials: those of our own studies of hartmann6, alone and with a second objective.
func (b *bench) checkCPU() error {
	f, _ := testfunc.Lookup("hartmann6")
	peer, err := launchOptuna(b.python)
	if err != nil {
		return err
	}
	defer peer.close()
	two := problem{Function: f, second: func(x bo.Point) float64 { return square(x[0]-0.8) + square(x[1]-0.6) + x[4]*x[5] }}
	two.Name += " and a second objective"
	if _, err := b.compareCPU(peer, two, 200); err != nil {
		return err
	}
	one := problem{Function: f}
	study, err := b.compareCPU(peer, one, 50, 200, 500)
	if err == nil {
		err = pad(study, f, 2000)
	}
	if err != nil {
		return err
	}
	ours, err := advance(study, one, timedAsks, clock.CPU)
	b.Judge(err == nil && ours < time.Second, "2000 trials: ours %s of CPU a suggestion (under 1s)", ours.Round(10*time.Microsecond))
	return err
}

func (b *bench) compareCPU(peer *optuna, p problem, sizes ...int) (*bo.Study, error) {
	study, err := bo.NewStudy(p.Space, p.options(b.options))
	if err != nil {
		return nil, err
	}
	for _, size := range sizes {
		if _, err := advance(study, p, size-len(study.Trials()), clock.CPU); err != nil {
			return nil, err
		}
		theirs, err := timePeer(peer, p, study.Trials())
		if err != nil {
			return nil, err
		}
		ours, err := advance(study, p, timedAsks, clock.CPU)
		if err != nil {
			return nil, err
		}
		b.Judge(5*ours <= theirs, "%s, %d trials: ours %s, Optuna's GP %s of CPU a suggestion, ratio %.3f (at most 0.2)",
			p.Name, size, ours.Round(10*time.Microsecond), theirs.Round(10*time.Microsecond), ours.Seconds()/theirs.Seconds())
	}
	return study, nil
}

// advance runs n trials, and returns how far the clock moves in each.
func advance(o optimizer, p problem, n int, clock func() time.Duration) (time.Duration, error) {
	before := clock()
	p.budget = n
	_, err := simulate(o, p, 1, 0)
	return (clock() - before) / time.Duration(n), err
}

// timePeer gives Optuna the trials, and one suggestion in which to warm up its imports and its fit.
func timePeer(peer *optuna, p problem, trials []bo.Trial) (time.Duration, error) {
	if err := peer.start(p, "optuna-gp", 0); err != nil {
		return 0, err
	}
	for _, t := range trials[:len(trials)-1] {
		if err := peer.add(t.Point, t.Values); err != nil {
			return 0, err
		}
	}
	clock := func() time.Duration { return peer.asking }
	if _, err := advance(peer, p, 1, clock); err != nil {
		return 0, err
	}
	return advance(peer, p, timedAsks, clock)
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
