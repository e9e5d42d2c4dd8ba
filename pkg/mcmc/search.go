package mcmc

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/base/variate"
)

// SearchParts is the number of independent parts of a thorough search for modes.
const SearchParts = 16

// A Search is what some climbs found. It survives JSON and gob.
type Search struct {
	// Peaks are those that may matter, the weightiest first. There are none if the density seems to have
	// no top, as a funnel has none.
	Peaks []Peak `json:"peaks,omitempty"`
	// Settled reports that more climbs would hardly find more.
	Settled bool `json:"settled,omitempty"`
	// Plain reports that there is a single peak, and that each climb from where chains usually start came to it.
	Plain       bool  `json:"plain,omitempty"`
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

// spent reports whether the search has made an effort. That is measured against a fit, whose every
// iteration also tries each value of the integers.
func (s *searcher) spent(e effort) bool {
	const gradientsPerIteration, valuesPerSlice = 8, 16
	if s.discrete != nil {
		lo, hi := s.IntRange(0)
		values := hi - lo
		if values >= mostEnumerated {
			values = valuesPerSlice
		}
		e.gradients += e.gradients * int64(values) / gradientsPerIteration
	}
	return s.evaluations >= e.on(s.terrain)
}

// An ordinary fit takes some 40,000 gradients, and its results as long as 10⁸ operations do.
var (
	glanceEffort = effort{gradients: 1200, operations: 4e6} // once a dozen climbs have ended in one place
	secondEffort = effort{gradients: 6000, operations: 4e7} // until then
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
	const fewestStarts, usualStarts, mostTurns, mostProbes = 4, 12, 128, 2
	s := newSearcher(d, opts, searchStream, 0)
	for _, start := range s.componentStarts(0) {
		s.climb(start)
	}
	var probed *peak
	for turn, probes := 0, 0; ctx.Err() == nil; turn++ {
		enough := s.starts >= usualStarts && (turn >= mostTurns || s.spent(glanceEffort))
		if enough && s.settled() || s.starts >= fewestStarts && s.spent(secondEffort) || turn == mostClimbs {
			break
		}
		if turn%2 == 1 {
			s.crossValley()
		} else {
			usual := s.starts%usualEvery == 0
			end := s.climb(s.spreadStart())
			s.strayed = s.strayed || usual && end == nil
		}
		if s.best != probed && probes < mostProbes {
			probed, probes = s.best, probes+1
			s.probe()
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
	const fewestClimbs, usualClimbs, usualGradients = 12, 48, 3000
	s := newSearcher(d, opts, searchStream, part)
	for _, start := range s.componentStarts(part) {
		s.climb(start)
	}
	for turn := 0; ctx.Err() == nil; turn++ {
		enough := s.climbs >= max(fewestClimbs, 3*len(s.peaks)) && (s.climbs >= usualClimbs || s.evaluations >= usualGradients)
		if turn > 0 && (enough || s.climbs >= mostClimbs || s.spent(partEffort)) {
			break
		}
		start := s.spreadStart()
		if len(s.peaks) > 1 && turn%3 == 2 {
			s.hop(start)
		}
		s.climb(start)
		if len(s.peaks) < usualClimbs {
			s.crossValley()
		}
	}
	s.probe()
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
	// unfinished holds the heights of the climbs that neither came to rest nor reached a peak.
	unfinished []float64
	// strayed is set once a climb from where chains usually start has come to no peak.
	strayed bool
}

// Solving is a Density that takes far longer at some points than at others, as one with a differential equation does.
type Solving interface {
	Density
	// Impatient returns the same density, but for rejecting the slow points. The search for modes climbs that one.
	Impatient() Density
}

func newSearcher(d Density, opts Options, stream ...int) *searcher {
	if solving, ok := d.(Solving); ok {
		d = solving.Impatient()
	}
	s := &searcher{terrain: newTerrain(d), opts: opts}
	variate.Reseed(&s.rng.PCG, opts.Seed, stream...)
	if bayesian, ok := d.(Bayesian); ok {
		s.prior = bayesian.Prior()
	}
	return s
}

// climb goes up from a start in the density's own coordinates, and returns the peak that it comes to, or nil.
func (s *searcher) climb(p *peak) *peak {
	s.climbs++
	if !s.pullIn(p) {
		return nil
	}
	if s.centred == nil && s.hierarchy() != nil {
		s.fitCoordinates(p)
	}
	p.q = s.fold(p.q)
	return s.record(p, s.ascend(p, s.scale(), roughly))
}

// scale is the best guess at the widths of a peak.
func (s *searcher) scale() []float64 {
	if s.best == nil {
		return slices.Repeat([]float64{1}, s.Dim())
	}
	return s.best.shape.Scale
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
