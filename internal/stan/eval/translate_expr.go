package eval

import (
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// scalar emits an int or a real, and returns the register that has it.
func (t *translator) scalar(e syntax.Expr) register.Register {
	if !t.closures.fit.keeps(e) {
		if r, ok := t.directScalar(e); ok {
			return r
		}
	}
	closure, short := t.closures.scalar(e), t.unrollable(e, nil)
	return t.Compute(register.Instruction{Op: register.Escape, Aux: t.newEscape(t.closures.usageOfExpr(e).reads, func(f *frame) register.Cell {
		if result, done := short.run(f); done {
			return result
		}
		scope := f.g.Scope()
		result := closure(f)
		f.g.Release(scope)
		return register.Unbox(result, f.g.Tape())
	})})
}

// directScalar reports false, having emitted nothing, if the expression is for a closure.
func (t *translator) directScalar(e syntax.Expr) (r register.Register, ok bool) {
	if x, isLiteral := literal(e); isLiteral {
		return t.Number(x), true
	}
	switch e := e.(type) {
	case *syntax.Variable:
		return t.variable(e.Slot), true
	case *syntax.Index:
		if _, direct := t.elementOf(e); direct {
			return t.Compute(t.access(e, register.Load, register.LoadAt)), true
		}
	case *syntax.Conditional:
		return t.either(e.Cond, func(r register.Register) { t.set(r, e.Then) }, func(r register.Register) { t.set(r, e.Else) }), true
	case *syntax.Unary:
		return t.call(e, e.Callee, e.X)
	case *syntax.Binary:
		if e.Op == "&&" || e.Op == "||" {
			return t.either(e, func(r register.Register) { t.Assign(r, t.Number(1), false) }, func(r register.Register) { t.Assign(r, t.Number(0), false) }), true
		}
		return t.call(e, e.Callee, e.X, e.Y)
	case *syntax.Call:
		return t.call(e, e.Callee, e.Args...)
	}
	return 0, false
}

func literal(e syntax.Expr) (x float64, ok bool) {
	if minus, isUnary := e.(*syntax.Unary); isUnary && minus.Op == "-" {
		x, ok = literal(minus.X)
		return -x, ok && x != 0
	}
	n, ok := e.(*syntax.Number)
	if !ok {
		return 0, false
	}
	return n.Value, true
}

// either returns a register that one of two arms sets.
func (t *translator) either(cond syntax.Expr, then, otherwise func(register.Register)) register.Register {
	r, skips := t.New(), t.jumpIf(false, cond)
	then(r)
	end := t.Emit(register.Instruction{Op: register.Jump})
	t.Land(skips...)
	otherwise(r)
	t.Land(end)
	return r
}

// A comparison is the instructions for an operator: for its value, and to jump if it holds and if it does not.
type comparison struct {
	value, holds, fails register.Op
	swapped             bool
}

var comparisons = map[string]comparison{
	"logical_lt":  {register.Less, register.JumpIfLess, register.JumpUnlessLess, false},
	"logical_gt":  {register.Less, register.JumpIfLess, register.JumpUnlessLess, true},
	"logical_lte": {register.LessOrEqual, register.JumpIfLessOrEqual, register.JumpUnlessLessOrEqual, false},
	"logical_gte": {register.LessOrEqual, register.JumpIfLessOrEqual, register.JumpUnlessLessOrEqual, true},
	"logical_eq":  {register.Equal, register.JumpIfEqual, register.JumpUnlessEqual, false},
	"logical_neq": {register.NotEqual, register.JumpUnlessEqual, register.JumpIfEqual, false},
}

func (c comparison) instruction(op register.Op, a, b register.Register) register.Instruction {
	if c.swapped {
		a, b = b, a
	}
	return register.Instruction{Op: op, A: a, B: b}
}

// jumpIf emits jumps that are taken if the condition has the given truth, and returns their places.
func (t *translator) jumpIf(truth bool, cond syntax.Expr) []int {
	if not, ok := cond.(*syntax.Unary); ok && not.Op == "!" {
		return t.jumpIf(!truth, not.X)
	}
	e, isBinary := cond.(*syntax.Binary)
	if isBinary && (e.Op == "&&" || e.Op == "||") {
		decisive := e.Op == "||" // the truth of the left side that settles it
		left, right := t.jumpIf(decisive, e.X), t.jumpIf(truth, e.Y)
		if truth == decisive {
			return append(left, right...)
		}
		t.Land(left...)
		return right
	}
	c, x, y := comparisons["logical_neq"], cond, syntax.Expr(&syntax.Number{})
	if isBinary {
		if own, compares := comparisons[e.Callee.Name]; compares {
			c, x, y = own, e.X, e.Y
		}
	}
	op := c.fails
	if truth {
		op = c.holds
	}
	return []int{t.Emit(c.instruction(op, t.scalar(x), t.scalar(y)))}
}

// elementOf returns the variable of which e is an element, if it is one.
func (t *translator) elementOf(e *syntax.Index) (v *syntax.Variable, ok bool) {
	if t.closures.fit.keeps(e.X) || slices.ContainsFunc(e.Subscripts, func(s syntax.Subscript) bool { return !s.IsSingle() }) {
		return nil, false
	}
	if inner, isIndex := e.X.(*syntax.Index); isIndex {
		return t.elementOf(inner)
	}
	v, ok = e.X.(*syntax.Variable)
	return v, ok
}

// access emits the indexes of an element, and returns the instruction for one index or that for several.
func (t *translator) access(e *syntax.Index, single, several register.Op) register.Instruction {
	v, _ := t.elementOf(e)
	var subscripts []syntax.Subscript
	for index, ok := e, true; ok; index, ok = index.X.(*syntax.Index) {
		subscripts = slices.Concat(index.Subscripts, subscripts)
	}
	indexes := make([]register.Register, len(subscripts))
	for i, s := range subscripts {
		indexes[i] = t.scalar(s.At)
	}
	x := t.closures.indexer(e)
	in := register.Instruction{Op: single, A: int32(v.Slot), B: indexes[0], Aux: t.newEscape(nil, func(f *frame) register.Cell {
		for step := range indexes {
			dim := storageOrder(&f.values[v.Slot], step)
			x.position(&f.values[v.Slot], dim, f.cells[indexes[dim]].X)
		}
		panic("eval: the register machine refused an index that is in range")
	})}
	if len(indexes) > 1 {
		shape := library.Value{Dims: make([]int, len(indexes)), Base: v.Type.Base}
		ordered, dims := make([]register.Register, len(indexes)), make([]int, len(indexes))
		for step := range indexes {
			dims[step] = storageOrder(&shape, step)
			ordered[step] = indexes[dims[step]]
		}
		in.Op, in.B = several, t.Indexes(ordered, dims)
	}
	return in
}

var (
	realOps = map[string]register.Op{"add": register.Add, "subtract": register.Sub, "multiply": register.Mul, "divide": register.Div}
	intOps  = map[string]register.Op{
		"add": register.AddInt, "subtract": register.SubInt, "multiply": register.MulInt, "divide": register.DivInt, "modulus": register.ModInt,
	}
)

func isContainer(e syntax.Expr) bool { return !e.Info().Type.IsScalar() }

func (t *translator) call(e syntax.Expr, callee syntax.Callee, args ...syntax.Expr) (r register.Register, ok bool) {
	switch onContainers := slices.ContainsFunc(args, isContainer); {
	case callee.User == nil && onContainers:
		return t.measure(callee.Name, args)
	case callee.User == nil:
	case onContainers && t.isFormula(e, nil):
		return 0, false // it may be unrolled
	case onContainers || !t.returnsFormula(callee.User, nil):
		return t.userCall(e, callee, args)
	}
	inputs := make([]register.Register, len(args))
	for i, arg := range args {
		inputs[i] = t.scalar(arg)
	}
	if c, compares := comparisons[callee.Name]; compares && callee.User == nil {
		return t.Compute(c.instruction(c.value, inputs[0], inputs[1])), true
	}
	site := t.closures.callSite(e, callee, args...)
	invoke := t.closures.onScalars(site, callee, args)
	plainly := t.newEscape(nil, func(f *frame) register.Cell {
		scope := f.g.Scope()
		result := only(invoke(f, func(i int) graph.Real { return f.cells[inputs[i]].Box() }))
		f.g.Release(scope)
		return register.Unbox(result, f.g.Tape())
	})
	ops := realOps
	if site.result.Base == types.Int {
		ops = intOps
	}
	if op, found := ops[callee.Name]; found && callee.User == nil {
		return t.Compute(register.Instruction{Op: op, A: inputs[0], B: inputs[1], Aux: plainly}), true
	}
	// Any other function is traced, so that the library stays its only definition.
	const mostValues = 1 << 12
	formula, flat := graph.Flatten(len(args), mostValues, func(g *graph.Graph, x graph.Vec) graph.Vec {
		f := newMachine(g, settings{}).newFrame(0)
		f.autodiff, f.propto = t.code.autodiff, t.code.propto
		return invoke(f, func(i int) graph.Real {
			if number, isLiteral := literal(args[i]); isLiteral {
				return graph.Number(number)
			}
			return x.Elems()[i]
		})
	})
	if !flat || strings.HasSuffix(callee.Name, "_jacobian") {
		return t.Compute(register.Instruction{Op: register.Escape, Aux: plainly}), true
	}
	return t.Inline(formula, inputs, plainly), true
}

// onScalars returns a function that makes a call, given the value of each of its scalar arguments.
func (c *compiler) onScalars(site *callSite, callee syntax.Callee, args []syntax.Expr) func(f *frame, arg func(i int) graph.Real) graph.Vec {
	appendArgs := func(values []library.Value, f *frame, arg func(i int) graph.Real) []library.Value {
		for i, e := range args {
			values = append(values, library.Value{Vec: f.g.Scalar(arg(i)), Base: e.Info().Type.Base})
		}
		return values
	}
	if callee.User != nil {
		fn := c.function(callee.User)
		return func(f *frame, arg func(i int) graph.Real) graph.Vec {
			return fn.call(f, site, appendArgs(nil, f, arg), site.autodiffArgs(f), site.unnormalized).Vec
		}
	}
	return func(f *frame, arg func(i int) graph.Real) graph.Vec {
		call := f.beginCall()
		call.Args = appendArgs(call.Args, f, arg)
		return site.invoke(f, call).Vec
	}
}

// measure emits a size of a variable, which a loop reads in every round.
func (t *translator) measure(name string, args []syntax.Expr) (r register.Register, ok bool) {
	v, isVariable := args[0].(*syntax.Variable)
	if !isVariable || !v.Type.IsNumeric() || t.closures.fit.keeps(v) {
		return 0, false
	}
	in := register.Instruction{Op: register.Size, A: int32(v.Slot)}
	switch {
	case name == "num_elements", name == "size" && v.Type.Dims == 0:
		in.Op = register.Length
	case name == "size", name == "rows" && v.Type.Base != types.RowVector:
	case name == "cols" && v.Type.Base != types.Vector:
		in.B = int32(v.Type.Rank() - 1)
	default:
		return 0, false
	}
	return t.Compute(in), true
}

// userCall emits a call from script to script, whose scalars pass from register to register.
func (t *translator) userCall(e syntax.Expr, callee syntax.Callee, args []syntax.Expr) (r register.Register, ok bool) {
	containers := slices.DeleteFunc(slices.Clone(args), func(arg syntax.Expr) bool { return !isContainer(arg) })
	uses := t.closures.usageOfExpr(containers...)
	if uses.random || uses.speaks || uses.addsTarget || uses.readsTarget { // they are computed last
		return 0, false
	}
	var scalars []binding
	var slots []int
	var values []valueExpr
	for slot, arg := range args {
		if isContainer(arg) {
			slots, values = append(slots, slot), append(values, t.closures.value(arg))
		} else {
			scalars = append(scalars, binding{slot, t.scalar(arg)})
		}
	}
	fn, site := t.closures.function(callee.User), t.closures.callSite(e, callee, args...)
	return t.Compute(register.Instruction{Op: register.Escape, Aux: t.newEscape(uses.reads, func(caller *frame) register.Cell {
		f := fn.enter(caller, site, site.autodiffArgs(caller), site.unnormalized)
		for i, slot := range slots {
			f.values[slot] = values[i](caller)
			retype(&f.values[slot], &fn.Params[slot].Type)
		}
		f.load(&fn.whole.script)
		for _, b := range scalars {
			f.cells[b.slot] = caller.cells[b.register]
		}
		result := f.execute()
		f.leave()
		return result
	})}), true
}
