package mcmc

import (
	"math"
	"slices"
)

// Labelled is a Density that stays the same when some of its parts, such as the components of a
// mixture, trade labels. Each of its modes then has a copy for every order of the labels. Those copies
// are neither searched for nor tempered between: chains keep to one, and relabel each draw at random.
type Labelled interface {
	Density
	// NumLabels returns the number of labels, or 0 if there are none.
	NumLabels() int
	// SwapLabels exchanges labels i and j in a point, and keeps volumes as they are.
	SwapLabels(q []float64, z []int, i, j int)
}

// Labels holds, for each label of a [Labelled] density, a coordinate that goes with it. In the standard
// labelling of a point they ascend.
type Labels []int

// Orders returns the number of labellings of a point.
func (l Labels) Orders() float64 {
	orders := 1.0
	for k := range l {
		orders *= float64(k + 1)
	}
	return orders
}

// labelSets returns every set of coordinates that could serve as the Labels of d.
func labelSets(d Labelled, z []int) (sets []Labels) {
	count := d.NumLabels()
	if count < 2 {
		return nil
	}
	marks := make([]float64, d.Dim())
	for i := range marks {
		marks[i] = float64(i) + 0.25
	}
	// sources returns, for each coordinate, the one whose value a swap puts there, or -1 if it is a blend.
	sources := func(i, j int) []int {
		swapped, from := slices.Clone(marks), make([]int, len(marks))
		d.SwapLabels(swapped, slices.Clone(z), i, j)
		for c, mark := range swapped {
			from[c] = -1
			if mark > 0 && mark-math.Floor(mark) == 0.25 && int(mark) < len(marks) {
				from[c] = int(mark)
			}
		}
		return from
	}
	for c := range marks {
		sets = append(sets, Labels{c})
	}
	for j := 1; j < count; j++ {
		withFirst, withLast := sources(0, j), sources(j-1, j)
		for s, set := range sets {
			sets[s] = append(set, withFirst[set[0]])
		}
		sets = slices.DeleteFunc(sets, func(set Labels) bool {
			return set[j] < 0 || slices.Contains(set[:j], set[j]) || withLast[set[j]] != set[j-1] || j > 1 && withLast[set[0]] != set[0]
		})
	}
	return sets
}

// chooseLabels returns the Labels whose values lie furthest apart at a peak, in units of its widths, or
// nil if the density has none.
func (t *terrain) chooseLabels(p *peak) (best Labels) {
	d, ok := t.own.(Labelled)
	if !ok {
		return nil
	}
	own, _ := t.unfold(p.q)
	widest := -1.0
	for _, set := range labelSets(d, p.z) {
		apart := 0.0
		for k, a := range set {
			for _, b := range set[:k] {
				gap := math.Abs(own[a]-own[b]) / (p.shape.Scale[a] + p.shape.Scale[b])
				apart += gap / (gap + 5) // a pair that is well apart gains little by more
			}
		}
		if apart > widest {
			best, widest = set, apart
		}
	}
	return best
}

// standard reports whether a position has the standard labelling.
func (t *terrain) standard(q []float64) bool {
	if len(t.labels) == 0 {
		return true
	}
	own, _ := t.unfold(q)
	for k := 1; k < len(t.labels); k++ {
		if own[t.labels[k]] < own[t.labels[k-1]] {
			return false
		}
	}
	return true
}

// standardise gives a point the standard labelling.
func (t *terrain) standardise(q []float64, z []int) {
	if t.standard(q) {
		return
	}
	own, _ := t.unfold(q)
	for k := range t.labels {
		for j := k; j > 0 && own[t.labels[j]] < own[t.labels[j-1]]; j-- {
			t.own.(Labelled).SwapLabels(own, z, j-1, j)
		}
	}
	copy(q, t.fold(own))
}

// shuffle gives a point a labelling drawn at random (Fisher and Yates).
func (l Labels) shuffle(d Labelled, q []float64, z []int, rng *random) {
	for k := 1; k < len(l); k++ {
		if j := rng.between(0, k); j != k {
			d.SwapLabels(q, z, j, k)
		}
	}
}

// order returns the number of a point's labelling, which is 0 for the standard one (Lehmer's code).
func (l Labels) order(q []float64) int {
	code := 0
	for k, a := range l {
		code *= len(l) - k
		for _, b := range l[k+1:] {
			if q[b] < q[a] {
				code++
			}
		}
	}
	return code
}

// twins reports whether two peaks are equally high, and the coordinates in which they differ have only
// traded places. Some may instead have changed sign, as the logit of a mixture's weight does.
func (t *terrain) twins(a, b *peak) bool {
	const sameHeight, sameWidths = 0.01, 0.1
	if a == nil || b == nil || math.Abs(a.height-b.height) > sameHeight {
		return false
	}
	own, _ := t.unfold(a.q)
	from := slices.Clone(own)
	to, _ := t.unfold(b.q)
	traded := false
	for i, x := range from {
		near := func(y float64) bool { return math.Abs(x-y) < sameWidths*a.shape.Scale[i] }
		switch {
		case near(to[i]) || near(-to[i]):
		case slices.ContainsFunc(to, near):
			traded = true
		default:
			return false
		}
	}
	return traded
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
			s.checkLabels(p)
			s.standardise(p.q, p.z)
			s.measure(p, &s.rng)
			return
		}
	}
}

// checkLabels forgets the labels if a relabelling of a peak is not as high. A density may have found
// its labels by trial, at points where the term that tells them apart was lost in rounding.
func (t *terrain) checkLabels(p *peak) {
	if len(t.labels) == 0 {
		return
	}
	const rounding = 1e-9
	own, _ := t.unfold(p.q)
	z := slices.Clone(p.z)
	logProb := func() float64 {
		t.evaluations++
		t.SetInts(z)
		value, _ := t.own.LogProb(nil, own)
		return value
	}
	before := logProb()
	for k := 1; k < len(t.labels); k++ {
		t.own.(Labelled).SwapLabels(own, z, k-1, k)
		if math.Abs(logProb()-before) > rounding*(1000+math.Abs(before)) {
			t.labels = nil
		}
	}
}
