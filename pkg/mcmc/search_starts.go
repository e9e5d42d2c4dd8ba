package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// Mixture is a Density that is a sum of terms. A narrow term beside a wide one gives a mode whose basin no
// random start falls in, so the search for modes also climbs each term alone.
type Mixture interface {
	Density
	// Components returns the terms, or any densities over the same coordinates whose tops are worth a look.
	Components() []Density
}

// spreadStart returns the next start of a climb, in the density's own coordinates.
func (s *searcher) spreadStart() *peak {
	p := s.spreadPoint(s.starts)
	if s.starts == 0 {
		s.giveInit(p)
	}
	s.starts++
	return p
}

// usualEvery is how often a start comes from the box in which chains usually start.
const usualEvery = 4

// spreadPoint draws a point. By its number, it comes from the box in which chains usually start, from
// the prior, from a wider box, or from that box's diagonal.
func (s *searcher) spreadPoint(number int) *peak {
	p := &peak{q: make([]float64, s.Dim()), z: make([]int, s.NumInts())}
	radii := [...]float64{8, 32, 4, 128, 8, 32, 2048}
	radius, share := 2.0, 1.0
	if number%usualEvery != 0 {
		radius = radii[(number-number/usualEvery-1)%len(radii)]
		// Far out in every coordinate at once, most densities overflow.
		share = max(2*s.rng.uniform(), 1/float64(max(len(p.q), 1)))
	}
	for i := range p.q {
		p.q[i] = 4 * (s.rng.uniform() - 0.5)
		if s.rng.uniform() < share {
			p.q[i] *= radius / 2
		}
	}
	if number%8 == 2 {
		// Parameters of one kind tend to lie at one level, which independent draws never do in many dimensions.
		level := radius * (s.rng.uniform() - 0.5)
		for i := range p.q {
			p.q[i] = level + s.rng.uniform() - 0.5
		}
	}
	for i := range p.z {
		p.z[i] = s.rng.between(s.IntRange(i))
	}
	if s.prior != nil && (number%2 == 1 || number%8 == 6) {
		s.drawPrior(p)
	}
	return p
}

// crossValley looks at many points for the price of one climb, and climbs from the highest of those at which
// the way to the nearest peak leads down. That finds basins too small for a start to fall in.
func (s *searcher) crossValley() {
	const looks, farthestWidths = 32, 64
	if s.best == nil || s.Dim() == 0 {
		return
	}
	var chosen *peak
	grad, way := make([]float64, s.Dim()), make([]float64, s.Dim())
	for look := range looks {
		p := &peak{q: make([]float64, s.Dim()), z: s.best.z, probe: true}
		if look%2 == 0 {
			p.q = s.fold(s.spreadPoint(s.rng.between(0, math.MaxInt16)).q)
		} else {
			// About the best peak, at a distance of 1 to 64 widths, and mostly of a few.
			s.rng.normals(way)
			vec.MulScalar(way, way, vec.Pow(farthestWidths, s.rng.uniform()*s.rng.uniform()))
			s.best.shape.push(p.q, s.best.q, way)
		}
		p.z = slices.Clone(p.z)
		s.standardise(p.q, p.z)
		s.SetInts(p.z)
		p.height = s.height(grad, p.q)
		known := s.nearest(p)
		vec.Sub(way, known.q, p.q)
		if !notFinite(p.height) && (vec.Dot(grad, way) < 0 || p.height > known.height) && (chosen == nil || p.height > chosen.height) {
			chosen = p
		}
	}
	if chosen != nil {
		s.climbs++
		s.record(chosen, s.ascend(chosen, s.scale(), roughly))
	}
}

// drawPrior redraws what the prior can, and leaves p alone if that fails.
func (s *searcher) drawPrior(p *peak) {
	q, z := slices.Clone(p.q), slices.Clone(p.z)
	if s.prior.Draw(q, z, rand.New(&s.rng.PCG)) == nil && !slices.ContainsFunc(q, notFinite) {
		p.q, p.z = q, z
	}
}

func (s *searcher) giveInit(p *peak) {
	for i, x := range s.opts.Init {
		if i < len(p.q) && !math.IsNaN(x) {
			p.q[i] = x
		}
	}
	for i := range p.z {
		lo, hi := s.IntRange(i)
		if value, given := s.opts.InitInts[i]; given && value >= lo && value <= hi {
			p.z[i] = value
		}
	}
}

// hop moves a start to the best peak, but for one coordinate or a few.
func (s *searcher) hop(start *peak) {
	own, _ := s.unfold(s.best.q)
	count := len(start.q) + len(start.z)
	kept, share := s.rng.between(0, count-1), s.rng.uniform()*min(0.5, 2/float64(count))
	for i := range count {
		switch {
		case i == kept || s.rng.uniform() < share:
		case i < len(own):
			start.q[i] = own[i]
		default:
			start.z[i-len(own)] = s.best.z[i-len(own)]
		}
	}
}

// componentStarts returns the top of each component of a [Mixture].
func (s *searcher) componentStarts(part int) (starts []*peak) {
	mixture, ok := s.own.(Mixture)
	if !ok {
		return nil
	}
	for _, component := range mixture.Components() {
		term, p := &searcher{terrain: newTerrain(component), rng: s.rng}, s.spreadPoint(part)
		if term.pullIn(p) {
			term.ascend(p, term.scale(), roughly)
			starts = append(starts, p)
		}
		s.evaluations += term.evaluations
	}
	return starts
}

// pullIn draws the furthest coordinates of a start towards 0 until the density there is within reach
// of arithmetic, and reports whether it ever is.
func (s *searcher) pullIn(p *peak) bool {
	const mostTries, lowest = 12, -1e12
	s.SetInts(p.z)
	grad := make([]float64, len(p.q))
	for try := range mostTries {
		height := s.height(grad, s.fold(p.q))
		furthest := 0.0
		for _, x := range p.q {
			furthest = max(furthest, math.Abs(x))
		}
		if height > lowest || !notFinite(height) && (furthest <= 2 || try == mostTries-1) {
			return true
		}
		for i, x := range p.q {
			if math.Abs(x) > furthest/8 && s.rng.uniform() < 0.75 {
				p.q[i] = x / 4
			}
		}
	}
	return false
}
