package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// mostModes bounds the modes of a Landscape. Tempering still reaches others, but more slowly.
const mostModes = 256

// A Landscape is the modes of a density, and what a [Tour] needs to move among them. It survives JSON and gob.
type Landscape struct {
	// Modes are those that matter, the weightiest first, with relabellings counted as one. There are
	// none if the search found no top.
	Modes []Mode `json:"modes,omitempty"`
	// Labels is set if every mode has copies that are only relabellings of it.
	Labels Labels `json:"labels,omitempty"`
	// Tempered says that a Tour tempers. Otherwise it is a plain chain that starts in the one mode.
	Tempered bool `json:"tempered,omitempty"`

	// Centring gives the coordinates of the patches, and Wide is one that covers the prior and all the modes.
	Centring Centring `json:"centring,omitempty"`
	Wide     Patch    `json:"wide,omitzero"`

	Climbs      int   `json:"climbs"`
	Evaluations int64 `json:"evaluations"`
}

// A Mode is a part of a density that a chain would rarely leave.
type Mode struct {
	// Position and Ints are a point at its top.
	Position []float64 `json:"position,omitempty"`
	Ints     []int     `json:"ints,omitempty"`
	// Mass is a rough estimate of its probability. The share of a Tour's draws is the sound one.
	Mass float64 `json:"mass"`
	// Twin is the number, from 1, of an earlier mode that is as high and whose coordinates are the same but
	// for their order, or 0. It shows relabellings that the density does not declare.
	Twin int `json:"twin,omitempty"`

	// The rest serves tempering. Patch is near the density in the mode, where the log of the density
	// over the patch stays below about Ceiling, and StepSize suits NUTS in the patch's metric.
	Patch    Patch   `json:"patch,omitzero"`
	Ceiling  float64 `json:"ceiling,omitempty"`
	StepSize float64 `json:"step_size,omitempty"`
}

// FindModes searches d for its modes: by a [Glance], by every [SearchPart] if that does not settle it,
// and by a [Survey]. With temper set it always searches thoroughly, and the Landscape is Tempered.
func FindModes(ctx context.Context, d Density, opts Options, temper bool) (*Landscape, error) {
	glance, err := Glance(ctx, d, opts)
	searches := []Search{glance}
	for part := 1; err == nil && part <= SearchParts && (temper || !glance.Settled); part++ {
		var found Search
		found, err = SearchPart(ctx, d, opts, part)
		searches = append(searches, found)
	}
	if err != nil {
		return nil, err
	}
	return Survey(ctx, d, opts, temper, searches)
}

// Survey turns the peaks that searches found into modes. Where there are several it measures the mass
// and shape of each, with a short chain unless it is nearly normal. That also shows which peaks lie on one
// ridge or shell. The Landscape is Tempered if several modes matter, or if temper is set.
func Survey(ctx context.Context, d Density, opts Options, temper bool, searches []Search) (*Landscape, error) {
	opts, err := opts.resolve(d.Dim())
	if err != nil {
		return nil, err
	}
	s := &surveyor{searcher: &searcher{terrain: newTerrain(d), opts: opts}}
	variate.Reseed(&s.rng.PCG, opts.Seed, surveyStream)
	land := &Landscape{}
	var found []Peak
	for _, search := range searches {
		found = append(found, search.Peaks...)
		land.Climbs, land.Evaluations = land.Climbs+search.Climbs, land.Evaluations+search.Evaluations
	}
	peaks, err := s.gather(ctx, found)
	switch {
	case err != nil:
	case len(peaks) == 1 && !temper:
		land.Modes = []Mode{s.modeAt(peaks[0].q, peaks[0].z, s.normalPatch(peaks[0]))}
		land.Modes[0].Mass = 1
	case len(peaks) > 1 || temper:
		err = s.chart(ctx, peaks)
		land.Modes, land.Tempered = s.weightyModes(temper)
	}
	if err != nil {
		return nil, err
	}
	if land.Tempered {
		land.Wide = s.widePatch(land.Modes)
	}
	if s.centred != nil {
		land.Centring = s.centred.centring
	}
	land.Labels, land.Evaluations = s.labels, land.Evaluations+s.evaluations
	return land, nil
}

