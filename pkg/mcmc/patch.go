package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A Patch is a distribution that can be drawn from, laid over a part of a density: a multivariate
// Student t for the reals, and a histogram for each integer. Its fields are exported only to be stored.
type Patch struct {
	// A real point is Centre + A diag(Spread) x for a standard x, where A is the map of a chain's metric.
	Centre  []float64   `json:"centre,omitempty"`
	Scale   []float64   `json:"scale,omitempty"`
	Basis   []float64   `json:"basis,omitempty"`
	Stretch []float64   `json:"stretch,omitempty"`
	Spread  []float64   `json:"spread,omitempty"`
	Ints    []Histogram `json:"ints,omitempty"`
	// Centring gives the coordinates of all that. Each mode of a funnel needs its own.
	Centring Centring `json:"centring,omitempty"`
}

// A Histogram gives the shares of equal bins of integers, from First on. With no bins it is uniform.
type Histogram struct {
	First  int       `json:"first"`
	Width  int       `json:"width"`
	Shares []float64 `json:"shares,omitempty"`
}

func newHistogram(values []int) Histogram {
	const mostBins = 64
	first, span := slices.Min(values), slices.Max(values)-slices.Min(values)
	h := Histogram{First: first, Width: span/mostBins + 1}
	h.Shares = make([]float64, span/h.Width+1)
	for _, value := range values {
		h.Shares[(value-first)/h.Width] += 1 / float64(len(values))
	}
	return h
}

// patch is a Patch ready for use on a terrain.
type patch struct {
	Patch
	terrain *terrain
	shape   metric
	inverse metric // of the shape's symmetric factor
	// freedom is the t's degrees of freedom. They grow with the dimension, or the radius of a draw
	// would vary far more than under a normal density.
	freedom   int
	logVolume float64
	// stray is how often an integer is drawn from its whole range, so that no value is impossible.
	stray     float64
	logShares [][]float64 // of one value in each bin of each integer, and last of one in no bin
	x, y      []float64   // scratch
}

func (t *terrain) newPatch(stored Patch) *patch {
	dim := t.Dim()
	p := &patch{Patch: stored, terrain: t, freedom: 2 * max(4, dim), x: make([]float64, dim), y: make([]float64, dim)}
	shrink := make([]float64, len(p.Stretch))
	vec.ScalarDiv(shrink, 1, p.Stretch)
	p.shape, p.inverse = newMetric(p.Scale, p.Basis, p.Stretch), newMetric(slices.Repeat([]float64{1}, dim), p.Basis, shrink)
	p.logVolume = p.shape.logVolume()
	for _, s := range p.Spread {
		p.logVolume += vec.Log(s)
	}
	p.stray = 0.2 / float64(max(10, len(p.Ints)))
	for i, h := range p.Ints {
		lo, hi := t.IntRange(i)
		floor := 1 / (float64(hi-lo) + 1)
		if len(h.Shares) > 0 {
			floor *= p.stray
		}
		var logs []float64
		for _, share := range h.Shares {
			logs = append(logs, vec.Log(floor+(1-p.stray)*share/float64(h.Width)))
		}
		p.logShares = append(p.logShares, append(logs, vec.Log(floor)))
	}
	return p
}

// placePatch returns a patch on a terrain of the patch's own coordinates.
func (t *terrain) placePatch(stored Patch) *patch {
	return t.withCentring(stored.Centring).newPatch(stored)
}

// ownLogProb is logProb for a position in the density's own coordinates.
func (p *patch) ownLogProb(own []float64, z []int) float64 {
	if p.terrain.centred == nil {
		return p.logProb(nil, own, z)
	}
	held := p.terrain.fold(own)
	_, logJacobian := p.terrain.unfold(held)
	if logProb := p.logProb(nil, held, z) - logJacobian; !notFinite(logProb) {
		return logProb
	}
	return -farthest
}

// drawOwn is draw for a position in the density's own coordinates.
func (p *patch) drawOwn(own []float64, z []int, rng *random) {
	p.draw(own, z, rng)
	unfolded, _ := p.terrain.unfold(own)
	copy(own, unfolded)
}

// whiten sets p.x to the standard coordinates of q.
func (p *patch) whiten(q []float64) {
	vec.Sub(p.y, q, p.Centre)
	vec.Div(p.y, p.y, p.Scale)
	p.inverse.pull(p.x, p.y)
	vec.Div(p.x, p.x, p.Spread)
}

// logProb returns the log density, up to a constant that is the same for all the patches of a terrain,
// and fills any grad.
func (p *patch) logProb(grad, q []float64, z []int) float64 {
	p.whiten(q)
	freedom, power := float64(p.freedom), float64(p.freedom+len(q))
	squares := vec.Dot(p.x, p.x)
	if grad != nil {
		vec.Div(p.x, p.x, p.Spread)
		p.inverse.pull(grad, p.x)
		vec.Div(grad, grad, p.Scale)
		vec.MulScalar(grad, grad, -power/(freedom+squares))
	}
	logProb := float64(-power/2*vec.Log1p(squares/freedom)) - p.logVolume
	for i, value := range z {
		logProb += p.intLogProb(i, value)
	}
	return logProb
}

func (p *patch) intLogProb(i, value int) float64 {
	h, logs := &p.Ints[i], p.logShares[i]
	if len(h.Shares) == 0 || value < h.First {
		return logs[len(logs)-1]
	}
	return logs[min((value-h.First)/h.Width, len(logs)-1)]
}

// draw fills q and z. An integer may fall past its range, where a terrain has no height.
func (p *patch) draw(q []float64, z []int, rng *random) {
	chiSquare := 0.0
	for range p.freedom / 2 {
		chiSquare -= float64(2 * vec.Log(rng.uniform()))
	}
	rng.normals(p.x)
	vec.MulScalar(p.x, p.x, math.Sqrt(float64(p.freedom)/chiSquare))
	vec.Mul(p.x, p.x, p.Spread)
	p.shape.push(q, p.Centre, p.x)
	for i, h := range p.Ints {
		if len(h.Shares) == 0 || rng.uniform() < p.stray {
			z[i] = rng.between(p.terrain.IntRange(i))
		} else {
			z[i] = h.First + h.Width*rng.pick(h.Shares) + rng.between(0, h.Width-1)
		}
	}
}

// pick returns an index, with probability in proportion to its weight.
func (r *random) pick(weights []float64) int {
	rest, last := float64(r.uniform()*vec.Sum(weights)), 0
	for i, weight := range weights {
		if weight > 0 {
			last = i
		}
		rest -= weight
		if rest < 0 {
			break
		}
	}
	return last
}
