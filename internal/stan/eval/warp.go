package eval

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library/special"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/vec"
)

// A warp holds a group of effects that no location and scale would suit. Its methods get all the lists of the hierarchy.
type warp interface {
	// unfold returns the effects, and adds the log determinant of the Jacobian to the target.
	unfold(lists []graph.Vec, held graph.Vec, said evidence) graph.Vec
	// fold is the inverse of unfold. Less the Jacobian, the slope of a density by an effect is shift + its slope by what
	// is held / stretch. The stretch is 0 where the effects of a group move together.
	fold(lists []graph.Vec, x graph.Vec, said evidence) (held, stretch, shift graph.Vec)
	// addPrior adds to the target the prior of the effects x, as the model has it.
	addPrior(lists []graph.Vec, x graph.Vec)
}

// evidence is what the rest of the density tells of each effect, as an mcmc.Degree has it.
type evidence struct{ precision, estimate graph.Vec }

// A mixtureWarp suits effects whose prior is a mixture. If its terms and the data were normal, the effects would be a
// mixture of normals given all else. Each is held as the normal score of its place in that, given the earlier effects of
// its mixture (Rosenblatt, 1952). So what is held is standard normal in every term, however their widths differ.
type mixtureWarp struct {
	size int // the effects of one mixture, which are together
	// priors has one for each term. The list after its own has the log weight of that term in each mixture.
	priors []effectGroup
}

// normalsOf returns the scales, as factors of a term's own, and the shares of the normal densities that stand for it.
// Student's t is a mixture of those over a continuum of scales. With one alone, its tails would be crushed into a sliver.
func (w *mixtureWarp) normalsOf(prior effectGroup, lists []graph.Vec) (factors []float64, logShares []graph.Vec) {
	freedom := lists[prior.first].Graph().Const(1)
	switch {
	case w.size > 1 || prior.density != "student_t_lpdf" && prior.density != "cauchy_lpdf":
		return []float64{1}, []graph.Vec{freedom.Log()}
	case prior.density == "student_t_lpdf":
		freedom = lists[prior.first+argumentLists]
	}
	factors = []float64{0.5, 1, 2, 4, 8, 16}
	total := freedom.Graph().Const(math.Inf(-1))
	for _, factor := range factors {
		logShare := freedom.Scale(-vec.Log(factor) - 0.5/(factor*factor))
		logShares, total = append(logShares, logShare), total.LogAddExp(logShare)
	}
	for k := range logShares {
		logShares[k] = logShares[k].Sub(total)
	}
	return factors, logShares
}

// each calls step for every effect with its distribution, and returns the results. step also returns the effect.
func (w *mixtureWarp) each(lists []graph.Vec, said evidence, step func(i int, m special.NormalMixture) (result, x graph.Vec)) graph.Vec {
	g, n := said.precision.Graph(), said.precision.Len()
	var logWeights, means, scales []graph.Vec
	for _, prior := range w.priors {
		location, whole := prior.place(lists[prior.first:prior.end])
		factors, logShares := w.normalsOf(prior, lists)
		for k, factor := range factors {
			scale := whole.Scale(factor)
			gap, narrowing := said.estimate.Sub(location), said.precision.Mul(scale.Square()).Shift(1)
			pull := said.precision.Mul(gap).Div(narrowing)
			means, scales = append(means, location.Add(pull.Mul(scale.Square()))), append(scales, scale.Div(narrowing.Sqrt()))
			// How well the term predicts the estimates.
			fit := pull.Mul(gap).Add(narrowing.Log()).Scale(-0.5)
			logWeights = append(logWeights, lists[prior.end].Add(logShares[k]).Add(sumsOf(fit, w.size)))
		}
	}
	results := g.Zeros(n)
	var m special.NormalMixture
	g.Loop(n, func(i int) {
		if i%w.size == 0 {
			m.LogWeights = across(logWeights, i/w.size)
		}
		m.Means, m.Scales = across(means, i), across(scales, i)
		result, x := step(i, m)
		shares := m.LogShares(x)
		g.AddTarget(m.LogWeights.LogSumExp().Sub(shares.LogSumExp()))
		results.Elems()[i], m.LogWeights = only(result), shares
	})
	return results
}

