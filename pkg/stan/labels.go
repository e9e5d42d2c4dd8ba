package stan

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/vec"
)

// A program does not say that it has labels. Each size among its parameters' is taken for their number,
// and is accepted if swapping them leaves the log density the same at random points.

const (
	// mostLabels keeps the number of labellings within 64 bits.
	mostLabels = 20
	// mostLabelAxes bounds the guesses for one size, which are the subsets of its axes.
	mostLabelAxes = 8
)

// NumLabels makes an Instance an [mcmc.Labelled]. It is the number of components of a mixture, or of states
// of a hidden Markov model, if no constraint or prior tells them apart; and otherwise 0.
func (in *Instance) NumLabels() int { return in.labelling().count }

// SwapLabels exchanges labels i and j.
func (in *Instance) SwapLabels(q []float64, z []int, i, j int) { in.labelling().swap(q, z, i, j) }

func (in *Instance) labelling() *labelling {
	if in.labels == nil {
		found, _ := in.model.labels.get(in.cancel, func() (*labelling, error) { return in.model.findLabelling(in.cancel) })
		in.labels = cmp.Or(found, new(labelling))
	}
	return in.labels
}

// A labelling is the axes whose indexes are labels, and the integers whose values are.
type labelling struct {
	count int
	axes  []labelAxis
	ints  []labelInt
}

// A labelAxis is an index of the coordinates from first up to end. It has size values, a stride apart.
type labelAxis struct {
	first, end, size, stride int
	// Along a summed axis the elements have a fixed sum, and so one coordinate fewer, in the Helmert basis.
	// The logit of the weight of one of two components is such a coordinate too.
	summed bool
}

type labelInt struct{ index, first int }

func (l *labelling) swap(q []float64, z []int, i, j int) {
	for _, axis := range l.axes {
		for line := range slices.Chunk(q[axis.first:axis.end], axis.size*axis.stride) {
			for offset := range axis.stride {
				axis.swap(line[offset:], i, j)
			}
		}
	}
	for _, n := range l.ints {
		switch z[n.index] - n.first {
		case i:
			z[n.index] = n.first + j
		case j:
			z[n.index] = n.first + i
		}
	}
}

func (a labelAxis) swap(x []float64, i, j int) {
	switch {
	case !a.summed:
		x[i*a.stride], x[j*a.stride] = x[j*a.stride], x[i*a.stride]
	case a.size == 1:
		x[0] = -x[0]
	default:
		// A swap is the reflection along the difference of the two unit vectors, whose square is 2.
		along := 0.0
		for k := range a.size {
			along += float64(x[k*a.stride] * (helmert(k+1, i) - helmert(k+1, j)))
		}
		for k := range a.size {
			x[k*a.stride] -= float64(along * (helmert(k+1, i) - helmert(k+1, j)))
		}
	}
}

// helmert returns element i of the basis vector (1, ..., 1, -k, 0, ..., 0) / √(k(k+1)).
func helmert(k, i int) float64 {
	length := math.Sqrt(float64(k * (k + 1)))
	switch {
	case i < k:
		return 1 / length
	case i == k:
		return -float64(k) / length
	}
	return 0
}

// labelAxes returns the axes of a parameter along which labels could be swapped, by their number.
func labelAxes(p eval.Layout, byCount map[int][]labelAxis) {
	if p.End == p.First {
		return
	}
	add := func(count, stride int, summed bool) (next int) {
		size := count
		if summed {
			size--
		}
		byCount[count] = append(byCount[count], labelAxis{p.First, p.End, size, stride, summed})
		return stride * size
	}
	// Arrays have their outermost index first, and matrices are stored column by column.
	stride := p.End - p.First
	for _, count := range p.Dims[:p.Arrays] {
		stride /= count
		add(count, stride, false)
	}
	item := p.Dims[p.Arrays:]
	switch p.Constraint {
	case syntax.Unconstrained, syntax.UnitVector:
		stride = 1
		for _, count := range item {
			stride = add(count, stride, false)
		}
		if p.Interval && len(p.Dims) == 0 {
			add(2, 1, true)
		}
	case syntax.Simplex, syntax.SumToZeroVector:
		add(item[0], 1, true)
	case syntax.ColumnStochasticMatrix:
		add(item[1], add(item[0], 1, true), false)
	case syntax.RowStochasticMatrix:
		add(item[1], add(item[0], 1, false), true)
	}
}

