package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// A Passage is Brownian motion of unit variance between boundaries a unit apart, which reaches
// one of them at some time: Ratcliff's (1978) diffusion model, in units that make it simplest.
type Passage struct {
	Time     graph.Vec
	Distance graph.Vec // from the start to the boundary that is reached
	Drift    graph.Vec // towards it
	// Between trials the drift is normal, the distance uniform about its value, and the time
	// is shortened by a delay that is uniform from 0.
	DriftSD, DistanceRange, DelayRange graph.Vec
}

// LogDensity returns the log density of reaching the boundary at the time, and the other not before.
func (p Passage) LogDensity() graph.Vec { return p.apply(passageAtOp) }

// LogBefore returns the log of the integral of the density up to the time.
func (p Passage) LogBefore() graph.Vec { return p.apply(passageBeforeOp) }

// LogAfter returns the log of the integral of the density from the time on.
func (p Passage) LogAfter() graph.Vec { return p.apply(passageAfterOp) }

func (p Passage) apply(op *graph.Primitive) graph.Vec {
	return graph.Map(op, p.Time, p.Distance, p.Drift, p.DriftSD, p.DistanceRange, p.DelayRange)
}

// A passage holds the fields of a [Passage], as numbers.
type passage struct{ time, distance, drift, driftSD, distanceRange, delayRange float64 }

// The places of a passage's fields among the slopes of a [logMass].
const (
	byTime = iota
	byDistance
	byDrift
	byDriftSD
	byDistanceRange
	byDelayRange
)

var (
	passageAtOp     = passageOp(passage.at)
	passageBeforeOp = passageOp(passage.before)
	passageAfterOp  = passageOp(passage.after)
)

func passageOp(f func(passage) logMass) *graph.Primitive {
	return graph.Nary(len(logMass{}.slopes), func(x, d []float64, _ graph.Need) float64 {
		p, m := passage{x[0], x[1], x[2], x[3], x[4], x[5]}, logMass{log: math.NaN()}
		if p.time > 0 && p.distance > float64(p.distanceRange/2) && p.distanceRange >= 0 && p.delayRange >= 0 {
			m = f(p)
		}
		copy(d, m.slopes[:])
		return m.log
	})
}

// Each of at, before and after is the integral over time of the density without delay, times a weight.
// The derivative in the time moves the density under the weight, so no limit of an integral adds to it.

func (p passage) at() logMass {
	if p.delayRange == 0 {
		return p.overStarts(p.time)
	}
	return p.overDelays(func(m logMass, share float64) logMass {
		m.log -= vec.Log(p.delayRange)
		m.slopes[byDelayRange] = -share * m.slopes[byTime]
		return m
	})
}

func (p passage) before() logMass {
	if p.steady() {
		if m, ok := p.steadyTail(false); ok {
			return m
		}
	}
	certain := p.overTimes(0, p.time-p.delayRange)
	return certain.plus(p.overDelays(func(m logMass, share float64) logMass {
		m.log += vec.Log(share)
		m.slopes[byDelayRange] = -1 / p.delayRange
		return m
	}))
}

func (p passage) after() logMass {
	if p.steady() {
		if m, ok := p.steadyTail(true); ok {
			return m
		}
	}
	// The density falls at least as exp(-π² t / 2) once t passes 1.
	const spent = 8
	certain := p.overTimes(p.time, max(p.time, 1)+spent)
	return certain.plus(p.overDelays(func(m logMass, share float64) logMass {
		m.log += vec.Log1p(-share)
		m.slopes[byDelayRange] = share / ((1 - share) * p.delayRange)
		return m
	}))
}

// earliest returns a time before which the density, which rises as exp(-distance² / 2t), is
// negligible beside its values up to end.
func (p passage) earliest(end float64) float64 {
	nearest := p.distance - float64(p.distanceRange/2)
	speed := math.FMA(p.driftSD, p.driftSD+1, math.Abs(p.drift))
	return 1 / (float64(2*max(1/end, speed/nearest)) + 80/(nearest*nearest))
}

// overTimes integrates the density without delay, on a log scale.
func (p passage) overTimes(from, to float64) logMass {
	if to <= 0 {
		return noMass
	}
	if from == 0 {
		from = p.earliest(to)
	}
	return integrateLog(vec.Log(from), vec.Log(to), func(logTime float64) logMass {
		m := p.overStarts(vec.Exp(logTime))
		m.log += logTime
		return m
	})
}

