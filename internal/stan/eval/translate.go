package eval

import (
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A translator writes the code of a script.
type translator struct {
	register.Builder
	code      *code
	closures  *compiler
	function  *function
	variables map[int]register.Register // by slot
	statement *syntax.Pos
	// breaks and continues are the jumps that wait for the end of the innermost loop.
	breaks, continues []int
}

func translate(s *script, autodiff syntax.Autodiff, propto bool) *code {
	closures := *s.compiler // other goroutines share it
	closures.substitute = nil
	t := &translator{code: &code{autodiff: autodiff, propto: propto}, closures: &closures, function: s.function, variables: map[int]register.Register{}}
	if fn := s.function; fn != nil {
		// A parameter's register has the number of its slot.
		for slot, p := range fn.Params {
			r := t.variable(slot)
			if p.Type.IsScalar() {
				t.code.reads = append(t.code.reads, binding{slot, r})
			} else {
				t.code.containers = append(t.code.containers, slot)
			}
		}
	} else {
		uses := closures.usageOf(s.stmts...)
		t.code.reads, t.code.writes = t.bindings(uses.reads), t.bindings(uses.writes)
	}
	t.stmts(s.stmts...)
	if fn := s.function; fn != nil && fn.Result.Base != types.Void {
		t.do(nil, func(f *frame) { fn.failToReturn(f.site.pos) })
	}
	t.code.Program = t.Program()
	return t.code
}

func (t *translator) variable(slot int) register.Register {
	if _, found := t.variables[slot]; !found {
		t.variables[slot] = t.New()
	}
	return t.variables[slot]
}

// bindings returns those of the variables that are scalars.
func (t *translator) bindings(variables []*syntax.Variable) (scalars []binding) {
	for _, v := range variables {
		if v.Type.IsScalar() {
			scalars = append(scalars, binding{v.Slot, t.variable(v.Slot)})
		}
	}
	return scalars
}

// newEscape returns the number of an escape that reads some variables from the frame.
func (t *translator) newEscape(reads []*syntax.Variable, run func(f *frame) register.Cell) int32 {
	t.code.escapes = append(t.code.escapes, escape{t.statement, t.bindings(reads), run})
	return int32(len(t.code.escapes) - 1)
}

// do emits an escape that has no result.
func (t *translator) do(reads []*syntax.Variable, run stmt) {
	t.Compute(register.Instruction{Op: register.Escape, Aux: t.newEscape(reads, func(f *frame) (none register.Cell) {
		run(f)
		return none
	})})
}

// interpret emits a closure for a statement that has no jumps.
func (t *translator) interpret(s syntax.Stmt, closure stmt) {
	uses := t.closures.usageOf(s)
	writes := t.bindings(uses.writes)
	_, declares := s.(*syntax.Decl)
	if declares || t.closures.substituted[s] != nil { // these keep values that they make, where an assignment copies them
		t.do(uses.reads, closure)
		return
	}
	var short *unrollable
	if assign, ok := s.(*syntax.Assign); ok {
		if target, ok := assign.Target.(*syntax.Variable); ok && target.Type.IsNumeric() {
			short = t.unrollable(assign.Value, target)
		}
	}
	t.do(uses.reads, func(f *frame) {
		if _, done := short.run(f); !done {
			scope := f.g.Scope()
			closure(f)
			f.g.Release(scope)
		}
		f.fetch(writes)
	})
}

func (t *translator) stmts(list ...syntax.Stmt) {
	outer := t.statement
	for _, s := range list {
		if s == nil {
			continue
		}
		pos := s.Position()
		t.statement = &pos
		if other := t.closures.substituted[s]; other != nil {
			t.interpret(s, other)
		} else if !t.stmt(s) {
			t.interpret(s, t.closures.bareStmt(s))
		}
	}
	t.statement = outer
}

// stmt reports false, having emitted nothing, if the statement is for a closure.
func (t *translator) stmt(s syntax.Stmt) bool {
	switch s := s.(type) {
	case *syntax.Block:
		t.stmts(s.Stmts...)
	case *syntax.Decl:
		t.decl(s)
	case *syntax.Assign:
		return t.assign(s)
	case *syntax.Increment:
		if s.Jacobian || !s.Value.Info().Type.IsScalar() {
			return false
		}
		t.Emit(register.Instruction{Op: register.AddTarget, A: t.scalar(s.Value)})
	case *syntax.Tilde:
		t.Emit(register.Instruction{Op: register.AddTarget, A: t.scalar(s.Density)})
		t.stmts(s.Truncation)
	case *syntax.If:
		skips := t.jumpIf(false, s.Cond)
		t.stmts(s.Then)
		if s.Else != nil {
			end := t.Emit(register.Instruction{Op: register.Jump})
			t.Land(skips...)
			t.stmts(s.Else)
			skips = []int{end}
		}
		t.Land(skips...)
	case *syntax.While:
		start := t.Here()
		t.loop(t.jumpIf(false, s.Cond), s.Body, func() { t.Emit(register.Instruction{Op: register.Repeat, To: start}) })
	case *syntax.For:
		t.forRange(s)
	case *syntax.ForEach:
		t.forEach(s)
	case *syntax.Break:
		t.breaks = append(t.breaks, t.Emit(register.Instruction{Op: register.Jump}))
	case *syntax.Continue:
		t.continues = append(t.continues, t.Emit(register.Instruction{Op: register.Jump}))
	case *syntax.Return:
		t.returnStmt(s)
	default:
		return false
	}
	return true
}

func (t *translator) decl(d *syntax.Decl) {
	if !d.Type.Type.IsScalar() {
		t.code.containers = append(t.code.containers, d.Slot)
		bare := *d
		bare.Init = nil
		t.interpret(&bare, t.closures.bareStmt(&bare))
		if d.Init != nil {
			t.stmts(initialiser(d))
		}
		return
	}
	readsItself := false
	if d.Init != nil {
		syntax.EachExpr(d.Init, func(e syntax.Expr) {
			v, ok := e.(*syntax.Variable)
			readsItself = readsItself || ok && v.Slot == d.Slot
		})
	}
	if d.Init == nil || readsItself {
		t.Assign(t.variable(d.Slot), t.Number(unassigned(d.Type.Type.Base).Float()), false)
	}
	if d.Init != nil {
		t.stmts(initialiser(d))
	}
}

func (t *translator) assign(s *syntax.Assign) bool {
	if !s.Target.Info().Type.IsScalar() {
		return false
	}
	switch target := s.Target.(type) {
	case *syntax.Variable:
		t.set(t.variable(target.Slot), s.Value)
		return true
	case *syntax.Index:
		if _, direct := t.elementOf(target); direct {
			value := t.scalar(s.Value)
			in := t.access(target, register.Store, register.StoreAt)
			in.To = value
			t.Emit(in)
			return true
		}
	}
	return false
}

// set computes e into a register.
func (t *translator) set(r register.Register, e syntax.Expr) {
	_, isVariable := e.(*syntax.Variable)
	t.Assign(r, t.scalar(e), !isVariable)
}

// loop emits the body of a loop and then what starts its next round. The exits leave the loop.
func (t *translator) loop(exits []int, body syntax.Stmt, next func()) {
	breaks, continues := t.breaks, t.continues
	t.breaks, t.continues = exits, nil
	t.stmts(body)
	t.Land(t.continues...)
	next()
	t.Land(t.breaks...)
	t.breaks, t.continues = breaks, continues
}

func (t *translator) forRange(s *syntax.For) {
	counter := t.variable(s.Slot)
	t.set(counter, s.From)
	exit := t.Emit(register.Instruction{Op: register.JumpIfLess, A: t.scalar(s.To), B: counter})
	start := t.Here()
	t.loop([]int{exit}, s.Body, func() {
		// Stan reads the upper bound anew in every round.
		t.Emit(register.Instruction{Op: register.Next, To: start, A: counter, B: t.scalar(s.To)})
	})
}

func (t *translator) forEach(s *syntax.ForEach) {
	over, place, counter := t.closures.value(s.Over), t.code.holds, t.New()
	t.code.holds++
	kind := s.Over.Info().Type
	overScalars := kind.Dims == 0 || kind.Array(-1).IsScalar()
	count := t.Compute(register.Instruction{Op: register.Escape, Aux: t.newEscape(t.closures.usageOfExpr(s.Over).reads, func(f *frame) register.Cell {
		f.held[place] = over(f)
		if overScalars {
			return register.Cell{X: float64(f.held[place].Len())}
		}
		return register.Cell{X: float64(f.held[place].Dims[0])}
	})})
	t.Assign(counter, t.Number(1), false)
	exit := t.Emit(register.Instruction{Op: register.JumpIfLess, A: count, B: counter})
	start := t.Here()
	t.Emit(register.Instruction{Op: register.Escape, To: t.variable(s.Slot), Aux: t.newEscape(nil, func(f *frame) (item register.Cell) {
		i := int(f.cells[counter].X) - 1
		if overScalars {
			return register.Unbox(f.held[place].Elems()[i], f.g.Tape())
		}
		f.values[s.Slot] = f.held[place].Item(i)
		return item
	})})
	t.loop([]int{exit}, s.Body, func() { t.Emit(register.Instruction{Op: register.Next, To: start, A: counter, B: count}) })
}

func (t *translator) returnStmt(s *syntax.Return) {
	result := t.Number(0)
	switch {
	case s.Value == nil:
	case t.function.Result.IsScalar():
		result = t.scalar(s.Value)
	default:
		value := t.closures.value(s.Value)
		t.do(t.closures.usageOfExpr(s.Value).reads, func(f *frame) { f.result = value(f) })
	}
	t.Emit(register.Instruction{Op: register.Return, A: result})
}
