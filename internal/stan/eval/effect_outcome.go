package eval

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
)

// An outcome of a density is factor × an element + shift.
type outcome struct {
	element
	path  []graph.Real // from the element to the outcome, for [graph.Graph.Along]
	place int          // among the outcomes of its call
}

// unclaimed returns the outcomes of a call whose coordinates have no prior yet. Unless fixed priors are
// wanted, it takes a call with fixed arguments only where parameters scale the element, as in (x - mu) / tau.
func (s *effectSearch) unclaimed(call priorCall, depth int, fixed bool) (outcomes []outcome) {
	if depth > 0 && call.args[0].Len() > len(s.sources) {
		return nil // residuals, since there are more than coordinates
	}
	for place, r := range call.args[0].Elems() {
		o, ok := s.outcome(r, depth)
		switch {
		case !ok || s.sources[o.coordinate] != nil:
		case o.contrast && (call.site.name != "normal_lpdf" || len(o.path) > 1):
		case call.fixed && s.scaled(o.path) == fixed:
		default:
			o.place = place
			outcomes = append(outcomes, o)
		}
	}
	return outcomes
}

// outcome finds the element that r is, or the likeliest of those in which it is affine by at most depth
// operations: an element of the largest parameter, then one without bounds, then the first.
func (s *effectSearch) outcome(r graph.Real, depth int) (best outcome, found bool) {
	if e, ok := s.shaped[r]; ok {
		return outcome{element: e, path: []graph.Real{r}}, true
	}
	if i, ok := s.g.Input(r); ok {
		e := element{coordinate: i, lower: graph.Number(math.Inf(-1)), upper: graph.Number(math.Inf(1))}
		return outcome{element: e, path: []graph.Real{r}}, true
	}
	if depth == 0 {
		return best, false
	}
	for _, operand := range s.g.AffineIn(r) {
		if o, ok := s.outcome(operand, depth-1); ok && (!found || s.likelier(o, best)) {
			best, found = o, true
		}
	}
	best.path = append(best.path, r)
	return best, found
}

func (s *effectSearch) likelier(a, b outcome) bool {
	size := func(o outcome) int { return s.parameters[s.owner(o.coordinate)].Len() }
	_, freeA := s.g.Input(a.path[0])
	_, freeB := s.g.Input(b.path[0])
	order := cmp.Compare(size(a), size(b))
	return order > 0 || order == 0 && freeA && !freeB
}

// scaled reports whether the factor along a path depends on parameters.
func (s *effectSearch) scaled(path []graph.Real) bool {
	for i := 1; i < len(path); i++ {
		if s.g.Scales(path[i], path[i-1]) {
			return true
		}
	}
	return false
}

// addGauges finds the coordinates that parameters scale on their way to the data: z in mu + tau z, and x
// in the (y - x) / sigma of its one observation. What the data say of them narrows and widens with that
// scale, which is a funnel too. end is the mark at which the model's trace ends.
func (s *effectSearch) addGauges(end int) {
	g, paths := s.g, s.pathsToData(end)
	gauged := make([][]graph.Real, len(s.claims))
	g.Enter(new(graph.Site))
	g.Loop(len(s.claims), func(i int) {
		if s.scaled(paths[i]) {
			multiplier, offset := g.Along(paths[i])
			gauged[i] = slices.Clone(s.claims[i].values)
			gauged[i][offsetList], gauged[i][multiplierList] = only(offset), only(multiplier)
		}
	})
	// Two effects may each be in the other's gauge. One then keeps its prior alone, which may close another cycle.
	const rounds = 3
	for range rounds {
		if !slices.ContainsFunc(gauged, func(values []graph.Real) bool { return values != nil }) {
			return
		}
		if s.dropTangled(gauged) {
			continue
		}
		for i, values := range gauged {
			if values != nil {
				s.claims[i].values, s.claims[i].gauged = values, true
			}
		}
		return
	}
}

// dropTangled takes from gauged, which has the values of each claim that has a gauge, those at which a cycle
// was cut, and reports whether there was any cycle.
func (s *effectSearch) dropTangled(gauged [][]graph.Real) (tangled bool) {
	sources := slices.Clone(s.sources)
	for i, values := range gauged {
		if values != nil {
			sources[s.claims[i].coordinate] = values
		}
	}
	s.g.Untangle(sources)
	for i, c := range s.claims {
		if sources[c.coordinate] == nil {
			gauged[i], tangled = nil, true
		}
	}
	return tangled
}

// pathsToData follows the coordinate of each claim for as long as one affine operation is all that reads it.
func (s *effectSearch) pathsToData(end int) [][]graph.Real {
	const longest = 8
	counted, priors := slices.Repeat([]bool{true}, end), [][]graph.Real(nil)
	for _, call := range s.calls {
		if !call.claimed {
			continue
		}
		clear(counted[call.begin:call.end])
		for _, arg := range call.args {
			priors = append(priors, arg.Elems())
		}
	}
	feedsPrior := s.g.Ancestors(priors)
	paths, open := make([][]graph.Real, len(s.claims)), []int(nil)
	for i, c := range s.claims {
		if !c.input.Known() {
			paths[i], open = []graph.Real{c.input}, append(open, i)
		}
	}
	for step := 0; step < longest && len(open) > 0; step++ {
		tips := make([]graph.Real, len(open))
		for k, i := range open {
			tips[k] = paths[i][step]
		}
		readers, stillOpen := s.g.Readers(tips, mostReaders, counted), []int(nil)
		for k, i := range open {
			next := s.onward(readers[tips[k]], feedsPrior)
			if len(next) == 0 || !slices.Contains(s.g.AffineIn(next[0]), tips[k]) {
				continue
			}
			paths[i] = append(paths[i], next[0])
			if len(next) == 1 {
				stillOpen = append(stillOpen, i)
			}
		}
		open = stillOpen
	}
	return paths
}

// mostReaders of a value are looked at: more than a state of a time series has.
const mostReaders = 6

// onward returns the readers of a value that lead on to the data, if they are all the same.
func (s *effectSearch) onward(readers []graph.Real, feedsPrior func(graph.Real) bool) []graph.Real {
	differs := func(r graph.Real) bool { return r != readers[0] && !s.g.Repeats(r, readers[0]) }
	if !slices.ContainsFunc(readers, differs) {
		return readers // many, if a loop computes tau * z[group[n]] again and again
	}
	// A state goes to its observation, and also to the priors of its neighbours.
	if rest := slices.DeleteFunc(slices.Clone(readers), feedsPrior); len(rest) == 1 && len(readers) < mostReaders {
		return rest
	}
	return nil
}
