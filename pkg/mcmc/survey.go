package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// Survey turns the peaks that searches found into modes. Where there are several it measures the mass
// and shape of each, with a short chain unless it is nearly normal. That also shows which peaks lie on one
// ridge or shell. The Landscape is Tempered if several modes matter, or if temper is set;
// but not unasked where they are too irregular for that to end in good time.
func Survey(ctx context.Context, d Density, opts Options, temper bool, searches []Search) (*Landscape, error) {
	opts, err := opts.resolve(d.Dim())
	if err != nil {
		return nil, err
	}
	s := &surveyor{searcher: newSearcher(d, opts, surveyStream), plain: newTerrain(d)}
	land := &Landscape{Plain: len(searches) > 0}
	var found []Peak
	for _, search := range searches {
		found, land.Plain = append(found, search.Peaks...), land.Plain && search.Plain
		land.Climbs, land.Evaluations = land.Climbs+search.Climbs, land.Evaluations+search.Evaluations
	}
	peaks, err := s.gather(ctx, found)
	switch {
	case err != nil:
	case len(peaks) <= 1 && !temper:
		land.Modes = s.unmeasured(peaks)
	default:
		err, land.Plain = s.measureModes(ctx, peaks, temper), false
		if !temper && s.tooIrregular() {
			land.Modes = s.unmeasured(peaks)
			break
		}
		land.Modes, land.Tempered = s.weightyModes(temper)
		land.Incomplete = land.Tempered && s.incomplete()
	}
	if err != nil {
		return nil, err
	}
	if land.Tempered {
		land.Wide, land.TargetAccept = s.widePatch(land.Modes), s.pilotAccept()
	}
	land.Labels, land.Evaluations = s.labels, land.Evaluations+s.evaluations+s.plain.evaluations
	return land, nil
}

// surveyor measures modes.
type surveyor struct {
	*searcher
	// plain is the density in its own coordinates, in which the modes are compared.
	plain  *terrain
	modes  []*measuredMode
	pilots int
}

// measuredMode is a mode with what the survey knows of it.
type measuredMode struct {
	Mode
	patch   *patch
	logMass float64
	// doubt is about how far logMass may be off.
	doubt float64
	top   *peak // that it was measured from, or nil
	// draws are those of its pilot chain, if it had one, in the density's own coordinates.
	draws []peak
}

// gather returns the distinct peaks that may matter, the weightiest first, and then any halos about them.
func (s *surveyor) gather(ctx context.Context, found []Peak) ([]*peak, error) {
	slices.SortStableFunc(found, func(a, b Peak) int { return cmp.Compare(b.LogMass, a.LogMass) })
	for i, p := range found {
		if ctx.Err() != nil || len(s.peaks) == mostModes || s.best != nil && s.best.logMass()-p.LogMass > s.margin() {
			break
		}
		if i == 0 {
			s.centreAt(p.Position, p.Ints, s.opts.Seed)
		}
		end := &peak{q: s.fold(p.Position), z: slices.Clone(p.Ints)}
		end.height = s.settleInts(end.q, end.z)
		before := &peak{q: slices.Clone(end.q), z: slices.Clone(end.z), height: end.height}
		// It was a top in the coordinates of its search, and must not be lost for want of one in these.
		if s.record(end, true) == nil && !notFinite(before.height) {
			s.measure(before, &s.rng)
			s.addPeak(before)
		}
	}
	if s.best == nil {
		return nil, ctx.Err()
	}
	const mostProbed = 4
	peaks := s.weighty()
	for _, p := range peaks[:min(len(peaks), mostProbed)] {
		if halo := s.probeHalo(p); halo != nil {
			peaks = append(peaks, halo)
		}
	}
	return peaks, ctx.Err()
}

// unmeasured returns the weightiest peaks as modes for plain chains to start in.
func (s *surveyor) unmeasured(peaks []*peak) (modes []Mode) {
	const mostStarts = 8
	total := 0.0
	for _, p := range peaks[:min(len(peaks), mostStarts)] {
		mass := vec.Exp(p.logMass() - peaks[0].logMass())
		modes, total = append(modes, Mode{Position: s.ownPosition(p), Ints: p.z, Mass: mass, Patch: s.normalPatch(p)}), total+mass
	}
	for i := range modes {
		modes[i].Mass /= total
	}
	return modes
}

