// Package pareto smooths importance weights, and says how far they can be trusted
// (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
package pareto

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Smooth tames the largest of some log weights, which fall from 0, and returns the Pareto shape of their
// tail: infinite if too few of them differ to tell. efficiency is the effective share of the draws.
func Smooth(logWeights []float64, efficiency float64) (k float64) {
	n := len(logWeights)
	tail := n / 5
	if float64(n)*efficiency > 225 {
		tail = int(3 * math.Sqrt(float64(n)/efficiency))
	}
	return smoothTail(logWeights[:tail], logWeights[tail])
}

// smoothTail replaces the log weights above a cutoff, which fall from 0, by the quantiles of a
// generalised Pareto distribution fitted to them, and returns its shape.
func smoothTail(tail []float64, logCutoff float64) (k float64) {
	const fewest = 5
	n, cutoff := len(tail), math.Exp(logCutoff)
	excess := make([]float64, n)
	for i, w := range tail {
		excess[n-1-i] = math.Exp(w) - cutoff
	}
	if n < fewest {
		return math.Inf(1)
	}
	k, scale := fit(excess)
	if math.IsNaN(k) {
		return math.Inf(1)
	}
	for i := range tail {
		beyond := (float64(i) + 0.5) / float64(n)
		tail[i] = min(0, math.Log(cutoff+scale*math.Expm1(-k*math.Log(beyond))/k))
	}
	return k
}

// fit estimates a generalised Pareto distribution from sorted values as Zhang and Stephens
// (2009) do: by the posterior mean of theta = -k/scale over a grid. A prior worth ten values then
// draws k towards 1/2.
func fit(x []float64) (k, scale float64) {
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
