package fitted

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bayesq/bayesq/internal/base/pareto"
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
	// Refit is set if ELPD is from a fit without the observation, whatever K.
	Refit *Refit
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
	k := pareto.Smooth(logWeights, efficiency)
	total := floats.LogSumExp(logWeights)
	floats.Add(logWeights, logLik)
	elpd := floats.LogSumExp(logWeights) - total
	return Point{ELPD: elpd, Penalty: floats.LogSumExp(logLik) - math.Log(float64(n)) - elpd, K: k}
}
