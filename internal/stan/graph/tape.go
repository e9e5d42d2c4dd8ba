package graph

import (
	"slices"
	"unsafe"

	"github.com/bayesq/bayesq/internal/vec"
)

// A Tape is plain reverse-mode differentiation: it computes each value at
// once, and notes its derivative in each operand. A handle's lane is its
// position on the tape. Position 0 stands for every constant.
type Tape struct {
	g      *Graph
	inputs int
	values []float64
	edges  []edge // in the order of their results
	blocks []tapedBlock
}

type edge struct {
	result, operand int32
	partial         float64
}

type tapedBlock struct {
	kernel   Kernel
	first, n int // its outputs
	edges    int // how many edges precede it
	in       [][]Real
	numbers  [][]float64
}

// Restart empties g, and makes it compute on the tape t, or with numbers alone if that is nil. It returns
// the inputs x as values of g. The memory of earlier values is used again.
func (g *Graph) Restart(t *Tape, l Limits, x []float64) Vec {
	g.tape, g.limits, g.room, g.terms, g.constant = t, l, l.Budget.traceRoom(), g.terms[:0], 0
	const slabLength = 1 << 12
	if g.slab == nil {
		g.slab, g.arena = make([]Real, slabLength), nil
	}
	if used := slabLength - len(g.arena); len(g.arena) > 0 && &g.arena[0] == &g.slab[used] {
		clear(g.slab[:used])
	} else {
		clear(g.slab)
	}
	g.arena = g.slab
	inputs := g.Consts(x)
	if t == nil {
		return inputs
	}
	t.g, t.values, t.edges, t.blocks = g, append(append(t.values[:0], 0), x...), t.edges[:0], t.blocks[:0]
	t.inputs = len(x)
	for i := range x {
		inputs.elems[i] = handle(0, 1+i)
	}
	return inputs
}

// Tape returns the tape that g computes on, or nil.
func (g *Graph) Tape() *Tape { return g.tape }

// OnTape returns the value at a position of a tape.
func OnTape(position int32) Real { return handle(0, int(position)) }

// TapePosition is the inverse of [OnTape].
func (r Real) TapePosition() int32 { return int32(r.lane()) }

// Link notes the derivative of the next value in the one at a position.
func (t *Tape) Link(position int32, partial float64) {
	if position != 0 {
		t.edges = append(t.edges, edge{int32(len(t.values)), position, partial})
	}
}

// Push adds a value, and returns its position. A loop that calls it must call [Graph.HeedLimits] now and then.
func (t *Tape) Push(x float64) int32 {
	t.values = append(t.values, x)
	return int32(len(t.values) - 1)
}

// Full reports whether [Tape.PushInRoom] must wait for [Tape.Reserve].
func (t *Tape) Full() bool { return len(t.values) == cap(t.values) || len(t.edges)+2 > cap(t.edges) }

// Reserve makes room for a value of two operands.
func (t *Tape) Reserve() { t.values, t.edges = slices.Grow(t.values, 1), slices.Grow(t.edges, 2) }

// PushInRoom is two Links and a Push, without a call.
func (t *Tape) PushInRoom(x float64, a int32, da float64, b int32, db float64) int32 {
	position, n := int32(len(t.values)), len(t.edges)
	t.values = t.values[:position+1]
	t.values[position] = x
	edges := t.edges[:n+2]
	edges[n] = edge{position, a, da}
	if a != 0 {
		n++
	}
	edges[n] = edge{position, b, db}
	if b != 0 {
		n++
	}
	t.edges = t.edges[:n]
	return position
}

// EdgeBytes is the size of an edge: the positions of a result and its operand, as int32s, and then the derivative.
const EdgeBytes = 16

// End returns where machine code adds to the tape, if it adds up to so many values of two operands between looks at the
// room. It may go on for as long as count is at most room, and edgeBytes at most edgeRoom.
func (t *Tape) End(pushes int) (values, edges unsafe.Pointer, count, room, edgeBytes, edgeRoom int) {
	if len(t.values)+pushes > cap(t.values) || len(t.edges)+2*pushes > cap(t.edges) {
		t.values, t.edges = slices.Grow(t.values, 2*pushes), slices.Grow(t.edges, 4*pushes)
	}
	values, edges = unsafe.Pointer(unsafe.SliceData(t.values)), unsafe.Pointer(unsafe.SliceData(t.edges))
	return values, edges, len(t.values), cap(t.values) - pushes, EdgeBytes * len(t.edges), EdgeBytes * (cap(t.edges) - 2*pushes)
}

// Extend takes note of what was added at the end.
func (t *Tape) Extend(count, edgeBytes int) {
	t.values, t.edges = t.values[:count], t.edges[:edgeBytes/EdgeBytes]
}

// Workspace returns room for the arguments and the derivatives of a Primitive, until the next operation of g.
func (g *Graph) Workspace(arity int) (x, d []float64) { return g.point[:arity], g.partials[:arity] }

// HeedLimits ends an evaluation that has been cancelled, or whose tape has outgrown its room.
func (g *Graph) HeedLimits() {
	g.HeedCancel()
	if g.tape != nil {
		g.tape.needRoom(0)
	}
}

