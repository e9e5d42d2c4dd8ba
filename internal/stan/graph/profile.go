package graph

import (
	"math"
	"slices"
	"time"
)

// A Profiler says where a gradient's time goes. The program that is traced with one in its [Options]
// times each of its instructions, and serves nothing but [Profiler.Measure].
type Profiler struct {
	// Origin returns a number, of the caller's choice, for the code that is being traced.
	Origin func() int

	clocks []*stepClock
}

// A stepClock times the instructions of one step, forward and in reverse.
type stepClock struct {
	// costs are the estimates for each origin in the step. Only scalar code has several: to time
	// its operations one by one would take longer than they do.
	costs    map[int]int
	elapsed  time.Duration
	readings int
}

var epoch = time.Now()

func (c *stepClock) stop(started time.Duration) {
	c.elapsed += time.Since(epoch) - started
	c.readings++
}

// attribute charges to a batch the routine's steps from the given one on, or the scalar code that it joined.
func (e *emitter) attribute(b batch, from int) {
	p := e.profiler
	if p == nil || b.node.op == opInput {
		return
	}
	steps := e.routine.steps[from:]
	for i := range steps {
		clock := &stepClock{costs: map[int]int{b.node.origin: b.cost()}}
		steps[i], p.clocks = clock.timed(steps[i]), append(p.clocks, clock)
	}
	if len(steps) == 0 && e.scalars != nil {
		p.clocks[len(p.clocks)-1].costs[b.node.origin] += b.cost()
	}
}

// timed returns a step whose instructions add their time to the clock.
func (c *stepClock) timed(s step) step {
	return func(b *binder) {
		firstForward, firstReverse := len(b.forwards), len(b.reverses)
		b.bindStep(s)
		forwards, reverses := slices.Clone(b.forwards[firstForward:]), slices.Clone(b.reverses[firstReverse:])
		b.forwards, b.reverses = b.forwards[:firstForward], b.reverses[:firstReverse]
		b.forward(func() bool {
			started := time.Since(epoch)
			failed := slices.ContainsFunc(forwards, func(f func() bool) bool { return !f() })
			c.stop(started)
			return !failed
		})
		if len(reverses) > 0 {
			b.reverse(func() {
				started := time.Since(epoch)
				for _, f := range slices.Backward(reverses) {
					f()
				}
				c.stop(started)
			})
		}
	}
}

// Measure returns the seconds that each origin takes in a call of gradient, which must run a Machine of the program.
func (p *Profiler) Measure(gradient func() error, duration time.Duration) (map[int]float64, error) {
	var idle stepClock // measures a reading of the clock
	fastest, fastestIdle := slices.Repeat([]float64{math.Inf(1)}, len(p.clocks)), math.Inf(1)
	readings := make([]float64, len(p.clocks)) // in one gradient
	err := inRounds(gradient, duration, func(calls int, _ time.Duration) {
		for i, c := range p.clocks {
			fastest[i], readings[i] = min(fastest[i], c.elapsed.Seconds()/float64(calls)), float64(c.readings)/float64(calls)
			c.elapsed, c.readings = 0, 0
		}
		const idleReadings = 256
		for range idleReadings {
			idle.stop(time.Since(epoch))
		}
		fastestIdle, idle = min(fastestIdle, idle.elapsed.Seconds()/idleReadings), stepClock{}
	})
	seconds := map[int]float64{}
	for i, c := range p.clocks {
		own, total := max(0, fastest[i]-readings[i]*fastestIdle), 0
		for _, cost := range c.costs {
			total += cost
		}
		for origin, cost := range c.costs {
			seconds[origin] += own * float64(cost) / float64(max(total, 1))
		}
	}
	return seconds, err
}

// Fastest returns the seconds that a call of f takes when nothing else holds it up.
func Fastest(f func() error, duration time.Duration) (seconds float64, err error) {
	seconds = math.Inf(1)
	err = inRounds(f, duration, func(calls int, elapsed time.Duration) { seconds = min(seconds, elapsed.Seconds()/float64(calls)) })
	return seconds, err
}

// inRounds calls f again and again, in rounds so short that some go undisturbed even on a busy machine.
func inRounds(f func() error, duration time.Duration, ended func(calls int, elapsed time.Duration)) error {
	const fewest, length = 3, 200 * time.Microsecond
	for round, first := 0, time.Now(); round < fewest || time.Since(first) < duration; round++ {
		calls, start := 0, time.Now()
		for batch := 1; calls == 0 || time.Since(start) < length; calls, batch = calls+batch, 2*batch {
			for range batch {
				if err := f(); err != nil {
					return err
				}
			}
		}
		ended(calls, time.Since(start))
	}
	return nil
}
