package mcmc

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A jury judges centrings of a density on points that warm-up has visited. That takes no new gradient.
type jury struct {
	density Hierarchical
	points  []point // in the density's own coordinates
	places  []Places
}

func newJury(d Hierarchical, points []point) jury {
	j := jury{density: d}
	for _, p := range points {
		at := newPlaces(d.Effects())
		if d.Place(at, p.q) == nil {
			j.points, j.places = append(j.points, p), append(j.places, at)
		}
	}
	return j
}

// choose returns fitted, but for the groups that do better non-centred or as well as written.
//
// The first are those whose data speak of something other than each effect's level, as in a smooth Gaussian
// process. The second need no change of variables, and so should not pay for one; but a wary
// jury takes every group for a funnel.
func (j jury) choose(fitted Centring, wary bool) Centring {
	// Distortions that differ by less than these are not worth a change of variables, and may differ by chance.
	const negligible, chance = 0.25, 0.5
	// Trying a group costs about as much as a gradient for each point, so only the largest are tried alone.
	const mostTried = 8
	groups, order := j.density.Effects(), make([]int, len(fitted))
	for g := range order {
		order[g] = g
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(groups[b]), len(groups[a])) })

	best, least := fitted, j.distortion(fitted)
	try := func(groups []int, degrees Centring, allowance float64) {
		other := slices.Clone(best)
		for _, g := range groups {
			other[g] = degrees[g]
		}
		if distortion := j.distortion(other); distortion < least+allowance || notFinite(least) {
			best, least = other, distortion
		}
	}
	asWritten, nonCentred := make(Centring, len(fitted)), NonCentred(j.density)
	toll, funnels := j.toll(fitted), slices.Repeat([]bool{true}, len(fitted))
	switch {
	case wary:
	case toll > 0:
		funnels = j.funnels(fitted, deepFunnel)
	default:
		funnels = j.funnels(fitted, shallowFunnel)
	}
	tame := slices.DeleteFunc(slices.Clone(order), func(g int) bool { return funnels[g] })
	if len(tame) > 1 {
		try(tame, asWritten, negligible)
	}
	for _, g := range order[:min(len(order), mostTried)] {
		allowance := negligible + float64(toll*float64(len(groups[g])))
		if funnels[g] {
			allowance = -chance
		}
		if !best[g].AsWritten() {
			try([]int{g}, asWritten, allowance)
		}
		// A map that knew nothing of the data would put them against the gaps of a mixture, which the points do not show.
		if !best[g].AsWritten() && !warps(j.density, g) {
			try([]int{g}, nonCentred, -chance)
		}
	}
	return best
}

// toll returns the distortion that each effect must lose to pay for a change of variables that is dearer than the
// density, as that of a long time series is. It is 0 for a cheaper one.
func (j jury) toll(centring Centring) float64 {
	ratio := float64(j.density.Coordinates(centring).Cost()) / float64(gradientCost(j.density)+stepBookkeeping)
	if ratio < 1 {
		return 0
	}
	return vec.Log(1+ratio) / 4
}

// distortion measures how far the points are from independent normals, in the coordinates of a centring. The
// product of the standard deviations of a coordinate and of its gradient is at least 1, and just 1 for an
// independent normal. This is the sum of the logarithms of those products.
func (j jury) distortion(centring Centring) float64 {
	var position, gradient moments
	view := newView(j.density, centring)
	for i, p := range j.points {
		held, ok := view.of(p, j.places[i])
		if !ok {
			return math.Inf(1)
		}
		position.add(held.q)
		gradient.add(held.grad)
	}
	// A coordinate with a constant gradient has no say.
	products := position.Squares
	for i := range products {
		products[i] = cmp.Or(position.variance(i)*gradient.variance(i), 1)
	}
	vec.LogTo(products, products)
	return vec.Sum(products) / 2
}

// The widths in a funnel differ by more than such a factor.
const shallowFunnel, deepFunnel = 2, 6

// funnels reports, for each group, whether the width of some effect changes by more than a factor over the
// scales that a long run may reach. The points may show nothing of such a funnel's neck.
func (j jury) funnels(fitted Centring, factor float64) []bool {
	const deviations = 4
	var logScale, logMultiplier moments
	logs := newPlaces(j.density.Effects()).Scale
	for _, p := range j.places {
		vec.LogTo(logs, p.Scale)
		logScale.add(logs)
		for k, multiplier := range p.Multiplier {
			logs[k] = math.Abs(multiplier)
		}
		vec.LogTo(logs, logs)
		logMultiplier.add(logs)
	}
	reach := func(m moments, k int, side float64) float64 {
		return vec.Exp(m.Mean[k] + float64(side*deviations*math.Sqrt(m.variance(k))))
	}
	funnels, k := make([]bool, len(fitted)), 0
	for g, degree := range fitted {
		funnels[g] = warps(j.density, g)
		for _, precision := range degree.Precision {
			widest := width(precision, reach(logScale, k, 1), reach(logMultiplier, k, -1))
			narrowest := width(precision, reach(logScale, k, -1), reach(logMultiplier, k, 1))
			funnels[g] = funnels[g] || widest > factor*narrowest
			k++
		}
	}
	return funnels
}

// A view shows points of a density in the coordinates of a centring.
type view struct {
	density     Hierarchical
	centring    Centring
	coordinates Coordinates // nil if the centring changes nothing
	held        *point
	spare       []float64
}

func newView(d Hierarchical, centring Centring) view {
	if centring.asWritten() {
		return view{}
	}
	return view{d, centring, d.Coordinates(centring), newPoint(d.Dim(), true), make([]float64, d.Dim())}
}

// of returns a point as it is held, given its places. The result is valid until the next call.
func (v view) of(p point, at Places) (_ *point, ok bool) {
	if v.coordinates == nil {
		return &p, true
	}
	if v.centring.fold(v.density, v.held.q, p.q, at) != nil {
		return nil, false
	}
	logJacobian, err := v.coordinates.Unfold(v.spare, v.held.q)
	if err != nil {
		return nil, false
	}
	v.coordinates.Pull(v.held.grad, p.grad)
	v.held.logProb = p.logProb + logJacobian
	return v.held, !notFinite(v.held.logProb) && !slices.ContainsFunc(v.held.grad, notFinite)
}
