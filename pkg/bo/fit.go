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

// Every step of a coarse parameter is a long one, so a few trials cannot tell a short lengthscale from a long one. A loose prior
// then lets the fit write a parameter off, or take its values for unrelated, and either way the process stops generalising.
// So in a space whose parameters are mostly coarse, their prior is tight.
const (
	// A parameter of up to fewValues is coarse, as is any unordered choice. The prior of its log lengthscale has the deviation coarseSD.
	fewValues, coarseSD = 9, 0.4
	// choiceStretch adds to the log lengthscale of an unordered choice, whose values are all a whole side of the cube apart.
	// With it, the effects of several choices mostly add up.
	choiceStretch = 1.2
	// Such long lengthscales leave any two points correlated by about 0.7, so values of variance 1 need an amplitude of
	// 1/(1 - 0.7). Where most parameters are unordered choices, its logarithm has a prior around that.
	choiceAmplitude, choiceAmplitudeSD = 1.2, 0.5
)

func (p Param) coarse() bool { return p.categorical() || p.count() <= fewValues }

// mostly reports whether more than half of the parameters are of a kind.
func (s Space) mostly(isOfKind func(Param) bool) bool {
	return 2*len(slices.DeleteFunc(slices.Clone(s), isOfKind)) < len(s)
}

// priors returns the prior of each hyperparameter, for values of variance 1 in the unit cube.
func priors(space Space, unitLosses []float64) []prior {
	params := len(space)
	// Distances in the cube grow with the root of its dimension, and lengthscales follow them.
	length := prior{mean: math.Log(0.4 * math.Sqrt(float64(params))), sd: 1, low: math.Log(0.01), high: math.Log(100)}
	all := slices.Repeat([]prior{length}, params+extraHypers)
	mostlyCoarse := space.mostly(Param.coarse)
	for j, p := range space {
		if !mostlyCoarse || !p.coarse() {
			continue
		}
		all[j].sd = coarseSD
		if p.categorical() {
			all[j].mean += choiceStretch
		}
	}
	extras := all[params:]
	extras[atAmplitude] = prior{mean: 0, sd: 1, low: math.Log(0.01), high: math.Log(100)}
	if space.mostly(Param.categorical) {
		extras[atAmplitude].mean, extras[atAmplitude].sd = choiceAmplitude, choiceAmplitudeSD
	}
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
		embedding: e, features: e.matrix(points), losses: unitLosses, priors: priors(e.space, unitLosses),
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

// The noise's logarithm at the two starts of a climb from scratch. The density often has a peak near each:
// one for values that are exact, and one for noise about a smoother function.
const exactStart, noisyStart = -7, -2

// problem returns the search for a peak of the density, and the prior's mean.
func (ev *evidence) problem() (climb lbfgs.Problem, mean hyper) {
	climb = lbfgs.Problem{Eval: ev.logDensity, Tolerance: 0.02, MaxSteps: 60}
	for _, p := range ev.priors {
		mean = append(mean, p.mean)
		climb.Low, climb.High = append(climb.Low, p.low), append(climb.High, p.high)
		climb.Scale = append(climb.Scale, math.Sqrt(p.sd))
	}
	return climb, mean
}

// mode returns the likeliest hyperparameters. It climbs from the previous fit, and from the prior's mean
// with each of the given noises. If there is no previous fit, it climbs from the usual starts too.
func (ev *evidence) mode(previous hyper, noises ...float64) hyper {
	climb, mean := ev.problem()
	best, bestValue := slices.Clone(previous), math.Inf(-1)
	if len(previous) == len(mean) {
		bestValue, _ = climb.Maximize(best)
	}
	if !isFinite(bestValue) {
		best, bestValue = mean, math.Inf(-1)
		noises = slices.Compact(slices.Sorted(slices.Values(slices.Concat(noises, ev.embedding.space.usualStarts()))))
	}
	for _, noise := range noises {
		fresh := slices.Clone(mean)
		fresh.extras()[atNoise] = noise
		if value, _ := climb.Maximize(fresh); value > bestValue {
			best, bestValue = fresh, value
		}
	}
	return best
}

var bothStarts = []float64{exactStart, noisyStart}

// usualStarts returns the starts for a proposal. Where a parameter is continuous, trials that nearly coincide show any noise
// from the exact start, and the noisy one would only pass a function's ripples off as noise.
func (s Space) usualStarts() []float64 {
	if slices.ContainsFunc(s, Param.continuous) {
		return []float64{exactStart}
	}
	return bothStarts
}

// overNoise returns the likeliest hyperparameters at each of a range of noises, with the posterior probability of each.
// It goes out from the mode in both directions, for as long as that matters.
func (ev *evidence) overNoise(mode hyper) (hypers []hyper, weights []float64) {
	const negligible = 7 // below the mode's log density
	climb, _ := ev.problem()
	at := len(mode) - extraHypers + atNoise
	low, high := climb.Low[at], climb.High[at]
	top := ev.logDensity(make([]float64, len(mode)), mode)
	// The logarithm of a variance that n values give has a standard deviation of at least √(2/n).
	near := 1.5 * math.Sqrt(2/float64(len(ev.losses)))
	hypers, weights = []hyper{mode}, []float64{near}
	for _, direction := range []float64{1, -1} {
		h, step := mode, near
		for {
			h = slices.Clone(h)
			h[at] += direction * step
			if h[at] < low || h[at] > high {
				break
			}
			climb.Low[at], climb.High[at] = h[at], h[at]
			value, _ := climb.Maximize(h)
			if !(value > top-negligible) {
				break
			}
			step = min(1.3*step, 1.5)
			hypers, weights = append(hypers, h), append(weights, step*math.Exp(min(value-top, negligible)))
		}
	}
	vec.DivScalar(weights, weights, vec.Sum(weights))
	return hypers, weights
}
