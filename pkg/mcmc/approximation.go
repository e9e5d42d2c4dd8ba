package mcmc

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/pareto"
	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// An Approximation is draws from something near a density, by [Laplace] or [MixPaths]. No number of them
// makes up for the difference. It is for one goroutine at a time.
type Approximation struct {
	Draws []ApproximateDraw
	// ParetoK is the shape of the tail of the ratios of the density to its approximation. Above 0.7 the
	// approximation is poor. No value can show a part of the density that it misses altogether.
	ParetoK float64
	// Rejected counts the proposals at which the density is nothing.
	Rejected int

	place func(q []float64, draw ApproximateDraw)
}

// An ApproximateDraw describes one draw of an Approximation.
type ApproximateDraw struct {
	LogProb, LogApprox float64
	// Path is the index of the path that it is from.
	Path int

	proposal int // its number among those of the path
}

// Position stores draw i in q. Positions are made on demand, since all of them may not fit in memory.
func (a *Approximation) Position(q []float64, i int) { a.place(q, a.Draws[i]) }

// The streams of random numbers of approximations.
const (
	proposalStream = -50 - iota
	elboStream
	resampleStream
)

// proposalNoise fills noise with the standard normals of a path's nth proposal.
func proposalNoise(noise []float64, seed uint64, path, n int) {
	var rng random
	variate.Reseed(&rng.PCG, seed, proposalStream, path, n)
	rng.normals(noise)
}

// standardLogDensity is that of a standard normal vector.
func standardLogDensity(noise []float64) float64 {
	const log2Pi = 1.8378770664093453
	return -(vec.Dot(noise, noise) + float64(log2Pi*float64(len(noise)))) / 2
}

// weigh sets ParetoK and Rejected from the draws, and returns their smoothed importance weights.
func (a *Approximation) weigh() ([]float64, error) {
	logRatio := func(i int) float64 { return a.Draws[i].LogProb - a.Draws[i].LogApprox }
	var order []int
	for i := range a.Draws {
		if !notFinite(logRatio(i)) {
			order = append(order, i)
		}
	}
	a.Rejected = len(a.Draws) - len(order)
	if len(order) == 0 {
		return nil, errors.New("the density rejects every draw of its approximation; if a parameter lacks a bound, declare it")
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(logRatio(j), logRatio(i)) })
	logWeights := make([]float64, len(order))
	for rank, i := range order {
		logWeights[rank] = logRatio(i) - logRatio(order[0])
	}
	// Ratios that hardly differ have no tail, whatever shape their rounding errors suggest.
	const alike, fewest = 1e-2, 25
	if len(order) < fewest || logWeights[len(order)/2] < -alike {
		a.ParetoK = pareto.Smooth(logWeights, 1)
	}
	weights := make([]float64, len(a.Draws))
	for rank, i := range order {
		weights[i] = math.Exp(logWeights[rank])
	}
	return weights, nil
}
