package graph

import (
	"cmp"
	"slices"
)

// schedule orders the nodes that have no batches yet. A node on no cycle is one
// batch, however many statements or iterations it came from.
func (c *compiler) schedule() {
	first := len(c.facts)
	c.facts = append(c.facts, make([]facts, len(c.nodes)-first)...)
	seenBy := make([]int, len(c.nodes))
	for _, n := range c.nodes[first:] {
		f := &c.facts[n.id]
		n.eachList(func(operands []Real) {
			for _, r := range operands {
				if !r.Known() && seenBy[r.node()] != n.id+1 {
					seenBy[r.node()] = n.id + 1
					f.reads = append(f.reads, int32(r.node()))
				}
			}
		})
	}
	for _, component := range c.components(first) {
		n := component[0]
		if len(component) > 1 || slices.Contains(c.facts[n.id].reads, int32(n.id)) && !n.fuseRunningLogSum() {
			c.scheduleCycle(component)
			continue
		}
		c.runs = append(c.runs, batch{n, allLanes(n)})
	}
}

func allLanes(n *node) []int32 {
	lanes := make([]int32, n.n)
	for i := range lanes {
		lanes[i] = int32(i)
	}
	return lanes
}

// components returns the strongly connected components of the nodes from first
// on, operands first (Tarjan 1972).
func (c *compiler) components(first int) [][]*node {
	const finished = 1 << 30
	order := make([]int, len(c.nodes))
	fill(order[:first], finished)
	var stack []*node
	var components [][]*node
	visited := 0
	var visit func(id int) int
	visit = func(id int) (lowest int) {
		if order[id] != 0 {
			return order[id]
		}
		visited++
		order[id], lowest = visited, visited
		depth := len(stack)
		stack = append(stack, c.nodes[id])
		for _, operand := range c.facts[id].reads {
			lowest = min(lowest, visit(int(operand)))
		}
		if lowest == order[id] {
			component := slices.Clone(stack[depth:])
			slices.SortFunc(component, func(a, b *node) int { return a.id - b.id })
			for _, n := range component {
				order[n.id] = finished
			}
			components, stack = append(components, component), stack[:depth]
		}
		return lowest
	}
	for id := first; id < len(c.nodes); id++ {
		visit(id)
	}
	return components
}

// scheduleCycle batches the lanes of a recurrence by their depth in it. One long
// chain stays scalar; many short ones, as in a sum for each row, become vectors.
func (c *compiler) scheduleCycle(component []*node) {
	c.findDepths(component)
	start := len(c.runs)
	for _, n := range component {
		c.facts[n.id].cyclic = true
		depth, lanes := c.facts[n.id].depths, allLanes(n)
		slices.SortFunc(lanes, func(a, b int32) int { return cmp.Or(cmp.Compare(depth[a], depth[b]), cmp.Compare(a, b)) })
		for len(lanes) > 0 {
			size := 1
			for size < len(lanes) && depth[lanes[size]] == depth[lanes[0]] {
				size++
			}
			c.runs, lanes = append(c.runs, batch{n, lanes[:size:size]}), lanes[size:]
		}
	}
	slices.SortFunc(c.runs[start:], func(a, b batch) int {
		return cmp.Or(cmp.Compare(c.facts[a.node.id].depths[a.lanes[0]], c.facts[b.node.id].depths[b.lanes[0]]), a.node.id-b.node.id)
	})
	for _, n := range component {
		c.facts[n.id].depths = nil
	}
}

// findDepths notes each lane's longest chain of operands within component.
func (c *compiler) findDepths(component []*node) {
	for _, n := range component {
		c.facts[n.id].depths = make([]int32, n.n)
	}
	// A depth-first search with its own stack, as a chain can be millions long.
	var pending []Real
	deepest := func(operands []Real) (depth int32) {
		for _, r := range operands {
			if r.Known() {
				continue
			}
			if lanes := c.facts[r.node()].depths; lanes != nil {
				depth = max(depth, lanes[r.lane()])
				if lanes[r.lane()] == 0 {
					pending = append(pending, r)
				}
			}
		}
		return depth
	}
	var buf [MaxArity]Real
	for _, root := range component {
		for lane := range root.n {
			for pending = append(pending, handle(root.id, lane)); len(pending) > 0; {
				top := len(pending) - 1
				n, lane := c.nodes[pending[top].node()], pending[top].lane()
				if c.facts[n.id].depths[lane] != 0 {
					pending = pending[:top]
					continue
				}
				depth := 1 + max(deepest(n.shared()), deepest(n.own(lane, &buf)))
				switch {
				case len(pending) > top+1:
				case n.op == opBlock:
					fill(c.facts[n.id].depths, depth)
				default:
					c.facts[n.id].depths[lane] = depth
				}
			}
		}
	}
}
