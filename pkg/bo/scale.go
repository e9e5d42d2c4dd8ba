package bo

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/bayesq/bayesq/internal/vec"
)

// The search works in the unit cube, with one coordinate per parameter. The values of a discrete
// parameter own cells of the unit interval, and stand at their centres.

const (
	// gridTolerance is the fraction of a step by which rounding may miss the grid.
	gridTolerance = 1e-6
	// resolution is the fraction of a float's range below which digits are dropped from proposals.
	resolution = 1e-6
	// farthest is how many times its range a trial may lie outside a range that was narrowed, and still guide the search.
	farthest = 3
)

func (p Param) categorical() bool { return p.Type == Choice && !p.Ordered }

func (p Param) isListed() bool { return p.Type == Choice || p.Type == Flag }

func (p Param) continuous() bool { return p.Type == Float && p.Step == 0 }

// grid returns the bounds of p's values, and the step between them, which is 0 if p is continuous.
func (p Param) grid() (low, high, step float64) {
	switch {
	case p.Type == Choice:
		return 0, float64(len(p.Values) - 1), 1
	case p.Type == Flag:
		return 0, 1, 1
	case p.Type == Int && p.Step == 0:
		return p.Low, p.High, 1
	}
	return p.Low, p.High, p.Step
}

// count returns how many values p has, which may be infinite.
func (p Param) count() float64 {
	low, high, step := p.grid()
	return math.Floor((high-low)/step+gridTolerance) + 1
}

// nth returns the i-th value of a discrete parameter, counting from 0.
func (p Param) nth(i float64) float64 {
	low, high, step := p.grid()
	if p.Type != Float {
		return low + i*step
	}
	return min(max(roundTo(low+i*step, step*gridTolerance), low), high) // 0.3, not 0.30000000000000004
}

// snap returns the value of p that is nearest to v.
func (p Param) snap(v float64) float64 {
	low, high, step := p.grid()
	if step == 0 {
		return min(max(v, low), high)
	}
	return p.nth(min(max(math.Round((v-low)/step), 0), p.count()-1))
}

// extent returns the values that map to 0 and 1, or their logarithms.
func (p Param) extent() (from, to float64) {
	from, to, step := p.grid()
	if step > 0 {
		from, to = from-step/2, from+(p.count()-0.5)*step
	}
	if p.Log {
		return math.Log(from), math.Log(to)
	}
	return from, to
}

func (p Param) toUnit(v float64) float64 {
	from, to := p.extent()
	if p.Log {
		v = math.Log(v)
	}
	return (v - from) / (to - from)
}

func (p Param) fromUnit(u float64) float64 {
	from, to := p.extent()
	v, slope := from+u*(to-from), to-from
	if p.Log {
		v = math.Exp(v)
		slope *= v
	}
	if p.continuous() {
		v = roundTo(v, slope*resolution)
	}
	return p.snap(v)
}

// roundTo drops the decimal digits of v that are worth less than precision.
func roundTo(v, precision float64) float64 {
	if math.Abs(v) < precision {
		return 0
	}
	digits := math.Floor(math.Log10(math.Abs(v))) - math.Floor(math.Log10(precision))
	if !(digits < 16) {
		return v
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', int(digits), 64), 64) // our own text always parses
	return rounded
}

// toUnit leaves NaN where x has it. It returns nil for a point that has no place, in the cube or beside it.
func (s Space) toUnit(x Point) []float64 {
	u := make([]float64, len(s))
	for j, p := range s {
		u[j] = p.toUnit(x[j])
		if IsActive(x[j]) && !(math.Abs(u[j]) < farthest) || p.isListed() && u[j] > 1 {
			return nil
		}
	}
	return u
}

// snapUnit moves u into the cube, and its discrete coordinates to the centres of their cells. NaN goes to the middle.
func (s Space) snapUnit(u []float64) {
	for j := range s {
		if !IsActive(u[j]) {
			u[j] = 0.5
		}
		if p := &s[j]; p.continuous() {
			u[j] = min(max(u[j], 0), 1)
		} else {
			u[j] = p.toUnit(p.fromUnit(u[j]))
		}
	}
}

// key identifies a point in a map.
func (x Point) key() string {
	b := make([]byte, 0, 8*len(x))
	for _, v := range x {
		if !IsActive(v) {
			v = math.Inf(1) // NaNs differ in their bits
		}
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v+0)) // adding 0 turns -0 into 0
	}
	return string(b)
}

// An embedding gives points of the unit cube the features between which the kernel measures distance.
// An ordered parameter has one feature. An unordered choice has one per value, so that any two of its
// values are 1 apart. The features of an inactive parameter are 0, whatever its coordinate.
type embedding struct {
	*domain
	active []bool // of each parameter, at the point last given to features
	first  []int  // the first feature of each parameter
	owner  []int  // the parameter of each feature
}

func newEmbedding(d *domain) *embedding {
	e := &embedding{domain: d, active: slices.Repeat([]bool{true}, len(d.space))}
	for j, p := range d.space {
		e.first = append(e.first, len(e.owner))
		e.owner = append(e.owner, j)
		for i := 1; p.categorical() && i < len(p.Values); i++ {
			e.owner = append(e.owner, j)
		}
	}
	return e
}

// features writes the features of u to dst.
func (e *embedding) features(dst, u []float64) {
	clear(dst)
	if e.conditional {
		e.markActive(e.active, u)
	}
	for j := range e.space {
		if !e.active[j] || !IsActive(u[j]) {
			continue
		}
		if p := &e.space[j]; p.categorical() {
			dst[e.first[j]+min(int(u[j]*float64(len(p.Values))), len(p.Values)-1)] = 1 / math.Sqrt2
		} else {
			dst[e.first[j]] = u[j] - 0.5
		}
	}
}

// matrix returns the features of the points, a row for each.
func (e *embedding) matrix(points [][]float64) vec.Matrix {
	m := vec.NewMatrix(len(points), len(e.owner))
	row := make([]float64, m.Cols)
	for i, u := range points {
		e.features(row, u)
		for f, v := range row {
			m.Set(i, f, v)
		}
	}
	return m
}
