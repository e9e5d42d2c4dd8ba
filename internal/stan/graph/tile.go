package graph

import "slices"

// Long data would stream through memory once per operation and direction. But
// nodes that feed only the target, lane by lane, can run forward and in reverse
// a tile at a time, in memory that stays in the cache.
const (
	tileLanes   = 512
	fewestTiled = 4 * tileLanes
)

// takeTiled removes the batches that can be tiled from the schedule, and returns
// them in groups of equal length.
func (c *compiler) takeTiled() (groups [][]batch) {
	if c.nodes[1].n > 0 {
		return nil // the cones of integer inputs need every lane kept
	}
	lanesOf := make([][]int32, len(c.nodes)) // nil unless the node may be tiled
	lastRegion := 0                          // a check before it may be what keeps its loop from running for ever
	for _, n := range c.nodes {
		if n.op == opBlock && n.block.region {
			lastRegion = n.id
		}
	}
	for _, b := range c.runs {
		if b.node.op == opCheck && b.node.id < lastRegion {
			continue
		}
		if n := b.node; len(b.lanes) >= fewestTiled && !c.facts[n.id].cyclic && (n.op.isElementwise() || n.op == opLinear) {
			lanesOf[n.id] = b.lanes
		}
	}
	keepWhole := func(operands []Real) {
		for _, r := range operands {
			if !r.Known() {
				lanesOf[r.node()] = nil
			}
		}
	}
	keepWhole(c.outputs)
	for _, b := range slices.Backward(c.runs) {
		keepWhole(b.node.shared())
		if lanesOf[b.node.id] == nil {
			for _, operand := range c.facts[b.node.id].reads {
				lanesOf[operand] = nil
			}
			continue
		}
		for _, arg := range b.node.args {
			// An operand is all of one tiled node, lane by lane, or none of any.
			first := at(arg, int(b.lanes[0]))
			aligned := !first.Known() && len(lanesOf[first.node()]) == len(b.lanes)
			for i, lane := range b.lanes {
				aligned = aligned && at(arg, int(lane)) == handle(first.node(), int(lanesOf[first.node()][i]))
			}
			for i := 0; !aligned && i < len(b.lanes); i++ {
				keepWhole([]Real{at(arg, int(b.lanes[i]))})
			}
		}
	}
	c.runs = slices.DeleteFunc(c.runs, func(b batch) bool {
		if lanesOf[b.node.id] == nil {
			return false
		}
		i := slices.IndexFunc(groups, func(g []batch) bool { return len(g[0].lanes) == len(b.lanes) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], b)
		return true
	})
	return groups
}
