package bo

import (
	"math"
	"slices"
)

// referenceMargin is the least by which hypervolume counts past the ends of a front, as a share of its extent.
const referenceMargin = 0.3

// extendFront looks for the point that adds most to the hypervolume of the front.
func (s *Study) extendFront(search *search, models []*model, front, running []int) (candidate, bool) {
	search.anchors = s.unitsOf(front)
	search.random.Shuffle(len(front), func(i, j int) { search.anchors[i], search.anchors[j] = search.anchors[j], search.anchors[i] })
	trials := slices.Concat(front, running)
	points := slices.Collect(slices.Chunk(make([]float64, len(trials)*len(models)), len(models)))
	var processes []*gp
	var reference []float64
	for m, model := range models {
		g := model.process(model.hyper)
		for k, mean := range s.means(model, g, trials) {
			points[k][m] = mean
		}
		processes, reference = append(processes, g), append(reference, s.reference(model, front, m))
	}
	var believed [][]float64
	for _, k := range undominated(points) {
		believed = append(believed, points[k])
	}
	return search.best(newHypervolumeGain(models, processes, believed, reference))
}

// reference returns the warped loss up to which hypervolume counts. It is past the worst on the front by the front's
// extent, as far as any trial has gone, so that its ends are worth extending. And it is worse than three quarters of
// the trials, so that a front of one point can grow.
func (s *Study) reference(model *model, front []int, m int) float64 {
	best, worst := math.Inf(1), math.Inf(-1)
	for _, i := range front {
		best, worst = min(best, s.loss(i, m)), max(worst, s.loss(i, m))
	}
	last := len(model.values) - 1
	wide := min(model.warped(worst+(worst-best)), model.values[last])
	return max(wide, model.values[3*last/4], model.warped(worst+referenceMargin*(worst-best)), model.warped(best)+referenceMargin)
}
