package eval

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// An effectSearch watches the trace of a density for effects: elements of parameters that are given a prior
// whose location or scale depends on parameters. It goes by the values in the trace, so it makes no
// difference how the program got them there: by loops, indexes, copies or functions.
type effectSearch struct {
	parameters []declared
	calls      []priorCall

	g       *graph.Graph
	shaped  map[graph.Real]element // the elements that are not inputs themselves
	sources [][]graph.Real         // by coordinate: all that its prior depends on, once it has one
	claims  []claim
}

// declared is a parameter in a trace.
type declared struct {
	leaf
	constraint.Constraint
	first int // of its coordinates
}

// A priorCall is a call of a density whose outcome and some other argument depend on parameters.
type priorCall struct {
	site   *callSite
	args   []library.Value
	result graph.Real
}

// An element is the value of a parameter that one coordinate sets.
type element struct {
	coordinate   int
	lower, upper graph.Real
	// contrast marks an element of a vector that sums to zero. Its coordinates are orthonormal contrasts, so
	// they have the scale of a normal prior on the elements, and no location.
	contrast bool
}

// An outcome is factor × element + the sum of some terms.
type outcome struct {
	element
	factor float64
	terms  []term
}

type term struct {
	value graph.Real
	coef  float64
}

// A claim makes a coordinate an effect. Its values are those of the lists of an [effectGroup].
type claim struct {
	coordinate int
	groupKey
	values []graph.Real
}

// Effects are in one group if they are alike in this.
type groupKey struct {
	pos                syntax.Pos
	density            string
	parameter          int
	hasLower, hasUpper bool
}

func (s *effectSearch) noteParameter(l leaf, c constraint.Constraint, first int) {
	s.parameters = append(s.parameters, declared{l, c, first})
}

func (s *effectSearch) noteCall(site *callSite, call *library.Call, result library.Value) {
	varies := func(arg library.Value) bool { return !arg.Known() }
	if priorFamilies[site.name] == nil && vectorFamilies[site.name] == nil || !varies(call.Args[0]) || !slices.ContainsFunc(call.Args[1:], varies) {
		return
	}
	args := slices.Clone(call.Args)
	for i, arg := range args {
		args[i].Vec = call.G.Concat(arg.Vec) // the program may overwrite its variables
	}
	s.calls = append(s.calls, priorCall{site, args, only(result.Vec)})
}

// finish returns the effects of the whole trace in g, or nil if it has none, or no room to work them out.
func (s *effectSearch) finish(g *graph.Graph, m *Model) (h *Hierarchy) {
	if len(s.calls) == 0 {
		return nil
	}
	// A component of a mixture is no prior, and neither is a statement that runs only sometimes.
	added := g.Summands()
	s.calls = slices.DeleteFunc(s.calls, func(call priorCall) bool { return !added(call.result) })
	s.g, s.sources = g, make([][]graph.Real, m.Dim)
	s.mapElements()
	if g.Aside(func() { h = s.hierarchy(m) }) != nil {
		return nil
	}
	return h
}

func (s *effectSearch) mapElements() {
	s.shaped = map[graph.Real]element{}
	for _, p := range s.parameters {
		for i, r := range p.Elems() {
			e := element{coordinate: p.first + i, lower: boundAt(p.Lower, i, -1), upper: boundAt(p.Upper, i, 1)}
			switch {
			case p.Kind == syntax.Unconstrained && p.Lower.Len()+p.Upper.Len() > 0:
				s.shaped[r] = e
			case p.Kind == syntax.SumToZeroVector && (i+1)%p.Dims[len(p.Dims)-1] != 0:
				e.coordinate, e.contrast = e.coordinate-i/p.Dims[len(p.Dims)-1], true
				s.shaped[r] = e
			}
		}
	}
}

func (s *effectSearch) hierarchy(m *Model) *Hierarchy {
	// A parameter's prior is the first statement about the parameter itself, or else the first about a sum
	// that starts with it, such as x[t] - x[t-1], or what an offset and a fixed multiplier make of it.
	const deepestSum = 4
	for _, depth := range []int{0, deepestSum} {
		sites := map[*callSite]*graph.Site{}
		var matrix, factor library.Value
		for _, call := range s.calls {
			outcomes := s.unclaimed(call, depth)
			if len(outcomes) == 0 {
				continue
			}
			if sites[call.site] == nil {
				sites[call.site] = new(graph.Site)
			}
			density, args := call.site.name, call.args[1:]
			if family := vectorFamilies[density]; family != nil {
				// The rounds of a loop mostly share their matrix.
				if next := call.args[family.location+1]; family.factored || !slices.Equal(next.Elems(), matrix.Elems()) || factor.Len() == 0 {
					matrix, factor = next, family.factor(next)
				}
				s.g.Enter(sites[call.site])
				location, scale := family.conditionals(call.args[0].Vec, call.args[family.location].Vec, factor)
				density, args = "normal_lpdf", []library.Value{{Vec: location}, {Vec: scale}}
				if family.factored {
					factor = library.Value{}
				}
			}
			s.claim(call, density, args, outcomes)
		}
	}
	s.g.Untangle(s.sources)
	return s.gather(m)
}

