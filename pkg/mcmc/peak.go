package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/lbfgs"
	"github.com/bayesq/bayesq/internal/vec"
)

// peak is a local maximum of a terrain.
type peak struct {
	q []float64
	z []int
	// height is the log density, with each integer summed out as if it were independent of the others.
	height float64
	shape  metric // of the normal density that touches it
	climbs int    // that ended here
	// probe marks a climb that set out from a known peak. Where it ends says nothing of the sizes of basins.
	probe bool
}

// logMass weighs a peak by its height and its widths: Laplace's approximation, but for a constant.
func (p *peak) logMass() float64 { return p.height + p.shape.logVolume() }

// The gains in log density at which a climb stops: at first, and once its end seems to be a new peak.
const (
	roughly = 1e-2
	closely = 1e-6
)

const mostClimbSteps = 200

// ascend moves p uphill, by turns in its reals and its integers, and reports whether it came to rest.
func (t *terrain) ascend(p *peak, scale []float64, tolerance float64) (rested bool) {
	const mostTurns = 20
	problem := lbfgs.Problem{Eval: t.height, Scale: scale, Tolerance: tolerance, MaxSteps: mostClimbSteps}
	for range mostTurns {
		t.SetInts(p.z)
		p.height, rested = problem.Maximize(p.q)
		if t.discrete == nil || notFinite(p.height) {
			return rested
		}
		before := slices.Clone(p.z)
		p.height = t.settleInts(p.q, p.z)
		if slices.Equal(before, p.z) {
			break
		}
	}
	return rested
}

// finishClimb takes p the rest of the way up, and reports whether it got there. Along a narrow ridge a climb
// creeps, so it then goes on in coordinates that suit the curvature, which it leaves as the shape of p.
func (t *terrain) finishClimb(p *peak, scale []float64, rng *random) (arrived bool) {
	const mostRounds, slight = 3, 0.5
	if t.ascend(p, scale, closely) {
		return true
	}
	q, grad := make([]float64, len(p.q)), make([]float64, len(p.q))
	for round := 0; round < mostRounds && !notFinite(p.height); round++ {
		t.measure(p, rng)
		whitened := func(xGrad, x []float64) float64 {
			p.shape.push(q, p.q, x)
			height := t.height(grad, q)
			p.shape.pull(xGrad, grad)
			return height
		}
		x, before := make([]float64, len(q)), p.height
		problem := lbfgs.Problem{Eval: whitened, Scale: slices.Repeat([]float64{1}, len(q)), Tolerance: closely, MaxSteps: mostClimbSteps}
		_, rested := problem.Maximize(x)
		p.shape.push(q, p.q, x)
		copy(p.q, q)
		p.height = t.settleInts(p.q, p.z)
		if rested || p.height-before < slight {
			return !notFinite(p.height)
		}
	}
	return false
}

// settleInts gives each integer in turn its likeliest value, and returns the height of a peak there.
func (t *terrain) settleInts(q []float64, z []int) float64 {
	t.SetInts(z)
	height := t.height(nil, q)
	if notFinite(height) {
		return height
	}
	var values []int
	for i, old := range z {
		values = t.candidates(values[:0], i, old)
		start := t.IntLogProb(i, old)
		best, total := start, start
		for _, value := range values {
			logProb := t.IntLogProb(i, value)
			if logProb > best {
				best, z[i] = logProb, value
			}
			total, _, _ = vec.LogSumExp(total, logProb)
		}
		t.IntLogProb(i, z[i])
		height += total - start
	}
	return height
}

// candidates appends the other values that integer i might take: all, or of a long range an even
// spread that passes through the old one, and those at doubling distances within its spacing.
func (t *terrain) candidates(values []int, i, old int) []int {
	lo, hi := t.IntRange(i)
	spacing := 1
	if hi-lo >= mostEnumerated {
		const spread = 64
		spacing = (hi - lo) / spread
	}
	for value := lo + (old-lo)%spacing; value <= hi; value += spacing {
		values = append(values, value)
	}
	for distance := 1; distance < spacing; distance *= 2 {
		values = append(values, max(old-distance, lo), min(old+distance, hi))
	}
	return slices.DeleteFunc(values, func(value int) bool { return value == old })
}

// joined reports whether two points belong to one mode: the straight way between them does not dip
// below the lower, or they are about as high and it dips less than a chain readily crosses.
func (t *terrain) joined(a, b *peak) bool {
	const slight, crossable = 0.1, 2
	floor := min(a.height, b.height) - slight
	if math.Abs(a.height-b.height) < crossable {
		floor = min(a.height, b.height) - crossable
	}
	q, z := make([]float64, len(a.q)), slices.Clone(a.z)
	// No share is a simple fraction, or the points could all fall on the peaks of a periodic density.
	for _, share := range []float64{0.382, 0.146, 0.707, 0.883, 0.966} {
		vec.Sub(q, b.q, a.q)
		vec.MulScalar(q, q, share)
		vec.Add(q, q, a.q)
		if !(t.settleInts(q, z) >= floor) {
			return false
		}
	}
	return t.intsJoined(b, z, crossable)
}

// intsJoined reports whether the integers z can be changed to those of a peak one at a time, at its
// reals, with no step that falls further than depth.
func (t *terrain) intsJoined(p *peak, z []int, depth float64) bool {
	if slices.Equal(z, p.z) {
		return true
	}
	if notFinite(t.settleInts(p.q, z)) {
		return false
	}
	for i, value := range p.z {
		if value != z[i] && !(t.IntLogProb(i, z[i])-t.IntLogProb(i, value) < depth) {
			return false
		}
	}
	return true
}

