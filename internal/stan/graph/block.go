package graph

import "github.com/bayesq/bayesq/internal/vec"

// A Kernel computes many outputs from many inputs, such as a factorisation or
// the solution of a differential equation. It serves one Machine, so it may
// keep buffers, and should allocate nothing once it has them.
type Kernel interface {
	// Forward fills out. An error rejects the point. It must not change in.
	Forward(out []float64, in [][]float64) error
	// Reverse adds to inAdj the product of outAdj and the Jacobian at the
	// latest Forward. inAdj[i] is nil where input i does not vary. It may
	// overwrite outAdj.
	Reverse(inAdj [][]float64, outAdj, out []float64, in [][]float64)
}

// A Solver is a Kernel whose Forward may take any time, and so must be able to stop.
type Solver interface {
	Kernel
	// Heed is called once, before any Forward. Once cancel is closed, Forward returns [ErrCanceled].
	Heed(cancel <-chan struct{})
}

// A Pruner is a Kernel that can do less if some outputs are never read.
type Pruner interface {
	Kernel
	// Prune is called at most once, before any Forward. The others will have no adjoint.
	Prune(read []bool)
}

// A block is a Kernel in a trace. Its node's table holds the inputs, end to
// end, and then the mask.
type block struct {
	newKernel func(varies []bool) Kernel
	sizes     []int
	varies    []bool
	outputs   int
	// region is set if it runs some of the program's own code, which may reject or print whether or not its outputs are used.
	region bool
}

func (b *block) kernel(cancel <-chan struct{}) Kernel {
	k := b.newKernel(b.varies)
	if solver, ok := k.(Solver); ok {
		solver.Heed(cancel)
	}
	return k
}

// Block returns the n outputs of a Kernel. newKernel is told which inputs need
// derivatives, and may be called from several goroutines. A block with no
// outputs is a check: it always runs.
func (g *Graph) Block(n int, newKernel func(varies []bool) Kernel, in ...Vec) Vec {
	b := &block{newKernel: newKernel, outputs: n, sizes: make([]int, len(in)), varies: make([]bool, len(in))}
	known := true
	for i, v := range in {
		b.sizes[i], b.varies[i] = v.Len(), !v.Known()
		known = known && !b.varies[i]
	}
	out := g.alloc(n)
	switch {
	case known:
		forward(b.kernel(g.limits.Cancel), floats(out), in)
	case g.tape != nil:
		g.tape.block(b, out, in)
	default:
		g.recordBlock(b, out, in)
	}
	return Vec{g, out}
}

// Region is [Graph.Block] in a trace, for code that runs at every evaluation that gets here, and takes any time.
func (g *Graph) Region(n int, newKernel func(varies []bool) Kernel, in Vec) Vec {
	out := g.alloc(n)
	g.recordBlock(&block{newKernel: newKernel, outputs: n, sizes: []int{in.Len()}, varies: []bool{true}, region: true}, out, []Vec{in})
	g.lastRegion = len(g.nodes) - 1
	return Vec{g, out}
}

func (g *Graph) recordBlock(b *block, out []Real, in []Vec) {
	n := g.newNode(opBlock)
	n.block = b
	for _, v := range in {
		n.table = append(n.table, v.elems...)
	}
	n.table = append(n.table, Bool(true))
	if !g.mask.Known() {
		n.table[len(n.table)-1] = g.mask
	}
	g.spend(len(n.table) / 2)
	g.grow(n, out)
	n.n = max(n.n, 1) // a check needs a lane to be scheduled by
}

// Effect calls f with the numbers behind v: now, or in a trace at every
// evaluation that gets here. An error rejects the point.
func (g *Graph) Effect(v Vec, f func(numbers []float64) error) {
	if !g.Recording() {
		forward(effect(f), nil, []Vec{v})
		return
	}
	b := &block{newKernel: func([]bool) Kernel { return effect(f) }, sizes: []int{v.Len()}, varies: []bool{false}}
	g.recordBlock(b, nil, []Vec{v})
}

type effect func(numbers []float64) error

func (e effect) Forward(_ []float64, in [][]float64) error          { return e(in[0]) }
func (effect) Reverse(_ [][]float64, _, _ []float64, _ [][]float64) {}

// forward runs a kernel on the numbers behind in, and returns those.
func forward(k Kernel, out []float64, in []Vec) [][]float64 {
	numbers := make([][]float64, len(in))
	for i, v := range in {
		numbers[i] = v.Floats()
	}
	if err := k.Forward(out, numbers); err != nil {
		Reject(err)
	}
	return numbers
}

// matVec is the product of a matrix that varies and a vector.
type matVec struct{}

func newMatVec([]bool) Kernel { return matVec{} }

func (matVec) Forward(out []float64, in [][]float64) error {
	vec.MatVec(out, in[0], in[1])
	return nil
}

func (matVec) Reverse(inAdj [][]float64, outAdj, _ []float64, in [][]float64) {
	rows := len(outAdj)
	for col, x := range in[1] {
		vec.Axpy(inAdj[0][col*rows:(col+1)*rows], x, outAdj)
	}
	if inAdj[1] != nil {
		vec.AddMatTVec(inAdj[1], in[0], outAdj)
	}
}
