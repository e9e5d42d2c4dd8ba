package mcmc

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// Probes look out from a peak for what climbs from random starts would miss.

// probe looks out from the best peak in every way.
func (s *searcher) probe() {
	if s.best != nil {
		s.probeMirror()
		s.probeAxes()
		s.probeInts()
	}
}

// probeInts climbs with each of a few integers moved by one. Where the reals must follow it, no Gibbs step goes there.
func (s *searcher) probeInts() {
	const mostInts = 8
	from := *s.best
	for i := 0; i < len(from.z) && len(from.z) <= mostInts; i++ {
		lo, hi := s.IntRange(i)
		for _, value := range []int{from.z[i] - 1, from.z[i] + 1} {
			if value >= lo && value <= hi {
				p := &peak{q: slices.Clone(from.q), z: slices.Clone(from.z), probe: true}
				p.z[i] = value
				s.climbs++
				s.record(p, s.ascend(p, s.scale(), roughly))
			}
		}
	}
}

// probeMirror climbs from a mirror image of the best peak: a sign that the data cannot tell is the commonest
// cause of a second mode. Which coordinates change sign with it is not known, so it turns them all, and then
// turns back each that is better off as it was.
func (s *searcher) probeMirror() {
	const mostTried = 48
	own, _ := s.unfold(s.best.q)
	p := &peak{q: slices.Clone(own), z: slices.Clone(s.best.z), probe: true}
	vec.MulScalar(p.q, p.q, -1)
	s.SetInts(p.z)
	plain := s.withCentring(nil)
	height := plain.height(nil, p.q)
	for _, i := range outerAxes(len(p.q), mostTried) {
		p.q[i] = -p.q[i]
		if back := plain.height(nil, p.q); back > height {
			height = back
		} else {
			p.q[i] = -p.q[i]
		}
	}
	s.evaluations += plain.evaluations
	s.climb(p)
}

// outerAxes returns the first and the last coordinates, up to so many in all. Programs declare their few
// scalars before or after their long vectors.
func outerAxes(dim, most int) (axes []int) {
	for i := range dim {
		if i < most/2 || i >= dim-most/2 {
			axes = append(axes, i)
		}
	}
	return axes
}

// probeAxes moves from the best peak along one coordinate at a time, by doubling distances, and climbs from
// where the density rises again. In many dimensions a climb is dear, and few can be had; this finds a second
// root or a mirror image for a score of gradients a coordinate.
func (s *searcher) probeAxes() {
	const mostAxes, mostClimbs = 48, 3
	var starts []*peak
	for _, i := range outerAxes(s.Dim(), mostAxes) {
		for _, side := range []float64{-1, 1} {
			if start := s.probeAxis(s.best, i, side); start != nil {
				starts = append(starts, start)
			}
		}
	}
	slices.SortStableFunc(starts, func(a, b *peak) int { return cmp.Compare(b.height, a.height) })
	for _, p := range starts[:min(len(starts), mostClimbs)] {
		s.climbs++
		s.record(p, s.ascend(p, s.scale(), roughly))
	}
}

// probeAxis returns the first point on one side of a peak at which the density rises away from it, or nil.
func (s *searcher) probeAxis(from *peak, i int, side float64) *peak {
	const doublings, straight = 12, 1e-6
	q, grad := slices.Clone(from.q), make([]float64, s.Dim())
	s.SetInts(from.z)
	distance := side * from.shape.Scale[i] * vec.Pow(2, 1+s.rng.uniform())
	var slopes []float64
	for range doublings {
		q[i] = from.q[i] + distance
		height := s.height(grad, q)
		if notFinite(height) {
			return nil
		}
		if grad[i]*side > 0 {
			return &peak{q: q, z: slices.Clone(from.z), height: height, probe: true}
		}
		// A density that is exactly normal along the axis, as that of a linear model is, has no more to show.
		slopes = append(slopes, grad[i])
		if len(slopes) == 3 && math.Abs(slopes[2]-float64(3*slopes[1])+float64(2*slopes[0])) < straight*math.Abs(slopes[2]) {
			return nil
		}
		distance *= 2
	}
	return nil
}

// probeHalo looks for a low, wide mode on which a peak stands as a spike. No valley in height parts the two,
// but in many dimensions one in mass does, and chains do not cross it. It weighs shells of doubling radius
// about the peak, and returns a point in the heaviest past such a valley, or nil.
func (s *searcher) probeHalo(p *peak) *peak {
	const doublings, crossable = 16, 3
	way, step := make([]float64, s.Dim()), make([]float64, s.Dim())
	s.rng.normals(way)
	s.SetInts(p.z)
	var halo *peak
	core, valley, heaviest := math.Inf(-1), math.Inf(1), math.Inf(-1)
	for k, radius := 0, 0.5; k < doublings; k, radius = k+1, 2*radius {
		at := &peak{q: make([]float64, s.Dim()), z: p.z}
		vec.MulScalar(step, way, radius)
		p.shape.push(at.q, p.q, step)
		at.height = s.height(nil, at.q)
		logMass := at.height + float64(float64(s.Dim())*vec.Log(radius))
		switch {
		case logMass > valley+crossable && core > valley+crossable && logMass > heaviest:
			scale := slices.Clone(p.shape.Scale)
			vec.MulScalar(scale, scale, radius)
			at.shape, halo, heaviest = newMetric(scale, p.shape.Basis, p.shape.Stretch), at, logMass
		case halo != nil && heaviest > core-s.margin():
			return halo
		case logMass > core:
			core, valley = logMass, logMass
		default:
			valley = min(valley, logMass)
		}
		// Not even the widest shell could make up for so low a density.
		if !(logMass+float64(float64(s.Dim()*(doublings-k))*math.Ln2) > core-s.margin()) {
			break
		}
	}
	return nil // a mass that only grows outwards is that of an improper density
}
