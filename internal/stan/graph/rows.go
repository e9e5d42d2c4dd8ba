package graph

import "slices"

// Where each row of long data takes a sum or a short recurrence of its own, its lanes do not line up
// from node to node, as plain tiles need. Rows are then found as the connected components of the lanes.
const (
	fewestRowLanes = 1 << 15 // of a node that is divided by rows
	rowsPerTile    = 256
)

// takeRows removes from the schedule the batches that can be divided by rows, and returns their parts
// by tile. It returns nil if there are no such rows, or plain tiles would serve.
func (c *compiler) takeRows() (tiles [][]batch) {
	for _, cycles := range []bool{true, false} { // one long recurrence would join all the rows
		wide := c.wideNodes(cycles)
		var batches []batch
		irregular := false
		for _, b := range c.runs {
			if n := b.node; wide[n.id] {
				batches, irregular = append(batches, b), irregular || n.ends != nil || c.facts[n.id].cyclic
			}
		}
		const mostBatches = 512
		if irregular && len(batches) <= mostBatches {
			tiles = c.divideByRows(batches)
		}
		if tiles != nil {
			c.runs = slices.DeleteFunc(c.runs, func(b batch) bool { return wide[b.node.id] })
			return tiles
		}
	}
	return nil
}

// wideNodes marks the nodes that have many lanes, and that only the target and such nodes read, lane by lane.
func (c *compiler) wideNodes(cycles bool) []bool {
	lanes, wide := make([]int, len(c.nodes)), make([]bool, len(c.nodes))
	for _, b := range c.runs {
		lanes[b.node.id] += len(b.lanes)
	}
	for id, n := range c.nodes {
		wide[id] = lanes[id] >= fewestRowLanes && c.mayTile(n) && (n.op.isElementwise() || n.op == opLinear || n.ends != nil) && (cycles || !c.facts[id].cyclic)
	}
	keepWhole := func(operands []Real) {
		for _, r := range operands {
			if !r.Known() {
				wide[r.node()] = false
			}
		}
	}
	keepWhole(c.outputs)
	for id, n := range c.nodes {
		if wide[id] {
			keepWhole(n.shared())
		}
	}
	for changed := true; changed; {
		changed = false
		for id := len(c.nodes) - 1; id >= 0; id-- {
			for _, operand := range c.facts[id].reads {
				if lanes[id] > 0 && !wide[id] && wide[operand] {
					wide[operand], changed = false, true
				}
			}
		}
	}
	return wide
}

// divideByRows returns nil if there are too few rows, or one is most of the lanes.
func (c *compiler) divideByRows(batches []batch) (tiles [][]batch) {
	first, total := slices.Repeat([]int32{-1}, len(c.nodes)), int32(0)
	for _, b := range batches {
		if first[b.node.id] < 0 {
			first[b.node.id], total = total, total+int32(b.node.n)
		}
	}
	rows := newDisjointSets(total)
	var buf [MaxArity]Real
	for _, b := range batches {
		for _, lane := range b.lanes {
			for _, r := range b.node.own(int(lane), &buf) {
				if !r.Known() && first[r.node()] >= 0 {
					rows.join(first[b.node.id]+lane, first[r.node()]+int32(r.lane()))
				}
			}
		}
	}
	// Rows are numbered from 1, as they are met.
	numbers, count, sizes := make([]int32, total), int32(0), []int32(nil)
	var latest []int // by tile, the batch that its last part is of
	for i, b := range batches {
		for _, lane := range b.lanes {
			row := rows.find(first[b.node.id] + lane)
			if numbers[row] == 0 {
				count++
				numbers[row] = count
			}
			tile := int((numbers[row] - 1) / rowsPerTile)
			if tile == len(tiles) {
				tiles, sizes, latest = append(tiles, nil), append(sizes, 0), append(latest, -1)
			}
			if latest[tile] != i {
				tiles[tile], latest[tile] = append(tiles[tile], batch{node: b.node}), i
			}
			part := &tiles[tile][len(tiles[tile])-1]
			part.lanes = append(part.lanes, lane)
			sizes[tile]++
		}
	}
	if len(tiles) < 8 || slices.Max(sizes) > total/4 {
		return nil
	}
	return tiles
}

// disjointSets is a union-find structure, with path halving. An element holds its parent.
type disjointSets []int32

func newDisjointSets(n int32) disjointSets {
	s := make(disjointSets, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

func (s disjointSets) find(i int32) int32 {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

func (s disjointSets) join(i, j int32) {
	i, j = s.find(i), s.find(j)
	s[max(i, j)] = min(i, j)
}
