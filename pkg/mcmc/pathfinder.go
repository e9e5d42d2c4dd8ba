package mcmc

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/lbfgs"
	"github.com/bayesq/bayesq/internal/base/variate"
	"github.com/bayesq/bayesq/internal/vec"
)

// A Path is what one run of Pathfinder found: a normal density, and proposals from it. It survives gob.
type Path struct {
	// The normal density has the covariance A A', where A = diag(Scale) (I + Basis diag(Stretch - 1) Basis').
	Mean, Scale, Basis, Stretch []float64
	// ELBO is the mean log ratio of the density to the normal one: a lower bound on the log of its integral.
	ELBO float64
	// LogProbs are the log densities at the proposals, which follow from Seed and Stream.
	LogProbs    []float64
	Seed        uint64
	Stream      int
	Steps       int
	Evaluations int64
}

// FindPath is single-path Pathfinder (Zhang, Carpenter, Gelman and Vehtari 2022). It climbs from where a
// chain with these Options would start, fits a normal density at each step from the curvature that L-BFGS
// has seen, keeps the one with the highest ELBO, and makes so many proposals from it.
func FindPath(ctx context.Context, d Density, opts Options, climb ClimbOptions, proposals int) (*Path, error) {
	const defaultSteps, defaultHistory, tolerance = 1000, 6, 1e-8
	c, err := startClimb(d, opts)
	if err != nil {
		return nil, err
	}
	s, ones := slope{newTerrain(d), ctx}, slices.Repeat([]float64{1}, d.Dim())
	memory := curvature{history: min(cmp.Or(climb.History, defaultHistory), lbfgs.MostMemory), diagonal: slices.Clone(ones)}
	path := &Path{Seed: opts.Seed, Stream: opts.Chain, ELBO: math.Inf(-1)}
	fewestRejected := elboDraws
	visit := func(q, grad []float64, _ float64) {
		memory.add(q, grad)
		mean, shape, ok := memory.normal()
		if !ok {
			return
		}
		elbo, rejected := s.elbo(mean, shape, opts)
		if rejected < fewestRejected || rejected == fewestRejected && elbo > path.ELBO {
			path.Mean, path.Scale, path.Basis, path.Stretch = mean, shape.Scale, shape.Basis, shape.Stretch
			path.ELBO, fewestRejected = elbo, rejected
		}
	}
	if !(vec.Dot(c.at.grad, c.at.grad) > tolerance) {
		// From the very top there would be no climb, and so no curvature.
		c.rng.normals(c.noise)
		vec.Axpy(c.at.q, 0.1, c.noise)
		s.height(c.at.grad, c.at.q)
	}
	visit(c.at.q, c.at.grad, 0)
	problem := lbfgs.Problem{Eval: s.height, Scale: ones, Tolerance: tolerance, MaxSteps: cmp.Or(climb.MaxSteps, defaultSteps), Visit: visit, Memory: max(memory.history, 10)}
	problem.Maximize(c.at.q)
	if err := s.err(); err != nil {
		return nil, err
	} else if fewestRejected == elboDraws {
		return nil, errors.New("no normal density along the climb gave a draw that the density accepts")
	}
	propose, q := path.proposer(), make([]float64, d.Dim())
	for i := range proposals {
		propose(q, i)
		path.LogProbs = append(path.LogProbs, s.height(nil, q))
	}
	path.Steps, path.Evaluations = memory.seen-1, c.evaluations+s.evaluations
	return path, s.err()
}

const elboDraws = 25

// elbo estimates the ELBO of a normal density from the draws that the density does not reject. Every
// step of a path uses the same noise, so that luck does not choose among them.
func (s slope) elbo(mean []float64, shape metric, opts Options) (elbo float64, rejected int) {
	var rng random
	variate.Reseed(&rng.PCG, opts.Seed, elboStream, opts.Chain)
	noise, q := make([]float64, len(mean)), make([]float64, len(mean))
	for i := range elboDraws {
		// Draws come in opposite pairs, whose errors from a wrong mean cancel.
		if i%2 == 0 {
			rng.normals(noise)
		}
		vec.MulScalar(noise, noise, -1)
		shape.push(q, mean, noise)
		if logProb := s.height(nil, q); notFinite(logProb) {
			rejected++
		} else {
			elbo += logProb - standardLogDensity(noise)
		}
	}
	return elbo/float64(elboDraws-rejected) + shape.logVolume(), rejected
}

// curvature is what a climb has seen of the inverse Hessian: a diagonal, and the latest steps with the
// fall of the gradient over each.
type curvature struct {
	history, seen int
	q, grad       []float64 // of the latest point
	diagonal      []float64
	steps, falls  [][]float64
}

// add takes the next point, and updates the diagonal as Gilbert and Lemaréchal (1989, equation 4.9) do.
func (c *curvature) add(q, grad []float64) {
	step, fall := c.q, c.grad
	c.q, c.grad = slices.Clone(q), slices.Clone(grad)
	c.seen++
	if c.seen == 1 {
		return
	}
	vec.Sub(step, q, step)
	vec.Sub(fall, fall, grad)
	const sharpest = 1e24
	along := vec.Dot(step, fall)
	if !(along*sharpest > vec.Dot(fall, fall)) {
		return
	}
	var fallSquare, stepSquare float64
	for i, alpha := range c.diagonal {
		fallSquare += float64(fall[i] * fall[i] * alpha)
		stepSquare += float64(step[i] * step[i] / alpha)
	}
	for i, alpha := range c.diagonal {
		unexplored := max(0, 1-step[i]*step[i]/alpha/stepSquare)
		c.diagonal[i] = along / (float64(fallSquare/alpha*unexplored) + float64(fall[i]*fall[i]))
	}
	c.steps, c.falls = append(c.steps, step), append(c.falls, fall)
	if len(c.steps) > c.history {
		c.steps, c.falls = c.steps[1:], c.falls[1:]
	}
}

