package plot

import (
	"math"
	"strconv"
)

// An Axis maps values to positions, and labels them.
type Axis struct {
	title  string
	lo, hi float64 // after the transform
	log    bool
	whole  bool
	names  []string
	bare   bool
}

// Linear returns an axis that spans the finite values given, with a little room.
func Linear(title string, values ...[]float64) Axis { return Axis{title: title}.span(values) }

// Log is like Linear on a logarithmic scale, for the values above 0. Its title says so, as two ticks cannot.
func Log(title string, values ...[]float64) Axis {
	return Axis{title: title + " (log)", log: true}.span(values)
}

// FromZero is like Linear, and starts at exactly 0.
func FromZero(title string, values ...[]float64) Axis {
	a := Linear(title, append(values, []float64{0})...)
	a.lo = 0
	return a
}

// Named returns an axis with names[i] at position i. Upright, it reads downwards.
func Named(title string, names []string) Axis {
	return Axis{title: title, lo: -0.5, hi: float64(len(names)) - 0.5, names: names, whole: true}
}

// Whole returns the axis with ticks at whole numbers only.
func (a Axis) Whole() Axis {
	a.whole = true
	return a
}

// Bare returns the axis without ticks, for a scale that means nothing to a reader.
func (a Axis) Bare() Axis {
	a.bare = true
	return a
}

func (a Axis) span(values [][]float64) Axis {
	a.lo, a.hi = math.Inf(1), math.Inf(-1)
	for _, series := range values {
		for _, v := range series {
			if t := a.transform(v); math.Abs(v) < 1e250 && !math.IsInf(t, 0) && !math.IsNaN(t) { // so that the span and its ticks are finite
				a.lo, a.hi = min(a.lo, t), max(a.hi, t)
			}
		}
	}
	if a.lo > a.hi {
		a.lo, a.hi = 0, 1
	}
	room := 0.04 * (a.hi - a.lo)
	if size := math.Abs(a.hi); room <= 1e-14*size+1e-300 {
		room = max(0.5, size/100)
	}
	a.lo, a.hi = a.lo-room, a.hi+room
	return a
}

func (a Axis) transform(v float64) float64 {
	if a.log {
		return math.Log10(max(v, 0))
	}
	return v
}

// Fraction returns how far along the axis v is, held between 0 and 1.
func (a Axis) Fraction(v float64) float64 {
	return max(0, min((a.transform(v)-a.lo)/(a.hi-a.lo), 1))
}

type tick struct {
	value float64
	label string
}

// ticks returns at most about n round values.
func (a Axis) ticks(n int) (ticks []tick) {
	switch {
	case a.bare:
	case a.names != nil:
		for i, name := range a.names {
			ticks = append(ticks, tick{float64(i), name})
		}
	case a.log && math.Floor(a.hi) > math.Ceil(a.lo):
		step := math.Ceil((a.hi - a.lo) / float64(n))
		for e := math.Ceil(a.lo/step) * step; e <= a.hi; e += step {
			ticks = append(ticks, tick{math.Pow(10, e), tickLabel(math.Pow(10, e), 1)})
		}
	case a.log:
		return Axis{lo: math.Pow(10, a.lo), hi: math.Pow(10, a.hi), whole: a.whole}.ticks(n)
	default:
		step := roundStep((a.hi - a.lo) / float64(n))
		if a.whole {
			step = max(step, 1)
		}
		digits := 2 + int(math.Log10(max(-a.lo, a.hi, step)/step))
		for i, first := 0, math.Ceil(a.lo/step); i <= n+1 && (first+float64(i))*step <= a.hi; i++ {
			v := (first + float64(i)) * step
			ticks = append(ticks, tick{v, tickLabel(v, digits)})
		}
	}
	return ticks
}

// roundStep returns 1, 2 or 5 times a power of ten, near to step.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, multiple := range []float64{1, 2, 5} {
		if step <= 1.2*multiple*power {
			return multiple * power
		}
	}
	return 10 * power
}

func tickLabel(v float64, digits int) string {
	short := strconv.FormatFloat(v, 'g', digits, 64)
	rounded, _ := strconv.ParseFloat(short, 64)
	switch size := math.Abs(rounded); {
	case size == 0:
		return "0"
	case size >= 1e6 && size < 1e9 && digits <= 4:
		return strconv.FormatFloat(rounded/1e6, 'g', digits+2, 64) + "M"
	case size >= 1e-3 && size < 1e6:
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return short
}
