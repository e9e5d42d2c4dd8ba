package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A pilot is a short chain that shows the shape and the mass of a mode that is far from normal.

// addPilot adds the mode in which a chain from a peak settles, unless that is known, or the chain fails.
func (s *surveyor) addPilot(ctx context.Context, p *peak) {
	m, err := s.pilot(ctx, p)
	if err != nil {
		return
	}
	const looks = 9
	known := 0
	for i := range looks {
		draw := m.draws[i*len(m.draws)/looks]
		if accounted, _ := s.accountedFor(draw.q, draw.z); accounted {
			known++
		}
	}
	if 2*known < looks || !slices.ContainsFunc(s.modes, m.overlaps) {
		s.modes = append(s.modes, m)
	}
}

// overlaps reports whether the draws of two pilots meet, along the line between their centres.
func (m *measuredMode) overlaps(known *measuredMode) bool {
	if known.draws == nil {
		return false
	}
	centre, _ := m.patch.terrain.unfold(m.Patch.Centre)
	towards := known.whitened(centre)
	return slices.Min(known.project(m.draws, towards)) <= slices.Max(known.project(known.draws, towards))
}

// whitened returns the standard coordinates, under the mode's patch, of a position in the density's own.
func (m *measuredMode) whitened(own []float64) []float64 {
	m.patch.whiten(m.patch.terrain.fold(own))
	return slices.Clone(m.patch.x)
}

// project returns the product of a direction with the standard coordinates of each draw.
func (m *measuredMode) project(draws []peak, direction []float64) []float64 {
	along := make([]float64, len(draws))
	for i, draw := range draws {
		along[i] = vec.Dot(direction, m.whitened(draw.q))
	}
	return along
}

// holds reports whether the density at a point is no higher than a mode's patch leads one to expect.
func (s *surveyor) holds(m *measuredMode, own []float64, z []int) bool {
	return s.excess(m.patch, own, z) <= m.Ceiling+1
}

// accountedFor reports whether a mode holds a point, and had a pilot that moved freely in that direction; and
// whether that pilot went about as far as the point.
func (s *surveyor) accountedFor(own []float64, z []int) (accounted, reached bool) {
	const leastESS, nearly = 20, 0.9
	for _, known := range s.modes {
		if known.draws == nil || !s.holds(known, own, z) {
			continue
		}
		towards := known.whitened(own)
		along := known.project(known.draws, towards)
		if summary := new(Summarizer).Summarize([][]float64{along}); summary.Constant || summary.ESSBulk >= leastESS {
			accounted, reached = true, reached || slices.Max(along) >= nearly*vec.Dot(towards, towards)
		}
	}
	return accounted, reached
}

// pilotAccept is the rate of acceptance that pilots aim at. Tempering does not tune the step again, and
// a divergence costs it more than a short step does.
func (s *surveyor) pilotAccept() float64 { return max(s.opts.TargetAccept, 0.92) }

// pilot runs a short chain from a peak, or from the usual start if that is nil, and fits a mode to its draws.
func (s *surveyor) pilot(ctx context.Context, from *peak) (*measuredMode, error) {
	s.pilots++
	opts := Options{Seed: s.rng.Uint64(), Metric: s.opts.Metric, MaxDepth: s.opts.MaxDepth, StepSize: s.opts.StepSize, TargetAccept: s.pilotAccept()}
	if opts.Metric == Auto && s.Dim() <= autoDimLimit {
		opts.Metric = LowRank
	}
	if from != nil {
		opts.Init, opts.InitInts = s.ownPosition(from), intsByIndex(from.z)
	}
	c, err := NewChain(pilotDensity{s.plain}, opts)
	var draws []peak
	for err == nil && len(draws) < surveyDraws {
		var stats Stats
		stats, err = c.Step()
		err = cmp.Or(err, ctx.Err())
		if err == nil && c.Draws() > 0 {
			draws = append(draws, peak{q: slices.Clone(c.Position()), z: slices.Clone(c.Ints()), height: stats.LogProb})
		}
	}
	if err != nil {
		return nil, err
	}
	for _, draw := range draws {
		s.plain.standardise(draw.q, draw.z)
	}
	m := s.fitMode(Patch{Scale: c.metric.Scale, Basis: c.metric.Basis, Stretch: c.metric.Stretch, Centring: c.Centring()}, draws)
	m.top, m.StepSize = from, c.stepSize
	if from == nil || len(from.shape.Stretch) == 0 {
		return m, nil
	}
	// A short warm-up learns few correlations, so the curvature at the peak may give the better shape.
	const slight, clearly = 0.25, 0.7
	curved := s.fitMode(s.normalPatch(from), draws)
	if m.doubt > slight && curved.doubt < clearly*m.doubt {
		curved.top, curved.StepSize = from, s.tuneStep(curved)
		return curved, nil
	}
	return m, nil
}

