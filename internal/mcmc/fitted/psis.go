package fitted

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Point is what leaving out one observation shows.
type Point struct {
	Name string
	// ELPD is the log density of the observation, as predicted from all the others.
	ELPD float64
	// Penalty is how much higher that is when the observation is left in.
	Penalty float64
	// K is the Pareto shape of the largest importance weights: NaN if all weights are equal,
	// and infinite if too few of them differ to tell.
	K float64
}

// leaveOut estimates a Point from an observation's log likelihood at each draw, which it sorts, by
// Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
// efficiency is the effective sample size as a share of the draws.
func leaveOut(logLik []float64, efficiency float64) Point {
	slices.Sort(logLik)
	n := len(logLik)
	if logLik[0] == logLik[n-1] {
		return Point{ELPD: logLik[0], K: math.NaN()}
	}
	logWeights := make([]float64, n) // falling from 0
	for i, l := range logLik {
		logWeights[i] = logLik[0] - l
	}
	tail := n / 5
	if float64(n)*efficiency > 225 {
		tail = int(3 * math.Sqrt(float64(n)/efficiency))
	}
	k := smooth(logWeights[:tail], logWeights[tail])
	total := floats.LogSumExp(logWeights)
	floats.Add(logWeights, logLik)
	elpd := floats.LogSumExp(logWeights) - total
	return Point{ELPD: elpd, Penalty: floats.LogSumExp(logLik) - math.Log(float64(n)) - elpd, K: k}
}

// smooth replaces the log weights above a cutoff, which fall from 0, by the quantiles of a
// generalised Pareto distribution fitted to them, and returns its shape.
func smooth(tail []float64, logCutoff float64) (k float64) {
	const fewest = 5
	n, cutoff := len(tail), math.Exp(logCutoff)
	excess := make([]float64, n)
	for i, w := range tail {
		excess[n-1-i] = math.Exp(w) - cutoff
	}
	if n < fewest {
		return math.Inf(1)
	}
	k, scale := fitPareto(excess)
	if math.IsNaN(k) {
		return math.Inf(1)
	}
	for i := range tail {
		beyond := (float64(i) + 0.5) / float64(n)
		tail[i] = min(0, math.Log(cutoff+scale*math.Expm1(-k*math.Log(beyond))/k))
	}
	return k
}

// fitPareto estimates a generalised Pareto distribution from sorted values as Zhang and Stephens
// (2009) do: by the posterior mean of theta = -k/scale over a grid. A prior worth ten values then
// draws k towards 1/2.
func fitPareto(x []float64) (k, scale float64) {
	n := float64(len(x))
	quartile := x[int(n/4-0.5)]
	if quartile <= x[0] {
		return math.NaN(), math.NaN()
	}
	shapeAt := func(theta float64) (sum float64) {
		for _, v := range x {
			sum += math.Log1p(-theta * v)
		}
		return sum / n
	}
	grid := make([]float64, 30+int(math.Sqrt(n)))
	logLik := make([]float64, len(grid))
	for j := range grid {
		grid[j] = 1/x[len(x)-1] + (1-math.Sqrt(float64(len(grid))/(float64(j)+0.5)))/(3*quartile)
		shape := shapeAt(grid[j])
		logLik[j] = n * (math.Log(-grid[j]/shape) - shape - 1)
	}
	theta, total := 0.0, floats.LogSumExp(logLik)
	for j := range grid {
		theta += grid[j] * math.Exp(logLik[j]-total)
	}
	k = shapeAt(theta)
	return (n*k + 5) / (n + 10), -k / theta
}
