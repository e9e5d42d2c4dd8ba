package eval

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/algebra"
	"github.com/bayesq/bayesq/internal/vec"
)

// A link is the function of an outcome that a family gives a location and a scale.
type link int

const (
	identityLink link = iota
	logLink
	logitLink
)

// A priorFamily is a distribution of one number, as the prior of an effect. Its location and scale need
// only be about right: they choose coordinates, and the density stays what it is.
type priorFamily struct {
	link link
	// location is which of the arguments that follow the outcome is one, or -1.
	location int
	// place is given the arguments that follow the outcome.
	place func(a []graph.Vec) (location, scale graph.Vec)
}

func locatedAt(link link, i int) *priorFamily {
	return &priorFamily{link, i, func(a []graph.Vec) (location, scale graph.Vec) { return a[i], a[i+1] }}
}

// gammaSpread is about the variance of the logarithm of a gamma variate, which is the trigamma of its shape.
func gammaSpread(shape graph.Vec) graph.Vec { return shape.Shift(1).Div(shape.Square()) }

var shapeThenScale = &priorFamily{logLink, -1, func(a []graph.Vec) (location, scale graph.Vec) { return a[1].Log(), a[0].Inv() }}

var priorFamilies = map[string]*priorFamily{
	"normal_lpdf":                  locatedAt(identityLink, 0),
	"student_t_lpdf":               locatedAt(identityLink, 1),
	"cauchy_lpdf":                  locatedAt(identityLink, 0),
	"double_exponential_lpdf":      locatedAt(identityLink, 0),
	"skew_double_exponential_lpdf": locatedAt(identityLink, 0),
	"logistic_lpdf":                locatedAt(identityLink, 0),
	"gumbel_lpdf":                  locatedAt(identityLink, 0),
	"skew_normal_lpdf":             locatedAt(identityLink, 0),
	"exp_mod_normal_lpdf": {identityLink, 0, func(a []graph.Vec) (location, scale graph.Vec) {
		delay := a[2].Inv()
		return a[0].Add(delay), a[1].Square().Add(delay.Square()).Sqrt()
	}},
	"lognormal_lpdf":   locatedAt(logLink, 0),
	"weibull_lpdf":     shapeThenScale,
	"frechet_lpdf":     shapeThenScale,
	"loglogistic_lpdf": {logLink, -1, func(a []graph.Vec) (location, scale graph.Vec) { return a[0].Log(), a[1].Inv() }},
	"rayleigh_lpdf":    {logLink, -1, func(a []graph.Vec) (location, scale graph.Vec) { return a[0].Log(), a[0].Graph().Const(0.5) }},
	"exponential_lpdf": {logLink, -1, func(a []graph.Vec) (location, scale graph.Vec) { return a[0].Log().Neg(), a[0].Graph().Const(1) }},
	"gamma_lpdf": {logLink, -1, func(a []graph.Vec) (location, scale graph.Vec) {
		return a[0].Div(a[1]).Log(), gammaSpread(a[0]).Sqrt()
	}},
	"inv_gamma_lpdf": {logLink, -1, func(a []graph.Vec) (location, scale graph.Vec) {
		return a[1].Div(a[0]).Log(), gammaSpread(a[0]).Sqrt()
	}},
	"beta_lpdf": {logitLink, -1, func(a []graph.Vec) (location, scale graph.Vec) { return placeBeta(a[0], a[1]) }},
	"beta_proportion_lpdf": {logitLink, -1, func(a []graph.Vec) (location, scale graph.Vec) {
		return placeBeta(a[0].Mul(a[1]), a[0].From(1).Mul(a[1]))
	}},
}

// normalForms give the location and the scale of the densities that are normal under another name.
var normalForms = map[string]func(g *graph.Graph, a []library.Value) (location, scale graph.Vec){
	"std_normal_lpdf": func(g *graph.Graph, _ []library.Value) (location, scale graph.Vec) { return g.Const(0), g.Const(1) },
	"normal_id_glm_lpdf": func(_ *graph.Graph, a []library.Value) (location, scale graph.Vec) {
		return a[1].Add(a[0].MatVec(a[0].Rows(), a[2].Vec)), a[3].Vec
	},
}

