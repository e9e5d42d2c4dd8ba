package eval

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
)

// A mixedClaim makes effects of the coordinates to which every term of a mixture gives a prior.
type mixedClaim struct {
	coordinates []int
	terms       []mixedTerm
}

type mixedTerm struct {
	logWeight graph.Real
	priors    []claim // by coordinate
}

// mixedClaims are those that one statement makes.
type mixedClaims []mixedClaim

// kind is the same for claims that can be in one group.
func (c mixedClaim) kind() string {
	var keys []groupKey
	for _, term := range c.terms {
		keys = append(keys, term.priors[0].groupKey)
	}
	return fmt.Sprint(len(c.coordinates), keys)
}

// claimMixtures finds the priors among mixtures, given the calls that are within them.
func (s *effectSearch) claimMixtures(mixtures [][][]graph.Summand, calls []priorCall) {
	byResult := map[graph.Real]priorCall{}
	for _, call := range calls {
		byResult[call.result] = call
	}
	var groups []mixedClaims
	places := map[string]int{}
	s.g.Enter(new(graph.Site))
	s.g.Loop(len(mixtures), func(i int) {
		c, ok := s.readMixture(withoutCommon(mixtures[i]), byResult)
		if !ok {
			return
		}
		kind := c.kind()
		if _, ok := places[kind]; !ok {
			places[kind], groups = len(groups), append(groups, nil)
		}
		groups[places[kind]] = append(groups[places[kind]], c)
	})
	for _, group := range groups {
		s.takeMixed(group)
	}
}

// takeMixed gives the coordinates of a group their priors, unless two of its claims are on one: those are residuals.
func (s *effectSearch) takeMixed(group mixedClaims) {
	taken := map[int]bool{}
	for _, c := range group {
		for _, coordinate := range c.coordinates {
			if taken[coordinate] || s.sources[coordinate] != nil {
				return
			}
			taken[coordinate] = true
		}
	}
	for _, c := range group {
		// The map of each coordinate depends on the priors of all. The first stands for those.
		first := c.coordinates[0]
		for _, term := range c.terms {
			s.sources[first] = append(s.sources[first], term.logWeight)
			for _, prior := range term.priors {
				s.sources[first] = append(s.sources[first], prior.values...)
			}
		}
		for _, coordinate := range c.coordinates[1:] {
			s.sources[coordinate] = s.inputs[first : first+1]
		}
	}
	s.mixed = append(s.mixed, group)
}

// dropTangledMixtures forgets the claims of which a coordinate has lost its sources.
func (s *effectSearch) dropTangledMixtures() {
	for i, group := range s.mixed {
		s.mixed[i] = slices.DeleteFunc(group, func(c mixedClaim) bool {
			if !slices.ContainsFunc(c.coordinates, func(i int) bool { return s.sources[i] == nil }) {
				return false
			}
			for _, coordinate := range c.coordinates {
				s.sources[coordinate] = nil
			}
			return true
		})
	}
	s.mixed = slices.DeleteFunc(s.mixed, func(group mixedClaims) bool { return len(group) == 0 })
}

// withoutCommon takes from all terms the least multiple of each value that any has, such as the m of exp(a - m) + exp(b - m).
func withoutCommon(terms [][]graph.Summand) [][]graph.Summand {
	var values []graph.Summand
	coefs := map[graph.Summand][]float64{}
	for k, term := range terms {
		for _, s := range term {
			value := graph.Summand{Value: s.Value, Logged: s.Logged}
			if coefs[value] == nil {
				values, coefs[value] = append(values, value), make([]float64, len(terms))
			}
			coefs[value][k] += s.Coef
		}
	}
	reduced := make([][]graph.Summand, len(terms))
	for _, value := range values {
		least := slices.Min(coefs[value])
		for k, coef := range coefs[value] {
			if coef > least {
				reduced[k] = append(reduced[k], graph.Summand{Coef: coef - least, Value: value.Value, Logged: value.Logged})
			}
		}
	}
	return reduced
}

