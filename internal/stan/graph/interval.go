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
		if visits--; visits < 0 {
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
