package graph

// These functions follow a value through the sums, products and quotients of a trace that is being recorded.

// Mark returns a position in the trace. The nodes between two marks are those of the code that ran in between,
// and they take the operations of any later round of that code too.
func (g *Graph) Mark() int { return len(g.nodes) }

// AffineIn returns the operands v of r such that r is factor × v + shift, given the other operands.
func (g *Graph) AffineIn(r Real) (operands []Real) {
	const longestSum = 8
	if r.Known() {
		return nil
	}
	var buf [MaxArity]Real
	n := g.nodes[r.node()]
	if n.op > opDiv && n.op != opSum {
		return nil
	}
	own := n.own(r.lane(), &buf)
	switch {
	case len(own) > longestSum, g.IsZero(r), n.op == opMul && own[0] == own[1]:
		return nil
	case n.op == opDiv:
		own = own[:1]
	}
	for _, v := range own {
		if !v.Known() {
			operands = append(operands, v)
		}
	}
	return operands
}

// IsZero reports whether r is 0, or a product with it.
func (g *Graph) IsZero(r Real) bool {
	if r.Known() {
		return r.Float() == 0
	}
	n := g.nodes[r.node()]
	return n.op == opMul && (at(n.args[0], r.lane()) == Number(0) || at(n.args[1], r.lane()) == Number(0))
}

// Scales reports whether r is the product or the quotient of its operand v and something that is not a number.
func (g *Graph) Scales(r, v Real) bool {
	n := g.nodes[r.node()]
	return (n.op == opMul || n.op == opDiv) && !n.besides(r.lane(), v).Known()
}

// Repeats reports whether r and other are the same product of the same operands.
func (g *Graph) Repeats(r, other Real) bool {
	n, m := g.nodes[r.node()], g.nodes[other.node()]
	return n.op == opMul && m.op == opMul &&
		at(n.args[0], r.lane()) == at(m.args[0], other.lane()) && at(n.args[1], r.lane()) == at(m.args[1], other.lane())
}

// besides returns the operand of a binary operation that is not v.
func (n *node) besides(lane int, v Real) Real {
	if first := at(n.args[0], lane); first != v {
		return first
	}
	return at(n.args[1], lane)
}

// Along records the factor and the shift that take the first value of a path to the last. Each value
// must be [Graph.AffineIn] the one before.
func (g *Graph) Along(path []Real) (factor, shift Vec) {
	factor, shift = g.Const(1), g.Const(0)
	both := func(apply func(v Vec) Vec) {
		factor = apply(factor)
		if shift.elems[0] != Number(0) {
			shift = apply(shift)
		}
	}
	for i, r := range path[1:] {
		v, n := path[i], g.nodes[r.node()]
		if n.op == opSum {
			for _, term := range n.segment(r.lane()) {
				if term != v {
					shift = shift.Add(g.Scalar(term))
				}
			}
			continue
		}
		switch other := g.Scalar(n.besides(r.lane(), v)); {
		case n.op == opMul:
			both(other.Mul)
		case n.op == opDiv:
			both(func(v Vec) Vec { return v.Div(other) })
		case n.op == opAdd:
			shift = shift.Add(other)
		case at(n.args[0], r.lane()) == v:
			shift = shift.Sub(other)
		default:
			factor, shift = factor.Neg(), other.Sub(shift)
		}
	}
	return factor, shift
}

// Readers returns, for each value, the first most that are computed directly from it. Checks do not count, and
// neither do nodes past the end of counted, or those for which it is false. It is indexed by [Graph.Mark].
func (g *Graph) Readers(values []Real, most int, counted []bool) map[Real][]Real {
	readers, watched := make(map[Real][]Real, len(values)), make([]bool, len(g.nodes))
	for _, v := range values {
		readers[v], watched[v.node()] = nil, true
	}
	note := func(v Real, n *node, first, end int) {
		if v.Known() || !watched[v.node()] {
			return
		}
		list, wanted := readers[v]
		for lane := first; wanted && lane < end && len(list) < most; lane++ {
			list = append(list, handle(n.id, lane))
			readers[v] = list
		}
	}
	for _, n := range g.nodes[:len(counted)] {
		if !counted[n.id] || n.op == opCheck {
			continue
		}
		for _, v := range n.shared() {
			note(v, n, 0, n.n)
		}
		for lane := range n.ends {
			for _, v := range n.segment(lane) {
				note(v, n, lane, lane+1)
			}
		}
		for _, arg := range n.args {
			for lane, v := range arg {
				note(v, n, lane, lane+1+n.n-len(arg))
			}
		}
	}
	return readers
}

// Ancestors returns a test of whether any of the lists needs a value.
func (g *Graph) Ancestors(lists [][]Real) func(r Real) bool {
	needed := g.ancestors(lists)
	return func(r Real) bool { return needed[r.node()] != nil && needed[r.node()][r.lane()] }
}