// tooIrregular reports whether the first mode is so far from its patch, as one of thousands of dimensions may be,
// that tempering would take a hundred times as long as plain chains do.
func (s *surveyor) tooIrregular() bool {
	const mostDoubt = 10
	return len(s.modes) > 0 && s.modes[0].draws != nil && s.modes[0].doubt > mostDoubt
}

// measureModes measures a mode for each peak that those before it do not account for.
func (s *surveyor) measureModes(ctx context.Context, peaks []*peak, temper bool) error {
	const fewestPilots = 8
	s.plain.labels = s.labels
	budget := s.affordable(4e9)
	for _, p := range peaks {
		if ctx.Err() != nil || !temper && s.tooIrregular() {
			break
		}
		top := s.ownPosition(p)
		// A patch over a ring or a ridge may reach as far as the next mode, so a peak past its draws gets a pilot too.
		accounted, reached := s.accountedFor(top, p.z)
		if reached || accounted && s.pilots >= fewestPilots {
			continue
		}
		// Beside tempering, a whole Hessian is cheap.
		const wholeDimLimit, mostWhole = 200, 16
		if s.Dim() > hessianDimLimit && s.Dim() <= wholeDimLimit && len(s.modes) < mostWhole && p.climbs > 0 {
			s.measureUpTo(wholeDimLimit, p, &s.rng)
		}
		normal, fits := s.normalMode(p)
		if !fits && (s.pilots < fewestPilots || s.plain.evaluations < budget) {
			s.addPilot(ctx, p)
		}
		// A pilot may have left its peak for a weightier mode.
		stayed := slices.ContainsFunc(s.modes, func(m *measuredMode) bool { return m.top == p && s.holds(m, top, p.z) })
		accounted, _ = s.accountedFor(top, p.z)
		if fits || !stayed && !accounted {
			s.modes = append(s.modes, normal)
		}
	}
	if len(s.modes) > 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	// With no top to start from, one chain from the usual start stands for the whole.
	pilot, err := s.pilot(ctx, nil)
	s.modes = append(s.modes, pilot)
	return err
}

// excess returns the log of the density over a patch, at a point in the density's own coordinates.
func (s *surveyor) excess(p *patch, own []float64, z []int) float64 {
	return s.plain.heightOf(own, z) - p.ownLogProb(own, z)
}

func (s *surveyor) ownPosition(p *peak) []float64 {
	own, _ := s.unfold(p.q)
	return slices.Clone(own)
}

// normalPatch is Laplace's approximation at a peak.
func (s *surveyor) normalPatch(p *peak) Patch {
	patch := Patch{
		Centre: p.q, Scale: p.shape.Scale, Basis: p.shape.Basis, Stretch: p.shape.Stretch, Spread: slices.Repeat([]float64{1}, len(p.q)), Centring: s.centring(),
	}
	for _, value := range p.z {
		patch.Ints = append(patch.Ints, newHistogram([]int{value}))
	}
	return patch
}

// surveyDraws is the number of draws that weigh a mode.
const surveyDraws = 300

// excesses returns the log of the density over a patch, at draws from the patch.
func (s *surveyor) excesses(p *patch) []float64 {
	q, z, ratios := make([]float64, s.Dim()), make([]int, s.NumInts()), make([]float64, surveyDraws)
	for i := range ratios {
		p.drawOwn(q, z, &s.rng)
		ratios[i] = s.excess(p, q, z)
	}
	return ratios
}

// normalMode weighs a peak by importance sampling from its normal patch, and reports whether that fits well.
func (s *surveyor) normalMode(p *peak) (_ *measuredMode, fits bool) {
	const leastShare = 0.75 // of the draws that are effective
	m := &measuredMode{Mode: Mode{Position: s.ownPosition(p), Ints: p.z, Patch: s.normalPatch(p)}, top: p}
	m.patch = s.newPatch(m.Patch)
	// A draw that lands in another mode must not count for this one.
	const mostExcess = 1
	ratios := s.excesses(m.patch)
	m.Ceiling = max(s.excess(m.patch, m.Position, p.z), slices.Sorted(slices.Values(ratios))[surveyDraws*3/4]) + mostExcess
	sum, squares := 0.0, 0.0
	for _, ratio := range ratios {
		weight := vec.Exp(min(ratio-m.Ceiling, 0))
		sum, squares = sum+weight, squares+float64(weight*weight)
	}
	m.logMass = m.Ceiling + vec.Log(sum/surveyDraws)
	m.doubt = m.Ceiling - mostExcess - m.logMass
	m.StepSize = cmp.Or(s.opts.StepSize, 0.6/math.Sqrt(math.Sqrt(float64(max(len(p.q), 1)))))
	return m, s.discrete == nil && sum*sum > leastShare*surveyDraws*squares
}

