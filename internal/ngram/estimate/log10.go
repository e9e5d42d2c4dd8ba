package estimate

import "math"

// logSteps holds the reciprocal and the logarithm of 1 + i/256.
var logSteps = func() (steps [256]struct{ inverse, log float64 }) {
	for i := range steps {
		x := 1 + float64(i)/256
		steps[i].inverse, steps[i].log = 1/x, math.Log10(x)
	}
	return steps
}()

// log10 is accurate to 1e-10, which is enough for a float32, and several times faster than math.Log10.
func log10(x float64) float32 {
	if x < 0x1p-1022 {
		return float32(math.Inf(-1))
	}
	b := math.Float64bits(x)
	step := &logSteps[uint8(b>>44)]
	r := math.Float64frombits(b&(1<<52-1)|1023<<52)*step.inverse - 1
	return float32(float64(int64(b>>52)-1023)*(math.Ln2/math.Ln10) + step.log + r*(1-r*(0.5-r*(1.0/3)))*math.Log10E)
}

// log10Probs fills dst with the logarithms of probabilities, which rounding may have taken past 1.
func log10Probs(dst []float32, probs []float64) {
	for i, prob := range probs[:len(dst)] {
		if prob > 1 {
			prob = 1
		}
		dst[i] = log10(prob)
	}
}
