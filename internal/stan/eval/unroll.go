package eval

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// On a tape, an operation on a short vector costs more to call than to do. So an assignment that applies
// only the library to whole variables is traced for each set of small sizes that it meets, and then runs as
// scalar code. The two ways round differently, so the choice depends on the sizes alone.

const (
	mostUnrolledElements = 256
	mostUnrolledValues   = 1 << 12
)

// An unrollable is such an assignment.
type unrollable struct {
	target   *syntax.Variable
	reads    []*syntax.Variable
	value    valueExpr
	autodiff syntax.Autodiff
	propto   bool

	mu    sync.Mutex // guards adding to codes
	codes atomic.Pointer[[]*unrolled]
}

// unrolled is its code for some sizes, which returns 1, or else 0 if a check fails.
type unrolled struct {
	*register.Program // nil if there can be none
	shapes            []shape
	scalars           []binding
	result            register.Register // of a scalar
}

type shape struct {
	slot int
	dims []int
}

// unrollable returns nil unless the statement is such an assignment.
func (t *translator) unrollable(s syntax.Stmt) *unrollable {
	assign, ok := s.(*syntax.Assign)
	if !ok || t.closures.fit != nil {
		return nil
	}
	target, ok := assign.Target.(*syntax.Variable)
	ok = ok && target.Type.IsNumeric() && len(syntax.Operands(assign.Value)) > 0
	syntax.EachExpr(assign.Value, func(e syntax.Expr) {
		ok = ok && e.Info().Type.IsNumeric()
		switch e := e.(type) {
		case *syntax.Variable, *syntax.Number, *syntax.Unary, *syntax.Binary, *syntax.RowLit:
		case *syntax.Call:
			ok = ok && e.Callee.User == nil && !strings.HasSuffix(e.Callee.Name, "_rng") && !strings.HasSuffix(e.Callee.Name, "_jacobian")
		default:
			ok = false
		}
	})
	if !ok {
		return nil
	}
	return &unrollable{
		target: target, reads: t.closures.usageOfExpr(assign.Value).reads, value: t.closures.value(assign.Value),
		autodiff: t.code.autodiff, propto: t.code.propto,
	}
}

// run reports whether it has done the assignment, in the frame.
func (u *unrollable) run(f *frame) bool {
	if u == nil || f.g.Tape() == nil {
		return false
	}
	code := u.codeFor(f)
	if code == nil || code.Program == nil {
		return false
	}
	f.spare = code.Prepare(f.spare)
	for _, b := range code.scalars {
		f.spare[b.register] = register.Unbox(f.scalars[b.slot], f.g.Tape())
	}
	if code.Run(f.spare, f.values, f.g, failing{}).X == 0 {
		return false
	}
	if u.target.Type.IsScalar() {
		f.scalars[u.target.Slot] = f.spare[code.result].Box()
	}
	return true
}

// codeFor returns nil if the containers are too large.
func (u *unrollable) codeFor(f *frame) *unrolled {
	codes := u.codes.Load()
	if codes != nil {
		for _, c := range *codes {
			if !slices.ContainsFunc(c.shapes, func(s shape) bool { return !slices.Equal(s.dims, f.values[s.slot].Dims) }) {
				return c
			}
		}
	}
	elements := 0
	for _, v := range u.reads {
		if !v.Type.IsScalar() {
			elements += f.values[v.Slot].Len()
		}
	}
	if elements > mostUnrolledElements || !u.target.Type.IsScalar() && f.values[u.target.Slot].Len() > mostUnrolledElements {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	all := []*unrolled{u.unroll(f)}
	if earlier := u.codes.Load(); earlier != nil {
		all = append(all, *earlier...)
	}
	u.codes.Store(&all)
	return all[0]
}

func (u *unrollable) unroll(f *frame) *unrolled {
	var b register.Builder
	var inputs []register.Register
	code := new(unrolled)
	for _, v := range u.reads {
		if v.Type.IsScalar() {
			inputs = append(inputs, b.New())
			code.scalars = append(code.scalars, binding{v.Slot, inputs[len(inputs)-1]})
			continue
		}
		code.shapes = append(code.shapes, shape{v.Slot, f.values[v.Slot].Dims})
		for i := range f.values[v.Slot].Len() {
			inputs = append(inputs, b.Compute(register.Instruction{Op: register.Load, A: int32(v.Slot), B: b.Number(float64(i + 1))}))
		}
	}
	var room []int
	if !u.target.Type.IsScalar() {
		room = f.values[u.target.Slot].Dims
		code.shapes = append(code.shapes, shape{u.target.Slot, room})
	}
	formula, ok := graph.Flatten(len(inputs), mostUnrolledValues, func(g *graph.Graph, x graph.Vec) graph.Vec {
		traced, rest := newMachine(g, settings{}).newFrame(len(f.values)), x.Elems()
		traced.autodiff, traced.propto = u.autodiff, u.propto
		for _, v := range u.reads {
			if v.Type.IsScalar() {
				traced.scalars[v.Slot], rest = rest[0], rest[1:]
			} else {
				n := f.values[v.Slot].Len()
				traced.values[v.Slot], rest = f.values[v.Slot].With(g.Vec(rest[:n:n])), rest[n:]
			}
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
		if !u.target.Type.IsScalar() {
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