// Gradient returns the derivatives of a weighted sum of some values in the inputs.
// It uses the memory of adj if that is enough.
func (t *Tape) Gradient(adj []float64, values []Real, weights []float64) []float64 {
	adj = slices.Grow(adj[:0], len(t.values))[:len(t.values)]
	clear(adj)
	for i, r := range values {
		if !r.Known() {
			adj[r.lane()] += weights[i]
		}
	}
	t.reverse(adj)
	return adj[:copy(adj, adj[1:1+t.inputs])]
}

// Value returns the number behind r.
func (t *Tape) Value(r Real) float64 {
	if r.Known() {
		return r.Float()
	}
	return t.values[r.lane()]
}

func (t *Tape) push(x float64) Real {
	t.needRoom(1)
	return OnTape(t.Push(x))
}

func (t *Tape) needRoom(values int) {
	if len(t.values)+values > t.g.room {
		t.g.outgrow()
	}
}

// link notes the derivative of the next value in operand.
func (t *Tape) link(operand Real, partial float64) {
	if !operand.Known() {
		t.edges = append(t.edges, edge{int32(len(t.values)), operand.TapePosition(), partial})
	}
}

func (t *Tape) apply(p *Primitive, out []Real, operands [][]Real, traced Need) {
	t.needRoom(len(out))
	switch {
	case p.binary != nil:
		for lane := range out {
			a, b := at(operands[0], lane), at(operands[1], lane)
			y, da, db := p.binary(t.Value(a), t.Value(b))
			t.link(a, da)
			t.link(b, db)
			out[lane] = OnTape(t.Push(y))
		}
		return
	case p.unary != nil:
		for lane, a := range operands[0] {
			y, da := p.unary(t.Value(a))
			t.link(a, da)
			out[lane] = OnTape(t.Push(y))
		}
		return
	}
	x, d := t.g.point[:p.arity], t.g.partials[:p.arity]
	for lane := range out {
		for i := range x {
			x[i] = t.Value(at(operands[i], lane))
		}
		y := p.eval(x, d, traced)
		if p.flat {
			out[lane] = Number(y)
			continue
		}
		for i := range x {
			if p != selection || d[i] != 0 {
				t.link(at(operands[i], lane), d[i])
			}
		}
		out[lane] = t.push(y)
	}
}

func (t *Tape) reduce(o op, elems []Real) Real {
	x, partials := floats(t.g.alloc(len(elems))), floats(t.g.alloc(len(elems)))
	for i, r := range elems {
		x[i], partials[i] = t.Value(r), 1
	}
	var y float64
	if o == opLogSumExp {
		y = logSumExp(x, partials)
	} else {
		y = vec.Sum(x)
	}
	for i, r := range elems {
		t.link(r, partials[i])
	}
	return t.push(y)
}

func (t *Tape) linear(out []Real, a []float64, x []Real) {
	for row := range out {
		sum := 0.0
		for col, r := range x {
			coef := a[col*len(out)+row]
			sum += float64(coef * t.Value(r))
			t.link(r, coef)
		}
		out[row] = t.push(sum)
	}
}

func (t *Tape) block(b *block, out []Real, in []Vec) {
	taped := tapedBlock{kernel: b.kernel(t.g.limits.Cancel), first: len(t.values), n: len(out), edges: len(t.edges)}
	copies := make([]Vec, len(in)) // the caller may overwrite its inputs before the reverse pass
	for i, v := range in {
		copies[i] = t.g.Vec(slices.Clone(v.elems))
		taped.in = append(taped.in, copies[i].elems)
	}
	results := make([]float64, len(out))
	taped.numbers = forward(taped.kernel, results, copies)
	for i, y := range results {
		out[i] = t.push(y)
	}
	t.blocks = append(t.blocks, taped)
}

// reverse carries the adjoints in adj back to the start of the tape.
func (t *Tape) reverse(adj []float64) {
	end := len(t.edges)
	for _, b := range slices.Backward(t.blocks) {
		propagate(adj, t.edges[b.edges:end])
		end = b.edges
		b.reverse(adj, t.values)
	}
	propagate(adj, t.edges[:end])
}

func propagate(adj []float64, edges []edge) {
	// Most results are read by the very next operation, and loading what was just stored would wait for it.
	latest, sum := int32(-1), 0.0
	for i := len(edges) - 1; i >= 0; i-- {
		e, a := &edges[i], sum
		if e.result != latest {
			a = adj[e.result]
		}
		if a != 0 {
			latest, sum = e.operand, adj[e.operand]+float64(a*e.partial)
			adj[latest] = sum
		}
	}
}

func (b *tapedBlock) reverse(adj, values []float64) {
	outAdj := adj[b.first : b.first+b.n]
	if allZero(outAdj) {
		return
	}
	inAdj := make([][]float64, len(b.in))
	for i, in := range b.in {
		if !allKnown(in) {
			inAdj[i] = make([]float64, len(in))
		}
	}
	b.kernel.Reverse(inAdj, outAdj, values[b.first:b.first+b.n], b.numbers)
	for i, in := range b.in {
		for j, r := range in {
			if !r.Known() {
				adj[r.lane()] += inAdj[i][j]
			}
		}
	}
}

func allZero(x []float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return v != 0 })
}