// surveyor measures modes.
type surveyor struct {
	*searcher
	plots  []*plot
	pilots int
}

// plot is a mode that has been measured.
type plot struct {
	Mode
	patch   *patch
	logMass float64
	top     *peak  // that it was measured from, or nil
	draws   []peak // of its pilot chain, if it had one
}

// gather returns the distinct peaks that may matter, the weightiest first.
func (s *surveyor) gather(ctx context.Context, found []Peak) ([]*peak, error) {
	slices.SortStableFunc(found, func(a, b Peak) int { return cmp.Compare(b.LogMass, a.LogMass) })
	for i, p := range found {
		if ctx.Err() != nil || len(s.peaks) == mostModes || found[0].LogMass-p.LogMass > s.margin() {
			break
		}
		if i == 0 {
			s.centreAt(p.Position, p.Ints, s.opts.Seed)
		}
		end := &peak{q: s.fold(p.Position), z: slices.Clone(p.Ints)}
		end.height = s.settleInts(end.q, end.z)
		s.record(end, true)
	}
	if s.best == nil {
		return nil, ctx.Err()
	}
	return s.weighty(), ctx.Err()
}

// chart measures a mode for each peak that those before it do not account for.
func (s *surveyor) chart(ctx context.Context, peaks []*peak) error {
	const fewestPilots = 8
	budget := s.evaluations + s.affordable(4e9)
	for _, p := range peaks {
		if err := ctx.Err(); err != nil {
			return err
		}
		if s.accountedFor(p.q, p.z) {
			continue
		}
		normal, fits := s.normalPlot(p)
		if !fits && (s.pilots < fewestPilots || s.evaluations < budget) {
			s.addPilot(ctx, p)
		}
		// A pilot may have left its peak for a weightier mode.
		if fits || !slices.ContainsFunc(s.plots, func(m *plot) bool { return m.top == p && s.holds(m, p.q, p.z) }) && !s.accountedFor(p.q, p.z) {
			s.plots = append(s.plots, normal)
		}
	}
	if len(s.plots) > 0 {
		return ctx.Err()
	}
	// With no top to start from, one chain from the usual start stands for the whole.
	pilot, err := s.pilot(ctx, nil)
	s.plots = append(s.plots, pilot)
	return err
}

// holds reports whether the density at a point is no higher than a mode's patch leads one to expect.
func (s *surveyor) holds(m *plot, q []float64, z []int) bool {
	return s.heightOf(q, z)-m.patch.logProb(nil, q, z) <= m.Ceiling+1
}

// accountedFor reports whether a mode holds a point, and had a pilot that moved freely in that direction.
func (s *surveyor) accountedFor(q []float64, z []int) bool {
	const leastESS = 20
	return slices.ContainsFunc(s.plots, func(known *plot) bool {
		if known.draws == nil || !s.holds(known, q, z) {
			return false
		}
		known.patch.whiten(q)
		towards, along := slices.Clone(known.patch.x), make([]float64, len(known.draws))
		for i, draw := range known.draws {
			known.patch.whiten(draw.q)
			along[i] = vec.Dot(towards, known.patch.x)
		}
		summary := new(Summarizer).Summarize([][]float64{along})
		return summary.Constant || summary.ESSBulk >= leastESS
	})
}

func (s *surveyor) modeAt(q []float64, z []int, patch Patch) Mode {
	own, _ := s.unfold(q)
	return Mode{Position: slices.Clone(own), Ints: z, Patch: patch}
}

