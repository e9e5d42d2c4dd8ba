package bo

import (
	"math"

	"github.com/bayesq/bayesq/internal/vec"
)

const (
	// minVariance keeps a predicted variance above the rounding error of its subtraction.
	minVariance = 1e-12
	// unknownNoise is the share of the noise that a trial with no value is given. With all of it,
	// a noisy study would send every free slot to one spot.
	unknownNoise = 1e-3
)

// A kernel is the Matérn-5/2 covariance, with a lengthscale per parameter:
//
//	k = amplitude (1 + s + s²/3) exp(-s),  s = √5 r,  r² = Σ (difference of a feature / its lengthscale)²
type kernel struct {
	amplitude float64
	// stretch is √5 over the lengthscale of each feature, so that s is the distance between stretched features.
	stretch []float64
}

// sites are points as a kernel sees them.
type sites struct {
	x     vec.Matrix // stretched features, a row per point
	norms []float64  // the squared length of each row
}

func newSites(points, features int) sites {
	return sites{x: vec.NewMatrix(points, features), norms: make([]float64, points)}
}

// place fills dst from a matrix of features.
func (k kernel) place(dst sites, features vec.Matrix) {
	clear(dst.norms)
	for f, stretch := range k.stretch {
		col := dst.x.Col(f)
		vec.MulScalar(col, features.Col(f), stretch)
		vec.AddProduct(dst.norms, col, col)
	}
}

// squaredDistances sets dst[i, j] to s² between point i of a and point j of b.
func squaredDistances(dst vec.Matrix, a, b sites) {
	for j, norm := range b.norms {
		vec.AddScalar(dst.Col(j), a.norms, norm)
	}
	vec.Gemm(dst, -2, a.x, false, b.x, true)
}

// apply turns squared distances into covariances, in place. It sets slope to -2 dk/d(s²), and
// overwrites work; all three have one length.
func (k kernel) apply(cov, slope, work []float64) {
	for i, squared := range cov {
		if squared < 0 { // by rounding
			cov[i] = 0
		}
	}
	vec.SqrtTo(slope, cov)
	vec.ScalarSub(work, math.Log(k.amplitude/3), slope)
	vec.ExpTo(work, work)
	vec.AddScalar(slope, slope, 1)
	vec.Axpy(cov, 3, slope)
	vec.Mul(cov, cov, work)
	vec.Mul(slope, slope, work)
}

// A gp is a Gaussian process conditioned on values at points of the unit cube.
// It holds buffers, so one goroutine may use it at a time.
type gp struct {
	kernel
	embedding *embedding
	sites     sites
	mean      float64    // the constant prior mean
	factor    vec.Matrix // L, where LL' = K + noise I
	weights   []float64  // (K + noise I)⁻¹ (y - mean)
	// fitted is the posterior mean at each of the points.
	fitted []float64

	query, cov, slope, work []float64
}

// newGP conditions on values at the first len(values) points. The points after those are trials whose
// value is not known: they keep the mean as it is, and remove the uncertainty around them.
func newGP(e *embedding, h hyper, points [][]float64, values []float64) *gp {
	n := len(points)
	g := &gp{
		kernel: h.kernel(e), embedding: e, sites: newSites(n, len(e.owner)), factor: vec.NewMatrix(n, n),
		weights: make([]float64, n), fitted: make([]float64, n),
		query: make([]float64, len(e.owner)), cov: make([]float64, n), slope: make([]float64, n), work: make([]float64, n),
	}
	g.place(g.sites, e.matrix(points))
	// Rounding can make K indefinite when points nearly coincide; more noise always mends that.
	noise := h.noise()
	for !g.factorize(len(values), noise) {
		noise *= 10
	}

	known := len(values)
	g.mean = solveWithMean(g.weights[:known], g.work[:known], g.factor.Slice(0, 0, known, known), values)
	copy(g.fitted, values)
	vec.Axpy(g.fitted[:known], -noise, g.weights[:known])
	for i := known; i < n; i++ {
		g.covariances(points[i])
		g.fitted[i] = g.mean + vec.Dot(g.cov, g.weights)
	}
	return g
}

func (g *gp) factorize(known int, noise float64) bool {
	squaredDistances(g.factor, g.sites, g.sites)
	for j := range g.factor.Cols {
		lower := g.factor.Col(j)[j:]
		g.apply(lower, g.slope[j:], g.work[j:])
		if j < known {
			lower[0] = g.amplitude + noise
		} else {
			lower[0] = g.amplitude + noise*unknownNoise
		}
	}
	return vec.Cholesky(g.factor)
}

