package mcmc

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// record credits the end of a climb to the peak that it belongs to, or makes it a new one. It returns
// that peak, or nil if the climb came to none.
func (s *searcher) record(p *peak, rested bool) *peak {
	if notFinite(p.height) {
		return nil
	}
	if known := s.credit(p); known != nil {
		return known
	}
	if rested || s.best == nil || p.height > s.best.height {
		rested = s.finishClimb(p, s.scale(), &s.rng)
		if known := s.credit(p); known != nil {
			return known
		}
	}
	if !rested || !s.measureTop(p) {
		s.unfinished = append(s.unfinished, p.height)
		return nil
	}
	s.addPeak(p)
	return p
}

// measureTop sets the shape of the end of a climb, and reports whether it is a top. In the neck of a funnel
// that is not held partly centred, a climb ends only because rounding stops it.
func (s *searcher) measureTop(p *peak) bool {
	const narrow, steep = 1e-6, 0.1
	if !vec.Within(p.q, -farthest, farthest) || s.roundsAway(p.q) {
		return false
	}
	s.measure(p, &s.rng)
	if len(p.q) == 0 || slices.Min(p.shape.Scale) > narrow {
		return true
	}
	grad := make([]float64, len(p.q))
	s.height(grad, p.q)
	vec.Mul(grad, grad, p.shape.Scale)
	return vec.Within(grad, -steep, steep)
}

// addPeak adds one that has been measured.
func (s *searcher) addPeak(p *peak) {
	p.climbs = 1
	s.peaks = append(s.peaks, p)
	s.rank(p)
	if len(s.peaks) == 1 {
		s.findLabels(p)
	}
}

func (s *searcher) rank(p *peak) {
	if s.best == nil || p.logMass() > s.best.logMass() {
		s.best = p
	}
}

// credit returns the known peak that p is joined to, or nil.
func (s *searcher) credit(p *peak) *peak {
	if s.best == nil {
		return nil
	}
	s.checkLabels(p)
	s.standardise(p.q, p.z)
	known := s.nearest(p)
	if !s.joined(p, known) {
		if known == s.best || !s.joined(p, s.best) {
			return nil
		}
		known = s.best
	}
	if !p.probe {
		known.climbs++
	}
	const higher = 0.5
	if p.height <= known.height+higher {
		return known
	}
	// The earlier climb had stopped short.
	s.ascend(p, known.shape.Scale, closely)
	s.standardise(p.q, p.z)
	if s.measureTop(p) {
		known.q, known.z, known.height, known.shape = p.q, p.z, p.height, p.shape
		s.rank(known)
		s.absorbInto(known)
	}
	return known
}

// absorbInto merges into a peak that has moved the one that it may have come to.
func (s *searcher) absorbInto(moved *peak) {
	s.peaks = slices.DeleteFunc(s.peaks, func(other *peak) bool {
		const sameHeight = 0.5
		if other == moved || math.Abs(other.height-moved.height) > sameHeight || !s.joined(other, moved) {
			return false
		}
		moved.climbs += other.climbs
		if other == s.best {
			s.best = moved
		}
		return true
	})
}

// nearest returns the peak that p is the fewest widths from.
func (s *searcher) nearest(p *peak) *peak {
	nearest, least := s.best, math.Inf(1)
	for _, known := range s.peaks {
		distance := 0.0
		for i := 0; i < len(p.q) && distance < least; i++ {
			widths := (p.q[i] - known.q[i]) / known.shape.Scale[i]
			distance += float64(widths * widths)
		}
		for i := 0; i < len(p.z) && distance < least; i++ {
			if p.z[i] != known.z[i] {
				distance++
			}
		}
		if distance < least {
			nearest, least = known, distance
		}
	}
	return nearest
}

// margin is how far below the best a peak's log mass must be to be sure that it does not matter. It allows
// for the error of weighing a peak as if it were normal.
func (s *searcher) margin() float64 { return 12 + float64(s.Dim())/4 }

// weighty returns the peaks that may matter, the weightiest first.
func (s *searcher) weighty() []*peak {
	peaks := slices.Clone(s.peaks)
	slices.SortStableFunc(peaks, func(a, b *peak) int { return cmp.Compare(b.logMass(), a.logMass()) })
	peaks = slices.DeleteFunc(peaks, func(p *peak) bool { return s.best.logMass()-p.logMass() > s.margin() })
	return peaks[:min(len(peaks), mostModes)]
}

// seesNoTop reports whether most climbs went on rising past every peak.
func (s *searcher) seesNoTop() bool {
	if s.best == nil {
		return true
	}
	above := 0
	for _, height := range s.unfinished {
		if height > s.best.height {
			above++
		}
	}
	return above > s.best.climbs
}

// settled reports whether more climbs would hardly find another peak that matters: most end at
// the best, or the ends have long been repeating.
func (s *searcher) settled() bool {
	const repeats = 12
	if s.seesNoTop() || len(s.peaks) == 1 {
		return true
	}
	ends, once := 0, 0
	for _, p := range s.peaks {
		ends += p.climbs
		if p.climbs == 1 {
			once++
		}
	}
	// Where climbs are long, a few must do.
	spent := s.spent(secondEffort)
	mostAtBest := s.best.climbs > 1 && 2*s.best.climbs >= ends
	// The share of the ends that were seen once is the chance that the next is new (Good, 1953).
	repeating := s.best.climbs > 2 && 4*once <= ends
	return mostAtBest && (spent || ends >= repeats) || repeating && (spent || ends >= 2*repeats)
}

func (s *searcher) result() Search {
	found := Search{Settled: s.settled(), Climbs: s.climbs, Evaluations: s.evaluations}
	if s.seesNoTop() {
		return found
	}
	found.Plain = len(s.peaks) == 1 && !s.strayed
	for _, p := range s.weighty() {
		own, _ := s.unfold(p.q)
		if logMass := p.logMass(); !notFinite(logMass) && !slices.ContainsFunc(own, notFinite) {
			found.Peaks = append(found.Peaks, Peak{slices.Clone(own), p.z, logMass})
		}
	}
	return found
}
