package bo

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/base/lbfgs"
)

const (
	// So many points are screened, from the whole cube and from near the best trials,
	// and so many of the best of each kind start a climb.
	spreadPoints, spreadStarts = 192, 3
	nearPoints, nearStarts     = 128, 2
	// discreteRounds caps how often a climb alternates between discrete and continuous parameters.
	discreteRounds = 4
	// Under constraints on parameters, a screened point gets so many moves to meet them, and a climb so many along their edge.
	screenRepairSteps, edgeSteps = 20, 120
)

// A search looks for the untried point that maximises an acquisition, weighed by the chance of success.
type search struct {
	embedding   *embedding
	acquisition rater // nil if only the chances count
	// chances rate by the log probability that a trial succeeds, and that it meets each constraint on metrics.
	chances []rater
	// anchors are the best trials so far, best first. Peaks near them are too narrow to hit by chance.
	anchors [][]float64
	lengths []float64
	// isOpen reports whether a point may be proposed.
	isOpen func(u []float64) bool
	random *rand.Rand
}

// A candidate is a point of the unit cube with its rating.
type candidate struct {
	u      []float64
	rating float64
}

func byRating(a, b candidate) int { return cmp.Compare(b.rating, a.rating) }

// best screens random points, climbs from the most promising, and returns the best that is new.
// It reports false if it met no new point.
func (s *search) best(acquisition rater) (candidate, bool) {
	s.acquisition = acquisition
	spread := s.screen(spreadPoints, s.uniform)
	near := s.screen(nearPoints, s.nearAnchor)
	starts := slices.Concat(spread[:spreadStarts], near[:nearStarts], []candidate{{u: s.anchors[0]}})
	var peaks []candidate
	for _, start := range starts {
		peaks = append(peaks, s.climbAllowed(start.u))
	}
	found := candidate{rating: math.Inf(-1)}
	for _, c := range slices.Concat(peaks, spread, near) {
		if c.rating > found.rating && s.isOpen(c.u) {
			found = c
		}
	}
	return found, found.u != nil
}

// screen rates n points from draw, and returns them best first.
func (s *search) screen(n int, draw func(u []float64)) []candidate {
	space := s.embedding.space
	points := slices.Collect(slices.Chunk(make([]float64, n*len(space)), len(space)))
	for _, u := range points {
		draw(u)
		if s.embedding.constraints != nil {
			s.embedding.repair(u, s.random, screenRepairSteps)
		}
		space.snapUnit(u)
	}
	features, ratings := s.embedding.matrix(points), make([]float64, n)
	if s.acquisition != nil {
		s.acquisition.addAll(ratings, features)
	}
	for _, chance := range s.chances {
		chance.addAll(ratings, features)
	}
	candidates := make([]candidate, n)
	for i, u := range points {
		candidates[i] = candidate{u, ratings[i]}
	}
	slices.SortFunc(candidates, byRating)
	return candidates
}

func (s *search) uniform(u []float64) {
	for j := range u {
		u[j] = s.random.Float64()
	}
}

// nearAnchor draws a good trial, and either nudges all of its ordered parameters or redraws a few of any kind.
func (s *search) nearAnchor(u []float64) {
	copy(u, s.anchors[s.random.IntN(s.random.IntN(len(s.anchors))+1)])
	for j := range u {
		if !IsActive(u[j]) {
			u[j] = s.random.Float64()
		}
	}
	if s.random.IntN(2) == 0 {
		for range 1 + s.random.IntN(2) {
			u[s.random.IntN(len(u))] = s.random.Float64()
		}
		return
	}
	radius := 0.3 * math.Pow(0.03, s.random.Float64())
	for j := range u {
		if !s.embedding.space[j].categorical() {
			u[j] += radius * min(s.lengths[j], 1) * s.random.NormFloat64()
		}
	}
}

// rate returns the rating of u, and fills grad unless that is nil.
func (s *search) rate(grad, u []float64) float64 {
	clear(grad)
	rating := 0.0
	if s.acquisition != nil {
		rating = s.acquisition.add(grad, u)
	}
	for _, chance := range s.chances {
		rating += chance.add(grad, u)
	}
	return rating
}

