package bo

import "slices"

// The acquisition is weighed by the chance that a trial succeeds, and by the chance that it meets each constraint on
// metrics, as in Gelbart, Snoek and Adams (2014).

const (
	// safeLevel is how far towards a failure the failure model may rate a point that counts as a success.
	safeLevel = 0.25
	// caution is the power of the probability of success that weighs the acquisition. It is well above 1
	// because the objective's model, with no values where trials fail, is always hopeful there.
	caution = 10
)

// seekFeasible looks for the point that is likeliest to meet the constraints, while no trial has.
func (s *Study) seekFeasible(search *search, objective *model) (candidate, bool) {
	var known []candidate
	for _, u := range objective.points[:len(objective.values)] {
		known = append(known, candidate{u, search.chance(u)})
	}
	slices.SortStableFunc(known, byRating)
	for _, c := range known[:min(anchorCount, len(known))] {
		search.anchors = append(search.anchors, c.u)
	}
	return search.best(nil)
}

// feasibility returns the criterion that rates a point by the log probability that it meets a constraint on metrics,
// and a function that says whether a running trial is expected to. They are nil if there is nothing to model.
func (s *Study) feasibility(c *Constraint, running []int) (chance rater, meets func(i int) bool) {
	excess := s.observe("constraint "+c.text, func(i int) float64 { return c.excess(s.trials[i].Point, s.metricsOf(i)) })
	if c.metrics == nil || len(excess.trials) < minComplete {
		return nil, nil
	}
	m := s.refit(excess, running)
	g, bound := m.process(m.hyper), m.warped(0)
	return newCriterion([]*gp{g}, true, func(*gp) score { return logProbabilityBelow(bound) }),
		func(i int) bool { return s.means(m, g, []int{i})[0] <= bound }
}

// successCriterion rates a point by the log probability that a trial there succeeds. A second process
// is fitted to 0 for each complete trial and 1 for each failed one, and success is a value near that of
// the usual complete trial. Failures that have nothing to do with the settings end up in its noise.
func (s *Study) successCriterion() *criterion {
	complete := s.inState(Complete)
	slices.SortStableFunc(complete, s.byLosses)
	complete = append(complete, s.inState(Stopped)...)
	complete, failed := thin(complete, maxConditioned/2), thin(s.inState(Failed), maxConditioned/2)
	labels := slices.Concat(make([]float64, len(complete)), slices.Repeat([]float64{1}, len(failed)))
	m := s.fitModel(observations{trials: slices.Concat(complete, failed), losses: labels}, nil, s.fit.Failure, s.freshStarts()...)
	s.fit.Failure = m.hyper
	process := m.process(m.hyper)
	usual, failure := slices.Sorted(slices.Values(process.fitted[:len(complete)]))[len(complete)/4], m.values[len(labels)-1]
	below := logProbabilityBelow(usual + safeLevel*(failure-usual))
	return newCriterion([]*gp{process}, true, func(*gp) score {
		return func(b belief) (value, byMean, bySD float64) {
			value, byMean, bySD = below(b)
			return caution * value, caution * byMean, caution * bySD
		}
	})
}
