package bo

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// The hypervolume of a front is the volume that it dominates, up to a reference point. What it leaves undominated
// splits into boxes, and for independent objectives Y the expected gain is
//
//	Σ over boxes Π over objectives (G(upper) - G(lower)),  G(t) = E[max(t - Y, 0)]
//
// as in Yang, Emmerich, Deutz and Bäck (2019). The processes are normal on warped scales, and the volume is wanted on
// the objectives' own, so each warp is taken as straight between the coordinates of the front.

// frontSizes caps the front by the number of objectives, since the boxes grow as a power of its size.
var frontSizes = [MaxObjectives + 1]int{2: 100, 3: 40, 4: 20}

// An axis is one objective of a hypervolume.
type axis struct {
	process *gp
	// knots are the warped coordinates of the front and of the reference, ascending, after one for minus infinity.
	knots []float64
	// slopes[k] is that of the loss against its warped value, below knots[k].
	slopes []float64
	// gain is G at each knot, with its derivatives by the process's mean and standard deviation.
	gain, byMean, bySD []float64
}

// A box has the knots of its lower and upper corners.
type box struct{ lower, upper [MaxObjectives]int }

// hypervolumeGain rates a point by the logarithm of the hypervolume that it is expected to add.
type hypervolumeGain struct {
	axes  []axis
	boxes []box
}

// newHypervolumeGain takes the front and the reference point on the models' warped scales.
func newHypervolumeGain(models []*model, processes []*gp, front [][]float64, reference []float64) *hypervolumeGain {
	h := &hypervolumeGain{}
	front = slices.DeleteFunc(slices.Clone(front), func(point []float64) bool { return !dominates(point, reference) })
	front = spaced(front, frontSizes[len(models)])
	var whole box
	for m, model := range models {
		knots := []float64{math.Inf(-1), reference[m]}
		for _, point := range front {
			knots = append(knots, point[m])
		}
		slices.Sort(knots)
		knots = slices.Compact(knots)
		n := len(knots)
		a := axis{processes[m], knots, make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)}
		for k := 1; k < n; k++ {
			from := min(knots[k-1], knots[k]-1e-6)
			if k == 1 {
				from = knots[k] - 1e-3
			}
			a.slopes[k] = (model.warp.invert(knots[k]) - model.warp.invert(from)) / (knots[k] - from)
		}
		h.axes, whole.upper[m] = append(h.axes, a), n-1
	}
	h.boxes = []box{whole}
	for _, point := range front {
		h.cutOut(point)
	}
	return h
}

// spaced returns at most n of the items, evenly spaced from the first to the last.
func spaced[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(n-1)]
	}
	return kept
}

// cutOut takes what a point dominates out of the boxes.
func (h *hypervolumeGain) cutOut(point []float64) {
	var corner [MaxObjectives]int
	for m, a := range h.axes {
		corner[m], _ = slices.BinarySearch(a.knots, point[m])
	}
	var left []box
	for _, b := range h.boxes {
		overlaps := true
		for m := range h.axes {
			overlaps = overlaps && corner[m] < b.upper[m]
		}
		if !overlaps {
			left = append(left, b)
			continue
		}
		for m := range h.axes {
			if b.lower[m] < corner[m] {
				below := b
				below.upper[m], b.lower[m] = corner[m], corner[m]
				left = append(left, below)
			}
		}
	}
	h.boxes = left
}

// believe fills in G for a belief about the objective.
func (a *axis) believe(b belief) {
	var gain, byMean, bySD float64 // on the warped scale, at the knot before
	for k := 1; k < len(a.knots); k++ {
		z := (a.knots[k] - b.mean) / b.sd
		cdf, pdf := normalCDF(z), math.Exp(logNormalPDF(z))
		g := max(b.sd*(pdf+z*cdf), gain)
		a.gain[k] = a.gain[k-1] + a.slopes[k]*(g-gain)
		a.byMean[k] = a.byMean[k-1] + a.slopes[k]*(-cdf-byMean)
		a.bySD[k] = a.bySD[k-1] + a.slopes[k]*(pdf-bySD)
		gain, byMean, bySD = g, -cdf, pdf
	}
}

// expect returns the logarithm of the expected gain, and its derivatives by each belief.
func (h *hypervolumeGain) expect(beliefs []belief) (value float64, by [MaxObjectives]belief) {
	for m := range h.axes {
		h.axes[m].believe(beliefs[m])
	}
	total := 1e-300 // so that the logarithm is finite far from the front
	for i := range h.boxes {
		b, volume := &h.boxes[i], 1.0
		var sides [MaxObjectives]float64
		for m := range h.axes {
			sides[m] = h.axes[m].gain[b.upper[m]] - h.axes[m].gain[b.lower[m]]
			volume *= sides[m]
		}
		if volume <= 0 {
			continue
		}
		total += volume
		for m := range h.axes {
			a, rest := &h.axes[m], volume/sides[m]
			by[m].mean += rest * (a.byMean[b.upper[m]] - a.byMean[b.lower[m]])
			by[m].sd += rest * (a.bySD[b.upper[m]] - a.bySD[b.lower[m]])
		}
	}
	for m := range h.axes {
		by[m] = belief{by[m].mean / total, by[m].sd / total}
	}
	return math.Log(total), by
}

func (h *hypervolumeGain) add(grad, u []float64) float64 {
	var beliefs [MaxObjectives]belief
	for m, a := range h.axes {
		beliefs[m] = a.process.at(u)
	}
	value, by := h.expect(beliefs[:])
	if grad != nil {
		for m, a := range h.axes {
			a.process.addGradient(grad, beliefs[m], by[m].mean, by[m].sd)
		}
	}
	return value
}

func (h *hypervolumeGain) addAll(ratings []float64, features vec.Matrix) {
	all := make([][]belief, len(h.axes))
	for m, a := range h.axes {
		all[m] = a.process.predict(features)
	}
	for row := range ratings {
		var beliefs [MaxObjectives]belief
		for m := range all {
			beliefs[m] = all[m][row]
		}
		value, _ := h.expect(beliefs[:])
		ratings[row] += value
	}
}
