package graph

import "slices"

// A Summand is Coef times a value, or times its logarithm.
type Summand struct {
	Coef   float64
	Value  Real
	Logged bool
}

// A Reader takes apart the target of a trace that is being recorded. It goes by the values in the trace, so it makes
// no difference how the program wrote them.
type Reader struct {
	g     *Graph
	whole []bool
	// target has no sum and no logarithm of a product.
	target []Summand
	// steps is how many more values may be opened, which ends a walk through sums that share their parts.
	steps int
}

// Read returns a Reader of the target so far. It does not look into the nodes for which whole, indexed by [Graph.Mark], is true.
func (g *Graph) Read(whole []bool) *Reader {
	const spare, share = 1 << 16, 8
	r := &Reader{g: g, whole: whole, steps: spare}
	for _, n := range g.nodes {
		r.steps += share * n.n
	}
	summands := make([]Summand, len(g.terms))
	for i, term := range g.terms {
		summands[i] = Summand{Coef: 1, Value: term}
	}
	r.target = r.expand(summands)
	return r
}

// expand returns summands with the same sum, of which none is a sum or the logarithm of a product. It consumes pending.
func (r *Reader) expand(pending []Summand) (summands []Summand) {
	slices.Reverse(pending)
	add := func(part Summand) { pending = append(pending, part) }
	for len(pending) > 0 {
		s, rest := pending[len(pending)-1], len(pending)-1
		pending = pending[:rest]
		if !r.open(s, add) {
			summands = append(summands, s)
		}
		slices.Reverse(pending[rest:])
		r.steps -= len(pending) - rest
	}
	return summands
}

// open calls add for the parts of s, and reports whether it has any.
func (r *Reader) open(s Summand, add func(Summand)) bool {
	n, lane := r.source(s.Value)
	var buf [MaxArity]Real
	switch {
	case n == nil:
		return false
	case !s.Logged && n.op != opLog:
		return n.linearTerms(lane, s.Coef, func(part Real, coef float64) { add(Summand{Coef: coef, Value: part}) })
	case !s.Logged, n.op == opExp:
		add(Summand{s.Coef, at(n.args[0], lane), !s.Logged})
	case n.op != opMul && n.op != opDiv, slices.ContainsFunc(n.own(lane, &buf), notPositive):
		return false
	case n.op == opMul:
		add(Summand{s.Coef, buf[0], true})
		add(Summand{s.Coef, buf[1], true})
	default:
		add(Summand{s.Coef, buf[0], true})
		add(Summand{-s.Coef, buf[1], true})
	}
	return true
}

// source returns the node that computes a value, or nil if that is not to be looked into.
func (r *Reader) source(value Real) (n *node, lane int) {
	if value.Known() || r.steps <= 0 || value.node() < len(r.whole) && r.whole[value.node()] {
		return nil, 0
	}
	return r.g.nodes[value.node()], value.lane()
}

func notPositive(r Real) bool { return r.Known() && !(r.Float() > 0) }

// SumOf records the sum of some summands.
func (g *Graph) SumOf(summands []Summand) Vec {
	values := g.Zeros(len(summands))
	g.Loop(len(summands), func(i int) {
		value := g.Scalar(summands[i].Value)
		if summands[i].Logged {
			value = value.Log()
		}
		values.elems[i] = value.Scale(summands[i].Coef).elems[0]
	})
	return values.Sum()
}

// A SquareTerm is the part Coef × Of² × the product of Times / the product of Over of a target.
type SquareTerm struct {
	Coef        float64
	Of          Real
	Times, Over []Real
}

// same reports whether two values are one, or the same difference taken twice.
func (r *Reader) same(a, b Real) bool {
	n, i := r.source(a)
	m, j := r.source(b)
	return a == b || n != nil && m != nil && n.op == opSub && m.op == opSub && at(n.args[0], i) == at(m.args[0], j) && at(n.args[1], i) == at(m.args[1], j)
}

// Squares returns those in the target, in a list for each place in the program that makes no more than most.
func (r *Reader) Squares(most int) (lists [][]SquareTerm) {
	const mostFactors = 3
	places := map[*node]int{}
	var search func(summands []Summand, times, over []Real)
	search = func(summands []Summand, times, over []Real) {
		for _, s := range summands {
			n, lane := r.source(s.Value)
			if n == nil || s.Logged || n.n > most || n.op < opMul || n.op > opSquare {
				continue
			}
			a, b := at(n.args[0], lane), at(n.args[len(n.args)-1], lane)
			within := func(factor Real) []Summand { return r.expand([]Summand{{Coef: s.Coef, Value: factor}}) }
			switch {
			case n.op != opDiv && r.same(a, b):
				if _, ok := places[n]; !ok {
					places[n], lists = len(lists), append(lists, nil)
				}
				lists[places[n]] = append(lists[places[n]], SquareTerm{s.Coef, a, times, over})
			case len(times)+len(over) == mostFactors:
			case n.op == opDiv:
				search(within(a), times, append(slices.Clip(over), b))
			default:
				search(within(a), append(slices.Clip(times), b), over)
				search(within(b), append(slices.Clip(times), a), over)
			}
		}
	}
	search(r.target, nil, nil)
	return lists
}
