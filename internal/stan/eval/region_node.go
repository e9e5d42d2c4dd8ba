package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
	"github.com/bayesq/bayesq/internal/vec"
)

// A regionNode is a part with the frame in which a trace reached it.
//
// Its inputs are the traced elements of the variables that the part reads, and then the target so far if
// it reads that. Its outputs are the elements of those that it writes, or the function's result, and
// then what it adds to the target.
type regionNode struct {
	*part
	settings settings
	budget   *graph.Budget

	slots, depth int
	autodiff     syntax.Autodiff
	propto       bool
	site         *callSite
	variables    []captured // as in the part's reads
}

// captured is a variable as the trace had it. A handle in it stands for the next input.
type captured struct {
	slot   int
	isInt  bool // of a scalar
	scalar graph.Real
	value  *library.Value // nil for a scalar
	shared bool           // it has no handles, and the part does not write it
}

// capture notes the variables, and returns the inputs and how many elements it had to copy.
func (n *regionNode) capture(f *frame) (inputs []graph.Real, copied int) {
	uses := n.usage()
	n.variables = make([]captured, len(uses.reads))
	for i, v := range uses.reads {
		c, before := &n.variables[i], len(inputs)
		c.slot, c.isInt = v.Slot, v.Type.Base == types.Int
		if v.Type.IsScalar() {
			c.scalar = f.scalars[v.Slot]
			if !c.scalar.Known() {
				inputs = append(inputs, c.scalar)
			}
			continue
		}
		value := mapLeaves(f.values[v.Slot], func(leaf library.Value) graph.Vec {
			elems := leaf.Elems()
			if !f.regions.isConstant(leaf.Vec) {
				elems = slices.Clone(elems)
				copied += len(elems)
				inputs = append(inputs, slices.DeleteFunc(slices.Clone(elems), graph.Real.Known)...)
			}
			return (*graph.Graph)(nil).Vec(elems) // the node outlives the trace
		})
		written := slices.ContainsFunc(uses.writes, func(w *syntax.Variable) bool { return w.Slot == v.Slot })
		c.value, c.shared = &value, len(inputs) == before && !written
	}
	return inputs, copied
}

// mapLeaves returns v with other elements in each of its containers of numbers.
func mapLeaves(v library.Value, elements func(leaf library.Value) graph.Vec) library.Value {
	v.Vec, v.Fields = elements(v), slices.Clone(v.Fields)
	for i, field := range v.Fields {
		v.Fields[i] = mapLeaves(field, elements)
	}
	return v
}

// restore gives a frame the variables, and returns the inputs that are left.
func (n *regionNode) restore(f *frame, inputs []graph.Real) []graph.Real {
	fill := func(r graph.Real, isInt bool) graph.Real {
		if r.Known() {
			return r
		}
		r, inputs = inputs[0], inputs[1:]
		if isInt {
			return graph.Number(f.g.Value(r))
		}
		return r
	}
	for i := range n.variables {
		switch c := &n.variables[i]; {
		case c.value == nil:
			f.scalars[c.slot] = fill(c.scalar, c.isInt)
		case c.shared:
			f.values[c.slot] = rebind(f.g, *c.value)
		default:
			f.values[c.slot] = mapLeaves(*c.value, func(leaf library.Value) graph.Vec {
				elems := f.g.Concat(leaf.Vec)
				for j, r := range elems.Elems() {
					elems.Elems()[j] = fill(r, leaf.Base == types.Int)
				}
				return elems
			})
		}
	}
	return inputs
}

// eachOutput visits the elements of the variables that the part writes.
func (n *regionNode) eachOutput(f *frame, visit func(slot int, place *graph.Real)) {
	for _, v := range n.uses.writes {
		if v.Type.IsScalar() {
			visit(v.Slot, &f.scalars[v.Slot])
			continue
		}
		mapLeaves(f.values[v.Slot], func(leaf library.Value) graph.Vec {
			for i := range leaf.Elems() {
				visit(v.Slot, &leaf.Elems()[i])
			}
			return leaf.Vec
		})
	}
}

