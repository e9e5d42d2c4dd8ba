package eval

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/constraint"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// An effectSearch watches the trace of a density for effects: elements of parameters that are given a prior
// whose location or scale depends on parameters, or that meet the data at a scale that does. It goes by the values
// in the trace, so it makes no difference how the program got them there: by loops, indexes, copies or functions.
type effectSearch struct {
	parameters []declared
	calls      []priorCall
	rows       map[graph.Real]factorRow // by the coordinate on their diagonal
	// builtIn marks, by [graph.Graph.Mark], the nodes of constraints and of the library's densities.
	builtIn []bool

	g       *graph.Graph
	inputs  []graph.Real
	shaped  map[graph.Real]element // the elements that are not inputs themselves
	sources [][]graph.Real         // by coordinate: all that its prior depends on, once it has one
	claims  []claim
	mixed   []mixedClaims
}

// declared is a parameter in a trace.
type declared struct {
	leaf
	constraint.Constraint
	first int // of its coordinates
}

// A priorCall is a call of a density whose outcome depends on parameters.
type priorCall struct {
	site       *callSite
	args       []library.Value
	result     graph.Real
	fixed      bool // if no other argument does
	begin, end int  // the marks of its nodes
	claimed    bool // if it is the prior of some coordinate
}

// An element is the value of a parameter that one coordinate sets.
type element struct {
	coordinate   int
	lower, upper graph.Real
	// contrast marks an element of a vector that sums to zero. Its coordinates are orthonormal contrasts, so
	// they have the scale of a normal prior on the elements, and no location.
	contrast bool
}

// A claim makes a coordinate an effect. Its values are those of the lists of an [effectGroup].
type claim struct {
	coordinate int
	groupKey
	values []graph.Real
	// fixed marks a prior that depends on no parameter, which makes an effect only together with a gauge.
	fixed bool
	// formula marks one that is written out, and not as a call.
	formula bool
	// input is the coordinate itself, if the element is that and nothing else.
	input graph.Real
}

// Effects are in one group if they are alike in this.
type groupKey struct {
	pos                syntax.Pos
	density            string
	parameter          int
	hasLower, hasUpper bool
	gauged             bool
}

func newEffectSearch(inputs graph.Vec) *effectSearch {
	return &effectSearch{inputs: inputs.Elems(), rows: map[graph.Real]factorRow{}}
}

func (s *effectSearch) noteParameter(l leaf, c constraint.Constraint, first int) {
	s.parameters = append(s.parameters, declared{l, c, first})
	s.markBuiltIn(len(s.builtIn), l.Graph().Mark())
}

func (s *effectSearch) markBuiltIn(begin, end int) {
	for len(s.builtIn) < end {
		s.builtIn = append(s.builtIn, len(s.builtIn) >= begin)
	}
}

