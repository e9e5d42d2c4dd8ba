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
			for i, lane := range b.lanes {
				if r := at(arg, int(lane)); !r.Known() {
					if source := lanesOf[r.node()]; len(source) != len(b.lanes) || int(source[i]) != r.lane() {
						lanesOf[r.node()] = nil
					}
				}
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

// A tile is a routine over some lanes of a group, which it keeps in the slots
// from first to end-1, as do the group's other tiles.
type tile struct {
	routine
	first, end int32
}

func (e *emitter) emitTiles(group []batch) {
	first := aligned(int32(len(e.code.initial)))
	e.code.initial = append(e.code.initial, make([]float64, int(first)-len(e.code.initial))...)
	for _, b := range group {
		f := e.prepare(b.node)
		for i, lane := range b.lanes {
			f.slots[lane] = int32(len(e.code.initial) + i%tileLanes)
		}
		e.code.initial = append(e.code.initial, make([]float64, tileLanes)...)
		e.code.cost += b.cost()
	}
	end := int32(len(e.code.initial))
	for from := 0; from < len(group[0].lanes); from += tileLanes {
		t := &tile{first: first, end: end}
		e.routine, e.scalars = &t.routine, nil
		for _, b := range group {
			b.lanes = b.lanes[from:min(from+tileLanes, len(b.lanes))]
			e.emitVector(b)
			if f := &e.facts[b.node.id]; f.weights != nil {
				for _, lane := range b.lanes {
					t.addTerm(f.slots[lane], f.weights[lane])
				}
			}
		}
		e.code.tiles = append(e.code.tiles, t)
	}
}

// boundTiles run a machine's tiles. Their share of the gradient is ready after
// the forward pass, and waits in adj.
type boundTiles struct {
	tiles   []*tile
	binders []*binder
	adj     []float64
}

func bindTiles(tiles []*tile, val []float64, how manner) *boundTiles {
	t := &boundTiles{tiles: tiles, adj: make([]float64, len(val))}
	var buffers [][]float64
	for _, tile := range tiles {
		used := 0
		t.binders = append(t.binders, bind(&tile.routine, buffer{val, t.adj}, how, func(n int) []float64 {
			if n > tileLanes {
				return make([]float64, n)
			}
			if used++; used > len(buffers) {
				buffers = append(buffers, make([]float64, tileLanes))
			}
			return buffers[used-1][:n]
		}))
	}
	return t
}

func (t *boundTiles) run() (target float64, err error) {
	clear(t.adj)
	for i, b := range t.binders {
		share, err := b.run()
		if err != nil {
			return 0, err
		}
		target += share
		b.seed()
		b.runReverse()
		clear(t.adj[t.tiles[i].first:t.tiles[i].end])
	}
	return target, nil
}