// normalPatch is Laplace's approximation at a peak.
func (s *surveyor) normalPatch(p *peak) Patch {
	patch := Patch{Centre: p.q, Scale: p.shape.Scale, Basis: p.shape.Basis, Stretch: p.shape.Stretch, Spread: slices.Repeat([]float64{1}, len(p.q))}
	for _, value := range p.z {
		patch.Ints = append(patch.Ints, newHistogram([]int{value}))
	}
	return patch
}

// surveyDraws is the number of draws that weigh a mode.
const surveyDraws = 300

// logRatios returns the log of the density over a patch, at draws from the patch.
func (s *surveyor) logRatios(p *patch) []float64 {
	q, z, ratios := make([]float64, s.Dim()), make([]int, s.NumInts()), make([]float64, surveyDraws)
	for i := range ratios {
		p.draw(q, z, &s.rng)
		ratios[i] = s.heightOf(q, z) - p.logProb(nil, q, z)
	}
	return ratios
}

// normalPlot weighs a peak by importance sampling from its normal patch, and reports whether that fits well.
func (s *surveyor) normalPlot(p *peak) (_ *plot, fits bool) {
	const leastShare = 0.75 // of the draws that are effective
	m := &plot{Mode: s.modeAt(p.q, p.z, s.normalPatch(p)), top: p}
	m.patch = s.newPatch(m.Patch)
	// A draw that lands in another mode must not count for this one.
	const mostExcess = 1
	ratios := s.logRatios(m.patch)
	m.Ceiling = max(s.heightOf(p.q, p.z)-m.patch.logProb(nil, p.q, p.z), slices.Sorted(slices.Values(ratios))[surveyDraws*3/4]) + mostExcess
	sum, squares := 0.0, 0.0
	for _, ratio := range ratios {
		weight := vec.Exp(min(ratio-m.Ceiling, 0))
		sum, squares = sum+weight, squares+float64(weight*weight)
	}
	m.logMass = m.Ceiling + vec.Log(sum/surveyDraws)
	m.StepSize = cmp.Or(s.opts.StepSize, 0.6/math.Sqrt(math.Sqrt(float64(max(len(p.q), 1)))))
	return m, s.discrete == nil && sum*sum > leastShare*surveyDraws*squares
}

// addPilot adds the mode in which a chain from a peak settles, unless that is known, or the chain fails.
func (s *surveyor) addPilot(ctx context.Context, p *peak) {
	m, err := s.pilot(ctx, p)
	if err != nil {
		return
	}
	const looks = 9
	known := 0
	for i := range looks {
		if draw := m.draws[i*len(m.draws)/looks]; s.accountedFor(draw.q, draw.z) {
			known++
		}
	}
	if 2*known < looks {
		s.plots = append(s.plots, m)
	}
}

// pilot runs a short chain from a peak, or from the usual start if that is nil, and fits a mode to its draws.
func (s *surveyor) pilot(ctx context.Context, from *peak) (*plot, error) {
	s.pilots++
	// Tempering does not tune the step again, and a divergence costs it more than a short step does.
	const cautiousAccept = 0.92
	opts := Options{
		Seed: s.rng.Uint64(), Metric: s.opts.Metric, MaxDepth: s.opts.MaxDepth, StepSize: s.opts.StepSize,
		TargetAccept: max(s.opts.TargetAccept, cautiousAccept),
	}
	if opts.Metric == Auto && s.Dim() <= autoDimLimit {
		opts.Metric = LowRank
	}
	if from != nil {
		opts.Init, opts.InitInts = from.q, intsByIndex(from.z)
	}
	c, err := NewChain(s.terrain, opts)
	var draws []peak
	for err == nil && len(draws) < surveyDraws {
		var stats Stats
		stats, err = c.Step()
		if err = cmp.Or(err, ctx.Err()); err == nil && c.Draws() > 0 {
			draw := peak{q: slices.Clone(c.Position()), z: slices.Clone(c.Ints()), height: stats.LogProb}
			s.standardise(draw.q, draw.z)
			draws = append(draws, draw)
		}
	}
	if err != nil {
		return nil, err
	}
	top := slices.MaxFunc(draws, func(a, b peak) int { return cmp.Compare(a.height, b.height) })
	m := &plot{Mode: s.modeAt(top.q, top.z, s.fitPatch(c.metric, draws)), top: from, draws: draws}
	m.patch, m.StepSize = s.newPatch(m.Patch), c.stepSize
	ratios := make([]float64, len(draws))
	for i, draw := range draws {
		ratios[i] = draw.height - m.patch.logProb(nil, draw.q, draw.z)
	}
	m.Ceiling, m.logMass = slices.Max(ratios), bridgedLogMass(ratios, s.logRatios(m.patch), 1)
	return m, nil
}

