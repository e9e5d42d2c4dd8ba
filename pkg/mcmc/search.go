package mcmc

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// SearchParts is the number of independent parts of a thorough search for modes.
const SearchParts = 16

// A Search is what some climbs found. It survives JSON and gob.
type Search struct {
	// Peaks are those that may matter, the weightiest first. There are none if the density seems to have
	// no top, as a funnel has none.
	Peaks []Peak `json:"peaks,omitempty"`
	// Settled reports that more climbs would hardly find more.
	Settled     bool  `json:"settled,omitempty"`
	Climbs      int   `json:"climbs"`
	Evaluations int64 `json:"evaluations"`
}

// A Peak is a local maximum of a density.
type Peak struct {
	Position []float64 `json:"position,omitempty"`
	Ints     []int     `json:"ints,omitempty"`
	// LogMass weighs it by height and width, up to a constant.
	LogMass float64 `json:"log_mass"`
}

// effort bounds a search. Its budget is so many gradients, or as many as take so many operations if that is more.
type effort struct {
	gradients  int64
	operations float64
}

func (e effort) on(t *terrain) int64 { return max(e.gradients, t.affordable(e.operations)) }

// An ordinary fit takes some 40,000 gradients, and its results as long as 10⁸ operations do.
var (
	glanceEffort = effort{gradients: 1200, operations: 4e6} // while every climb ends in one place
	secondEffort = effort{gradients: 6000, operations: 4e7} // once they do not
	partEffort   = effort{gradients: 4000, operations: 2e9}
)

// The streams of random numbers beside the chains', which have a single label.
const (
	searchStream = -1 - iota
	surveyStream
	ladderStream
	labelStream
	bridgeStream
)

// Glance climbs from a few widely spread starts, and stops early while they end in one place. If the
// result is not Settled, the parts of a thorough search should follow. Of opts it uses Seed, and Init
// as the first start.
func Glance(ctx context.Context, d Density, opts Options) (Search, error) {
	const fewestClimbs, mostTurns = 4, 128
	s := newSearcher(d, opts, 0)
	for turn := 0; ctx.Err() == nil; turn++ {
		spent := turn >= mostTurns || s.evaluations >= glanceEffort.on(s.terrain)
		if s.climbs >= fewestClimbs && spent && (s.settled() || s.evaluations >= secondEffort.on(s.terrain)) || turn == mostClimbs {
			break
		}
		if turn%2 == 1 {
			s.scout()
		} else {
			s.climb(s.spreadStart())
		}
	}
	return s.result(), ctx.Err()
}

// mostClimbs bounds those of one search.
const mostClimbs = 20000

// SearchPart is one part, from 1 to [SearchParts], of a thorough search. It climbs three times
// for each peak that it has seen, so that together the parts rarely miss one whose basin is a fifth of
// the usual size. Some climbs start from a high peak with a few coordinates drawn
// again, which finds what is right in several coordinates at once.
func SearchPart(ctx context.Context, d Density, opts Options, part int) (Search, error) {
	const fewestClimbs = 48
	s := newSearcher(d, opts, part)
	for turn := 0; ctx.Err() == nil; turn++ {
		if turn > 0 && (s.climbs >= min(max(fewestClimbs, 3*len(s.peaks)), mostClimbs) || s.evaluations >= partEffort.on(s.terrain)) {
			break
		}
		start := s.spreadStart()
		if len(s.peaks) > 1 && turn%3 == 2 {
			s.hop(start)
		}
		s.climb(start)
		if len(s.peaks) < fewestClimbs {
			s.scout()
		}
	}
	return s.result(), ctx.Err()
}

// searcher gathers the ends of climbs into peaks.
type searcher struct {
	*terrain
	opts  Options
	rng   random
	prior Prior // nil if there is none
	peaks []*peak
	best  *peak // by mass
	// climbs counts all, and starts those from spreadStart.
	climbs, starts int
	// restless holds the heights of the climbs that neither came to rest nor reached a peak.
	restless []float64
}

