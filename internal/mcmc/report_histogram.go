package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/report/plot"
)

// bins are equal intervals, for histograms that share an axis.
type bins struct {
	start, width float64
	n            int
	whole        bool // every bin is one whole number
}

// newBins covers all but the farthest values, so that a heavy tail does not
// squeeze the rest into one bar. Whole numbers get bins of a whole width. It
// takes the values and their sortedSample.
func newBins(values, sorted []float64, most int) bins {
	if len(sorted) == 0 {
		return bins{width: 1, n: 1}
	}
	lowest, highest, whole := sorted[0], sorted[0], true
	for _, v := range values {
		if isOrdinary(v) {
			lowest, highest, whole = min(lowest, v), max(highest, v), whole && v == math.Trunc(v) && math.Abs(v) < 1e15
		}
	}
	cut := len(sorted) / 100
	lo, hi := sorted[cut], sorted[len(sorted)-1-cut]
	lo, hi = max(lowest, lo-(hi-lo)/2), min(highest, hi+(hi-lo)/2)
	if whole {
		if highest-lowest < float64(2*most) {
			lo, hi = lowest, highest
		}
		lo, hi = math.Floor(lo), math.Ceil(hi)
		width := math.Ceil((hi - lo + 1) / float64(2*most))
		return bins{lo - 0.5, width, int(math.Ceil((hi - lo + 1) / width)), width == 1}
	}
	if lo == hi {
		return bins{start: lo - 0.5, width: 1, n: 1}
	}
	return bins{start: lo, width: (hi - lo) / float64(most) * (1 + 1e-9), n: most}
}

// isOrdinary reports whether v is finite, with room to take differences.
func isOrdinary(v float64) bool { return math.Abs(v) < math.MaxFloat64/8 }

// sortedSample returns some hundreds of the ordinary values, evenly spread, in order.
func sortedSample(values []float64) []float64 {
	sample := slices.DeleteFunc(report.Thin(values, 500), func(v float64) bool { return !isOrdinary(v) })
	slices.Sort(sample)
	return sample
}

func (b bins) centres() []float64 {
	centres := make([]float64, b.n)
	for i := range centres {
		centres[i] = b.start + (float64(i)+0.5)*b.width
	}
	return centres
}

// shares returns the share of the values that falls in each bin.
func (b bins) shares(values []float64) []float64 {
	shares := make([]float64, b.n)
	for _, v := range values {
		if at := (v - b.start) / b.width; at >= 0 && at < float64(b.n) {
			shares[int(at)] += 1 / float64(len(values))
		}
	}
	return shares
}

// axis spans the bins and any other values.
func (b bins) axis(title string, others ...float64) plot.Axis {
	axis := plot.Linear(title, []float64{b.start, b.start + float64(b.n)*b.width}, others)
	if b.whole {
		return axis.Whole()
	}
	return axis
}

// histogram draws the values, given their sortedSample, on an axis that also reaches the others.
func histogram(title string, values, sorted []float64, others ...float64) *plot.Chart {
	b := newBins(values, sorted, 36)
	shares := b.shares(values)
	chart := plot.New(b.axis(title, others...), plot.FromZero("share of draws", shares))
	chart.Bars(plot.Pen{Opacity: 0.8}, b.centres(), shares, 0.88*b.width)
	return chart
}
