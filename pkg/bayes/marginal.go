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
	Lower, Median, Upper float64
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
	return sum / total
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
		if sum += math.Exp(logProb); sum >= p-slack {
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