// findLabelling returns the labelling with the most labels, and of those the one that moves the most axes.
func (m *Model) findLabelling(cancel <-chan struct{}) (*labelling, error) {
	byCount := map[int][]labelAxis{}
	for _, p := range m.model.Layouts() {
		labelAxes(p, byCount)
	}
	trial := &symmetryTrial{density: m.NewInstanceUntil(cancel), random: rand.New(rand.NewPCG(1, 1))}
	for count := mostLabels; count >= 2; count-- {
		for _, guess := range m.guessLabellings(count, byCount[count]) {
			if trial.holds(guess) {
				return guess, nil
			}
		}
	}
	if graph.Canceled(cancel) {
		return nil, graph.ErrCanceled
	}
	return new(labelling), nil
}

// guessLabellings returns a labelling for each subset of the axes, the largest first. Of many axes, at most one is left out.
func (m *Model) guessLabellings(count int, axes []labelAxis) (guesses []*labelling) {
	var ints []labelInt
	for i, r := range m.model.Ints {
		if r.Hi-r.Lo == count-1 {
			ints = append(ints, labelInt{i, r.Lo})
		}
	}
	add := func(chosen []labelAxis) {
		// Labels are told apart by the order of some coordinates, and a summed axis has none to offer.
		if !slices.ContainsFunc(chosen, func(a labelAxis) bool { return !a.summed }) {
			return
		}
		if ints != nil {
			guesses = append(guesses, &labelling{count, chosen, ints})
		}
		guesses = append(guesses, &labelling{count, chosen, nil})
	}
	if len(axes) > mostLabelAxes {
		add(axes)
		for left := range min(len(axes), 1<<mostLabelAxes) {
			add(slices.Delete(slices.Clone(axes), left, left+1))
		}
		return guesses
	}
	for size := len(axes); size > 0; size-- {
		for subset := range uint(1) << len(axes) {
			if bits.OnesCount(subset) == size {
				add(chosenBy(subset, axes))
			}
		}
	}
	return guesses
}

func chosenBy(subset uint, axes []labelAxis) (chosen []labelAxis) {
	for i, axis := range axes {
		if subset>>i&1 == 1 {
			chosen = append(chosen, axis)
		}
	}
	return chosen
}

// A symmetryTrial compares the log density at some random points with that at their relabellings.
type symmetryTrial struct {
	density *Instance
	random  *rand.Rand
	points  []trialPoint
	tries   int
}

type trialPoint struct {
	q       []float64
	z       []int
	logProb float64
}

// holds reports whether every swap of neighbouring labels, and so every order of them, leaves the density the same.
func (t *symmetryTrial) holds(l *labelling) bool {
	const points, rounding = 4, 1e-11
	for n := range points {
		if n == len(t.points) && !t.addPoint() {
			return false
		}
		p := t.points[n]
		for k := 1; k < l.count; k++ {
			q, z := slices.Clone(p.q), slices.Clone(p.z)
			l.swap(q, z, k-1, k)
			if !(math.Abs(t.logProb(q, z)-p.logProb) <= rounding*(100+math.Abs(p.logProb))) {
				return false
			}
		}
	}
	return true
}

// addPoint draws a point at which the density is finite, and reports whether it found one.
func (t *symmetryTrial) addPoint() bool {
	const mostTries = 40
	for ; t.tries < mostTries; t.tries++ {
		p := trialPoint{q: make([]float64, t.density.Dim()), z: make([]int, t.density.NumInts())}
		for i := range p.q {
			p.q[i] = t.random.Float64() - 0.5
		}
		vec.MulScalar(p.q, p.q, 3)
		for i := range p.z {
			lo, hi := t.density.IntRange(i)
			p.z[i] = lo + t.random.IntN(hi-lo+1)
		}
		p.logProb = t.logProb(p.q, p.z)
		if p.logProb-p.logProb == 0 {
			t.points = append(t.points, p)
			return true
		}
	}
	return false
}

func (t *symmetryTrial) logProb(q []float64, z []int) float64 {
	t.density.SetInts(z)
	logProb, err := t.density.LogProb(nil, q)
	if err != nil {
		return math.NaN()
	}
	return logProb
}