// solveWithMean returns the likeliest constant mean of the values under the covariance LL',
// and sets weights to (LL')⁻¹ (values - mean).
func solveWithMean(weights, work []float64, factor vec.Matrix, values []float64) float64 {
	for i := range work {
		work[i] = 1
	}
	copy(weights, values)
	vec.SolveLowerVec(factor, work)
	vec.SolveLowerVec(factor, weights)
	mean := vec.Dot(work, weights) / vec.Dot(work, work)
	vec.Axpy(weights, -mean, work)
	vec.SolveLowerTVec(factor, weights)
	return mean
}

// covariances fills g.query, g.cov and g.slope for the point u.
func (g *gp) covariances(u []float64) {
	g.embedding.features(g.query, u)
	vec.Mul(g.query, g.query, g.stretch)
	vec.AddScalar(g.cov, g.sites.norms, vec.Dot(g.query, g.query))
	for f, q := range g.query {
		vec.Axpy(g.cov, -2*q, g.sites.x.Col(f))
	}
	g.apply(g.cov, g.slope, g.work)
}

// A belief is the normal distribution of the noise-free function at a point.
type belief struct{ mean, sd float64 }

// A score rates a belief, and gives its partial derivatives.
type score func(b belief) (value, byMean, bySD float64)

// belief returns the posterior given a point's covariances k, which it replaces by L⁻¹k.
func (g *gp) belief(cov []float64) belief {
	mean := g.mean + vec.Dot(cov, g.weights)
	vec.SolveLowerVec(g.factor, cov)
	return belief{mean, g.deviation(cov)}
}

func (g *gp) deviation(whitened []float64) float64 {
	return math.Sqrt(max(g.amplitude-vec.Dot(whitened, whitened), minVariance))
}

// at returns the posterior at u.
func (g *gp) at(u []float64) belief {
	g.covariances(u)
	return g.belief(g.cov)
}

// addGradient adds to grad the derivative, by each coordinate, of a function of the belief b that at has just returned.
// It adds nothing for unordered choices and inactive parameters.
func (g *gp) addGradient(grad []float64, b belief, byMean, bySD float64) {
	// d mean = weights' dk and d sd = -(K⁻¹k)' dk / sd, where dk = slope (site - query) d query.
	pull := g.cov
	vec.SolveLowerTVec(g.factor, pull)
	vec.MulScalar(pull, pull, -bySD/b.sd)
	vec.Axpy(pull, byMean, g.weights)
	vec.Mul(pull, pull, g.slope)
	total := vec.Sum(pull)
	for j, f := range g.embedding.first {
		if g.embedding.active[j] && !g.embedding.space[j].categorical() {
			grad[j] += g.stretch[f] * (vec.Dot(pull, g.sites.x.Col(f)) - total*g.query[f])
		}
	}
}

// rate returns the score of the posterior at u. Unless grad is nil, it sets it to the derivative by each coordinate of u.
func (g *gp) rate(grad, u []float64, score score) float64 {
	b := g.at(u)
	value, byMean, bySD := score(b)
	if grad != nil {
		clear(grad)
		g.addGradient(grad, b, byMean, bySD)
	}
	return value
}

// predict returns the posterior at each row of a matrix of features.
func (g *gp) predict(features vec.Matrix) []belief {
	queries := newSites(features.Rows, features.Cols)
	g.place(queries, features)
	cov := vec.NewMatrix(len(g.weights), features.Rows)
	squaredDistances(cov, g.sites, queries)
	beliefs := make([]belief, features.Rows)
	for j := range beliefs {
		g.apply(cov.Col(j), g.slope, g.work)
		beliefs[j].mean = g.mean + vec.Dot(cov.Col(j), g.weights)
	}
	vec.SolveLower(g.factor, cov)
	for j := range beliefs {
		beliefs[j].sd = g.deviation(cov.Col(j))
	}
	return beliefs
}

// lengthscales returns the kernel's lengthscale for each parameter.
func (k kernel) lengthscales(e *embedding) []float64 {
	lengths := make([]float64, len(e.first))
	for j, f := range e.first {
		lengths[j] = math.Sqrt(5) / k.stretch[f]
	}
	return lengths
}
