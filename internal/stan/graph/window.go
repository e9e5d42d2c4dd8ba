package graph

import (
	"math/bits"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A convolution takes, in each round of a loop, the inner product of slices that mostly repeat those of the
// round before. So the node for such products keeps each sequence once, in its table, and a lane is just
// two windows on that. A machine has a copy of the table in its memory, and runs kernels on it in place.

const (
	// shortestWindow is the length from which one inner product costs less than its terms as lanes.
	shortestWindow = 12
	// patience is how many inner products with new operands show that a site is in a loop.
	patience = 8
)

// A window is the inner product of table[a:a+n] and table[b:b+n].
type window struct {
	a, b, n          int32
	aTraced, bTraced bool
}

// windows are the lanes of an opDot.
type windows struct {
	lanes []window
	// starts and ends say where recent operands would start and end in a sequence, by a hash of their elements there.
	starts, ends map[uint64]anchor
	// joined are both operands of the lane joinedLane, if that is not -1.
	joined     []Real
	joinedLane int
}

// A sequence is a stretch of the table that can grow at both ends. Its element i is at table[offset+i].
type sequence struct {
	offset         int
	from, to       int // the elements that it has
	floor, ceiling int // those that it has room for
}

type anchor struct {
	*sequence
	at int
}

// takesWindows reports whether an inner product of this length can be a window. The routine
// that recomputes what depends on an integer input would have to copy every element again.
func (g *Graph) takesWindows(length int) bool {
	return length >= shortestWindow && g.Recording() && g.nodes[1].n == 0
}

// peek returns the node of an operation at the current position, if there is one.
func (g *Graph) peek(o op) *node {
	here := *g.candidates()
	g.sequence--
	if i := slices.IndexFunc(here, func(n *node) bool { return n.op == o }); i >= 0 {
		return here[i]
	}
	return nil
}

// dotOfTraced returns the inner product of two vectors that both vary.
func (g *Graph) dotOfTraced(v, w Vec) Vec {
	if g.takesWindows(v.Len()) && v.Len() == w.Len() {
		if products := g.peek(opMul); g.peek(opDot) != nil || products != nil && products.n >= patience*v.Len()/2 {
			product := g.recordWindow(v.elems, w.elems)
			g.sequence++ // as for the sum
			return g.Scalar(product)
		}
	}
	return v.Mul(w).Sum()
}

// slides reports whether a sum overlaps one before it at its site, as sum(x[1:t]) does.
func (g *Graph) slides(elems []Real) bool {
	if !g.takesWindows(len(elems) / 2) {
		return false
	}
	sums := g.peek(opSum)
	if sums == nil || g.peek(opDot) != nil {
		return sums != nil
	}
	const recent, shared = 64, shortestWindow // the loop may take turns among groups
	for lane := max(0, sums.n-recent); lane < sums.n; lane++ {
		earlier := sums.segment(lane)
		if len(earlier) > shared && (slices.Equal(earlier[:shared], elems[:shared]) || slices.Equal(earlier[1:1+shared], elems[:shared])) {
			return true
		}
	}
	return false
}

func (g *Graph) recordWindow(a, b []Real) Real {
	n := g.nodeHere(opDot, nil, 0)
	before := len(n.table)
	n.addWindow(a, b)
	g.spend(2 + (len(n.table)-before)/2)
	return g.growOne(n)
}

func (n *node) addWindow(a, b []Real) {
	if n.windows == nil {
		n.windows = &windows{starts: map[uint64]anchor{}, ends: map[uint64]anchor{}, joinedLane: -1}
	}
	n.windows.lanes = append(n.windows.lanes, window{n.place(a), n.place(b), int32(len(a)), !allKnown(a), !allKnown(b)})
}

// place returns where the table has x, once it has made sure that it does.
func (n *node) place(x []Real) int32 {
	const keyLength = 8
	key := func(from int) (hash uint64) {
		for _, r := range x[from : from+keyLength] {
			hash = bits.RotateLeft64(hash^r.bits, 29) * 0x9E3779B97F4A7C15
		}
		return hash
	}
	w, last := n.windows, len(x)-keyLength
	start := w.starts[key(0)]
	if !n.agrees(start, x) {
		start = w.ends[key(last)]
		start.at -= len(x)
	}
	if !n.agrees(start, x) {
		start = anchor{&sequence{offset: len(n.table), to: len(x), ceiling: len(x)}, 0}
		n.table = append(withRoom(n.table, len(x)), x...)
	}
	n.stretch(start, x)
	w.starts[key(1)], w.ends[key(last-1)] = anchor{start.sequence, start.at + 1}, anchor{start.sequence, start.at + len(x) - 1}
	w.starts[key(0)], w.ends[key(last)] = start, anchor{start.sequence, start.at + len(x)}
	return int32(start.offset + start.at)
}

// agrees reports whether x, put at the anchor, equals the sequence wherever both have elements.
func (n *node) agrees(s anchor, x []Real) bool {
	if s.sequence == nil {
		return false
	}
	from, to := max(s.from, s.at), min(s.to, s.at+len(x))
	return slices.Equal(n.table[s.offset+from:s.offset+to], x[from-s.at:to-s.at])
}

// stretch adds to a sequence the elements of x that it lacks. If it must move, earlier windows stay on the old copy.
func (n *node) stretch(s anchor, x []Real) {
	from, to := min(s.from, s.at), max(s.to, s.at+len(x))
	if from < s.floor || to > s.ceiling {
		old := n.table[s.offset+s.from : s.offset+s.to]
		if from < s.floor {
			s.floor = from - len(old)
		}
		if to > s.ceiling {
			s.ceiling = to + len(old)
		}
		s.offset = len(n.table) - s.floor
		n.table = append(withRoom(n.table, s.ceiling-s.floor), make([]Real, s.ceiling-s.floor)...)
		copy(n.table[s.offset+s.from:], old)
	}
	copy(n.table[s.offset+from:s.offset+s.from], x)
	if to > s.to {
		copy(n.table[s.offset+s.to:], x[s.to-s.at:])
	}
	s.from, s.to = from, to
}

// sides returns the operands of one lane of an opDot.
func (n *node) sides(lane int) (a, b []Real) {
	w := n.windows.lanes[lane]
	return n.table[w.a:][:w.n], n.table[w.b:][:w.n]
}

// tracedSides is [node.own] for an opDot.
func (n *node) tracedSides(lane int) []Real {
	w := n.windows
	switch a, b := n.sides(lane); {
	case !w.lanes[lane].aTraced:
		return b
	case !w.lanes[lane].bTraced:
		return a
	case w.joinedLane != lane:
		w.joined, w.joinedLane = append(append(w.joined[:0], a...), b...), lane
	}
	return w.joined
}

// A mirror is a machine's copy of a node's table.
type mirror struct {
	first  int32
	copied []bool // by element: some earlier step keeps it up to date
}

// A move copies a slot.
type move struct{ to, from int32 }

func (e *emitter) emitWindows(b batch) {
	n, f := b.node, &e.facts[b.node.id]
	if f.mirror == nil {
		f.mirror = &mirror{int32(len(e.code.initial)), make([]bool, len(n.table))}
		e.code.initial = append(e.code.initial, floats(n.table)...)
	}
	var moves []move
	lanes := make([]window, len(b.lanes))
	for i, lane := range b.lanes {
		w := n.windows.lanes[lane]
		for _, start := range [...]int32{w.a, w.b} {
			copied := f.mirror.copied[start:][:w.n]
			for j, done := range copied {
				if done {
					continue
				}
				copied[j] = true
				if r := n.table[int(start)+j]; !r.Known() {
					moves = append(moves, move{f.mirror.first + start + int32(j), e.slotOf(r)})
				}
			}
		}
		w.a, w.b = f.mirror.first+w.a, f.mirror.first+w.b
		lanes[i] = w
	}
	e.add(windowStep(e.result(b), moves, lanes))
}

// windowStep copies the elements that no earlier step has needed, and takes the products.
func windowStep(result operand, moves []move, lanes []window) step {
	return func(b *binder) {
		y, val, adj := b.read(result), b.val, b.adj
		b.forward(func() bool {
			for _, m := range moves {
				val[m.to] = val[m.from]
			}
			for i, w := range lanes {
				y.val[i] = vec.Dot(val[w.a:][:w.n], val[w.b:][:w.n])
			}
			return true
		})
		b.reverse(func() {
			for i, d := range y.adj {
				w := lanes[i]
				if d != 0 && w.aTraced {
					vec.Axpy(adj[w.a:][:w.n], d, val[w.b:][:w.n])
				}
				if d != 0 && w.bTraced {
					vec.Axpy(adj[w.b:][:w.n], d, val[w.a:][:w.n])
				}
			}
			for _, m := range moves {
				adj[m.from] += adj[m.to]
			}
		})
	}
}
