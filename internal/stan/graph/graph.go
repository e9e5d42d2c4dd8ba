package graph

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/vec"
)

// A Graph records operations. The zero Graph has no inputs, so it only
// computes with numbers. A Graph belongs to one goroutine.
type Graph struct {
	nodes      []*node
	lastRegion int    // the node of the latest [Graph.Region]
	terms      []Real // their sum, with constant, is the target
	tape       *Tape  // if set, operations go there and not into nodes
	room       int    // how many more values the trace may hold

	limits     Limits
	everyCheck bool             // even those that only NaN and infinities fail are recorded
	magnitudes map[Real]float64 // what [Graph.Magnitude] has found

	constant float64
	mask     Real // a handle while the code being traced may not run

	profiler *Profiler // nil unless nodes are to know their origins
	site     *Site
	sequence int // operations since the site was entered

	arena           []Real
	slab            []Real // the first chunk after each Restart
	point, partials [MaxArity]float64
}

// A Site is a place in the code. Operations that recur at one Site, in the
// same position, are lanes of one node. Any choice of sites is correct; a good
// one is fast. A Site belongs to one Graph.
type Site struct{ positions [][]*node }

// Recording reports whether operations become nodes, so that sites matter.
func (g *Graph) Recording() bool { return len(g.nodes) > 0 }

// Enter attributes the operations that follow to site.
func (g *Graph) Enter(site *Site) { g.site, g.sequence = site, 0 }

// Loop calls body for i from 0 to n-1, and batches the calls' operations.
func (g *Graph) Loop(n int, body func(i int)) {
	site, start, end := g.site, g.sequence, g.sequence
	for i := range n {
		g.site, g.sequence = site, start
		body(i)
		end = max(end, g.sequence)
	}
	g.site, g.sequence = site, end
}

const chunkLength = 512

// alloc returns n zeros. Most values are scalars, so they share chunks.
func (g *Graph) alloc(n int) []Real {
	if n > len(g.arena) {
		if n > chunkLength/4 {
			return g.allocLarge(n)
		}
		g.arena = make([]Real, chunkLength)
	}
	elems := g.arena[:n:n]
	g.arena = g.arena[n:]
	return elems
}

// A Scope is the memory that a graph had left at some time.
type Scope struct{ arena []Real }

// Scope starts a computation none of whose values will be needed after [Graph.Release].
func (g *Graph) Scope() Scope {
	if len(g.arena) < chunkLength/4 {
		g.arena = make([]Real, chunkLength)
	}
	return Scope{g.arena}
}

// Release takes back the memory of small values since the scope began, so that a loop allocates none.
func (g *Graph) Release(s Scope) {
	if n := len(g.arena); n > 0 && n <= len(s.arena) && &g.arena[n-1] == &s.arena[len(s.arena)-1] {
		clear(s.arena[:len(s.arena)-n])
		g.arena = s.arena
	}
}

// candidates returns the nodes at the current position, and moves on.
func (g *Graph) candidates() *[]*node {
	for len(g.site.positions) <= g.sequence {
		g.site.positions = append(g.site.positions, nil)
	}
	g.sequence++
	return &g.site.positions[g.sequence-1]
}

// nodeHere returns the node that takes further lanes of an operation.
func (g *Graph) nodeHere(o op, p *Primitive, traced Need) *node {
	here := g.candidates()
	for _, n := range *here {
		if n.op == o && n.prim == p && n.traced == traced {
			return n
		}
	}
	n := g.newNode(o)
	n.prim, n.traced = p, traced
	if p != nil {
		n.args = make([][]Real, p.arity)
	}
	*here = append(*here, n)
	return n
}

// nodeLike is nodeHere for operations whose lanes share more than a primitive.
// Only the latest few are tried, as each lane of a loop may differ.
func (g *Graph) nodeLike(o op, fits func(*node) bool) (n *node, fresh bool) {
	const tried = 8
	here := g.candidates()
	for _, n := range slices.Backward((*here)[max(0, len(*here)-tried):]) {
		if n.op == o && fits(n) {
			return n, false
		}
	}
	n = g.newNode(o)
	*here = append(*here, n)
	return n, true
}

func (g *Graph) newNode(o op) *node {
	if len(g.nodes) >= limits.TraceNodes {
		panic(abort{ErrTooLarge})
	}
	const nodeCost = 8 // a node takes about as much memory as this many values
	g.spend(nodeCost)
	n := &node{id: len(g.nodes), op: o}
	if g.profiler != nil {
		n.origin = g.profiler.Origin()
	}
	g.nodes = append(g.nodes, n)
	return n
}

// spend takes the memory of count values from the trace's budget.
func (g *Graph) spend(count int) {
	g.room -= count
	if g.room < 0 {
		g.outgrow()
	}
}

// outgrow ends a trace, or fails on a tape, where the code that is running can give the error its place.
func (g *Graph) outgrow() {
	if g.tape != nil {
		Reject(Fatal(ErrTooLarge))
	}
	panic(abort{ErrTooLarge})
}

// grow adds a lane to n for each element of out, and stores its handle there.
func (g *Graph) grow(n *node, out []Real) {
	g.spend(len(out))
	for i := range out {
		out[i] = handle(n.id, n.n+i)
	}
	n.n += len(out)
}

