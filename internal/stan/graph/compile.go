package graph

import (
	"math"
	"slices"
)

// A compiler turns a trace into code. Its passes never depend on the machine,
// so neither do the bits of a result.
type compiler struct {
	*Graph
	outputs []Real
	runs    []batch // in an order that computes operands first
	facts   []facts // by node
}

// facts is what the passes know about one node.
type facts struct {
	reads  []int32 // the nodes that its operands come from
	cyclic bool    // some lanes depend on others, through any nodes
	// weights are its lanes' coefficients in the target, or nil if all are 0.
	weights []float64
	live    []bool
	slots   []int32 // where the live lanes are in a machine's memory
	varies  bool    // it needs an adjoint
	read    []bool  // the outputs of a region that are needed
	tiled   bool    // its slots are in the memory of a tile
	depths  []int32 // of its lanes, while its cycle is scheduled
	mirror  *mirror // of an opDot
}

// A batch is lanes of one node that can be computed together.
type batch struct {
	node  *node
	lanes []int32
}

func compile(g *Graph, outputs []Real) *code {
	g.room = math.MaxInt // the passes add little, and must not fail halfway
	c := &compiler{Graph: g, outputs: slices.Clone(outputs)}
	c.schedule()
	c.weigh()
	c.compressSquares()
	c.markLive()
	c.shareEqualLanes()
	c.markLive()
	return c.emit()
}

// addWeight adds weight times r to the target.
func (c *compiler) addWeight(r Real, weight float64) {
	if r.Known() {
		c.constant += float64(weight * r.Float())
		return
	}
	f := &c.facts[r.node()]
	if f.weights == nil {
		f.weights = make([]float64, c.nodes[r.node()].n)
	}
	f.weights[r.lane()] += weight
}

// weigh writes the target as a weighted sum of lanes that are not linear in
// their operands. Sums and constant factors then cost nothing at run time.
func (c *compiler) weigh() {
	for _, r := range c.terms {
		c.addWeight(r, 1)
	}
	c.terms = nil
	for _, b := range slices.Backward(c.runs) {
		weights := c.facts[b.node.id].weights
		if weights == nil {
			continue
		}
		for _, lane := range b.lanes {
			if w := weights[lane]; w != 0 && b.node.linearTerms(int(lane), w, c.addWeight) {
				weights[lane] = 0
			}
		}
	}
}

// linearTerms calls term for each summand of scale times a lane, if the lane
// is a linear function of its operands, and reports whether it is.
func (n *node) linearTerms(lane int, scale float64, term func(r Real, coef float64)) bool {
	switch n.op {
	case opSum:
		for _, r := range n.segment(lane) {
			term(r, scale)
		}
		return true
	case opLinear:
		for i, coef := range n.row(lane) {
			if coef != 0 {
				term(n.table[i], scale*coef)
			}
		}
		return true
	case opDot:
		coefs, terms := n.sides(lane)
		if n.windows.lanes[lane].aTraced { // numbers come first, if there are any
			return false
		}
		for i, coef := range floats(coefs) {
			if coef != 0 {
				term(terms[i], scale*coef)
			}
		}
		return true
	case opAdd, opSub, opMul, opDiv:
	default:
		return false
	}
	switch a, b := at(n.args[0], lane), at(n.args[1], lane); {
	case n.op == opAdd:
		term(a, scale)
		term(b, scale)
	case n.op == opSub:
		term(a, scale)
		term(b, -scale)
	case n.op == opDiv && b.Known():
		term(a, scale/b.Float())
	case n.op == opMul && b.Known():
		term(a, scale*b.Float())
	case n.op == opMul && a.Known():
		term(b, scale*a.Float())
	default:
		return false
	}
	return true
}

// markLive finds the lanes that the target, the outputs or a check need.
func (c *compiler) markLive() {
	for id, n := range c.nodes {
		f := &c.facts[id]
		f.live = make([]bool, n.n)
		if n.op == opCheck || n.op == opInput || n.op == opBlock && n.block.outputs == 0 {
			fill(f.live, true)
		}
		for lane, w := range f.weights {
			f.live[lane] = f.live[lane] || w != 0
		}
	}
	mark := func(operands []Real) {
		for _, r := range operands {
			if !r.Known() {
				c.facts[r.node()].live[r.lane()] = true
			}
		}
	}
	mark(c.outputs)
	var buf [MaxArity]Real
	for i, b := range slices.Backward(c.runs) {
		live := c.facts[b.node.id].live
		if b.node.op == opDot {
			b.node.windows.joinedLane = -1 // a pass may have changed the table
		}
		if b.node.op == opBlock && b.node.block.region {
			c.facts[b.node.id].read = slices.Clone(live)
			live[0] = true
		}
		if b.node.op == opBlock && slices.Contains(live, true) {
			fill(live, true)
		}
		b.lanes = slices.DeleteFunc(b.lanes, func(lane int32) bool { return !live[lane] })
		c.runs[i] = b
		if len(b.lanes) > 0 {
			mark(b.node.shared())
		}
		for _, lane := range b.lanes {
			mark(b.node.own(int(lane), &buf))
		}
	}
	c.runs = slices.DeleteFunc(c.runs, func(b batch) bool { return len(b.lanes) == 0 })
}
