package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A mixture of patches is a distribution that can be drawn from, and whose density has its constants.
type mixture struct {
	patches             []*patch
	weights, logWeights []float64 // the latter with the constant that a patch leaves out
	// shares holds each patch's part of the density at the latest point.
	shares []float64
	grads  [][]float64
}

// logProb returns the log density, and fills any grad.
func (m *mixture) logProb(grad, q []float64, z []int) float64 {
	for k, p := range m.patches {
		var own []float64
		if grad != nil {
			own = m.grads[k]
		}
		m.shares[k] = m.logWeights[k] + p.logProb(own, q, z)
	}
	top := slices.Max(m.shares)
	for k, logShare := range m.shares {
		m.shares[k] = vec.Exp(logShare - top)
	}
	total := vec.Sum(m.shares)
	vec.MulScalar(m.shares, m.shares, 1/total)
	clear(grad)
	for k := 0; grad != nil && k < len(m.shares); k++ {
		vec.Axpy(grad, m.shares[k], m.grads[k])
	}
	return top + vec.Log(total)
}

func (m *mixture) draw(q []float64, z []int, rng *random) {
	m.patches[rng.pick(m.weights)].draw(q, z, rng)
}

func (m *mixture) add(p *patch, weight float64) {
	dim, freedom := float64(len(p.Centre)), float64(p.freedom)
	above, _ := math.Lgamma((freedom + dim) / 2)
	below, _ := math.Lgamma(freedom / 2)
	m.patches, m.weights = append(m.patches, p), append(m.weights, weight)
	m.logWeights = append(m.logWeights, math.Log(weight)+above-below-dim/2*math.Log(freedom*math.Pi))
	m.shares, m.grads = append(m.shares, 0), append(m.grads, make([]float64, len(p.Centre)))
}

// fitMixture fits a mixture to points, of which the given share are effective. It cuts them in two again and
// again, and then keeps the cuts that pay for their parameters, as a regression tree is pruned (Breiman, Friedman,
// Olshen and Stone, 1984). So it finds modes that no one cut would gain by, and follows a curved ridge in pieces.
func fitMixture(t *terrain, points []Point, efficiency float64) *mixture {
	const mostCuts, wholeShare = 40, 0.03
	tree := clusterTree{t, len(points), max(8, t.Dim()), efficiency}
	clusters, _ := tree.grow(slices.Clone(points), mostCuts)
	m, rest := new(mixture), 1.0
	if len(clusters) > 1 {
		// One patch over the whole covers the gaps.
		m.add(tree.fit(points).patch, wholeShare)
		rest -= wholeShare
	}
	for _, c := range clusters {
		m.add(c.patch, rest*c.share)
	}
	return m
}

type clusterTree struct {
	terrain      *terrain
	total, least int // points: of all, and of a cluster
	efficiency   float64
}

type cluster struct {
	patch *patch
	share float64
	// score is the log likelihood of the effective points, less a penalty for each parameter.
	score float64
}

// grow returns the best clusters of the points, which it reorders, and the sum of their scores.
func (t clusterTree) grow(points []Point, cuts int) (clusters []cluster, score float64) {
	whole := t.fit(points)
	if cuts == 0 || len(points) < 2*t.least {
		return []cluster{whole}, whole.score
	}
	if at := t.cut(points); at > 0 {
		left, leftScore := t.grow(points[:at], cuts-1)
		right, rightScore := t.grow(points[at:], cuts-1)
		if leftScore+rightScore > whole.score {
			return append(left, right...), leftScore + rightScore
		}
	}
	return []cluster{whole}, whole.score
}

// cut puts first the points that lie below the best cut, and returns their number, or 0 if there is no cut. The
// best is the one, across any coordinate, by which two normal densities gain the most over one.
func (t clusterTree) cut(points []Point) int {
	n := len(points)
	values, below := make([]float64, n), make([]float64, n+1)
	best, axis, level := math.Inf(-1), -1, 0.0
	// fits stores, for each k, the log likelihood of the first k values in a cluster of their own.
	fits := func(store func(k int, fit float64)) {
		mean, squares := 0.0, 0.0
		for i, x := range values {
			k := float64(i + 1)
			squares += (x - mean) * (x - mean) * (k - 1) / k
			mean += (x - mean) / k
			store(i+1, k*math.Log(k/float64(n)/math.Sqrt(squares/k)))
		}
	}
	for i := range t.terrain.Dim() {
		for j, p := range points {
			values[j] = p.Position[i]
		}
		slices.Sort(values)
		fits(func(k int, fit float64) { below[k] = fit })
		slices.Reverse(values)
		fits(func(k int, above float64) {
			gain := above + below[n-k] - below[n]
			if k >= t.least && n-k >= t.least && values[k] < values[k-1] && gain > best && !notFinite(gain) {
				best, axis, level = gain, i, values[k]
			}
		})
	}
	at := 0
	for j := 0; axis >= 0 && j < n; j++ {
		if points[j].Position[axis] <= level {
			points[at], points[j] = points[j], points[at]
			at++
		}
	}
	return at
}

// correlatedDimLimit is the dimension past which a cluster has no correlations: too few draws tell of them.
const correlatedDimLimit = 500

func (t clusterTree) fit(points []Point) cluster {
	dim, effective := t.terrain.Dim(), t.efficiency*float64(len(points))
	var position moments
	var positions []float64
	for _, p := range points {
		position.add(p.Position)
		if dim <= correlatedDimLimit {
			positions = append(positions, p.Position...)
		}
	}
	fitted := Patch{Centre: position.Mean, Scale: make([]float64, dim), Spread: slices.Repeat([]float64{1}, dim)}
	for i := range dim {
		fitted.Scale[i] = math.Sqrt(position.variance(i))
	}
	if slices.Contains(fitted.Scale, 0) { // a chain that stood still
		return cluster{score: math.Inf(-1)}
	}
	if dim > 1 && dim <= correlatedDimLimit {
		// Independent coordinates would show stretches as far from 1 as this (Marchenko and Pastur, 1967).
		noise := math.Sqrt(float64(dim) / effective)
		for _, d := range covarianceDirections(centred(position.Mean, positions, nil), fitted.Scale) {
			if math.Abs(d.stretch-1) > noise {
				fitted.Basis, fitted.Stretch = append(fitted.Basis, d.vector...), append(fitted.Stretch, d.stretch)
			}
		}
	}
	values := make([]int, len(points))
	for i := range t.terrain.NumInts() {
		for j, p := range points {
			values[j] = p.Ints[i]
		}
		fitted.Ints = append(fitted.Ints, newHistogram(values))
	}
	const penalty = 1.5
	rank := len(fitted.Stretch)
	c := cluster{patch: t.terrain.newPatch(fitted), share: float64(len(points)) / float64(t.total)}
	c.score = effective*(math.Log(c.share)-c.patch.logVolume) - penalty*float64(2+2*dim+rank*(2*dim-rank-1)/2)
	return c
}