func isDensity(name string) bool {
	return slices.ContainsFunc([]string{"_lpdf", "_lpmf", "_lcdf", "_lccdf"}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

func (s *effectSearch) noteCall(site *callSite, call *library.Call, result library.Value, begin int) {
	if end := call.G.Mark(); end > begin && isDensity(site.name) {
		s.markBuiltIn(begin, end)
	}
	if call.Autodiff&1 == 0 {
		return
	}
	varies := func(arg library.Value) bool { return !arg.Known() }
	if site.name == "multiply" && varies(call.Args[0]) {
		s.noteProduct(call.Args[0], call.Args[1], result)
	}
	scalar := priorFamilies[site.name] != nil || normalForms[site.name] != nil
	if !scalar && vectorFamilies[site.name] == nil || !varies(call.Args[0]) {
		return
	}
	fixed := !slices.ContainsFunc(call.Args[1:], varies)
	if fixed && !scalar {
		return
	}
	args := slices.Clone(call.Args)
	for i, arg := range args {
		args[i].Vec = call.G.Concat(arg.Vec) // the program may overwrite its variables
	}
	s.calls = append(s.calls, priorCall{site: site, args: args, result: only(result.Vec), fixed: fixed, begin: begin, end: call.G.Mark()})
}

// finish returns the effects of the whole trace in g, or nil if it has none, or no room to work them out.
func (s *effectSearch) finish(g *graph.Graph, target *graph.Reader, m *Model) (h *Hierarchy) {
	s.g, s.sources = g, make([][]graph.Real, m.Dim)
	s.mapElements()
	if g.Aside(func() { h = s.hierarchy(target, m) }) != nil {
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

// takeNested removes and returns the calls that are not simply added to the target: those in a mixture, and those that run only sometimes.
func (s *effectSearch) takeNested() (nested []priorCall) {
	if len(s.calls) == 0 {
		return nil
	}
	added := s.g.Summands()
	s.calls = slices.DeleteFunc(s.calls, func(call priorCall) bool {
		if !added(call.result) {
			nested = append(nested, call)
		}
		return !added(call.result)
	})
	return nested
}

// deepestOutcome is how many operations may lie between an element and the outcome of its prior.
const deepestOutcome = 4

func (s *effectSearch) hierarchy(target *graph.Reader, m *Model) *Hierarchy {
	end, nested := s.g.Mark(), s.takeNested()
	// A parameter's prior is the first statement about the parameter itself; or else the first about something
	// like x[t] - x[t-1] or (x - mu) / tau, or what an offset and a multiplier make of it; or else a mixture;
	// or else a formula; or else a fixed one.
	s.claimAll(s.calls, 0, false)
	s.claimAll(s.calls, deepestOutcome, false)
	if nested != nil {
		s.claimMixtures(target.Mixtures(), nested)
	}
	stated := len(s.claims)
	s.claimAll(formulaCalls(s.g, target.Squares(m.Dim)), deepestOutcome, false)
	for i := stated; i < len(s.claims); i++ {
		s.claims[i].formula = true
	}
	if s.claims != nil || s.mixed != nil {
		s.g.Untangle(s.sources)
	}
	s.dropTangledMixtures()
	s.claims = slices.DeleteFunc(s.claims, func(c claim) bool { return s.sources[c.coordinate] == nil })
	s.claimAll(s.calls, deepestOutcome, true)
	if len(s.claims) > 0 {
		s.addGauges(end)
	}
	return s.gather(m)
}

// claimAll goes through the calls for outcomes that lie at most depth operations from an element, and
// whose priors are fixed, or are not.
func (s *effectSearch) claimAll(calls []priorCall, depth int, fixed bool) {
	sites := map[*callSite]*graph.Site{}
	var matrix, factor library.Value
	for i, call := range calls {
		if fixed && !call.fixed || depth == 0 && call.fixed {
			continue
		}
		outcomes := s.unclaimed(call, depth, fixed)
		if len(outcomes) == 0 {
			continue
		}
		if sites[call.site] == nil {
			sites[call.site] = new(graph.Site)
		}
		density, args := call.site.name, call.args[1:]
		family := vectorFamilies[density]
		if family != nil {
			// The rounds of a loop mostly share their matrix.
			if next := call.args[family.location+1]; family.factored || !slices.Equal(next.Elems(), matrix.Elems()) || factor.Len() == 0 {
				matrix, factor = next, family.factor(next)
			}
		}
		s.g.Enter(sites[call.site])
		if form := normalForms[density]; form != nil {
			density, args = asNormal(form(s.g, args))
		} else if family != nil {
			density, args = asNormal(family.conditionals(call.args[0].Vec, call.args[family.location].Vec, factor))
			if family.factored {
				factor = library.Value{}
			}
		}
		s.claim(&calls[i], density, args, outcomes, fixed)
	}
}

func asNormal(location, scale graph.Vec) (density string, args []library.Value) {
	return "normal_lpdf", []library.Value{{Vec: location}, {Vec: scale}}
}

// claim gives the outcomes of a call their prior.
func (s *effectSearch) claim(call *priorCall, density string, args []library.Value, outcomes []outcome, fixed bool) {
	s.g.Loop(len(outcomes), func(i int) {
		o := outcomes[i]
		if s.sources[o.coordinate] != nil {
			return
		}
		c := s.newClaim(call.site.pos, density, args, o)
		if c.fixed == fixed {
			s.sources[o.coordinate], s.claims = c.values, append(s.claims, c)
			call.claimed = true
		}
	})
}

func (s *effectSearch) newClaim(pos syntax.Pos, density string, args []library.Value, o outcome) claim {
	factor, shift := s.g.Along(o.path)
	values := []graph.Real{
		lowerList: o.lower, upperList: o.upper, factorList: only(factor), shiftList: only(shift),
		offsetList: graph.Number(0), multiplierList: graph.Number(1),
	}
	for _, arg := range args {
		values = append(values, arg.Elems()[o.place%arg.Len()])
	}
	if o.contrast {
		values[argumentLists] = graph.Number(0)
	}
	key := groupKey{
		pos: pos, density: density, parameter: s.owner(o.coordinate),
		hasLower: o.lower != graph.Number(math.Inf(-1)), hasUpper: o.upper != graph.Number(math.Inf(1)),
	}
	c := claim{coordinate: o.coordinate, groupKey: key, values: values, fixed: s.g.Vec(values[factorList:]).Known()}
	if _, isInput := s.g.Input(o.path[0]); isInput {
		c.input = o.path[0]
	}
	return c
}

// owner returns which parameter a coordinate belongs to.
func (s *effectSearch) owner(coordinate int) int {
	after, _ := slices.BinarySearchFunc(s.parameters, coordinate+1, func(p declared, end int) int { return p.first - end })
	return after - 1
}

// gather sorts the effects into groups, and cuts what they need out of the trace.
func (s *effectSearch) gather(m *Model) *Hierarchy {
	h := &Hierarchy{dim: m.Dim}
	var lists [][]graph.Real
	places := map[groupKey]int{}
	// Stored runs have a degree for each group, in order, so each new sort of effect must come after the older sorts.
	stated := slices.DeleteFunc(slices.Clone(s.claims), func(c claim) bool { return c.formula })
	for _, c := range append(stated, slices.DeleteFunc(s.claims, func(c claim) bool { return !c.formula })...) {
		if c.fixed && !c.gauged {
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
	for _, group := range s.mixed {
		lists = m.gatherMixed(h, group, lists)
	}
	s.claimDirections(h)
	if len(h.groups) == 0 {
		return nil
	}
	h.fragment = s.g.Cut(lists...)
	return h
}
