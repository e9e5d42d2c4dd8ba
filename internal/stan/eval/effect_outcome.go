package eval

import (
	"cmp"
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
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
	if i, ok := s.g.Input(r); ok && s.parameters[s.owner(i)].Kind != syntax.UnitVector {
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
