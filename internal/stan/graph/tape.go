package graph

import (
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// A tape is plain reverse-mode differentiation: it computes each value at
// once, and notes its derivative in each operand. A handle's lane is its
// position on the tape.
type tape struct {
	g      *Graph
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

func (t *tape) reset(g *Graph) {
	t.g, t.values, t.edges, t.blocks = g, t.values[:0], t.edges[:0], t.blocks[:0]
}

func (t *tape) value(r Real) float64 {
	if r.Known() {
		return r.Float()
	}
	return t.values[r.lane()]
}

func (t *tape) push(x float64) Real {
	t.g.spend(1)
	t.values = append(t.values, x)
	return handle(0, len(t.values)-1)
}

// link notes the derivative of the next value in operand.
func (t *tape) link(operand Real, partial float64) {
	if !operand.Known() {
		t.edges = append(t.edges, edge{int32(len(t.values)), int32(operand.lane()), partial})
	}
}

func (t *tape) apply(p *Primitive, out []Real, operands [][]Real, traced Need) {
	x, d := t.g.point[:p.arity], t.g.partials[:p.arity]
	for lane := range out {
		for i := range x {
			x[i] = t.value(at(operands[i], lane))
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

func (t *tape) reduce(o op, elems []Real) Real {
	x := t.g.Vec(elems).Floats()
	y, partials := vec.Sum(x), slices.Repeat([]float64{1}, len(x))
	if o == opLogSumExp {
		y = logSumExp(x, partials)
	}
	for i, r := range elems {
		t.link(r, partials[i])
	}
	return t.push(y)
}

func (t *tape) linear(out []Real, a []float64, x []Real) {
	for row := range out {
		sum := 0.0
		for col, r := range x {
			coef := a[col*len(out)+row]
			sum += float64(coef * t.value(r))
			t.link(r, coef)
		}
		out[row] = t.push(sum)
	}
}

func (t *tape) block(b *block, out []Real, in []Vec) {
	taped := tapedBlock{kernel: b.kernel(t.g.limits.Cancel), first: len(t.values), n: len(out), edges: len(t.edges)}
	copies := make([]Vec, len(in)) // the caller may overwrite its inputs before the reverse pass
	for i, v := range in {
		copies[i] = t.g.Concat(v)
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
func (t *tape) reverse(adj []float64) {
	end := len(t.edges)
	for _, b := range slices.Backward(t.blocks) {
		propagate(adj, t.edges[b.edges:end])
		end = b.edges
		b.reverse(adj, t.values)
	}
	propagate(adj, t.edges[:end])
}

func propagate(adj []float64, edges []edge) {
	for _, e := range slices.Backward(edges) {
		if a := adj[e.result]; a != 0 {
			adj[e.operand] += float64(a * e.partial)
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
