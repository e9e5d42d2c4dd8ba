package special

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// A NormalMixture has an element of each vector for each of its components. The weights need not sum to 1.
type NormalMixture struct{ LogWeights, Means, Scales graph.Vec }

// LogShares returns the logarithm of each component's weight times its density at the scalar x, less log √(2π).
func (m NormalMixture) LogShares(x graph.Vec) graph.Vec {
	return m.LogWeights.Sub(m.Scales.Log()).Sub(x.Sub(m.Means).Div(m.Scales).Square().Scale(0.5))
}

// Quantile returns the x at which the mixture's distribution function is Φ(z). Its derivatives stop at [steepest].
func (m NormalMixture) Quantile(z graph.Vec) graph.Vec {
	return z.Graph().Block(1, func([]bool) graph.Kernel { return new(mixtureQuantile) }, z, m.LogWeights, m.Means, m.Scales)
}

// Slopes returns, at an x and its score z, the derivative of Quantile, and that of the log density by x.
func (m NormalMixture) Slopes(x, z graph.Vec) (ofQuantile, ofLogDensity graph.Vec) {
	shares := m.LogShares(x)
	total := shares.LogSumExp()
	ofQuantile = z.Square().Scale(-0.5).Add(m.LogWeights.LogSumExp()).Sub(total).Exp()
	ofQuantile = x.Graph().Concat(ofQuantile, m.Scales.Max().Scale(steepest)).Neg().Max().Neg()
	return ofQuantile, shares.Sub(total).Exp().Mul(m.Means.Sub(x)).Div(m.Scales.Square()).Sum()
}

// Score is the inverse of Quantile. It has no derivatives.
func (m NormalMixture) Score(x graph.Vec) graph.Vec {
	return x.Graph().Block(1, func([]bool) graph.Kernel { return new(mixtureScore) }, x, m.LogWeights, m.Means, m.Scales)
}

// lowerTail is a mixture, or its mirror image, so that the tail that matters is the lower, which has digits to spare.
type lowerTail struct {
	side                     float64 // -1 for the mirror image
	logWeights, means, scale []float64
}

// load takes the inputs of a kernel.
func (t *lowerTail) load(side float64, in [][]float64) {
	t.side, t.scale = side, in[3]
	t.logWeights, t.means = append(t.logWeights[:0], in[1]...), append(t.means[:0], in[2]...)
	total := math.Inf(-1)
	for _, w := range t.logWeights {
		total, _, _ = vec.LogSumExp(total, w)
	}
	vec.AddScalar(t.logWeights, t.logWeights, -total)
	vec.MulScalar(t.means, t.means, side)
}

func (t *lowerTail) standard(k int, x float64) float64 { return (x - t.means[k]) / t.scale[k] }

// logCDF returns the log of the distribution function, and its derivative.
func (t *lowerTail) logCDF(x float64) (y, dy float64) {
	y = math.Inf(-1)
	for k, w := range t.logWeights {
		if math.IsInf(w, -1) {
			continue
		}
		logPhi, slope := vec.LogPhi(t.standard(k, x))
		var old, added float64
		y, old, added = vec.LogSumExp(y, w+logPhi)
		dy = float64(old*dy) + float64(added*slope)/t.scale[k]
	}
	return y, dy
}

// bracket returns bounds on the quantile at z: it lies among those of the components, and none of them
// has more than the whole on either side of it.
func (t *lowerTail) bracket(z, logBelow float64) (lo, hi float64) {
	logAbove, _ := vec.LogPhi(-z)
	lo, hi = math.Inf(1), math.Inf(-1)
	for k, mean := range t.means {
		own := mean + float64(t.scale[k]*z)
		lo, hi = min(lo, own), max(hi, own)
	}
	for k, w := range t.logWeights {
		if w > logBelow {
			hi = min(hi, t.means[k]+float64(t.scale[k]*vec.InvLogPhi(logBelow-w)))
		}
		if w > logAbove {
			lo = max(lo, t.means[k]-float64(t.scale[k]*vec.InvLogPhi(logAbove-w)))
		}
	}
	return lo, hi
}

// quantile solves by Newton's method, and bisects whenever that leaves the bracket or gains too little.
func (t *lowerTail) quantile(z float64) float64 {
	const mostSteps, rounding = 200, 1e-14
	want, _ := vec.LogPhi(z)
	lo, hi := t.bracket(z, want)
	x, before := hi, math.Inf(1)
	for range mostSteps {
		got, slope := t.logCDF(x)
		off := math.Abs(got - want)
		if !(off > -rounding*want) {
			break
		}
		if got > want {
			hi = x
		} else {
			lo = x
		}
		next := x - (got-want)/slope
		if next != x && (!(next > lo && next < hi) || off > before/2) {
			next = (lo + hi) / 2
		}
		if next == x {
			break
		}
		x, before = next, off
	}
	return x
}

type mixtureQuantile struct{ lowerTail }

func (q *mixtureQuantile) Forward(out []float64, in [][]float64) error {
	z := in[0][0]
	q.load(math.Copysign(1, -z), in)
	out[0] = q.side * q.quantile(q.side*z)
	return nil
}

// steepest bounds the slope of a quantile, in units of the widest scale. Between components the true slope has no bound,
// and would throw off any trajectory that stepped there. Hamiltonian Monte Carlo is exact with any force.
const steepest = 8

// Reverse differentiates F(x) = Φ(z), in which x moves by minus the change in F over the density f.
func (q *mixtureQuantile) Reverse(inAdj [][]float64, outAdj, out []float64, in [][]float64) {
	z, x := q.side*in[0][0], q.side*out[0]
	logCDF, slope := q.logCDF(x)
	logDensity := logCDF + vec.Log(slope)
	add := func(input, k int, derivative float64) {
		if inAdj[input] != nil {
			inAdj[input][k] += float64(outAdj[0] * derivative)
		}
	}
	thinnest := max(logDensity, logNormalDensity(z)-vec.Log(steepest*slices.Max(q.scale)))
	add(0, 0, vec.Exp(logNormalDensity(z)-thinnest))
	for k, w := range q.logWeights {
		own := q.standard(k, x)
		logPhi, _ := vec.LogPhi(own)
		share := vec.Exp(w+logNormalDensity(own)-logDensity) / q.scale[k]
		add(1, k, q.side*(vec.Exp(w+logCDF-thinnest)-vec.Exp(w+logPhi-thinnest)))
		add(2, k, share)
		add(3, k, q.side*share*own)
	}
}

type mixtureScore struct{ lowerTail }

func (s *mixtureScore) Forward(out []float64, in [][]float64) error {
	for _, side := range [...]float64{1, -1} {
		s.load(side, in)
		logCDF, _ := s.logCDF(float64(side * in[0][0]))
		out[0] = side * vec.InvLogPhi(logCDF)
		if logCDF < -math.Ln2 {
			break
		}
	}
	return nil
}

func (*mixtureScore) Reverse(_ [][]float64, _, _ []float64, _ [][]float64) {}
