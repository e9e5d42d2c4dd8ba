package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
)

// LogRatioSum returns the log of t(0) + ... + t(last), where t(0) is 1 and
// t(k+1)/t(k) = (k+a)(k+b) / ((k+c)(k+start)), which must be positive. last may
// be infinite. No derivative follows start or last.
func LogRatioSum(a, b, c, start, last graph.Vec) graph.Vec {
	return graph.Map(logRatioSumOp, a, b, c, start, last)
}

var logRatioSumOp = graph.Nary(5, func(x, d []float64, _ graph.Need) float64 {
	y := logRatioSum(dual{v: x[0], a: 1}, dual{v: x[1], b: 1}, dual{v: x[2], c: 1}, x[3], x[4])
	d[0], d[1], d[2], d[3], d[4] = y.a, y.b, y.c, 0, 0
	return y.v
})

func logRatioSum(a, b, c dual, start, last float64) dual {
	const (
		hugeExponent = 256
		// An endless sum stops here, and takes the rest as a power law.
		endlessTerms = 1 << 16
	)
	endless := math.IsInf(last, 1)
	term, sum, logScale := dual{v: 1}, dual{v: 1}, 0.0
	for k := 0.0; k < last; k++ {
		ratio := a.shift(k).div(c.shift(k)).mul(b.shift(k)).scale(1 / (start + k))
		if endless && (k == endlessTerms || ratio.v < 1 && term.v < converged*sum.v) {
			power := c.sub(a).sub(b).shift(start) // the terms fall as k to minus this
			rest := power.mul(ratio).div(power.shift(-1).mul(dual{v: 1}.sub(ratio)))
			sum = sum.add(term.mul(rest))
			break
		}
		term = term.mul(ratio)
		sum = sum.add(term)
		if sum.v > 1<<hugeExponent {
			term, sum = term.scale(1.0/(1<<hugeExponent)), sum.scale(1.0/(1<<hugeExponent))
			logScale += hugeExponent * math.Ln2
		}
	}
	return sum.log().shift(logScale)
}