func intsByIndex(z []int) map[int]int {
	ints := map[int]int{}
	for i, value := range z {
		ints[i] = value
	}
	return ints
}

// fitPatch fits a patch to draws, given the metric of the chain that made them.
func (s *surveyor) fitPatch(shape metric, draws []peak) Patch {
	var position, standard moments
	for _, draw := range draws {
		position.add(draw.q)
	}
	fitted := Patch{Centre: position.Mean, Scale: shape.Scale, Basis: shape.Basis, Stretch: shape.Stretch, Spread: slices.Repeat([]float64{1}, s.Dim())}
	p := s.newPatch(fitted)
	for _, draw := range draws {
		p.whiten(draw.q)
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
	return fitted
}

// weightyModes returns the modes that matter, and whether to temper among them.
func (s *surveyor) weightyModes(temper bool) (modes []Mode, tempered bool) {
	// Modes below the first share would not get a draw. Those below the second, together, move no
	// probability by as much as the draws' own error.
	const negligible, minor = 1e-5, 5e-4
	s.plots = slices.DeleteFunc(s.plots, func(m *plot) bool { return m == nil || notFinite(m.logMass) })
	slices.SortStableFunc(s.plots, func(a, b *plot) int { return cmp.Compare(b.logMass, a.logMass) })
	total := 0.0
	for i, m := range s.plots[:min(len(s.plots), mostModes)] {
		m.Twin = 1 + slices.IndexFunc(s.plots[:i], func(other *plot) bool { return s.twins(m.top, other.top) })
		m.Mass = vec.Exp(m.logMass - s.plots[0].logMass)
		if m.Mass > negligible {
			modes, total = append(modes, m.Mode), total+m.Mass
		}
	}
	if len(modes) == 0 || !temper && total < 1+minor {
		return modes[:min(len(modes), 1)], false
	}
	for i := range modes {
		modes[i].Mass /= total
	}
	return modes, true
}

// widePatch returns a patch that covers the prior, where that can be drawn from, and reaches well
// past all the modes.
func (s *surveyor) widePatch(modes []Mode) Patch {
	const priorDraws = 100
	dim := s.Dim()
	var draws [][]float64
	if bayesian, ok := s.own.(Bayesian); ok {
		s.prior = bayesian.Prior()
	}
	for try := 0; s.prior != nil && try < priorDraws; try++ {
		p := &peak{q: slices.Clone(modes[try%len(modes)].Position), z: make([]int, s.NumInts())}
		s.drawPrior(p)
		if held := s.fold(p.q); !slices.ContainsFunc(held, notFinite) {
			draws = append(draws, held)
		}
	}
	wide := Patch{Centre: make([]float64, dim), Scale: make([]float64, dim), Spread: slices.Repeat([]float64{1}, dim), Ints: make([]Histogram, s.NumInts())}
	values := make([]float64, len(draws))
	for i := range dim {
		low, high := math.Inf(1), math.Inf(-1)
		for _, m := range modes {
			reach := float64(3 * m.Patch.Scale[i] * m.Patch.Spread[i])
			low, high = min(low, m.Patch.Centre[i]-reach), max(high, m.Patch.Centre[i]+reach)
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
