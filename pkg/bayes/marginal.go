package bayes

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Summary describes one quantity: its mean, standard deviation, median and
// central 95% interval. A moment that does not exist is NaN or infinite.
type Summary struct {
	Name                 string
	Mean, SD             float64
	Lower, Median, Upper float64 // the 2.5%, 50% and 97.5% quantiles
}

// summable is what a Summary is made from.
type summable interface {
	Mean() float64
	StdDev() float64
	Quantile(p float64) float64
}

func summarize(name string, d summable) Summary {
	s := Summary{name, d.Mean(), d.StdDev(), d.Quantile(0.025), d.Quantile(0.5), d.Quantile(0.975)}
	if t, ok := d.(distuv.StudentsT); ok && t.Nu <= 1 {
		s.Mean = math.NaN() // gonum gives the centre
	}
	return s
}

// A Distribution is a continuous one, such as those of gonum's distuv.
type Distribution interface {
	Mean() float64
	StdDev() float64
	Quantile(p float64) float64
	CDF(x float64) float64
	Prob(x float64) float64 // the density
}

// A Marginal is the distribution of one unknown.
type Marginal struct {
	Name string
	Distribution
}

// Summary describes the marginal.
func (m Marginal) Summary() Summary { return summarize(m.Name, m.Distribution) }

// ProbabilityGreater returns P(A > B) for independent A and B.
//
// That is E[F_B(A)]. With A written as Q_A(Φ(z)) it is a smooth integral
// against the normal density, on which the trapezoid rule converges
// geometrically, provided that A is the narrower of the two.
func ProbabilityGreater(a, b Distribution) float64 {
	if a.Quantile(0.75)-a.Quantile(0.25) > b.Quantile(0.75)-b.Quantile(0.25) {
		return 1 - ProbabilityGreater(b, a)
	}
	const reach, step = 7, 1.0 / 16
	var sum, total float64
	for z := float64(-reach); z <= reach; z += step {
		weight := distuv.UnitNormal.Prob(z)
		sum += weight * b.CDF(a.Quantile(distuv.UnitNormal.CDF(z)))
		total += weight
	}
	// A shape near 0 puts mass closer to 0 or 1 than a float64 can tell apart.
	// The sum counts such ties as losses, so give half of them back.
	tied := func(from, to float64) float64 { return (a.CDF(to) - a.CDF(from)) * (b.CDF(to) - b.CDF(from)) }
	return sum/total + (tied(0, 1e-308)+tied(1-0x1p-53, 1))/2
}

// newBeta returns Beta(a, b). gonum's CDF cuts its continued fraction short when
// both are large, but by then the distribution is all but normal.
func newBeta(a, b float64) Distribution {
	beta := distuv.Beta{Alpha: a, Beta: b}
	if min(a, b) < 1e5 {
		return beta
	}
	return largeBeta{beta, 2 * (b - a) * math.Sqrt(a+b+1) / ((a + b + 2) * math.Sqrt(a*b)), beta.ExKurtosis()}
}

// largeBeta corrects the normal for skewness and kurtosis, by the expansions of
// Cornish and Fisher (Abramowitz and Stegun, 26.2.49 and 26.2.50). The error
// is of the order of min(a, b)^-1.5 standard deviations.
type largeBeta struct {
	distuv.Beta
	skew, kurtosis float64
}

func (d largeBeta) Quantile(p float64) float64 {
	z := distuv.UnitNormal.Quantile(p)
	z += d.skew*(z*z-1)/6 + d.kurtosis*z*(z*z-3)/24 - d.skew*d.skew*z*(2*z*z-5)/36
	return d.Mean() + d.StdDev()*z
}

func (d largeBeta) CDF(x float64) float64 {
	const certain = 40 // standard deviations; further out the polynomial turns back
	z := max(-certain, min((x-d.Mean())/d.StdDev(), certain))
	z -= d.skew*(z*z-1)/6 + d.kurtosis*z*(z*z-3)/24 - d.skew*d.skew*z*(4*z*z-7)/36
	return distuv.UnitNormal.CDF(z)
}

// betaBinomial is the successes in n trials whose probability is Beta(a, b).
type betaBinomial struct {
	n    int
	a, b float64
}

func (d betaBinomial) Mean() float64 { return float64(d.n) * d.a / (d.a + d.b) }

func (d betaBinomial) StdDev() float64 {
	n, s := float64(d.n), d.a+d.b
	return math.Sqrt(n * d.a * d.b * (s + n) / (s * s * (s + 1)))
}

// Quantile sums the probabilities from 0 up, each from the one before.
func (d betaBinomial) Quantile(p float64) float64 {
	const slack = 1e-12 // so that rounding does not pass over an exact tie
	n := float64(d.n)
	logProb, sum := mathext.Lbeta(d.a, d.b+n)-mathext.Lbeta(d.a, d.b), 0.0
	for k := 0.0; k < n; k++ {
		sum += math.Exp(logProb)
		if sum >= p-slack {
			return k
		}
		logProb += math.Log((n - k) * (k + d.a) / ((k + 1) * (n - k - 1 + d.b)))
	}
	return n
}

// negativeBinomial is a Poisson count whose mean is Gamma(shape, rate).
type negativeBinomial struct{ shape, rate float64 }

func (d negativeBinomial) Mean() float64   { return d.shape / d.rate }
func (d negativeBinomial) StdDev() float64 { return math.Sqrt(d.shape*(d.rate+1)) / d.rate }

// Quantile bisects, up to a bound from Markov's inequality.
func (d negativeBinomial) Quantile(p float64) float64 {
	below, reaches := -1.0, math.Ceil(d.Mean()/(1-p))
	for {
		k := math.Floor((below + reaches) / 2)
		if k <= below || k >= reaches {
			return reaches
		}
		if mathext.RegIncBeta(d.shape, k+1, d.rate/(d.rate+1)) >= p {
			reaches = k
		} else {
			below = k
		}
	}
}
