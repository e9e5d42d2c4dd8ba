package bo

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/lbfgs"
	"github.com/bayesq/bayesq/internal/vec"
)

// hyper holds a process's hyperparameters: the log lengthscale of each parameter, then the log
// amplitude, the log noise variance and the bend of the warp.
type hyper []float64

// The places of the hyperparameters that follow the lengthscales.
const (
	atAmplitude = iota
	atNoise
	atBend
	extraHypers
)

func (h hyper) lengths() []float64 { return h[:len(h)-extraHypers] }
func (h hyper) extras() []float64  { return h[len(h)-extraHypers:] }
func (h hyper) noise() float64     { return math.Exp(h.extras()[atNoise]) }
func (h hyper) bend() float64      { return h.extras()[atBend] }

func (h hyper) kernel(e *embedding) kernel {
	k := kernel{amplitude: math.Exp(h.extras()[atAmplitude]), stretch: make([]float64, len(e.owner))}
	for f, j := range e.owner {
		k.stretch[f] = math.Sqrt(5) * math.Exp(-h[j])
	}
	return k
}

// A prior is a normal distribution of one hyperparameter, cut off at two bounds.
type prior struct{ mean, sd, low, high float64 }

// priors returns the prior of each hyperparameter, for values of variance 1 in the unit cube.
func priors(params int, unitLosses []float64) []prior {
	// Distances in the cube grow with the root of its dimension, and lengthscales follow them.
	length := prior{mean: math.Log(0.4 * math.Sqrt(float64(params))), sd: 1, low: math.Log(0.01), high: math.Log(100)}
	all := slices.Repeat([]prior{length}, params+extraHypers)
	extras := all[params:]
	extras[atAmplitude] = prior{mean: 0, sd: 1, low: math.Log(0.01), high: math.Log(100)}
	extras[atNoise] = prior{mean: -7, sd: 4, low: math.Log(1e-7), high: math.Log(2)}
	extras[atBend] = prior{mean: 0, sd: 3}
	extras[atBend].low, extras[atBend].high = bendLimits(unitLosses)
	return all
}

// evidence is the posterior density of the hyperparameters, given unit losses at points.
type evidence struct {
	embedding *embedding
	features  vec.Matrix
	losses    []float64
	priors    []prior

	sites                  sites
	factor, slope, inverse vec.Matrix
	product                vec.Matrix
	z, weights, work       []float64
}

func newEvidence(e *embedding, points [][]float64, unitLosses []float64) *evidence {
	n := len(points)
	return &evidence{
		embedding: e, features: e.matrix(points), losses: unitLosses, priors: priors(len(e.space), unitLosses),
		sites:  newSites(n, len(e.owner)),
		factor: vec.NewMatrix(n, n), slope: vec.NewMatrix(n, n), inverse: vec.NewMatrix(n, n),
		product: vec.NewMatrix(n, len(e.owner)),
		z:       make([]float64, n), weights: make([]float64, n), work: make([]float64, n),
	}
}

// logDensity returns the log marginal likelihood plus the log prior, up to a constant, and fills grad.
func (ev *evidence) logDensity(grad, at []float64) float64 {
	h, n := hyper(at), len(ev.losses)
	k := h.kernel(ev.embedding)
	k.place(ev.sites, ev.features)
	squaredDistances(ev.factor, ev.sites, ev.sites)
	k.apply(ev.factor.Data, ev.slope.Data, ev.inverse.Data)
	diagonal := k.amplitude + h.noise()
	for i := range n {
		ev.factor.Set(i, i, diagonal)
	}
	if !vec.Cholesky(ev.factor) {
		return math.Inf(-1)
	}

	w := newWarp(ev.z, ev.losses, h.bend())
	solveWithMean(ev.weights, ev.work, ev.factor, ev.z)
	misfit := vec.Dot(ev.weights, ev.z) // the weights sum to 0, so the mean drops out
	value, byBend := w.logJacobian(ev.z, ev.losses, ev.weights)
	for i := range n {
		ev.work[i] = ev.factor.At(i, i)
	}
	vec.LogTo(ev.work, ev.work)
	value -= misfit/2 + vec.Sum(ev.work)

	ev.kernelGradient(grad, h.noise(), misfit)
	hyper(grad).extras()[atBend] = byBend
	for i, p := range ev.priors {
		d := (h[i] - p.mean) / p.sd
		value -= d * d / 2
		grad[i] -= d / p.sd
	}
	return value
}

// kernelGradient sets the derivatives of the log likelihood by the kernel's hyperparameters.
// Each is tr(W dK)/2, with W = weights weights' - K⁻¹.
func (ev *evidence) kernelGradient(grad hyper, noise, misfit float64) {
	vec.CholeskyInverse(ev.inverse, ev.factor)
	trace := 0.0
	for j, weight := range ev.weights {
		col := ev.inverse.Col(j) // becomes -W∘slope
		vec.Axpy(col, -weight, ev.weights)
		trace -= col[j]
		col[j] = 0
		vec.Mul(col, col, ev.slope.Col(j))
		ev.work[j] = vec.Sum(col)
	}
	clear(grad)
	grad.extras()[atNoise] = noise * trace / 2
	grad.extras()[atAmplitude] = (misfit - float64(len(ev.weights)) - noise*trace) / 2

	// For a symmetric M, Σ M[i,j] (x[i] - x[j])² / 2 = x'(rowSums∘x - Mx).
	clear(ev.product.Data)
	vec.Gemm(ev.product, -1, ev.inverse, false, ev.sites.x, false)
	for f, j := range ev.embedding.owner {
		x, col := ev.sites.x.Col(f), ev.product.Col(f)
		vec.AddProduct(col, ev.work, x)
		grad[j] -= vec.Dot(x, col)
	}
}

// mode returns the likeliest hyperparameters. It climbs from the previous fit if there is one, and also
// from the prior's mean when told to look afresh, since the density can have several peaks.
func (ev *evidence) mode(previous hyper, afresh bool) hyper {
	climb := lbfgs.Problem{Eval: ev.logDensity, Tolerance: 0.02, MaxSteps: 60}
	var fresh hyper
	for _, p := range ev.priors {
		fresh = append(fresh, p.mean)
		climb.Low, climb.High = append(climb.Low, p.low), append(climb.High, p.high)
		climb.Scale = append(climb.Scale, math.Sqrt(p.sd))
	}
	best, bestValue := slices.Clone(previous), math.Inf(-1)
	if len(previous) == len(fresh) {
		bestValue, _ = climb.Maximize(best)
	}
	if afresh || !isFinite(bestValue) {
		if value, _ := climb.Maximize(fresh); value > bestValue || !isFinite(bestValue) {
			return fresh
		}
	}
	return best
}