// hessianDimLimit is the dimension past which the shape of a peak is only a width for each coordinate.
const hessianDimLimit = 48

// measure sets the shape of a peak from its curvature, by differences of the gradient.
func (t *terrain) measure(p *peak, rng *random) { t.measureUpTo(hessianDimLimit, p, rng) }

// measureUpTo is measure with another limit on the dimension of a whole Hessian.
func (t *terrain) measureUpTo(limit int, p *peak, rng *random) {
	dim := len(p.q)
	t.SetInts(p.z)
	top, bend := t.bendAt(p.q)
	if dim > limit {
		p.shape = newMetric(probedWidths(dim, bend, rng), nil, nil)
		return
	}
	hessian, unit, scale := vec.NewMatrix(dim, dim), make([]float64, dim), make([]float64, dim)
	for j := range dim {
		unit[j] = 1
		bend(hessian.Col(j), unit)
		scale[j] = t.reach(p.q, top, unit, widthOf(hessian.At(j, j)))
		unit[j] = 0
	}
	axes := principalAxes(correlationOf(hessian))
	for i, axis := range axes {
		if slices.ContainsFunc(axis.vector, notFinite) {
			axes = nil
			break
		}
		vec.Mul(unit, axis.vector, scale)
		axes[i].stretch = t.reach(p.q, top, unit, widthOf(axis.stretch))
	}
	p.shape = correctedMetric(scale, axes)
}

// bendAt returns the height at q, and a function that stores the product of the negative Hessian there
// with a direction, or 0 at the edge of the support.
func (t *terrain) bendAt(q []float64) (height float64, bend func(dst, direction []float64)) {
	grad, moved := make([]float64, len(q)), make([]float64, len(q))
	return t.height(grad, q), func(dst, direction []float64) {
		length := math.Sqrt(vec.Dot(direction, direction))
		nudge := 1e-7 * max(1, math.Abs(vec.Dot(direction, q))/length) / min(length, 1)
		copy(moved, q)
		vec.Axpy(moved, nudge, direction)
		if notFinite(t.height(dst, moved)) {
			copy(dst, grad)
		}
		vec.Sub(dst, grad, dst)
		vec.DivScalar(dst, dst, nudge)
	}
}

// widthOf returns the standard deviation of a normal density of some curvature, within reason.
func widthOf(curvature float64) float64 {
	const flattest, sharpest = 1e-12, 1e30
	return 1 / math.Sqrt(min(max(math.Abs(curvature), flattest), sharpest))
}

// correlationOf scales a nearly symmetric matrix to a symmetric one of full rank with about 1 on its diagonal.
func correlationOf(m vec.Matrix) vec.Matrix {
	const ridge = 1e-9
	scaled := vec.NewMatrix(m.Rows, m.Cols)
	for j := range m.Cols {
		scaled.Set(j, j, 1+ridge)
		for i := range j {
			r := (m.At(i, j) + m.At(j, i)) / 2 * widthOf(m.At(i, i)) * widthOf(m.At(j, j))
			scaled.Set(i, j, min(max(r, -1), 1))
			scaled.Set(j, i, scaled.At(i, j))
		}
	}
	return scaled
}

// probedWidths estimates the width of each coordinate from products of the Hessian with random signs. Each
// round scales the Hessian nearer to rows of unit length (Bradley and Murray, 2011).
func probedWidths(dim int, bend func(dst, direction []float64), rng *random) []float64 {
	const rounds, probes, widest = 5, 8, 1e3
	direction, product, squares := make([]float64, dim), make([]float64, dim), make([]float64, dim)
	widths := slices.Repeat([]float64{1}, dim)
	for range rounds {
		clear(squares)
		for range probes {
			for i, width := range widths {
				direction[i] = float64(width * float64(2*int(rng.Uint64()&1)-1))
			}
			bend(product, direction)
			vec.MulAdd(squares, product, product, squares)
		}
		for i, width := range widths {
			widths[i] = min(widthOf(math.Sqrt(squares[i]/probes)/width), widest)
		}
	}
	return widths
}

// reach corrects the width that curvature gives along a direction, until two widths from the top the
// density has fallen about as a normal one would. Curvature misleads on a ridge, a plateau or a kink.
func (t *terrain) reach(q []float64, top float64, direction []float64, width float64) float64 {
	const tooLittle, tooMuch, mostTries, widest = 0.3, 8, 40, 1e6
	moved := make([]float64, len(q))
	fall := func() float64 {
		highest := math.Inf(-1)
		for _, side := range []float64{-2, 2} {
			copy(moved, q)
			vec.Axpy(moved, side*width, direction)
			highest = max(highest, t.height(nil, moved))
		}
		return top - highest
	}
	fell := fall()
	for try := 0; fell < tooLittle && width < widest && try < mostTries; try++ {
		width *= 2
		fell = fall()
	}
	for try := 0; fell > tooMuch && try < mostTries; try++ {
		width /= 2
		fell = fall()
	}
	return width
}

// logVolume returns the log determinant of the metric's map.
func (m *metric) logVolume() float64 {
	sum := 0.0
	for _, s := range m.Scale {
		sum += vec.Log(s)
	}
	for _, s := range m.Stretch {
		sum += vec.Log(s)
	}
	return sum
}