func (g *Graph) growOne(n *node) Real {
	g.spend(1)
	n.n++
	return handle(n.id, n.n-1)
}

func (g *Graph) reduce(o op, elems []Real) Real {
	switch known := allKnown(elems); {
	case known && o == opSum:
		g.sequence++
		return Number(vec.Sum(floats(elems)))
	case known:
		g.sequence++
		return Number(logSumExp(floats(elems), floats(g.alloc(len(elems)))))
	case g.tape != nil:
		return g.tape.reduce(o, elems)
	case o == opSum && g.slides(elems):
		return g.recordWindow(g.Const(1).Broadcast(len(elems)).elems, elems)
	}
	n := g.nodeHere(o, nil, 0)
	g.spend(len(elems) / 2)
	n.table = append(n.table, elems...)
	n.ends = append(n.ends, int32(len(n.table)))
	return g.growOne(n)
}

// linear returns A x for the column-major matrix of numbers a.
func (g *Graph) linear(a []float64, rows int, x []Real) Vec {
	out := g.alloc(rows)
	switch known := allKnown(x); {
	case rows == 0 || len(x) == 0:
	case known && rows == 1:
		g.sequence++
		out[0] = Number(vec.Dot(a, floats(x)))
	case known:
		g.sequence++
		vec.MatVec(floats(out), a, floats(x))
	case g.tape != nil:
		g.tape.linear(out, a, x)
	default:
		return g.recordLinear(out, a, x)
	}
	return Vec{g, out}
}

func (g *Graph) recordLinear(out []Real, a []float64, x []Real) Vec {
	// Short inner products with ever new vectors, as in x[n] * beta[group[n]],
	// batch only as products and sums.
	const short = 64
	here, start := g.candidates(), g.sequence-1
	defer func() { g.sequence = start + 3 }()
	if len(out) == 1 && len(*here) >= patience && g.takesWindows(len(x)) {
		g.sequence = start
		return g.Scalar(g.recordWindow(reals(a), x))
	}
	if len(out) == 1 && len(x) <= short && len(*here) >= patience {
		return g.Consts(a).Mul(g.Vec(x)).Sum()
	}
	g.sequence = start
	n, fresh := g.nodeLike(opLinear, func(n *node) bool { return slices.Equal(n.table, x) })
	if fresh {
		n.table = slices.Clone(x)
	}
	if previous := len(*here) - 2; fresh && previous >= 0 && (*here)[previous].hasMatrix(a, len(x)) {
		n.coefs = slices.Clip((*here)[previous].coefs) // a loop multiplies by the same matrix again
	} else {
		g.spend(len(a) / 4)
		n.coefs = slices.Grow(n.coefs, len(a))
		for row := range out {
			for col := range x {
				n.coefs = append(n.coefs, a[col*len(out)+row])
			}
		}
	}
	g.grow(n, out)
	return Vec{g, out}
}

func (g *Graph) pick(table []Real, index Real) Real {
	if index.Known() || g.tape != nil {
		if i := g.Value(index); i >= 0 && i < float64(len(table)) {
			return table[int(i)]
		}
		return Number(math.NaN())
	}
	n, fresh := g.nodeLike(opPick, func(n *node) bool { return slices.Equal(n.table, table) })
	if fresh {
		g.spend(len(table) / 2)
		n.table, n.args, n.traced = slices.Clone(table), make([][]Real, 1), 1
	}
	n.extend(0, []Real{index}, 1)
	return g.growOne(n)
}

// Value returns the number behind r. For a handle of a trace, it abandons that.
func (g *Graph) Value(r Real) float64 {
	switch {
	case r.Known():
		return r.Float()
	case g.tape != nil:
		return g.tape.Value(r)
	}
	panic(abort{errDynamic})
}

// Abandon ends a trace that cannot be recorded once and for all. Unless [Graph.Abandons]
// stops that, the program runs on a tape. Call it only while [Graph.Recording].
func (g *Graph) Abandon() { panic(abort{errDynamic}) }

// Concrete reports whether [Graph.Value] can tell the number behind r as it is.
func (g *Graph) Concrete(r Real) bool { return r.Known() || g.tape != nil }

// AddTarget adds the elements of v to the program's target.
func (g *Graph) AddTarget(v Vec) {
	if !g.mask.Known() {
		v = Where(g.Scalar(g.mask), v.Sum(), g.Const(0))
	}
	for _, r := range v.elems {
		g.AddTerm(r)
	}
}

// AddTerm adds r to the target, whatever the mask.
func (g *Graph) AddTerm(r Real) {
	if r.Known() {
		g.constant += r.Float()
	} else {
		g.terms = append(withRoom(g.terms, 1), r)
	}
}

// Constrict lets a trace hold at most so many more values.
func (g *Graph) Constrict(values int) { g.room = min(g.room, values) }

// Target returns the target so far.
func (g *Graph) Target() Vec {
	if len(g.terms) > 1 {
		g.terms = append(g.terms[:0], g.reduce(opSum, g.terms))
	}
	return g.Concat(g.Vec(g.terms), g.Const(g.constant)).Sum()
}

// SetMask says that the code traced from now on runs only where mask is not 0:
// elsewhere it adds nothing to the target and rejects nothing. A number lifts
// the mask.
func (g *Graph) SetMask(mask Real) { g.mask = mask }
