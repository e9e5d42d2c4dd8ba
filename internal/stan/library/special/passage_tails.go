package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

// Where nothing varies between trials, each term of Feller's two series has a closed integral
// (Blurton, Kesselmeier and Gondan, 2012). That is many times quicker than quadrature.

func (p passage) steady() bool { return p.driftSD == 0 && p.distanceRange == 0 && p.delayRange == 0 }

// steadyTail returns the mass before or after the time, unless it would lose too many digits as a difference.
func (p passage) steadyTail(after bool) (m logMass, ok bool) {
	late, sign := p.time >= seriesSwitch, 1.0
	if late {
		m = p.afterByModes(p.time)
	} else {
		m = p.beforeByImages(p.time)
	}
	if late != after {
		whole := p.beforeByImages(seriesSwitch).plus(p.afterByModes(seriesSwitch))
		part := vec.Exp(m.log - whole.log)
		if !(part < 0.999) {
			return m, false
		}
		for i, slope := range whole.slopes {
			m.slopes[i] = math.FMA(-part, m.slopes[i], slope) / (1 - part)
		}
		m.log = whole.log + vec.Log1p(-part)
	}
	if after {
		sign = -1
	}
	m.slopes[byTime] = sign * vec.Exp(p.fromStart(p.time, p.distance).log-m.log)
	return m, true
}

// beforeByImages sums exp(v (z ∓ r)) Φ((±v t - r) / √t) over both signs, and over the images r = |z + 2k|,
// of which those across the boundary count against the others. It leaves out the slope in time.
func (p passage) beforeByImages(t float64) (m logMass) {
	z, root := p.distance, math.Sqrt(t)
	var first, sum float64
	for i, k := range [...]float64{0, -1, 1, -2, 2} {
		image := math.FMA(2, k, z)
		r, side := math.Abs(image), math.Copysign(1, image)
		// The sign that makes the larger term comes first.
		for j, sign := range [...]float64{math.Copysign(1, p.drift), -math.Copysign(1, p.drift)} {
			reach := math.FMA(-sign, r, z)
			log, hazard := vec.LogPhi(math.FMA(sign*p.drift, t, -r) / root)
			log = math.FMA(p.drift, reach, log)
			if i == 0 && j == 0 {
				first = log
			}
			term := float64(side * vec.Exp(log-first))
			sum += term
			m.slopes[byDistance] = math.FMA(term, math.FMA(p.drift, math.FMA(-sign, side, 1), -side*hazard/root), m.slopes[byDistance])
			m.slopes[byDrift] = math.FMA(term, math.FMA(sign*root, hazard, reach), m.slopes[byDrift])
		}
	}
	m.log, m.slopes[byDistance], m.slopes[byDrift] = first+vec.Log(sum), m.slopes[byDistance]/sum, m.slopes[byDrift]/sum
	return m
}

// afterByModes sums 2π k sin(π k z) exp(v z - λ t / 2) / λ, where λ = v² + π² k². It leaves out the slope in time.
func (p passage) afterByModes(t float64) (m logMass) {
	z, v := p.distance, p.drift
	var sum, turned, inverse float64
	for _, mode := range modes(t, z) {
		rate := math.FMA(v, v, math.Pi*math.Pi*mode.k*mode.k)
		term := mode.k * mode.weight / rate
		sum, turned, inverse = math.FMA(term, mode.sin, sum), math.FMA(term*mode.k, mode.cos, turned), math.FMA(term/rate, mode.sin, inverse)
	}
	m.log = math.FMA(v, z, math.FMA(-t/2, math.FMA(v, v, math.Pi*math.Pi), vec.Log(2*math.Pi*sum)))
	m.slopes[byDistance] = v + math.Pi*turned/sum
	m.slopes[byDrift] = math.FMA(-v, t+2*inverse/sum, z)
	return m
}
