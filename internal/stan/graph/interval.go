package graph

import "math"

// An Interval is a closed range of numbers, whose ends may be infinite.
type Interval struct{ Lo, Hi float64 }

// Everything is the Interval of a value of which nothing is known.
var Everything = Interval{math.Inf(-1), math.Inf(1)}

// Interval returns a range that holds r, given those of the inputs. It follows
// only the few sums and choices that loop bounds are made of.
func (g *Graph) Interval(r Real, ofInput func(i int) Interval) Interval {
	visits := 64
	var interval func(r Real) Interval
	interval = func(r Real) Interval {
		if g.Concrete(r) {
			return Interval{g.Value(r), g.Value(r)}
		}
		visits--
		if visits < 0 {
			return Everything
		}
		n := g.nodes[r.node()]
		arg := func(i int) Interval { return interval(at(n.args[i], r.lane())) }
		switch n.op {
		case opInput:
			return ofInput(n.id*g.nodes[0].n + r.lane()) // the integers are node 1
		case opAdd:
			a, b := arg(0), arg(1)
			return Interval{a.Lo + b.Lo, a.Hi + b.Hi}
		case opSub:
			a, b := arg(0), arg(1)
			return Interval{a.Lo - b.Hi, a.Hi - b.Lo}
		case opWhere:
			a, b := arg(1), arg(2)
			return Interval{min(a.Lo, b.Lo), max(a.Hi, b.Hi)}
		}
		return Everything
	}
	return interval(r)
}

// Magnitude returns a bound on |r|, which may be infinite, given the ranges of the inputs. It follows
// what ints are usually made of, and remembers its answers, since a count may be a long chain of sums.
func (g *Graph) Magnitude(r Real, ofInput func(i int) Interval) float64 {
	if g.Concrete(r) {
		return math.Abs(g.Value(r))
	}
	most, found := g.magnitudes[r]
	if found {
		return most
	}
	n := g.nodes[r.node()]
	arg := func(i int) float64 { return g.Magnitude(at(n.args[i], r.lane()), ofInput) }
	switch {
	case n.op == opInput:
		input := g.Interval(r, ofInput)
		return max(-input.Lo, input.Hi)
	case n.prim == Less || n.prim == LessOrEqual || n.prim == Equal:
		return 1
	case n.op == opAdd || n.op == opSub:
		most = arg(0) + arg(1)
	case n.op == opMul:
		most = arg(0) * arg(1)
	case n.op == opWhere:
		most = max(arg(1), arg(2))
	case n.prim == absolute:
		most = arg(0)
	case n.prim == maximum:
		most = max(arg(0), arg(1))
	case n.op == opSum:
		for _, term := range n.segment(r.lane()) {
			most += g.Magnitude(term, ofInput)
		}
	case n.op == opPick && len(n.table) <= 64:
		for _, candidate := range n.table {
			most = max(most, g.Magnitude(candidate, ofInput))
		}
	default:
		return math.Inf(1)
	}
	if g.magnitudes == nil {
		g.magnitudes = map[Real]float64{}
	}
	g.magnitudes[r] = most
	return most
}