// readMixture returns the claim of a mixture that is a funnel, or a spike on a slab. Any other is left
// as written, since its terms are the modes that the user is to be shown.
func (s *effectSearch) readMixture(terms [][]graph.Summand, calls map[graph.Real]priorCall) (c mixedClaim, ok bool) {
	for _, term := range terms {
		priors, rest := s.priorsIn(term, calls)
		coordinates := slices.Sorted(maps.Keys(priors))
		if len(priors) == 0 || c.coordinates != nil && !slices.Equal(c.coordinates, coordinates) {
			return c, false
		}
		mixed := mixedTerm{logWeight: only(s.g.SumOf(rest))}
		for _, coordinate := range coordinates {
			mixed.priors = append(mixed.priors, priors[coordinate])
		}
		c.coordinates, c.terms = coordinates, append(c.terms, mixed)
	}
	concentric := true
	for _, term := range c.terms {
		for j, prior := range term.priors {
			location, spread := prior.split()
			if !s.g.Vec(spread).Known() {
				return c, true
			}
			first, _ := c.terms[0].priors[j].split()
			concentric = concentric && location == first
		}
	}
	return c, concentric
}

// split returns the argument of a prior that is its location, or NaN if it has none, and the values that set its spread.
func (c claim) split() (location graph.Real, spread []graph.Real) {
	i := argumentLists + priorFamilies[c.density].location
	if i < argumentLists {
		return graph.Number(math.NaN()), c.values[argumentLists:]
	}
	return c.values[i], append([]graph.Real{c.values[factorList]}, c.values[i+1:]...)
}

// priorsIn divides a term into the priors of unclaimed coordinates, all of one form, and the rest.
func (s *effectSearch) priorsIn(term []graph.Summand, calls map[graph.Real]priorCall) (priors map[int]claim, rest []graph.Summand) {
	priors = map[int]claim{}
	var form groupKey
	for _, summand := range term {
		var found []claim
		if call, ok := calls[summand.Value]; ok && summand.Coef == 1 && !summand.Logged {
			found = s.priorsOf(call)
		}
		if len(found) > 0 && len(priors) == 0 {
			form = found[0].groupKey
		}
		unlike := func(c claim) bool {
			return c.density != form.density || c.hasLower != form.hasLower || c.hasUpper != form.hasUpper
		}
		if len(found) == 0 || slices.ContainsFunc(found, unlike) {
			rest = append(rest, summand)
			continue
		}
		for _, c := range found {
			if _, twice := priors[c.coordinate]; twice {
				return nil, nil
			}
			priors[c.coordinate] = c
		}
	}
	return priors, rest
}

// priorsOf returns the claims of a call, if it makes one for each of its outcomes.
func (s *effectSearch) priorsOf(call priorCall) (claims []claim) {
	density, args := call.site.name, call.args[1:]
	if form := normalForms[density]; form != nil {
		density, args = asNormal(form(s.g, args))
	}
	n := call.args[0].Len()
	if priorFamilies[density] == nil || n > len(s.sources) {
		return nil
	}
	s.g.Loop(n, func(i int) {
		o, ok := s.outcome(call.args[0].Elems()[i], deepestOutcome)
		if ok && !o.contrast && s.sources[o.coordinate] == nil {
			o.place = i
			claims = append(claims, s.newClaim(call.site.pos, density, args, o))
		}
	})
	if len(claims) < n {
		return nil
	}
	return claims
}

// gatherMixed adds a group to h, and returns lists with its own appended.
func (m *Model) gatherMixed(h *Hierarchy, group mixedClaims, lists [][]graph.Real) [][]graph.Real {
	warp := &mixtureWarp{size: len(group[0].coordinates)}
	for k, first := range group[0].terms {
		prior := m.newEffectGroup(first.priors[0].groupKey, len(lists), len(first.priors[0].values))
		warp.priors, lists = append(warp.priors, prior), append(lists, make([][]graph.Real, prior.end-prior.first+1)...)
		for _, c := range group {
			lists[prior.end] = append(lists[prior.end], c.terms[k].logWeight)
			for _, claim := range c.terms[k].priors {
				for i, value := range claim.values {
					lists[prior.first+i] = append(lists[prior.first+i], value)
				}
			}
		}
	}
	var coordinates []int
	for _, c := range group {
		coordinates = append(coordinates, c.coordinates...)
	}
	h.groups, h.Effects = append(h.groups, effectGroup{warp: warp}), append(h.Effects, coordinates)
	return lists
}
