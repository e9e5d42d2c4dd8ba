package bo

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesq/bayesq/internal/vec"
)

// Acquisition names a rule for choosing the next trial.
type Acquisition string

// The acquisition rules. Each is described for a study that minimises, and mirrored for one that maximises.
const (
	// ExpectedImprovement seeks the largest E[max(best - f, 0)].
	ExpectedImprovement Acquisition = "ei"
	// ProbabilityOfImprovement seeks the largest Φ((best - mean) / sd).
	ProbabilityOfImprovement Acquisition = "pi"
	// ConfidenceBound seeks the lowest mean - kappa sd.
	ConfidenceBound Acquisition = "ucb"
	// Random ignores the results and draws uniformly, as a baseline.
	Random Acquisition = "random"
)

const (
	logRootTwoPi = 0.9189385332046727
	// Below this z, differences of normal tails cancel, and a continued fraction converges fast.
	farTail = -5
	// leastStep keeps the probability of improvement from creeping by steps too small to matter.
	leastStep = 0.01
)

// millsTail returns c such that Φ(z)/φ(z) = 1/(c - z), by Laplace's continued fraction, for z < farTail.
func millsTail(z float64) float64 {
	c := 0.0
	for k := 4 + math.Ceil(-110/z); k > 0; k-- {
		c = k / (c - z)
	}
	return c
}

func normalCDF(z float64) float64    { return math.Erfc(-z/math.Sqrt2) / 2 }
func logNormalPDF(z float64) float64 { return -z*z/2 - logRootTwoPi }

// logNormalCDF returns log Φ(z) and its derivative.
func logNormalCDF(z float64) (value, slope float64) {
	if z < farTail {
		slope = millsTail(z) - z
		return logNormalPDF(z) - math.Log(slope), slope
	}
	cdf := normalCDF(z)
	return math.Log(cdf), math.Exp(logNormalPDF(z)) / cdf
}

// logUnitGain returns the logarithm of E[max(z - Y, 0)] = φ(z) + zΦ(z) for a standard normal Y,
// and its derivative. Unlike the gain itself, these do not vanish far from the best trial.
func logUnitGain(z float64) (value, slope float64) {
	if z < farTail {
		c := millsTail(z)
		return logNormalPDF(z) + math.Log(c/(c-z)), 1 / c
	}
	cdf := normalCDF(z)
	gain := math.Exp(logNormalPDF(z)) + z*cdf
	return math.Log(gain), cdf / gain
}

// logExpectedImprovement scores log E[max(best - f, 0)].
func logExpectedImprovement(best float64) score {
	return func(b belief) (value, byMean, bySD float64) {
		z := (best - b.mean) / b.sd
		value, slope := logUnitGain(z)
		return value + math.Log(b.sd), -slope / b.sd, (1 - z*slope) / b.sd
	}
}

// logProbabilityBelow scores log P(f < level).
func logProbabilityBelow(level float64) score {
	return func(b belief) (value, byMean, bySD float64) {
		z := (level - b.mean) / b.sd
		value, slope := logNormalCDF(z)
		return value, -slope / b.sd, -z * slope / b.sd
	}
}

// optimism scores minus the lower confidence bound.
func optimism(kappa float64) score {
	return func(b belief) (value, byMean, bySD float64) { return kappa*b.sd - b.mean, -1, kappa }
}

// A rater rates points of the unit cube. The ratings of several add up.
type rater interface {
	// add returns the rating of u, and adds its gradient to grad unless that is nil.
	add(grad, u []float64) float64
	// addAll adds the rating of each row of features to ratings.
	addAll(ratings []float64, features vec.Matrix)
}

// A criterion rates points by a score, averaged over processes with different hyperparameters.
type criterion struct {
	processes []*gp
	scores    []score // one for each process
	// logarithmic says that the scores are logarithms of the quantity to average.
	logarithmic bool

	values []float64
	grads  vec.Matrix
}

func newCriterion(processes []*gp, logarithmic bool, scoreOf func(*gp) score) *criterion {
	c := &criterion{processes: processes, logarithmic: logarithmic, values: make([]float64, len(processes))}
	c.grads = vec.NewMatrix(len(processes[0].embedding.space), len(processes))
	for _, g := range processes {
		c.scores = append(c.scores, scoreOf(g))
	}
	return c
}

// average returns the mean of c.values, and replaces each by the derivative of the mean by it.
func (c *criterion) average() float64 {
	n := float64(len(c.values))
	if !c.logarithmic || n == 1 {
		mean := vec.Sum(c.values) / n
		for i := range c.values {
			c.values[i] = 1 / n
		}
		return mean
	}
	total := floats.LogSumExp(c.values)
	for i, v := range c.values {
		c.values[i] = math.Exp(v - total)
	}
	return total - math.Log(n)
}

func (c *criterion) add(grad, u []float64) float64 {
	for i, g := range c.processes {
		var own []float64
		if grad != nil {
			own = c.grads.Col(i)
		}
		c.values[i] = g.rate(own, u, c.scores[i])
	}
	value := c.average()
	for i, weight := range c.values {
		vec.Axpy(grad, weight, c.grads.Col(i)[:len(grad)])
	}
	return value
}

func (c *criterion) addAll(ratings []float64, features vec.Matrix) {
	beliefs := make([][]belief, len(c.processes))
	for i, g := range c.processes {
		beliefs[i] = g.predict(features)
	}
	for row := range ratings {
		for i, score := range c.scores {
			c.values[i], _, _ = score(beliefs[i][row])
		}
		ratings[row] += c.average()
	}
}

// criterion returns the rule's rating under the processes. An improvement must pass the level that each is given.
func (a Acquisition) criterion(processes []*gp, levelOf func(*gp) float64, kappa float64) *criterion {
	return newCriterion(processes, a != ConfidenceBound, func(g *gp) score {
		level := levelOf(g)
		switch a {
		case ProbabilityOfImprovement:
			return logProbabilityBelow(level - leastStep)
		case ConfidenceBound:
			return optimism(kappa)
		default:
			return logExpectedImprovement(level)
		}
	})
}
