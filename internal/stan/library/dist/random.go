package dist

import (
	"math"
	"math/rand/v2"

	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// random draws the standard variates. It takes only integers from its source,
// and computes with package vec, so that a seed gives the same draws on every CPU.
type random struct{ *rand.Rand }

// uniform is strictly between 0 and 1.
func (r random) uniform() float64 { return variate.Uniform(r.Rand) }

func (r random) exponential() float64 { return -vec.Log(r.uniform()) }

func (r random) logistic() float64 {
	u := r.uniform()
	return vec.Log(u / (1 - u))
}

func (r random) normal() float64 { return variate.Normal(r.Rand) }

// gamma has a rate of 1. It follows Marsaglia and Tsang (2000).
func (r random) gamma(shape float64) float64 {
	if shape < 1 {
		return vec.Exp(r.logGamma(shape))
	}
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		z := r.normal()
		root := math.FMA(c, z, 1)
		v := float64(root * root * root)
		if root > 0 && !(-r.exponential() >= math.FMA(d, 1-v+vec.Log(v), z*z/2)) {
			return float64(d * v)
		}
	}
}

// logGamma is the log of a gamma variate, which itself underflows for small shapes.
func (r random) logGamma(shape float64) float64 {
	if shape < 1 {
		return vec.Log(r.gamma(shape+1)) - r.exponential()/shape
	}
	return vec.Log(r.gamma(shape))
}

func (r random) chiSquare(nu float64) float64 { return 2 * r.gamma(float64(nu/2)) }

// studentScale is the factor that turns a normal into Student's t.
func (r random) studentScale(nu float64) float64 { return math.Sqrt(nu / r.chiSquare(nu)) }

func (r random) beta(a, b float64) float64 { return vec.InvLogit(r.logGamma(a) - r.logGamma(b)) }

// fewEvents is the count up to which events are drawn one by one. Larger counts
// are split at an order statistic (Knuth, TAOCP 3.4.1 F).
const fewEvents = 24

func (r random) binomial(n, p float64) (successes float64) {
	for n > fewEvents {
		rank := math.Ceil(n / 2)
		if x := r.beta(rank, n+1-rank); x < p {
			successes, n, p = successes+rank, n-rank, (p-x)/(1-x)
		} else {
			n, p = rank-1, p/x
		}
	}
	for ; n > 0; n-- {
		if r.uniform() < p {
			successes++
		}
	}
	return successes
}

func (r random) poisson(rate float64) (events float64) {
	if !(rate < 2*math.MaxInt32) {
		return rate // no int holds the draw, and the caller says so
	}
	for rate > fewEvents {
		rank := math.Floor(rate * 7 / 8)
		arrival := r.gamma(rank)
		if arrival > rate {
			return events + r.binomial(rank-1, rate/arrival)
		}
		events, rate = events+rank, rate-arrival
	}
	for left := rate - r.exponential(); left > 0; left -= r.exponential() {
		events++
	}
	return events
}

func (r random) hypergeometric(draws, successes, failures float64) (found float64) {
	// The draws and the successes are interchangeable, so loop over the fewer.
	population, marked := successes+failures, max(draws, successes)
	for range int(min(draws, successes)) {
		if r.uniform()*population < marked-found {
			found++
		}
		population--
	}
	return found
}

// vonMises is centred on 0. Its envelope is flat for a small kappa, and
// otherwise normal, since 1 - cos t is at least 2t²/π².
func (r random) vonMises(kappa float64) float64 {
	for {
		t, slack := math.Pi*math.FMA(2, r.uniform(), -1), r.exponential()
		if kappa > 0.5 {
			z := r.normal()
			t, slack = z*math.Pi/(2*math.Sqrt(kappa)), math.FMA(z, z/2, slack)
		}
		if sine := vec.Sin(t / 2); math.Abs(t) < math.Pi && 2*kappa*sine*sine < slack {
			return float64(t)
		}
	}
}

// category returns a position, counted from 0, with a chance in proportion to its weight.
func (r random) category(weights []float64) (position int) {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	left := float64(r.uniform() * total)
	for _, w := range weights {
		left -= w
		position += int(^math.Float64bits(left) >> 63) // without a jump, which could not be predicted
	}
	// Rounding may leave something over.
	position = min(position, len(weights)-1)
	for position > 0 && !(weights[position] > 0) {
		position--
	}
	return position
}

// multinomial spreads n events over categories in proportion to their weights.
func (r random) multinomial(weights []float64, n float64) []float64 {
	counts, rest := make([]float64, len(weights)), 0.0
	for i := len(weights) - 1; i >= 0; i-- {
		rest += weights[i]
		counts[i] = weights[i] / rest // the chance of i, given none before it
	}
	for i, share := range counts {
		counts[i] = r.binomial(n, share)
		n -= counts[i]
	}
	return counts
}
