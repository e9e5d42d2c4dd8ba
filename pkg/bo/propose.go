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
	// The Sobol sequence alone spreads the values of a choice of up to shortChoice.
	shortChoice = 4
	anchorCount = 5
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

// designSize is smaller with early stopping, where a random trial that looks good costs as much as many that are stopped.
// It is smaller in a coarse space too, whose tight priors leave less to learn, but long enough to try each value of a choice.
func (s *Study) designSize() int {
	size := max(len(s.space)+1, 4)
	switch {
	case s.options.EarlyStopping:
	case s.space.mostly(Param.coarse):
		for _, p := range s.space {
			if p.categorical() {
				size = max(size, len(p.Values))
			}
		}
	default:
		size = 2*len(s.space) + 2
	}
	return min(size, maxDesign)
}

// propose returns the next point. Its randomness depends on the seed and the trial's number alone.
func (s *Study) propose() (Point, error) {
	random := rand.New(rand.NewPCG(s.options.Seed, uint64(len(s.trials))))
	random.Uint64() // the first output of nearby seeds is not independent enough
	switch {
	case s.options.Acquisition == Random:
	case s.mostlyFails():
		if u, ok := s.nearSuccess(random); ok {
			return s.point(u), nil
		}
	case len(s.trials) < s.designSize() || !s.canModel():
		if u := s.designPoint(len(s.trials)); s.isOpen(u) {
			return s.point(u), nil
		}
	default:
		found, ok, err := s.mostPromising(random)
		if err != nil {
			return nil, err
		}
		if ok {
			return s.point(found.u), nil
		}
	}
	if point, ok := s.draw(random, s.isUntried); ok {
		return point, nil
	}
	if mayRepeat := s.repeatable(false, true); mayRepeat != nil {
		if point, ok := s.draw(random, mayRepeat); ok {
			return point, nil
		}
	}
	return nil, ErrExhausted
}

// designPoint returns a point of the Sobol sequence, except that the values of a long unordered choice
// take turns, in a random order, so that none is tried twice before all have been tried.
func (s *Study) designPoint(index int) []float64 {
	u := sobolPoint(uint32(index), len(s.space), s.options.Seed)
	for j, p := range s.space {
		if n := len(p.Values); p.categorical() && n > shortChoice {
			turns := rand.New(rand.NewPCG(s.options.Seed, uint64(j)<<32|uint64(index/n))).Perm(n)
			u[j] = p.toUnit(float64(turns[index%n]))
		}
	}
	return u
}

func (s *Study) isUsedUp() bool {
	_, left := s.draw(rand.New(rand.NewPCG(0, 0)), s.isUntried)
	return !left
}

func (s *Study) isUntried(x Point) bool { return s.tried[x.key()] == 0 }

// isOpen reports whether the point at u is allowed, and has not been tried.
func (s *Study) isOpen(u []float64) bool {
	x := s.point(u)
	return s.isUntried(x) && s.violation(x) == 0
}

// canModel reports whether every objective has enough values for a process.
func (s *Study) canModel() bool {
	for m := range s.signs {
		if len(s.objective(m).trials) < minComplete {
			return false
		}
	}
	return len(s.inState(Complete)) > 0
}

// mostPromising fits the models and maximises the acquisition.
func (s *Study) mostPromising(random *rand.Rand) (found candidate, ok bool, err error) {
	running, failed := s.inState(Running), thin(s.inState(Failed), maxFitted)
	search := &search{embedding: s.embedding, isOpen: s.isOpen, random: random}
	if len(failed) > 0 {
		search.chances = append(search.chances, s.successCriterion())
	}
	// A gain must pass the contenders. Trials that still run count, so that the next does not crowd them.
	contenders := slices.DeleteFunc(s.feasible(), func(i int) bool { return !s.isInside(i) })
	hopeful := slices.Clone(running)
	for _, c := range s.constraints {
		if chance, meets := s.feasibility(c, running); chance != nil {
			search.chances = append(search.chances, chance)
			hopeful = slices.DeleteFunc(hopeful, func(i int) bool { return !meets(i) })
		}
	}
	var models []*model
	for m := range s.signs {
		models = append(models, s.refit(s.objective(m), slices.Concat(running, failed, thin(s.inState(Stopped), maxFitted))))
	}
	suspect := slices.ContainsFunc(models, func(m *model) bool { return m.hyper.noise() > suspectNoise })
	if mayRepeat := s.repeatable(suspect, suspect && s.isUsedUp()); mayRepeat != nil {
		search.isOpen = func(u []float64) bool { return mayRepeat(s.point(u)) }
	}
	search.lengths = models[0].hyper.kernel(s.embedding).lengthscales(s.embedding)
	if len(contenders) == 0 {
		found, ok = s.seekFeasible(search, models[0])
		return found, ok, nil
	}
	slices.SortStableFunc(contenders, s.byLosses)
	if len(models) > 1 {
		found, ok = s.extendFront(search, models, s.front(contenders), hopeful)
		return found, ok, nil
	}
	search.anchors = s.unitsOf(contenders[:min(anchorCount, len(contenders))])
	return s.improveBest(search, models[0], slices.Concat(thin(contenders, maxConditioned), hopeful))
}

// isInside reports whether a trial lies within the ranges, which may have been narrowed since it ran.
func (s *Study) isInside(i int) bool {
	return s.units[i] != nil && !slices.ContainsFunc(s.units[i], func(u float64) bool { return u < 0 || u > 1 })
}

// improveBest looks for the point that the acquisition rates highest against the contenders.
func (s *Study) improveBest(search *search, objective *model, contenders []int) (found candidate, ok bool, err error) {
	hypers := []hyper{objective.hyper}
	if s.options.SampleHyperparameters {
		if hypers, err = objective.evidence.sample(objective.hyper, search.random.Uint64()); err != nil {
			return candidate{}, false, err
		}
	}
	var processes []*gp
	for _, h := range hypers {
		processes = append(processes, objective.process(h))
	}
	search.lengths = processes[0].lengthscales(s.embedding)
	below := func(margin float64) func(*gp) float64 {
		return func(g *gp) float64 { return slices.Min(s.means(objective, g, contenders)) - margin }
	}
	found, ok = search.best(s.options.Acquisition.criterion(processes, below(noiseMargin*math.Sqrt(objective.hyper.noise())), s.options.Kappa))
	search.acquisition = ExpectedImprovement.criterion(processes, below(0), 0)
	if !ok || search.rate(nil, found.u) > math.Log(convergedGain) {
		return found, ok, nil
	}
	// The search has converged. Every other trial still polishes the best, unless that is asking for a crash.
	if len(s.trials)%2 == 0 && search.asSafeAsBest(found.u) {
		return found, true, nil
	}
	doubtful := []*gp{objective.process(objective.hyper.doubtful())}
	search.lengths = doubtful[0].lengthscales(s.embedding)
	found, ok = search.best(ExpectedImprovement.criterion(doubtful, below(escapeMargin), 0))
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
