package eval

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// In a script, an operation on a short vector costs more to call than to do. So an expression that is a plain
// formula of its operands is traced for each set of small sizes that it meets, and then runs as scalar code.
// The two ways round differently, so the choice never depends on the clock or the machine.

const (
	// Without a tape, the closures have kernels, which gain sooner.
	mostUnrolledOnTape, mostUnrolledOffTape = 256, 32
	mostUnrolledValues                      = 1 << 12
)

// An unrollable is such an expression, with the container that it is assigned to unless it is a scalar.
type unrollable struct {
	target   *syntax.Variable
	operands []operand
	value    valueExpr // in a frame whose slots are the operands
	autodiff syntax.Autodiff
	propto   bool

	mu    sync.Mutex // guards adding to codes
	codes atomic.Pointer[[]*unrolled]
}

// unrolled is its code for some sizes, which returns 1, or else 0 if a check fails.
type unrolled struct {
	*register.Program // nil if there can be none
	shapes            []shape
	elements          int
	firsts            []register.Register // by operand: where its elements begin
	result            register.Register   // of a scalar
}

// A shape is the last dimensions of the container in a slot.
type shape struct {
	slot int
	dims []int
}

// unrollable returns nil unless e is such an expression. The target is nil for a scalar.
func (t *translator) unrollable(e syntax.Expr, target *syntax.Variable) *unrollable {
	if t.closures.fit != nil {
		return nil
	}
	if _, isIndex := e.(*syntax.Index); isIndex || len(syntax.Operands(e)) == 0 || !t.isFormula(e, nil) {
		return nil
	}
	u := &unrollable{target: target, autodiff: t.code.autodiff, propto: t.code.propto}
	u.value = t.closures.value(t.withOperands(e, &u.operands))
	return u
}

// run reports whether it has computed the scalar, or assigned to the target in the frame.
func (u *unrollable) run(f *frame) (result register.Cell, done bool) {
	if u == nil || f.factors != nil || f.pointwise { // those need to see each density
		return result, false
	}
	code := u.codeFor(f)
	if code == nil || code.Program == nil {
		return result, false
	}
	f.spare = code.Prepare(f.spare)
	for i := range u.operands {
		if !u.operands[i].load(f, f.spare[code.firsts[i]:]) {
			return result, false
		}
	}
	done = code.Run(f.spare, f.values, f.g, failing{}).X != 0
	return f.spare[code.result], done
}

// codeFor returns nil if the containers are too large.
func (u *unrollable) codeFor(f *frame) *unrolled {
	most := mostUnrolledOnTape
	if f.g.Tape() == nil {
		most = mostUnrolledOffTape
	}
	if codes := u.codes.Load(); codes != nil {
		for _, c := range *codes {
			if c.elements <= most && c.fits(f) {
				return c
			}
		}
	}
	elements := 0
	for i := range u.operands {
		if o := &u.operands[i]; o.scalar == nil {
			elements += o.length(&f.values[o.slot])
		}
	}
	if u.target != nil {
		elements = max(elements, f.values[u.target.Slot].Len())
	}
	if elements > most {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	all := []*unrolled{u.unroll(f, elements)}
	if earlier := u.codes.Load(); earlier != nil {
		all = append(all, *earlier...)
	}
	u.codes.Store(&all)
	return all[0]
}

func (c *unrolled) fits(f *frame) bool {
	for _, s := range c.shapes {
		if dims := f.values[s.slot].Dims; !slices.Equal(s.dims, dims[len(dims)-len(s.dims):]) {
			return false
		}
	}
	return true
}

func (u *unrollable) unroll(f *frame, elements int) *unrolled {
	var b register.Builder
	var inputs []register.Register
	code := &unrolled{elements: elements}
	for _, o := range u.operands {
		length := 1
		if o.scalar == nil {
			length = o.length(&f.values[o.slot])
			code.shapes = append(code.shapes, shape{o.slot, f.values[o.slot].Dims[len(o.indexes):]})
		}
		code.firsts = append(code.firsts, register.Register(len(inputs)))
		for range length {
			inputs = append(inputs, b.New())
		}
	}
	var room []int
	if u.target != nil {
		room = f.values[u.target.Slot].Dims
		code.shapes = append(code.shapes, shape{u.target.Slot, room})
	}
	formula, ok := graph.Flatten(len(inputs), mostUnrolledValues, func(g *graph.Graph, x graph.Vec) graph.Vec {
		traced := newMachine(g, settings{}).newFrame(len(u.operands))
		traced.autodiff, traced.propto = u.autodiff, u.propto
		for i, o := range u.operands {
			elems := x.Elems()[code.firsts[i]:]
			if o.scalar != nil {
				traced.scalars[i] = elems[0]
				continue
			}
			whole := &f.values[o.slot]
			traced.values[i] = library.Value{Vec: g.Vec(slices.Clip(elems[:o.length(whole)])), Dims: whole.Dims[len(o.indexes):], Base: o.base}
		}
		result := u.value(traced)
		if !library.SameDims(result.Dims, room) {
			g.Abandon() // the closure will say so
		}
		return result.Vec
	})
	if !ok {
		return code
	}
	for i, r := range b.Checked(formula, inputs) {
		code.result = r
		if u.target != nil {
			b.Emit(register.Instruction{Op: register.Store, To: r, A: int32(u.target.Slot), B: b.Number(float64(i + 1))})
		}
	}
	b.Emit(register.Instruction{Op: register.Return, A: b.Number(1)})
	code.Program = b.Program()
	return code
}

// failing is the host of code whose only escapes are checks that fail.
type failing struct{}

func (failing) Escape(int32) register.Cell { return register.Cell{} }
