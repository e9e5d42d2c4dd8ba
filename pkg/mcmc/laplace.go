package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// MostLaplaceDim bounds the dimension for [Laplace], whose Hessian then takes 800 MB.
const MostLaplaceDim = 10_000

// leastProposals is how many draws it takes to estimate a Pareto k.
const leastProposals = 1000

var errNoPeak = errors.New("the density is not peaked at its mode in every direction, so it has no Laplace approximation; " +
	"give every parameter a proper prior, or use pathfinder or the default sampler")

// Laplace returns n draws from the normal density that has the curvature of d at its mode. They are not reweighted.
func Laplace(ctx context.Context, d Density, mode []float64, seed uint64, n int) (*Approximation, error) {
	if d.Dim() > MostLaplaceDim {
		return nil, fmt.Errorf("a Laplace approximation takes at most %d dimensions, and this density has %d; use pathfinder", MostLaplaceDim, d.Dim())
	}
	s := slope{newTerrain(d), ctx}
	factor, peaked := s.precisionFactor(mode)
	if err := s.err(); err != nil {
		return nil, err
	} else if !peaked {
		return nil, errNoPeak
	}
	logVolume := 0.0
	for i := range mode {
		logVolume -= vec.Log(factor.At(i, i))
	}
	propose := func(q []float64, proposal int) (logApprox float64) {
		proposalNoise(q, seed, 0, proposal)
		logApprox = standardLogDensity(q) - logVolume
		vec.SolveLowerTVec(factor, q)
		vec.Add(q, q, mode)
		return logApprox
	}
	a, q := &Approximation{place: func(q []float64, draw ApproximateDraw) { propose(q, draw.proposal) }}, make([]float64, len(mode))
	for i := 0; i < max(n, leastProposals) && ctx.Err() == nil; i++ {
		logApprox := propose(q, i)
		a.Draws = append(a.Draws, ApproximateDraw{LogProb: s.height(nil, q), LogApprox: logApprox, proposal: i})
	}
	if err := s.err(); err != nil {
		return nil, err
	}
	_, err := a.weigh()
	a.Draws = a.Draws[:n]
	return a, err
}

// precisionFactor returns the Cholesky factor of the negative Hessian at a mode, by central differences
// of the gradient over a small part of each coordinate's width.
func (s slope) precisionFactor(mode []float64) (_ vec.Matrix, peaked bool) {
	const firstTry, share = 1e-6, 1e-3
	dim := len(mode)
	hessian, moved, ahead := vec.NewMatrix(dim, dim), slices.Clone(mode), make([]float64, dim)
	difference := func(j int, step float64) bool {
		column := hessian.Col(j)
		high, low := mode[j]+step, mode[j]-step
		moved[j] = high
		inside := !notFinite(s.height(ahead, moved))
		moved[j] = low
		inside = inside && !notFinite(s.height(column, moved))
		moved[j] = mode[j]
		vec.Sub(column, column, ahead)
		vec.DivScalar(column, column, high-low)
		return inside && column[j] > 0
	}
	for j, x := range mode {
		if !difference(j, firstTry*max(1, math.Abs(x))) || !difference(j, share/math.Sqrt(hessian.At(j, j))) {
			return hessian, false
		}
	}
	diagonal := make([]float64, dim)
	for j := range dim {
		diagonal[j] = hessian.At(j, j)
		for i := j + 1; i < dim; i++ {
			hessian.Set(i, j, (hessian.At(i, j)+hessian.At(j, i))/2)
		}
	}
	if !vec.Cholesky(hessian) {
		return hessian, false
	}
	// Along a ridge that is level, all that remains of the curvature is the error of the differences.
	const level = 1e-11
	for j, curvature := range diagonal {
		if hessian.At(j, j)*hessian.At(j, j) < level*curvature {
			return hessian, false
		}
	}
	return hessian, true
}