// fitMode returns the mode that has some draws, given the shape and the centring of its patch.
func (s *surveyor) fitMode(shape Patch, draws []peak) *measuredMode {
	m := &measuredMode{draws: draws, patch: s.fitPatch(shape, draws)}
	m.Patch = m.patch.Patch
	ratios, highest := make([]float64, len(draws)), math.Inf(-1)
	for i, draw := range draws {
		ratios[i] = draw.height - m.patch.ownLogProb(draw.q, draw.z)
		// In its own coordinates a funnel is highest in its neck.
		_, logJacobian := m.patch.terrain.unfold(m.patch.terrain.fold(draw.q))
		if i == 0 || draw.height+logJacobian > highest {
			m.Position, m.Ints, highest = draw.q, draw.z, draw.height+logJacobian
		}
	}
	inPatch := s.excesses(m.patch)
	m.Ceiling, m.logMass = slices.Max(ratios), bridgedLogMass(ratios, inPatch, 1)
	// The mass lies between the two sets of ratios, which in many dimensions may be far apart.
	slices.Sort(ratios)
	slices.Sort(inPatch)
	// Draws outside the support, or of another labelling, only waste their share.
	inPatch = slices.DeleteFunc(inPatch, notFinite)
	m.doubt = math.Inf(1)
	if len(inPatch) > 0 {
		m.doubt = (Quantile(ratios, 0.5) - Quantile(inPatch, 0.75)) / 4
	}
	return m
}

// tuneStep returns the step size that suits NUTS in the metric of a mode's patch, at the draws of its pilot.
func (s *surveyor) tuneStep(m *measuredMode) float64 {
	t := s.plain.withCentring(m.Patch.Centring)
	c, err := allocateChain(t, Options{MaxDepth: s.opts.MaxDepth})
	if err != nil || s.opts.StepSize > 0 {
		return s.opts.StepSize
	}
	c.rng.Seed(s.rng.Uint64(), s.rng.Uint64())
	c.metric, c.stepSize = m.patch.shape, c.naturalStepSize()/2
	var tuner stepTuner
	for _, draw := range m.draws[:surveyDraws/2] {
		copy(c.at.q, t.fold(draw.q))
		t.SetInts(draw.z)
		c.evaluate(c.at)
		c.stepSize = tuner.update(c.stepSize, c.moveReals().Accept-s.pilotAccept())
	}
	s.plain.evaluations += t.evaluations
	return tuner.average()
}

// pilotDensity lets a chain fit a centring of its own. It hides any fatal error, since one met on the way
// to a peak would stop every pilot.
type pilotDensity struct{ *terrain }

func (d pilotDensity) Effects() [][]int {
	if h := d.hierarchy(); h != nil {
		return h.Effects()
	}
	return nil
}

func (d pilotDensity) Place(dst Places, q []float64) error { return d.hierarchy().Place(dst, q) }

func (d pilotDensity) Coordinates(c Centring) Coordinates { return d.hierarchy().Coordinates(c) }

func (d pilotDensity) Warps(group int) bool { return warps(d.hierarchy(), group) }

func (d pilotDensity) FoldWarped(held, q []float64, c Centring) error {
	return d.hierarchy().(Warped).FoldWarped(held, q, c)
}

func (d pilotDensity) WarpedSlopes(slopes, heldGrad, q []float64, c Centring) error {
	return d.hierarchy().(Warped).WarpedSlopes(slopes, heldGrad, q, c)
}

func (d pilotDensity) Explain(q []float64) error {
	if explainer, ok := d.own.(Explainer); ok {
		return explainer.Explain(q)
	}
	return nil
}

func intsByIndex(z []int) map[int]int {
	ints := map[int]int{}
	for i, value := range z {
		ints[i] = value
	}
	return ints
}

// fitPatch completes a patch that has the metric and the centring of a chain, given the chain's draws.
func (s *surveyor) fitPatch(fitted Patch, draws []peak) *patch {
	t := s.withCentring(fitted.Centring)
	var position, standard moments
	for _, draw := range draws {
		position.add(t.fold(draw.q))
	}
	fitted.Centre, fitted.Spread, fitted.Ints = position.Mean, slices.Repeat([]float64{1}, s.Dim()), nil
	p := t.newPatch(fitted)
	for _, draw := range draws {
		p.whiten(t.fold(draw.q))
		standard.add(p.x)
	}
	const narrowest = 0.5 // a chain that was stuck must not give a patch of no width
	for i := range fitted.Spread {
		fitted.Spread[i] = max(math.Sqrt(standard.variance(i)), narrowest)
	}
	values := make([]int, len(draws))
	for i := range s.NumInts() {
		for j, draw := range draws {
			values[j] = draw.z[i]
		}
		fitted.Ints = append(fitted.Ints, newHistogram(values))
	}
	return t.newPatch(fitted)
}