func newSearcher(d Density, opts Options, part int) *searcher {
	s := &searcher{terrain: newTerrain(d), opts: opts}
	variate.Reseed(&s.rng.PCG, opts.Seed, searchStream, part)
	if bayesian, ok := d.(Bayesian); ok {
		s.prior = bayesian.Prior()
	}
	return s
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

// spreadPoint draws a point. By its number, it comes from the box in which chains usually start, from
// the prior, from a wider box, or from that box's diagonal.
func (s *searcher) spreadPoint(number int) *peak {
	p := &peak{q: make([]float64, s.Dim()), z: make([]int, s.NumInts())}
	radii := [...]float64{8, 32, 4, 128, 8, 32, 2048}
	radius, share := 2.0, 1.0
	if number%4 != 0 {
		radius = radii[(number-number/4-1)%len(radii)]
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

// scout looks at many points for the price of one climb, and climbs from the highest of those at which
// the way to the nearest peak leads down. That finds basins too small for a start to fall in.
func (s *searcher) scout() {
	const looks, farthestWidths = 32, 64
	if s.best == nil || s.Dim() == 0 {
		return
	}
	var chosen *peak
	grad, way := make([]float64, s.Dim()), make([]float64, s.Dim())
	for look := range looks {
		p := &peak{q: make([]float64, s.Dim()), z: s.best.z}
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

// climb goes up from a start in the density's own coordinates, and records where it ends.
func (s *searcher) climb(p *peak) {
	s.climbs++
	if !s.pullIn(p) {
		return
	}
	if s.centred == nil && s.hierarchy() != nil {
		s.fitCoordinates(p)
	}
	p.q = s.fold(p.q)
	s.record(p, s.ascend(p, s.scale(), roughly))
}

// scale is the best guess at the widths of a peak.
func (s *searcher) scale() []float64 {
	if s.best == nil {
		return slices.Repeat([]float64{1}, s.Dim())
	}
	return s.best.shape.Scale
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

// fitCoordinates centres the terrain to suit the top of a climb from p, where it leaves p.
func (s *searcher) fitCoordinates(p *peak) {
	const rounds = 2
	s.centreAt(p.q, p.z, s.opts.Seed)
	for range rounds {
		p.q = s.fold(p.q)
		s.ascend(p, s.scale(), 10*roughly)
		own, _ := s.unfold(p.q)
		copy(p.q, own)
		s.centreAt(p.q, p.z, s.opts.Seed)
	}
}

// record credits the end of a climb to the peak that it belongs to, or makes it a new one.
func (s *searcher) record(p *peak, rested bool) {
	if notFinite(p.height) || s.credit(p) {
		return
	}
	if rested || s.best == nil || p.height > s.best.height {
		rested = s.ascend(p, s.scale(), closely)
		if s.credit(p) {
			return
		}
	}
	if !rested || !vec.Within(p.q, -farthest, farthest) {
		s.restless = append(s.restless, p.height)
		return
	}
	p.climbs = 1
	s.peaks = append(s.peaks, p)
	s.weigh(p)
	if len(s.peaks) == 1 {
		s.findLabels(p)
	}
}

func (s *searcher) weigh(p *peak) {
	s.measure(p, &s.rng)
	if s.best == nil || p.logMass() > s.best.logMass() {
		s.best = p
	}
}

// credit looks for a known peak that p is joined to, and reports whether there is one.
func (s *searcher) credit(p *peak) bool {
	if s.best == nil {
		return false
	}
	s.standardise(p.q, p.z)
	known := s.nearest(p)
	if !s.joined(p, known) {
		if known == s.best || !s.joined(p, s.best) {
			return false
		}
		known = s.best
	}
	known.climbs++
	const higher = 0.5
	if p.height > known.height+higher {
		// The earlier climb had stopped short.
		s.ascend(p, known.shape.Scale, closely)
		s.standardise(p.q, p.z)
		known.q, known.z, known.height = p.q, p.z, p.height
		s.weigh(known)
	}
	return true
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

// findLabels has the search count relabellings as one, if some relabelling of its first peak is another mode.
func (s *searcher) findLabels(p *peak) {
	labels := s.chooseLabels(p)
	for k := 1; k < len(labels); k++ {
		own, _ := s.unfold(p.q)
		twin := &peak{z: slices.Clone(p.z)}
		s.own.(Labelled).SwapLabels(own, twin.z, k-1, k)
		twin.q = s.fold(own)
		twin.height = s.settleInts(twin.q, twin.z)
		if !s.joined(twin, p) {
			s.labels = labels
			s.standardise(p.q, p.z)
			s.weigh(p)
			return
		}
	}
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

// topless reports whether most climbs went on rising past every peak.
func (s *searcher) topless() bool {
	if s.best == nil {
		return true
	}
	above := 0
	for _, height := range s.restless {
		if height > s.best.height {
			above++
		}
	}
	return above > s.best.climbs
}

// settled reports whether more climbs would hardly find another peak that matters: most end at the best
// one and no other comes near it, or the ends have long been repeating.
func (s *searcher) settled() bool {
	const repeats = 16
	if s.topless() || len(s.peaks) == 1 {
		return true
	}
	ends, once := 0, 0
	for _, p := range s.peaks {
		ends += p.climbs
		if p.climbs == 1 {
			once++
		}
	}
	if len(s.weighty()) > 1 {
		return ends >= repeats*len(s.peaks) && once == 0
	}
	return ends >= repeats && 2*s.best.climbs >= ends || s.best.climbs >= 4 && 4*once <= ends && ends >= 2*repeats
}

func (s *searcher) result() Search {
	found := Search{Settled: s.settled(), Climbs: s.climbs, Evaluations: s.evaluations}
	if s.topless() {
		return found
	}
	for _, p := range s.weighty() {
		own, _ := s.unfold(p.q)
		if logMass := p.logMass(); !notFinite(logMass) && !slices.ContainsFunc(own, notFinite) {
			found.Peaks = append(found.Peaks, Peak{slices.Clone(own), p.z, logMass})
		}
	}
	return found
}