// chance returns the log probability that a trial at u is complete and feasible.
func (s *search) chance(u []float64) (sum float64) {
	for _, chance := range s.chances {
		sum += chance.add(nil, u)
	}
	return sum
}

// asSafeAsBest reports whether a trial at u is about as likely to succeed as one at the best point so far.
func (s *search) asSafeAsBest(u []float64) bool {
	return s.chance(u) > s.chance(s.anchors[0])-1
}

// climbAllowed climbs from a start. If the peak is one that the constraints on parameters forbid, the best that they
// allow is on their edge: it goes back there, and then along the edge by random steps that shrink.
func (s *search) climbAllowed(start []float64) candidate {
	space := s.embedding.space
	u := slices.Clone(start)
	space.snapUnit(u) // an anchor may lie outside ranges that were narrowed
	best, peak := candidate{slices.Clone(u), math.Inf(-1)}, s.climb(u)
	if s.embedding.allows(peak.u) {
		return peak
	}
	// try moves from the best point towards the peak by a share of the way, and sideways by a radius.
	try := func(share, radius float64) {
		u := make([]float64, len(start))
		for j := range u {
			u[j] = best.u[j]
			if !space[j].categorical() {
				u[j] += share*(peak.u[j]-best.u[j]) + radius*s.random.NormFloat64()
			} else if s.random.Float64() < share {
				u[j] = peak.u[j]
			}
		}
		space.snapUnit(u)
		if rating := s.rate(nil, u); rating > best.rating && s.isOpen(u) {
			best = candidate{u, rating}
		}
	}
	for step := range edgeSteps {
		try(math.Pow(0.5, float64(1+step%8)), 0.2*math.Pow(0.01, float64(step)/edgeSteps)*s.random.Float64())
	}
	return best
}

// climb moves u to a local peak. It first treats ordered discrete parameters as continuous; after
// rounding them it alternates between single discrete moves and the continuous parameters.
func (s *search) climb(u []float64) candidate {
	space := s.embedding.space
	rating := s.slide(u, func(p Param) bool { return !p.categorical() })
	if !slices.ContainsFunc(space, func(p Param) bool { return !p.continuous() }) {
		return candidate{u, rating}
	}
	space.snapUnit(u)
	rating = s.slide(u, Param.continuous)
	for range discreteRounds {
		if !s.step(u, rating) {
			break
		}
		rating = s.slide(u, Param.continuous)
	}
	return candidate{u, rating}
}

// slide climbs the gradient in the parameters that are free, and returns the rating reached.
func (s *search) slide(u []float64, free func(Param) bool) float64 {
	climb := lbfgs.Problem{
		Eval: s.rate, Low: slices.Clone(u), High: slices.Clone(u), Scale: make([]float64, len(u)),
		Tolerance: 2e-3, MaxSteps: 40,
	}
	for j, p := range s.embedding.space {
		climb.Scale[j] = min(s.lengths[j], 4) / 4
		if free(p) {
			climb.Low[j], climb.High[j] = 0, 1
		}
	}
	rating, _ := climb.Maximize(u)
	return rating
}

// step gives each discrete parameter in turn its best neighbouring value, and reports whether any moved.
func (s *search) step(u []float64, rating float64) (moved bool) {
	if !s.isOpen(u) {
		rating = math.Inf(-1)
	}
	for j, p := range s.embedding.space {
		best := u[j]
		for _, u[j] = range p.neighbours(u[j]) {
			if r := s.rate(nil, u); r > rating && s.isOpen(u) {
				best, rating, moved = u[j], r, true
			}
		}
		u[j] = best
	}
	return moved
}

// neighbours returns the coordinates of the values next to the one at u: every other value of an unordered
// choice, and none of a continuous parameter.
func (p Param) neighbours(u float64) []float64 {
	if p.continuous() {
		return nil
	}
	low, _, step := p.grid()
	at, reach := math.Round((p.fromUnit(u)-low)/step), 1.0
	if p.categorical() {
		reach = p.count()
	}
	var others []float64
	for i := max(at-reach, 0); i <= min(at+reach, p.count()-1); i++ {
		if i != at {
			others = append(others, p.toUnit(p.nth(i)))
		}
	}
	return others
}
