package graph

// These functions read the structure of a trace that is being recorded.

// Input returns which of the inputs r is, unless it is an integer or none.
func (g *Graph) Input(r Real) (i int, ok bool) { return r.lane(), !r.Known() && r.node() == 0 }

// Summands returns a test of whether a value is added to the target so far, times a number, on every evaluation.
func (g *Graph) Summands() func(r Real) bool {
	reached := make([][]bool, len(g.nodes))
	var pending []Real
	reach := func(r Real, coef float64) {
		if r.Known() || coef == 0 {
			return
		}
		if reached[r.node()] == nil {
			reached[r.node()] = make([]bool, g.nodes[r.node()].n)
		}
		if !reached[r.node()][r.lane()] {
			reached[r.node()][r.lane()], pending = true, append(pending, r)
		}
	}
	for _, r := range g.terms {
		reach(r, 1)
	}
	for len(pending) > 0 {
		r := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		g.nodes[r.node()].linearTerms(r.lane(), 1, reach)
	}
	return func(r Real) bool { return !r.Known() && reached[r.node()] != nil && reached[r.node()][r.lane()] }
}

// Untangle is given, for each input, the values that it should be computed from, or nil if it is to stay an
// input. It sets enough of those lists to nil that no input is left to depend on itself or on an integer input.
func (g *Graph) Untangle(sources [][]Real) {
	u := untangler{Graph: g, sources: sources, vertices: make([][]vertex, len(g.nodes))}
	for i := range sources {
		u.search(handle(0, i))
	}
}

// An untangler searches depth first. Its vertices are the lanes, and after those of each node one more for
// the operands that they share.
type untangler struct {
	*Graph
	sources  [][]Real
	vertices [][]vertex
	path     []Real
	// A vertex is entered again if it was on a path that was cut, so a tangled trace could take quadratic time.
	entries, seen int
}

type vertex struct {
	cleared      int32 // how many of its operands lead to no cycle
	onPath, done bool
}

func (u *untangler) vertex(r Real) *vertex {
	if u.vertices[r.node()] == nil {
		u.vertices[r.node()] = make([]vertex, u.nodes[r.node()].n+1)
		u.seen += len(u.vertices[r.node()])
	}
	return &u.vertices[r.node()][r.lane()]
}

// operand returns what a vertex depends on, one by one.
func (u *untangler) operand(r Real, i int) (_ Real, ok bool) {
	var buf [MaxArity]Real
	var operands []Real
	switch n := u.nodes[r.node()]; {
	case n.id == 0:
		operands = u.sources[r.lane()]
	case r.lane() == n.n:
		operands = n.shared()
	case i == 0:
		return handle(n.id, n.n), true
	default:
		operands, i = n.own(r.lane(), &buf), i-1
	}
	if i >= len(operands) {
		return Real{}, false
	}
	return operands[i], true
}

func (u *untangler) search(root Real) {
	const mostEntries = 16 // for each vertex
	u.enter(root)
	for len(u.path) > 0 {
		top := u.path[len(u.path)-1]
		v := u.vertex(top)
		switch next, ok := u.operand(top, int(v.cleared)); {
		case !ok:
			v.onPath, v.done, u.path = false, true, u.path[:len(u.path)-1]
		case next.Known() || u.vertex(next).done:
			v.cleared++
		case next.node() == 1 || u.vertex(next).onPath || u.entries > mostEntries*u.seen:
			u.cut()
		default:
			u.enter(next)
		}
	}
}

func (u *untangler) enter(r Real) {
	u.entries++
	u.vertex(r).onPath, u.path = true, append(u.path, r)
}

// cut frees the last input on the path, which lies on any cycle that the path closes.
func (u *untangler) cut() {
	top := len(u.path) - 1
	for ; u.path[top].node() != 0; top-- {
		u.vertex(u.path[top]).onPath = false
	}
	u.sources[u.path[top].lane()], u.path = nil, u.path[:top+1]
}
