package graph

// inputIndex returns which input r is, counting the integers after the reals.
func (g *Graph) inputIndex(r Real) (i int, ok bool) {
	return r.lane() + r.node()*g.nodes[0].n, r.node() <= 1
}

// Reads reports, for each real input of a trace that is being recorded, whether any of the values depends on it.
func (g *Graph) Reads(values []Real) []bool {
	reads := make([]bool, g.nodes[0].n)
	copy(reads, g.ancestors([][]Real{values})[0])
	return reads
}

// Cyclic is the depth of an input that depends on itself, or on one that does.
const Cyclic = 1 << 30

// Depths is given, for each input, the values that it is to be computed from. It returns for each the length of
// the longest chain of inputs that ends in it, so that none depends on another of the same depth or more.
func (g *Graph) Depths(sources [][]Real) []int {
	const unvisited = 0
	// For each lane, and after them for what the lanes share, the greatest depth that it reads, plus 1.
	marks := make([][]int32, len(g.nodes))
	var deepest func(values []Real) int32
	visit := func(r Real) int32 {
		n := g.nodes[r.node()]
		if marks[n.id] == nil {
			marks[n.id] = make([]int32, n.n+1)
		}
		mark := &marks[n.id][r.lane()]
		if *mark != unvisited {
			return *mark - 1
		}
		*mark = Cyclic + 1
		var depth int32
		var buf [MaxArity]Real
		switch i, isInput := g.inputIndex(r); {
		case isInput:
			depth = min(deepest(sources[i])+1, Cyclic)
		case r.lane() == n.n:
			depth = deepest(n.shared())
		default:
			depth = max(deepest([]Real{handle(n.id, n.n)}), deepest(n.own(r.lane(), &buf)))
		}
		*mark = depth + 1
		return depth
	}
	deepest = func(values []Real) (depth int32) {
		for _, r := range values {
			if !r.Known() {
				depth = max(depth, visit(r))
			}
		}
		return depth
	}
	depths, reals := make([]int, len(sources)), g.nodes[0].n
	for i := range depths {
		if i < reals {
			depths[i] = int(visit(handle(0, i)))
		} else {
			depths[i] = int(visit(handle(1, i-reals)))
		}
	}
	return depths
}
