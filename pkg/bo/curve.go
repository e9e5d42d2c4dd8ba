package bo

import (
	"cmp"
	"math"
	"slices"
)

// Progress is the value that a trial has reached at a step, such as an epoch. Of several objectives, it is the first's.
type Progress struct {
	Step  float64 `json:"step"`
	Value float64 `json:"value"`
}

// leastSteps is the fewest reports that show whether a curve is levelling off.
const leastSteps = 3

// A curve is a trial's progress in the terms of a forecast.
type curve struct {
	// times count from one report before the first, so that they are positive whatever the first step is called.
	times []float64
	// bests has the lowest loss up to each time.
	bests []float64
	// noise is the typical size of a rise, in the later half of the curve.
	noise float64
}

// originOf returns the step one report before a curve's first.
func originOf(progress []Progress) float64 {
	if len(progress) == 1 {
		return progress[0].Step - 1
	}
	return 2*progress[0].Step - progress[1].Step
}

// newCurve takes the origin of other trials' curves, which is the earlier if this trial went on from a checkpoint.
func newCurve(progress []Progress, sign, origin float64) curve {
	var c curve
	if len(progress) == 0 {
		return c
	}
	origin = min(origin, originOf(progress))
	best, later := math.Inf(1), len(progress)/2
	for k, p := range progress {
		loss := sign * p.Value
		best = min(best, loss)
		c.times, c.bests = append(c.times, p.Step-origin), append(c.bests, best)
		if k > 0 && k >= later {
			// A curve that diverges rises too, so a rise counts only as far as a fall next to it takes it back.
			c.noise += max(reversal(progress, k, sign), 0) / float64(len(progress)-later)
		}
	}
	return c
}

// reversal returns how far report k-1 sticks out beyond both of its neighbours.
func reversal(progress []Progress, k int, sign float64) float64 {
	if k < 2 {
		return 0
	}
	before, after := sign*(progress[k-1].Value-progress[k-2].Value), sign*(progress[k-1].Value-progress[k].Value)
	if before*after <= 0 {
		return 0
	}
	return min(math.Abs(before), math.Abs(after))
}

func (c curve) now() float64  { return c.times[len(c.times)-1] }
func (c curve) best() float64 { return c.bests[len(c.bests)-1] }

// at returns the best loss by a time, between reports by interpolation in the logarithm of time.
func (c curve) at(t float64) float64 {
	k, _ := slices.BinarySearchFunc(c.times, t, cmp.Compare)
	if k == 0 || k == len(c.times) {
		return c.bests[min(k, len(c.times)-1)]
	}
	share := math.Log(t/c.times[k-1]) / math.Log(c.times[k]/c.times[k-1])
	return c.bests[k-1] + share*(c.bests[k]-c.bests[k-1])
}

// trend returns the rate at which the loss falls now, per unit of log time, and the power of time by which that rate
// changes: 1 for a straight line, and below 0 for a curve that levels off. It compares the last two doublings of time.
func (c curve) trend() (rate, power float64) {
	now := c.now()
	first := max(now/4, c.times[0])
	middle := math.Sqrt(first * now)
	if len(c.times) == leastSteps {
		first, middle = c.times[0], c.times[1]
	}
	earlySpan, lateSpan := math.Log(middle/first), math.Log(now/middle)
	early, late := (c.at(first)-c.at(middle))/earlySpan, (c.at(middle)-c.best())/lateSpan
	if late == 0 {
		return 0, 0
	}
	power = math.Log(late/early) / ((earlySpan + lateSpan) / 2)
	return late * math.Exp(min(power, 1)*lateSpan/2), power
}

// gain returns how much further the loss is expected to fall by the horizon. A curve that levels off is carried on as
// a power law. One that does not yet is carried on as the exponential decay that has its rate and power now, if that gains more.
func (c curve) gain(horizon float64) float64 {
	if len(c.times) < leastSteps || horizon <= c.now() {
		return 0
	}
	rate, power := c.trend()
	ratio := horizon / c.now()
	// integral returns that of exp(k x) from 0 to the end.
	integral := func(k, end float64) float64 {
		if k > -1e-9 {
			return end
		}
		return math.Expm1(k*end) / k
	}
	return rate * max(integral(power, math.Log(ratio)), integral(power-1, ratio-1))
}