// placeBeta uses that the odds of a beta variate are the ratio of two gamma variates.
func placeBeta(a, b graph.Vec) (location, scale graph.Vec) {
	return a.Div(b).Log(), gammaSpread(a).Add(gammaSpread(b)).Sqrt()
}

var asinh = graph.Unary(func(x float64) (y, dy float64) { return vec.Asinh(x), 1 / vec.Hypot(x, 1) })

// pastBound returns the mode of log(y - bound), and the variance that goes with the curvature there, if y is
// normal with this scale about a point that lies at a distance past the bound, and is cut off at the bound.
// The mode is at y - bound = scale × r, where r - 1/r = distance / scale.
func pastBound(distance, scale graph.Vec) (mode, variance graph.Vec) {
	logRatio := graph.Map(asinh, distance.Div(scale).Scale(0.5))
	return scale.Log().Add(logRatio), logRatio.Scale(-2).InvLogit()
}

// A vectorFamily is a distribution of vectors, which is taken as normal.
type vectorFamily struct {
	location  int // which argument it is; the matrix is the next
	factored  bool
	precision bool
}

var vectorFamilies = map[string]*vectorFamily{
	"multi_normal_lpdf":             {location: 1},
	"multi_normal_cholesky_lpdf":    {location: 1, factored: true},
	"multi_normal_prec_lpdf":        {location: 1, precision: true},
	"multi_student_t_lpdf":          {location: 2},
	"multi_student_t_cholesky_lpdf": {location: 2, factored: true},
}

// factor returns the lower Cholesky factor of the family's matrix.
func (f *vectorFamily) factor(matrix library.Value) library.Value {
	if f.factored {
		return matrix
	}
	return algebra.Cholesky(matrix)
}

// conditionals returns the mean and the standard deviation of each element of the vectors y, given the
// earlier elements of its vector; or the later ones, if l is the factor of a precision matrix.
func (f *vectorFamily) conditionals(y, mu graph.Vec, l library.Value) (location, scale graph.Vec) {
	g, size := y.Graph(), l.Rows()
	n := y.Len() / size
	across := func(v graph.Vec, k int) graph.Vec {
		return v.Gather(n, func(i int) int { return (i*size + k) % v.Len() })
	}
	location, scale = g.Zeros(y.Len()), g.Zeros(y.Len())
	// What the elements so far contribute to each of the rest, for one element after another.
	rest := g.Zeros(y.Len())
	for step := range size {
		k := step
		if f.precision {
			k = size - 1 - step
		}
		pivot, known := l.At(k*size+k), rest.Slice(0, n)
		var mean, sd, news, weights graph.Vec
		if f.precision {
			mean, sd, news = across(mu, k).Sub(known.Div(pivot)), pivot.Inv(), across(y, k).Sub(across(mu, k))
			weights = l.Gather(rest.Len()-n, func(i int) int { return (k-1-i/n)*size + k })
		} else {
			mean, sd = across(mu, k).Add(known), pivot
			news = across(y, k).Sub(mean).Div(pivot)
			weights = l.Gather(rest.Len()-n, func(i int) int { return k*size + k + 1 + i/n })
		}
		for i, r := range mean.Elems() {
			location.Elems()[i*size+k], scale.Elems()[i*size+k] = r, only(sd)
		}
		rest = rest.Slice(n, rest.Len()).Add(weights.Mul(news.Gather(weights.Len(), func(i int) int { return i % n })))
	}
	return location, scale
}

// isNumber reports whether every element of v is the number x.
func isNumber(v graph.Vec, x float64) bool {
	for _, r := range v.Elems() {
		if r != graph.Number(x) {
			return false
		}
	}
	return true
}

// boundAt returns element i of a declaration's bound, or the infinity of this sign if it has none.
func boundAt(bound graph.Vec, i, sign int) graph.Real {
	if bound.Len() == 0 {
		return graph.Number(math.Inf(sign))
	}
	return bound.Elems()[i%bound.Len()]
}