// A runner is the memory that a region needs only while it runs. All the nodes of a part share a few.
type runner struct {
	*frame
	tape *graph.Tape
	adj  []float64
}

func (n *regionNode) borrow() *runner {
	r, ok := n.runners.Get().(*runner)
	if !ok || len(r.values) < n.slots {
		r = &runner{frame: newMachine(new(graph.Graph), settings{}).newFrame(n.slots)}
	}
	if r.tape == nil {
		r.tape = new(graph.Tape)
	}
	return r
}

// A regionKernel runs a node's script on a tape, which is its reverse pass. If only one output needs
// that, it is run at once, while the tape is in the cache, and the kernel keeps just the gradient.
type regionKernel struct {
	*regionNode
	cancel  <-chan struct{}
	read    []bool // by output; nil if any may be
	outputs []graph.Real

	varying  int // how many outputs are read and on the tape
	sole     int // which, if it is one
	gradient []float64
	tape     *graph.Tape // if they are several
}

func (n *regionNode) newKernel([]bool) graph.Kernel { return &regionKernel{regionNode: n} }

func (k *regionKernel) Heed(cancel <-chan struct{}) { k.cancel = cancel }

func (k *regionKernel) Prune(read []bool) { k.read = read }

func (k *regionKernel) Forward(out []float64, in [][]float64) error {
	r := k.borrow()
	defer k.runners.Put(r)
	f, tape := r.frame, r.tape
	if k.settings.valuesOnly {
		tape = nil
	}
	f.settings, f.autodiff, f.propto, f.depth, f.site, f.statement = k.settings, k.autodiff, k.propto, k.depth, k.site, &k.pos
	err := f.catch(func() { k.run(f, f.g.Restart(tape, graph.Limits{Cancel: k.cancel, Budget: k.budget}, in[0]).Elems()) })
	k.varying = 0
	if err != nil {
		return err
	}
	for i, output := range k.outputs {
		out[i] = f.g.Value(output)
		if !output.Known() && (k.read == nil || k.read[i]) {
			k.varying, k.sole = k.varying+1, i
		}
	}
	if k.varying == 1 {
		r.adj = tape.Gradient(r.adj, k.outputs[k.sole:k.sole+1], unitWeight)
		k.gradient = append(k.gradient[:0], r.adj...)
	} else if k.varying > 1 {
		k.tape, r.tape = tape, k.tape
	}
	return nil
}

var unitWeight = []float64{1}

func (k *regionKernel) run(f *frame, inputs []graph.Real) {
	uses := &k.uses
	inputs = k.restore(f, inputs)
	if uses.readsTarget {
		f.g.AddTerm(inputs[0])
	}
	k.outputs = k.outputs[:0]
	if k.function == nil {
		k.runStatements(f)
		k.eachOutput(f, func(_ int, place *graph.Real) { k.outputs = append(k.outputs, *place) })
	} else {
		k.runFunction(f)
	}
	if k.function != nil && k.function.Result.IsScalar() {
		k.outputs = append(k.outputs, only(f.result.Vec))
	}
	if uses.addsTarget && uses.readsTarget {
		k.outputs = append(k.outputs, f.g.Sub(only(f.g.Target()), inputs[0]))
	} else if uses.addsTarget {
		k.outputs = append(k.outputs, only(f.g.Target()))
	}
}

func (k *regionKernel) Reverse(inAdj [][]float64, outAdj, _ []float64, _ [][]float64) {
	switch {
	case k.varying == 0 || inAdj[0] == nil:
	case k.varying > 1:
		r := k.borrow()
		r.adj = k.tape.Gradient(r.adj, k.outputs, outAdj)
		vec.Add(inAdj[0], inAdj[0], r.adj)
		k.runners.Put(r)
	case outAdj[k.sole] != 0:
		vec.Axpy(inAdj[0], outAdj[k.sole], k.gradient)
	}
}
