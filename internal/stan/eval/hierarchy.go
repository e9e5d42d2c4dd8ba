package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A Hierarchy is the effects of a model, with the part of its trace that computes their priors. It makes
// the programs behind an mcmc.Hierarchical, and is safe for concurrent use.
type Hierarchy struct {
	// Effects are the coordinates of each group.
	Effects [][]int

	dim      int
	groups   []effectGroup
	fragment *graph.Fragment
}

// An effectGroup is effects of one parameter that get their prior from one statement.
type effectGroup struct {
	groupKey
	impl       library.Impl
	first, end int // of its lists in the fragment
	// warp is set, and nothing else is, if the group is not held by a location and a scale.
	warp warp
}

// The lists of a group, each with a value for each effect. The outcome of its density is
// shift + factor × the element, which lies between lower and upper. The data tell of offset + multiplier × the coordinate.
const (
	lowerList = iota
	upperList
	factorList
	shiftList
	offsetList
	multiplierList
	argumentLists // and on: the arguments that follow the outcome
)

func (m *Model) newEffectGroup(key groupKey, first, lists int) effectGroup {
	reals := slices.Repeat([]types.Type{{Base: types.Vector}}, 1+lists-argumentLists)
	return effectGroup{groupKey: key, impl: m.compiler.table.Resolve(key.density, reals), first: first, end: first + lists}
}

// place returns the location and the scale of the coordinates, given the group's lists.
func (e effectGroup) place(lists []graph.Vec) (location, scale graph.Vec) {
	family, lower, upper := priorFamilies[e.density], lists[lowerList], lists[upperList]
	location, scale = family.place(lists[argumentLists:])
	plain := isNumber(lists[factorList], 1) && isNumber(lists[shiftList], 0)
	switch fromZero := plain && isNumber(lower, 0); {
	case family.link == logLink && fromZero && !e.hasUpper, family.link == logitLink && fromZero && isNumber(upper, 1):
		return location, scale // the declaration applies the link
	case family.link == logLink:
		location = location.Exp()
		scale = scale.Mul(location)
	case family.link == logitLink:
		location = location.InvLogit()
		scale = scale.Mul(location).Mul(location.From(1))
	}
	if !plain {
		location, scale = location.Sub(lists[shiftList]).Div(lists[factorList]), scale.Div(lists[factorList].Abs())
	}
	switch {
	case e.hasLower && e.hasUpper:
		// The coordinate is log(y - lower) - log(upper - y).
		above, aboveVariance := pastBound(location.Sub(lower), scale)
		below, belowVariance := pastBound(upper.Sub(location), scale)
		return above.Sub(below), aboveVariance.Add(belowVariance).Sqrt()
	case e.hasLower:
		mode, variance := pastBound(location.Sub(lower), scale)
		return mode, variance.Sqrt()
	case e.hasUpper:
		mode, variance := pastBound(upper.Sub(location), scale)
		return mode, variance.Sqrt()
	}
	return location, scale
}

// logPrior returns that of the coordinates x, as the model has it.
func (e effectGroup) logPrior(lists []graph.Vec, x graph.Vec, propto bool) graph.Vec {
	g := x.Graph()
	elems, logJacobian := constraint.Constraint{Lower: lists[lowerList], Upper: lists[upperList]}.Constrain(library.Vector(x), x)
	call := &library.Call{G: g, Autodiff: 1, Propto: propto, Args: []library.Value{library.Vector(elems.Mul(lists[factorList]).Add(lists[shiftList]))}}
	for _, arg := range lists[argumentLists:] {
		call.Args = append(call.Args, library.Vector(arg))
	}
	return g.Concat(logJacobian, e.impl(call).Vec).Sum()
}

// Warps reports whether a group is held by something other than a location and a scale. [Hierarchy.TraceFolding] then inverts that.
func (h *Hierarchy) Warps(group int) bool { return h.groups[group].warp != nil }

