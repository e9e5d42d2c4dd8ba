package bo

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// maxDesign is the most trials that are spread over the space before results guide the search.
	maxDesign = 10
	// refreshEvery is how often, in trials, hyperparameters are also sought from scratch.
	refreshEvery = 4
	anchorCount  = 5
	// maxRedraws is how many random points may turn out tried before the space is walked in order.
	maxRedraws = 100
)

// Gains are in standard deviations of the warped values.
const (
	// noiseMargin is the gain, in standard deviations of the noise instead, that is too small to chase.
	noiseMargin = 0.5
	// A search has converged when the next trial expects to gain less than convergedGain. It then
	// doubts its model, and looks for a gain of escapeMargin, which it cannot find near the best trial.
	convergedGain = 1e-4
	escapeMargin  = 0.3
)

const (
	// safeLevel is how far towards a failure the failure model may rate a point that counts as a success.
	safeLevel = 0.25
	// caution is the power of the probability of success that weighs the acquisition. It is well above 1
	// because the objective's model, with no values where trials fail, is always hopeful there.
	caution = 10
)

func (s *Study) designSize() int { return min(2*len(s.space)+2, maxDesign) }

// propose returns an untried point. Its randomness depends on the seed and the trial's number alone.
func (s *Study) propose() (Point, error) {
	random := rand.New(rand.NewPCG(s.options.Seed, uint64(len(s.trials))))
	random.Uint64() // the first output of nearby seeds is not independent enough
	switch {
	case s.options.Acquisition == Random:
	case s.mostlyFails():
		if u, ok := s.nearSuccess(random); ok {
			return s.space.fromUnit(u), nil
		}
	case len(s.trials) < s.designSize() || len(s.inState(Complete)) < minComplete:
		if u := sobolPoint(uint32(len(s.trials)), len(s.space), s.options.Seed); s.isNew(u) {
			return s.space.fromUnit(u), nil
		}
	default:
		found, ok, err := s.mostPromising(random)
		if err != nil {
			return nil, err
		}
		if ok {
			return s.space.fromUnit(found.u), nil
		}
	}
	return s.anyNew(random)
}

func (s *Study) isNew(u []float64) bool { return !s.tried[s.space.fromUnit(u).key()] }

// anyNew draws an untried point. In a finite space that is nearly used up, it takes the first one left.
func (s *Study) anyNew(random *rand.Rand) (Point, error) {
	u := make([]float64, len(s.space))
	for range maxRedraws {
		for j := range u {
			u[j] = random.Float64()
		}
		if s.isNew(u) {
			return s.space.fromUnit(u), nil
		}
	}
	point := s.space.fromUnit(u)
	for index := range len(s.tried) + 1 {
		rest := float64(index)
		for j, p := range s.space {
			if !p.continuous() {
				point[j], rest = p.nth(math.Mod(rest, p.count())), math.Floor(rest/p.count())
			}
		}
		if !s.tried[point.key()] {
			return point, nil
		}
	}
	return nil, ErrExhausted
}

// mostPromising fits the models and maximises the acquisition.
func (s *Study) mostPromising(random *rand.Rand) (found candidate, ok bool, err error) {
	complete, running, failed := s.ranked(), s.inState(Running), thin(s.inState(Failed), maxFitted)
	points, contenders := s.unitsOf(slices.Concat(complete, running, failed)), len(complete)+len(running)
	afresh := len(s.trials)%refreshEvery == 0

	objective := s.objectiveModel(complete, afresh)
	s.fit.Objective = objective.hyper
	hypers := []hyper{objective.hyper}
	if s.options.SampleHyperparameters {
		if hypers, err = objective.evidence.sample(objective.hyper, random.Uint64()); err != nil {
			return candidate{}, false, err
		}
	}
	var processes []*gp
	for _, h := range hypers {
		processes = append(processes, newGP(s.embedding, h, points, objective.values))
	}
	search := search{embedding: s.embedding, anchors: points[:min(anchorCount, len(complete))], isNew: s.isNew, random: random}
	if len(failed) > 0 {
		search.success = s.successCriterion(afresh)
	}

	margin := noiseMargin * math.Sqrt(objective.hyper.noise())
	found, ok = search.best(s.options.Acquisition.criterion(processes, contenders, s.options.Kappa, margin))
	search.acquisition = ExpectedImprovement.criterion(processes, contenders, 0, 0)
	if !ok || search.rate(nil, found.u) > math.Log(convergedGain) {
		return found, ok, nil
	}
	// The search has converged. Every other trial still polishes the best, unless that is asking for a crash.
	if len(s.trials)%2 == 0 && search.asSafeAsBest(found.u) {
		return found, true, nil
	}
	doubtful := []*gp{newGP(s.embedding, objective.hyper.doubtful(), points, objective.values)}
	found, ok = search.best(ExpectedImprovement.criterion(doubtful, contenders, 0, escapeMargin))
	return found, ok, nil
}

// doubtful returns hyperparameters that generalise less, so that far from the trials anything may be.
func (h hyper) doubtful() hyper {
	h = slices.Clone(h)
	for j, length := range h.lengths() {
		h[j] = min(length, 0) - math.Ln2
	}
	return h
}

// successCriterion rates a point by the log probability that a trial there succeeds. A second process
// is fitted to 0 for each complete trial and 1 for each failed one, and success is a value near that of
// the usual complete trial. Failures that have nothing to do with the settings end up in its noise.
func (s *Study) successCriterion(afresh bool) *criterion {
	complete, failed := thin(s.ranked(), maxConditioned/2), thin(s.inState(Failed), maxConditioned/2)
	points := s.unitsOf(slices.Concat(complete, failed))
	labels := slices.Concat(make([]float64, len(complete)), slices.Repeat([]float64{1}, len(failed)))
	m := s.fitModel(points, labels, s.fit.Failure, afresh)
	s.fit.Failure = m.hyper
	process := newGP(s.embedding, m.hyper, points, m.values)
	usual, failure := slices.Sorted(slices.Values(process.fitted[:len(complete)]))[len(complete)/4], m.values[len(labels)-1]
	below := logProbabilityBelow(usual + safeLevel*(failure-usual))
	return newCriterion([]*gp{process}, true, func(*gp) score {
		return func(b belief) (value, byMean, bySD float64) {
			value, byMean, bySD = below(b)
			return caution * value, caution * byMean, caution * bySD
		}
	})
}