// placed is an outcome, and its place among those of a call.
type placed struct {
	outcome
	place int
}

// unclaimed returns the outcomes of a call whose coordinates have no prior yet.
func (s *effectSearch) unclaimed(call priorCall, depth int) (outcomes []placed) {
	for place, r := range call.args[0].Elems() {
		if o, ok := s.outcome(r, depth); ok && s.sources[o.coordinate] == nil && (!o.contrast || call.site.name == "normal_lpdf" && o.terms == nil) {
			outcomes = append(outcomes, placed{o, place})
		}
	}
	return outcomes
}

// outcome finds the element that r is, or that comes first in a sum nested at most depth deep.
func (s *effectSearch) outcome(r graph.Real, depth int) (o outcome, ok bool) {
	for o.factor = 1; depth >= 0 && !r.Known(); depth-- {
		if o.element, ok = s.shaped[r]; ok {
			return o, true
		}
		if i, isInput := s.g.Input(r); isInput {
			o.element = element{coordinate: i, lower: graph.Number(math.Inf(-1)), upper: graph.Number(math.Inf(1))}
			return o, true
		}
		first := term{}
		if depth == 0 || !s.g.Affine(r, func(summand graph.Real, coef float64) {
			if t := (term{summand, o.factor * coef}); first.value.Known() && !summand.Known() {
				first = t
			} else {
				o.terms = append(o.terms, t)
			}
		}) || first.coef == 0 {
			break
		}
		r, o.factor = first.value, first.coef
	}
	return o, false
}

// claim makes effects of the outcomes whose own arguments depend on parameters.
func (s *effectSearch) claim(call priorCall, density string, args []library.Value, outcomes []placed) {
	g := s.g
	g.Loop(len(outcomes), func(i int) {
		o := outcomes[i]
		if s.sources[o.coordinate] != nil {
			return
		}
		shift := g.Const(0)
		for _, t := range o.terms {
			shift = shift.Add(g.Scalar(t.value).Scale(t.coef))
		}
		values := []graph.Real{lowerList: o.lower, upperList: o.upper, factorList: graph.Number(o.factor), shiftList: only(shift)}
		for _, arg := range args {
			values = append(values, arg.Elems()[o.place%arg.Len()])
		}
		if o.contrast {
			values[argumentLists] = graph.Number(0)
		}
		if g.Vec(values[shiftList:]).Known() {
			return
		}
		parameter, _ := slices.BinarySearchFunc(s.parameters, o.coordinate+1, func(p declared, end int) int { return p.first - end })
		key := groupKey{call.site.pos, density, parameter, o.lower != graph.Number(math.Inf(-1)), o.upper != graph.Number(math.Inf(1))}
		s.sources[o.coordinate], s.claims = values, append(s.claims, claim{o.coordinate, key, values})
	})
}

// gather sorts the claims that stand into groups, and cuts what they need out of the trace.
func (s *effectSearch) gather(m *Model) *Hierarchy {
	h := &Hierarchy{dim: m.Dim}
	var lists [][]graph.Real
	places := map[groupKey]int{}
	for _, c := range s.claims {
		if s.sources[c.coordinate] == nil {
			continue
		}
		place, ok := places[c.groupKey]
		if !ok {
			place = len(h.groups)
			places[c.groupKey] = place
			h.groups, h.Effects = append(h.groups, m.newEffectGroup(c.groupKey, len(lists), len(c.values))), append(h.Effects, nil)
			lists = append(lists, make([][]graph.Real, len(c.values))...)
		}
		h.Effects[place] = append(h.Effects[place], c.coordinate)
		own := lists[h.groups[place].first:]
		for i, value := range c.values {
			own[i] = append(own[i], value)
		}
	}
	if len(h.groups) == 0 {
		return nil
	}
	h.fragment = s.g.Cut(lists...)
	return h
}