// TracePriors returns a program whose inputs are the model's coordinates, and then the effects again. Its
// outputs are the location of each effect, then the scale, the offset and the multiplier of each. Its target is the log prior of the second
// copies, so its derivative by each is that of an effect's own prior.
func (h *Hierarchy) TracePriors() (*graph.Program, error) {
	return graph.Trace(h.dim+len(slices.Concat(h.Effects...)), func(g *graph.Graph, x graph.Vec) graph.Vec {
		all, next := h.fragment.Paste(g, x), h.dim
		var locations, scales, offsets, multipliers []graph.Vec
		for i, group := range h.groups {
			lists, n := all[group.first:group.end], len(h.Effects[i])
			location, scale, offset, multiplier := g.Const(0), g.Const(1), g.Const(0), g.Const(1)
			if group.warp != nil {
				group.warp.addPrior(all, x.Slice(next, next+n))
			} else {
				location, scale = group.place(lists)
				offset, multiplier = lists[offsetList], lists[multiplierList]
				g.AddTarget(group.logPrior(lists, x.Slice(next, next+n), true))
			}
			locations, scales = append(locations, location.Broadcast(n)), append(scales, scale.Broadcast(n))
			offsets, multipliers = append(offsets, offset.Broadcast(n)), append(multipliers, multiplier.Broadcast(n))
			next += n
		}
		return g.Concat(slices.Concat(locations, scales, offsets, multipliers)...)
	}, graph.Options{})
}

// TraceUnfolding returns the change of variables of an mcmc.Centring that changes the marked groups. Its
// inputs are the held coordinates, and then for each such group its precisions and its estimates. Its outputs
// are the model's coordinates, and its target is the log determinant of the Jacobian.
func (h *Hierarchy) TraceUnfolding(changed []bool) (*graph.Program, error) {
	inputs := h.dim
	for i, effects := range h.Effects {
		if changed[i] {
			inputs += 2 * len(effects)
		}
	}
	return graph.Trace(inputs, func(g *graph.Graph, x graph.Vec) graph.Vec {
		// The priors are computed from effects that they will define. The compiler finds the order.
		q, define := g.Concat(x.Slice(0, h.dim)), make([]func(a, b graph.Vec), len(h.groups))
		for i, effects := range h.Effects {
			if !changed[i] {
				continue
			}
			var values graph.Vec
			values, define[i] = g.Later(len(effects))
			for j, coordinate := range effects {
				q.Elems()[coordinate] = values.Elems()[j]
			}
		}
		all, next := h.fragment.Paste(g, q), h.dim
		for i, effects := range h.Effects {
			if !changed[i] {
				continue
			}
			n, group := len(effects), h.groups[i]
			held, precision, estimate := x.Gather(n, func(j int) int { return effects[j] }), x.Slice(next, next+n), x.Slice(next+n, next+2*n)
			next += 2 * n
			if group.warp != nil {
				define[i](group.warp.unfold(all, held, evidence{precision, estimate}), g.Zeros(n))
				continue
			}
			lists := all[group.first:group.end]
			location, scale := group.place(lists)
			var pull graph.Vec // of the data, on an effect at its location
			if group.gauged {
				offset, multiplier := lists[offsetList], lists[multiplierList]
				precision = precision.Mul(multiplier)
				pull, precision = precision.Mul(estimate.Sub(offset).Sub(multiplier.Mul(location))), precision.Mul(multiplier)
			} else {
				pull = precision.Mul(estimate.Sub(location))
			}
			width := scale.Div(precision.Mul(scale.Square()).Shift(1).Sqrt())
			define[i](location, width.Mul(width.Mul(pull).Add(held)))
			g.AddTarget(width.Log())
		}
		return q
	}, graph.Options{})
}

// TraceFolding returns a program whose inputs are the model's coordinates, and then for each group that [Hierarchy.Warps]
// its precisions and its estimates. Its outputs are, for each such group, what is held, the stretches and the shifts; see [warp].
func (h *Hierarchy) TraceFolding() (*graph.Program, error) {
	inputs := h.dim
	for i, effects := range h.Effects {
		if h.Warps(i) {
			inputs += 2 * len(effects)
		}
	}
	return graph.Trace(inputs, func(g *graph.Graph, x graph.Vec) graph.Vec {
		all, next := h.fragment.Paste(g, x), h.dim
		var outputs []graph.Vec
		for i, effects := range h.Effects {
			if n := len(effects); h.Warps(i) {
				said := evidence{x.Slice(next, next+n), x.Slice(next+n, next+2*n)}
				held, stretch, shift := h.groups[i].warp.fold(all, x.Gather(n, func(j int) int { return effects[j] }), said)
				outputs = append(outputs, held, stretch, shift)
				next += 2 * n
			}
		}
		return g.Concat(outputs...)
	}, graph.Options{})
}
