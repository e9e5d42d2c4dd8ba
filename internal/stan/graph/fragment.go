package graph

import "slices"

// Aside runs body on a graph that is recording, and then forgets all that it recorded, checks included.
// body must add nothing to the target. The error is its rejection, or [ErrTooLarge] if it records much more
// than the graph has. No budget applies, so that the outcome is the same on every machine.
func (g *Graph) Aside(body func()) error {
	nodes, room, site, sequence := len(g.nodes), g.room, g.site, g.sequence
	const spare, share = 1 << 22, 2
	g.room = spare
	for _, n := range g.nodes {
		g.room += share * n.n
	}
	g.Enter(new(Site))
	err := run(body)
	clear(g.nodes[nodes:])
	g.nodes, g.room, g.site, g.sequence = g.nodes[:nodes], room, site, sequence
	return err
}

// A Fragment is the part of a trace that computes some values. It outlives the trace, and is safe for concurrent use.
type Fragment struct {
	nodes   []*node // the first stands for the inputs
	outputs [][]Real
}

// Cut copies what computes the lists of values, none of which may depend on an integer input.
func (g *Graph) Cut(lists ...[]Real) *Fragment {
	needed := g.ancestors(lists)
	f := &Fragment{nodes: []*node{nil}}
	moved := make([][]Real, len(g.nodes)) // by node and lane
	for id, lanes := range needed {
		if id == 0 || lanes == nil {
			continue
		}
		part := g.nodes[id].restricted(lanes)
		moved[id] = make([]Real, len(lanes))
		next := 0
		for lane, need := range lanes {
			if need {
				moved[id][lane] = handle(len(f.nodes), next)
				next++
			}
		}
		f.nodes = append(f.nodes, part)
	}
	move := func(r Real) Real {
		if r.node() == 0 {
			return r
		}
		return moved[r.node()][r.lane()]
	}
	for _, n := range f.nodes[1:] {
		n.eachList(func(operands []Real) { replaceHandles(operands, move) })
	}
	for _, list := range lists {
		f.outputs = append(f.outputs, replaceHandles(slices.Clone(list), move))
	}
	return f
}

// Paste records the fragment in g, with x in the place of its inputs, and returns its lists of values.
func (f *Fragment) Paste(g *Graph, x Vec) []Vec {
	offset := len(g.nodes) - 1
	move := func(r Real) Real {
		if r.node() == 0 {
			return x.elems[r.lane()]
		}
		return handle(r.node()+offset, r.lane())
	}
	for _, source := range f.nodes[1:] {
		n := g.newNode(source.op)
		g.spend(source.n)
		id := n.id
		*n = *source.restricted(slices.Repeat([]bool{true}, source.n))
		n.id = id
		n.eachList(func(operands []Real) { replaceHandles(operands, move) })
	}
	var lists []Vec
	for _, list := range f.outputs {
		lists = append(lists, g.Vec(replaceHandles(slices.Clone(list), move)))
	}
	return lists
}

func replaceHandles(list []Real, with func(Real) Real) []Real {
	for i, r := range list {
		if !r.Known() {
			list[i] = with(r)
		}
	}
	return list
}

// ancestors marks, by node, the lanes that the lists need. A node that they do not need has nil.
func (g *Graph) ancestors(lists [][]Real) [][]bool {
	needed := make([][]bool, len(g.nodes))
	pending := slices.Concat(lists...)
	var buf [MaxArity]Real
	for len(pending) > 0 {
		r := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if r.Known() {
			continue
		}
		n := g.nodes[r.node()]
		if needed[n.id] == nil {
			needed[n.id] = slices.Repeat([]bool{n.op == opBlock}, n.n) // a block is computed whole
			pending = append(pending, n.shared()...)
		}
		if !needed[n.id][r.lane()] {
			needed[n.id][r.lane()] = true
			pending = append(pending, n.own(r.lane(), &buf)...)
		}
	}
	return needed
}

// restricted returns a copy of n that has only the marked lanes.
func (n *node) restricted(lanes []bool) *node {
	part := &node{op: n.op, prim: n.prim, traced: n.traced, block: n.block, table: slices.Clone(n.shared()), args: make([][]Real, len(n.args))}
	for lane, keep := range lanes {
		if !keep {
			continue
		}
		for i, arg := range n.args {
			part.extendOne(i, at(arg, lane))
		}
		if n.ends != nil {
			part.table = append(part.table, n.segment(lane)...)
			part.ends = append(part.ends, int32(len(part.table)))
		}
		if n.op == opDot {
			part.addWindow(n.sides(lane))
		}
		if n.op == opLinear {
			part.coefs = append(part.coefs, n.row(lane)...)
		}
		part.n++
	}
	return part
}

// Later returns n values that may be used at once, and a function that must then define them as a + b.
// That lets a recurrence be recorded in any order, so long as no value depends on itself.
func (g *Graph) Later(n int) (v Vec, define func(a, b Vec)) {
	sum := g.newNode(opAdd)
	sum.prim, sum.traced = addition, 3
	v = g.Zeros(n)
	g.grow(sum, v.elems)
	return v, func(a, b Vec) { sum.args = [][]Real{slices.Clone(a.elems), slices.Clone(b.elems)} }
}