// weightyModes returns the modes that matter, and whether to temper among them.
func (s *surveyor) weightyModes(temper bool) (modes []Mode, tempered bool) {
	// Modes below the first share would not get a draw. Those below the second, together, move no
	// probability by as much as the draws' own error.
	const negligible, minor = 1e-5, 5e-4
	s.modes = slices.DeleteFunc(s.modes, func(m *measuredMode) bool { return m == nil || notFinite(m.logMass) })
	slices.SortStableFunc(s.modes, func(a, b *measuredMode) int { return cmp.Compare(b.logMass, a.logMass) })
	var kept []*measuredMode
	total, rivals := 0.0, 0.0
	for i, m := range s.modes[:min(len(s.modes), mostModes)] {
		best := s.modes[0]
		m.Mass = vec.Exp(m.logMass - best.logMass)
		atMost := m.Mass * vec.Exp(min(max(m.doubt, 0)+max(best.doubt, 0), s.margin()))
		if atMost < negligible {
			continue
		}
		m.Twin = 1 + slices.IndexFunc(kept, func(other *measuredMode) bool { return s.twins(m.top, other.top) })
		modes, kept, total = append(modes, m.Mode), append(kept, m), total+m.Mass
		if i > 0 {
			rivals += atMost
		}
	}
	if len(modes) == 0 {
		return nil, false
	}
	if !temper && rivals < minor {
		modes[0].Mass = 1
		return modes[:1], false
	}
	for i := range modes {
		modes[i].Mass /= total
	}
	return modes, true
}

// incomplete reports whether much of the mass seems to lie in modes that are not listed: the list is full and its
// last mode is not slight, or much of the mass is in modes that only one search found (Good, 1953).
func (s *surveyor) incomplete() bool {
	const many, much = 16, 0.2
	total, seenOnce := 0.0, 0.0
	modes := s.modes[:min(len(s.modes), mostModes)]
	for _, m := range modes {
		total += m.Mass
		if m.top != nil && m.top.climbs == 1 {
			seenOnce += m.Mass
		}
	}
	full := len(modes) == mostModes && modes[mostModes-1].Mass*mostModes > much*total
	return full || len(modes) >= many && seenOnce > much*total
}

// widePatch returns a patch that covers the prior, where that can be drawn from, and reaches well
// past all the modes.
func (s *surveyor) widePatch(modes []Mode) Patch {
	const priorDraws = 100
	dim := s.Dim()
	var draws [][]float64
	for try := 0; s.prior != nil && try < priorDraws; try++ {
		p := &peak{q: slices.Clone(modes[try%len(modes)].Position), z: make([]int, s.NumInts())}
		s.drawPrior(p)
		if held := s.fold(p.q); !slices.ContainsFunc(held, notFinite) {
			draws = append(draws, held)
		}
	}
	wide := Patch{
		Centre: make([]float64, dim), Scale: make([]float64, dim), Spread: slices.Repeat([]float64{1}, dim), Ints: make([]Histogram, s.NumInts()), Centring: s.centring(),
	}
	values, centres := make([]float64, len(draws)), make([][]float64, len(modes))
	for k, m := range modes {
		own, _ := s.withCentring(m.Patch.Centring).unfold(m.Patch.Centre)
		centres[k] = s.fold(own)
	}
	for i := range dim {
		low, high := math.Inf(1), math.Inf(-1)
		for k, m := range modes {
			reach := float64(3 * m.Patch.Scale[i] * m.Patch.Spread[i])
			low, high = min(low, centres[k][i]-reach), max(high, centres[k][i]+reach)
		}
		if len(draws) > 0 && s.prior.Drawn(i) {
			for j, draw := range draws {
				values[j] = draw[i]
			}
			slices.Sort(values)
			low, high = min(low, Quantile(values, 0.05)), max(high, Quantile(values, 0.95))
			wide.Scale[i] = (high - low) / 3
		} else {
			wide.Scale[i] = max(2*(high-low), 2)
		}
		wide.Centre[i] = (low + high) / 2
	}
	return wide
}
