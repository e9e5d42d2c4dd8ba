package graph

import "slices"

// Long data would stream through memory once per operation and direction. But
// nodes that feed only the target, lane by lane, can run forward and in reverse
// a tile at a time, in memory that stays in the cache.
const (
	tileLanes   = 512
	fewestTiled = 4 * tileLanes
)

// mayTile reports whether nothing but its readers keeps a node from running after the main routine.
func (c *compiler) mayTile(n *node) bool {
	// The cones of integer inputs need every lane kept, and a check may be what keeps a region from running for ever.
	return c.nodes[1].n == 0 && (n.op != opCheck || n.id > c.lastRegion)
}

// takeTiled removes the batches that can be tiled from the schedule. It returns groups of
// tiles that are alike, where a tile is a part of each of some batches.
func (c *compiler) takeTiled() (groups [][][]batch) {
	if tiles := c.takeRows(); tiles != nil {
		return [][][]batch{tiles}
	}
	for _, group := range c.takeAligned() {
		var tiles [][]batch
		for from := 0; from < len(group[0].lanes); from += tileLanes {
			tile := slices.Clone(group)
			for i, b := range tile {
				tile[i].lanes = b.lanes[from:min(from+tileLanes, len(b.lanes))]
			}
			tiles = append(tiles, tile)
		}
		groups = append(groups, tiles)
	}
	return groups
}

// takeAligned takes the batches whose lanes line up, and returns them in groups of equal length.
func (c *compiler) takeAligned() (groups [][]batch) {
	lanesOf := make([][]int32, len(c.nodes)) // nil unless the node may be tiled
	for _, b := range c.runs {
		if n := b.node; len(b.lanes) >= fewestTiled && c.mayTile(n) && !c.facts[n.id].cyclic && (n.op.isElementwise() || n.op == opLinear) {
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