func (w *mixtureWarp) unfold(lists []graph.Vec, held graph.Vec, said evidence) graph.Vec {
	held.Graph().AddTarget(held.Square().Scale(-0.5))
	return w.each(lists, said, func(i int, m special.NormalMixture) (result, x graph.Vec) {
		x = m.Quantile(held.At(i))
		return x, x
	})
}

func (w *mixtureWarp) fold(lists []graph.Vec, x graph.Vec, said evidence) (held, stretch, shift graph.Vec) {
	stretch, shift = x.Graph().Zeros(x.Len()), x.Graph().Zeros(x.Len())
	held = w.each(lists, said, func(i int, m special.NormalMixture) (_, _ graph.Vec) {
		score := m.Score(x.At(i))
		if w.size == 1 {
			ofQuantile, ofLogDensity := m.Slopes(x.At(i), score)
			stretch.Elems()[i], shift.Elems()[i] = only(ofQuantile), only(score.Div(ofQuantile).Add(ofLogDensity))
		}
		return score, x.At(i)
	})
	return held, stretch, shift
}

func (w *mixtureWarp) addPrior(lists []graph.Vec, x graph.Vec) {
	g := x.Graph()
	g.Loop(x.Len()/w.size, func(i int) {
		terms := g.Zeros(len(w.priors))
		for k, prior := range w.priors {
			var own []graph.Vec
			for _, list := range lists[prior.first:prior.end] {
				own = append(own, list.Slice(i*w.size, (i+1)*w.size))
			}
			terms.Elems()[k] = only(prior.logPrior(own, x.Slice(i*w.size, (i+1)*w.size), false).Add(lists[prior.end].At(i)))
		}
		g.AddTarget(terms.LogSumExp())
	})
}

// across returns element i of each vector.
func across(vectors []graph.Vec, i int) graph.Vec {
	elems := vectors[0].Graph().Zeros(len(vectors))
	for k, v := range vectors {
		elems.Elems()[k] = v.Elems()[i]
	}
	return elems
}

// sumsOf returns the sum of each run of so many elements.
func sumsOf(v graph.Vec, size int) graph.Vec {
	sums := v.Graph().Zeros(v.Len() / size)
	v.Graph().Loop(sums.Len(), func(i int) { sums.Elems()[i] = only(v.Slice(i*size, (i+1)*size).Sum()) })
	return sums
}

// A directionWarp suits the coordinates of unit vectors of some size. Only their direction matters, so one that
// is well known makes a wedge with its neck at the origin. What is held has that direction, and a root of the length.
type directionWarp struct{ size int }

// power returns that of the held length which is the length. Longer vectors keep away from the origin by themselves.
func (w directionWarp) power() float64 { return 12 / float64(w.size) }

// raised returns vectors whose lengths are a power of those of v, and the logarithm of each one's gain in length.
func (w directionWarp) raised(v graph.Vec, power float64) (raised, logGains graph.Vec) {
	logGains = sumsOf(v.Square(), w.size).Log().Scale((power - 1) / 2)
	return v.Mul(logGains.Exp().Gather(v.Len(), func(i int) int { return i / w.size })), logGains
}

func (w directionWarp) unfold(_ []graph.Vec, held graph.Vec, _ evidence) graph.Vec {
	x, logGains := w.raised(held, w.power())
	held.Graph().AddTarget(logGains.Scale(float64(w.size)).Add(held.Graph().Const(w.power()).Log()))
	return x
}

func (w directionWarp) fold(_ []graph.Vec, x graph.Vec, _ evidence) (held, stretch, shift graph.Vec) {
	held, _ = w.raised(x, 1/w.power())
	return held, x.Graph().Zeros(x.Len()), x.Graph().Zeros(x.Len())
}

func (directionWarp) addPrior([]graph.Vec, graph.Vec) {}

// claimDirections adds to h a group for each parameter of short unit vectors.
func (s *effectSearch) claimDirections(h *Hierarchy) {
	const longest = 4
	for _, p := range s.parameters {
		if p.Kind != syntax.UnitVector || p.Len() == 0 || p.Rows() < 2 || p.Rows() > longest {
			continue
		}
		coordinates := make([]int, p.Len())
		for i := range coordinates {
			coordinates[i] = p.first + i
		}
		h.groups, h.Effects = append(h.groups, effectGroup{warp: directionWarp{p.Rows()}}), append(h.Effects, coordinates)
	}
}