// overDelays is overTimes for those that a delay can lengthen to p.time. weigh is told that delay, as a share of the longest.
func (p passage) overDelays(weigh func(m logMass, share float64) logMass) logMass {
	if p.delayRange == 0 {
		return noMass
	}
	from := max(vec.Log1p(-min(1, p.delayRange/p.time)), vec.Log(p.earliest(p.time)/p.time))
	sum := integrateLog(from, 0, func(logRatio float64) logMass {
		m := p.overStarts(p.time * vec.Exp(logRatio))
		m.log += logRatio
		return weigh(m, -p.time*vec.Expm1(logRatio)/p.delayRange)
	})
	sum.log += vec.Log(p.time)
	return sum
}

// overStarts returns the density without delay, averaged over the distances.
func (p passage) overStarts(t float64) logMass {
	if p.distanceRange == 0 {
		return p.fromStart(t, p.distance)
	}
	return integrateLog(-0.5, 0.5, func(offset float64) logMass {
		m := p.fromStart(t, math.FMA(offset, p.distanceRange, p.distance))
		m.slopes[byDistanceRange] = offset * m.slopes[byDistance]
		return m
	})
}

// fromStart returns the density at time t from distance z. A drift v multiplies the density without
// drift by exp(v z - v² t / 2), which has a closed mean over normal v (Blurton and others, 2017).
func (p passage) fromStart(t, z float64) logMass {
	m, variance := driftless(t, z), float64(p.driftSD*p.driftSD)
	spread := math.FMA(variance, t, 1)
	tilted := math.FMA(variance, z, p.drift) / spread // the mean of v, given this passage
	surprise := math.FMA(-p.drift, t, z) / spread
	m.log += float64(math.FMA(tilted, z, float64(p.drift*surprise)) / 2)
	if variance != 0 {
		m.log -= float64(vec.Log(spread) / 2)
	}
	m.slopes[byTime] -= float64(math.FMA(tilted, tilted, variance/spread) / 2)
	m.slopes[byDistance] += tilted
	m.slopes[byDrift] = surprise
	m.slopes[byDriftSD] = p.driftSD * math.FMA(surprise, surprise, -t/spread)
	return m
}

// seriesSwitch is the time from which the series of modes is quicker than that of images.
const seriesSwitch = 0.25

// driftless returns the density without drift, from whichever of Feller's two series is
// quicker (Navarro and Fuss, 2009). The terms that are left out are below 1e-17 of the first.
func driftless(t, z float64) logMass {
	if t < seriesSwitch {
		return byImages(t, z)
	}
	return byModes(t, z)
}

// byImages sums r exp(-r² / 2t) / √(2π t³) over the images r = z + 2k of the start.
func byImages(t, z float64) (m logMass) {
	ahead, behind := vec.Exp(-2*(1+z)/t), vec.Exp(-2*(1-z)/t)
	var sum, plain, cubes float64
	for i, weight := range [...]float64{behind * behind * behind * ahead, behind, 1, ahead, ahead * ahead * ahead * behind} {
		r := z + float64(2*(i-2))
		sum, plain, cubes = math.FMA(r, weight, sum), math.FMA(math.FMA(-r, r/t, 1), weight, plain), math.FMA(r*r*r, weight, cubes)
	}
	m.log = vec.Log(max(sum, 0)/(t*math.Sqrt(t))) - z*z/(2*t) - LogSqrt2Pi
	m.slopes[byTime] = (cubes/(2*t*sum) - 1.5) / t
	m.slopes[byDistance] = plain / sum
	return m
}

// byModes sums π k sin(π k z) exp(-π² k² t / 2) over k from 1.
func byModes(t, z float64) (m logMass) {
	var sum, turned, cubes float64
	for _, mode := range modes(t, z) {
		k, term := mode.k, mode.k*mode.weight
		sum, turned, cubes = math.FMA(term, mode.sin, sum), math.FMA(term*k, mode.cos, turned), math.FMA(term*k*k, mode.sin, cubes)
	}
	m.log = math.FMA(-modeRate, t, vec.Log(math.Pi*sum))
	m.slopes[byTime] = -modeRate * cubes / sum
	m.slopes[byDistance] = math.Pi * turned / sum
	return m
}

const modeRate = math.Pi * math.Pi / 2

// A mode has the sine and cosine of π k z, and exp(-π² k² t / 2) as a share of the first mode's.
type mode struct{ k, sin, cos, weight float64 }

func modes(t, z float64) (list [6]mode) {
	sin, cos := vec.SinCos(math.Pi * min(z, 1-z))
	if z > 0.5 {
		cos = -cos
	}
	q := vec.Exp(-modeRate * t)
	next, ratio := mode{1, sin, cos, 1}, q
	for i := range list {
		list[i], ratio = next, ratio*q*q
		next = mode{next.k + 1, math.FMA(next.sin, cos, next.cos*sin), math.FMA(next.cos, cos, -next.sin*sin), next.weight * ratio}
	}
	return list
}