// normal returns the normal density that touches the latest point, with the BFGS estimate of the covariance.
// After scaling by the diagonal, that differs from the identity only in the span of the steps and falls.
func (c *curvature) normal() (mean []float64, shape metric, ok bool) {
	dim, pairs := len(c.q), len(c.steps)
	scale, scaled := make([]float64, dim), vec.NewMatrix(dim, 2*pairs)
	vec.SqrtTo(scale, c.diagonal)
	for k := range pairs {
		vec.Div(scaled.Col(2*k), c.steps[k], scale)
		vec.Mul(scaled.Col(2*k+1), c.falls[k], scale)
	}
	var axes []direction
	if pairs > 0 {
		span := orthonormalise(vec.AsMatrix(dim, 2*pairs, slices.Clone(scaled.Data)))
		if axes, ok = covarianceAxes(bfgs(product(span, true, scaled))); !ok {
			return nil, shape, false
		}
		for k, axis := range axes {
			axes[k].vector = make([]float64, dim)
			vec.MatVec(axes[k].vector, span.Data, axis.vector)
		}
	}
	shape, mean = correctedMetric(scale, axes), make([]float64, dim)
	whitened := make([]float64, dim)
	shape.pull(whitened, c.grad)
	shape.push(mean, c.q, whitened)
	return mean, shape, !slices.ContainsFunc(mean, notFinite)
}

// bfgs returns the identity after the updates H = (I - r s y') H (I - r y s') + r s s', where r = 1 / s'y.
// The columns of pairs are each step s and then its fall y.
func bfgs(pairs vec.Matrix) vec.Matrix {
	n := pairs.Rows
	h, hy := vec.NewMatrix(n, n), make([]float64, n)
	for i := range n {
		h.Set(i, i, 1)
	}
	for k := 0; k < pairs.Cols; k += 2 {
		s, y := pairs.Col(k), pairs.Col(k+1)
		vec.MatVec(hy, h.Data, y)
		r := 1 / vec.Dot(s, y)
		both := r * (1 + float64(r*vec.Dot(y, hy)))
		for j := range n {
			vec.Axpy(h.Col(j), float64(both*s[j])-float64(r*hy[j]), s)
			vec.Axpy(h.Col(j), -r*s[j], hy)
		}
	}
	return h
}

// proposer returns a function that stores the path's nth proposal in q.
func (p *Path) proposer() func(q []float64, n int) {
	shape, noise := newMetric(p.Scale, p.Basis, p.Stretch), make([]float64, len(p.Mean))
	return func(q []float64, n int) {
		proposalNoise(noise, p.Seed, p.Stream, n)
		shape.push(q, p.Mean, noise)
	}
}

// logDensity returns the log of the path's normal density.
func (p *Path) logDensity() func(q []float64) float64 {
	shrink, noise := make([]float64, len(p.Stretch)), make([]float64, len(p.Mean))
	vec.ScalarDiv(shrink, 1, p.Stretch)
	inverse := newMetric(p.Scale, p.Basis, shrink)
	logVolume := (&metric{Scale: p.Scale, Stretch: p.Stretch}).logVolume()
	return func(q []float64) float64 {
		vec.Sub(noise, q, p.Mean)
		vec.Div(noise, noise, p.Scale)
		if len(shrink) > 0 {
			inverse.stretch(noise)
		}
		return standardLogDensity(noise) - logVolume
	}
}

// MixPaths is multi-path Pathfinder. It draws n times, with replacement, from the proposals of some paths,
// by their Pareto-smoothed importance weights; at n = 0 it returns all of them as they are. The weights are
// against the mixture of the paths, so that a mode does not gain by the number of paths that found it.
func MixPaths(ctx context.Context, paths []*Path, n int) (*Approximation, error) {
	var proposers []func([]float64, int)
	var densities []func([]float64) float64
	for _, p := range paths {
		proposers, densities = append(proposers, p.proposer()), append(densities, p.logDensity())
	}
	a := &Approximation{place: func(q []float64, draw ApproximateDraw) { proposers[draw.Path](q, draw.proposal) }}
	for k, p := range paths {
		q := make([]float64, len(p.Mean))
		for i, logProb := range p.LogProbs {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			proposers[k](q, i)
			sum := densities[0](q)
			for _, density := range densities[1:] {
				sum, _, _ = vec.LogSumExp(sum, density(q))
			}
			a.Draws = append(a.Draws, ApproximateDraw{logProb, sum - vec.Log(float64(len(paths))), k, i})
		}
	}
	weights, err := a.weigh()
	if err != nil || n == 0 {
		return a, err
	}
	for i := 1; i < len(weights); i++ {
		weights[i] += weights[i-1]
	}
	var rng random
	variate.Reseed(&rng.PCG, paths[0].Seed, resampleStream)
	chosen := make([]ApproximateDraw, n)
	for i := range chosen {
		at, _ := slices.BinarySearch(weights, (1-rng.uniform())*weights[len(weights)-1])
		chosen[i] = a.Draws[at]
	}
	a.Draws = chosen
	return a, nil
}
