package posterior

import (
	"fmt"
	"math"
	"time"

	"github.com/bayesq/bayesq/bench/internal/clock"
	"github.com/bayesq/bayesq/bench/internal/cmdstan"
)

// Gradients are timed at the origin of the unconstrained space, as the best of a few batches.
const (
	batches   = 3
	batchTime = 40 * time.Millisecond
)

// microsecondsEach lengthens batch until it can be timed, and returns its best time per step.
func microsecondsEach(batch func(steps int) (time.Duration, error)) (float64, error) {
	best := math.Inf(1)
	for steps, timed := 4, 0; timed < batches; {
		took, err := batch(steps)
		if err != nil {
			return 0, err
		}
		if took < batchTime {
			steps *= 3
			continue
		}
		best, timed = min(best, took.Seconds()*1e6/float64(steps)), timed+1
	}
	return best, nil
}

// GradientTimes returns the CPU microseconds that a gradient takes each tool.
func (l Loaded) GradientTimes(installation *cmdstan.Installation) (our, peer float64, err error) {
	instance, q, grad := l.Model.NewInstance(), make([]float64, l.Model.Dim()), make([]float64, l.Model.Dim())
	our, err = microsecondsEach(func(steps int) (time.Duration, error) {
		start := clock.CPU()
		for range steps {
			if _, err := instance.LogProb(grad, q); err != nil {
				return 0, err
			}
		}
		return clock.CPU() - start, nil
	})
	if err != nil {
		return 0, 0, err
	}
	peer, err = l.peerGradientTime(installation)
	return our, peer, err
}

// peerGradientTime times one long trajectory of static HMC, whose steps are too
// short to leave the origin and do little but take a gradient.
func (l Loaded) peerGradientTime(installation *cmdstan.Installation) (float64, error) {
	model, err := l.Peer(installation)
	if err != nil {
		return 0, err
	}
	trajectory := func(steps int) (time.Duration, error) {
		const stepSize = 1e-12
		table, err := model.Run(l.Dir, l.DataPath, -1, "sample", "num_samples=1", "num_warmup=0", "adapt", "engaged=0",
			"algorithm=hmc", "engine=static", fmt.Sprint("int_time=", (float64(steps)+0.5)*stepSize),
			fmt.Sprint("stepsize=", stepSize), "init=0", "random", "seed=1")
		if err != nil {
			return 0, err
		}
		return table.CPU, nil
	}
	startup := time.Duration(math.MaxInt64)
	for range batches {
		took, err := trajectory(1)
		if err != nil {
			return 0, err
		}
		startup = min(startup, took)
	}
	return microsecondsEach(func(steps int) (time.Duration, error) {
		took, err := trajectory(1 + steps)
		if took < 3*startup { // too short to tell from the noise in starting
			return 0, err
		}
		return took - startup, err
	})
}
