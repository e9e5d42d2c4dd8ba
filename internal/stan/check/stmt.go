package check

import (
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func (c *checker) stmts(list []syntax.Stmt) {
	for _, s := range list {
		c.stmt(s)
	}
}

// nested checks a statement inside another, in a scope of its own.
func (c *checker) nested(s syntax.Stmt) { c.scoped(func() { c.stmt(s) }) }

func (c *checker) stmt(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Decl:
		c.decl(s)
	case *syntax.Assign:
		c.assign(s)
	case *syntax.Increment:
		c.increment(s)
	case *syntax.Tilde:
		c.tilde(s)
	case *syntax.CallStmt:
		c.call(s.Call)
		if !s.Call.Type.Is(types.Void) {
			fail(s, `the result of %s is not used; assign it, or add it with "target +="`, s.Call.Name)
		}
	case *syntax.Message:
		c.exprs(s.Args)
	case *syntax.If:
		s.Cond = c.condition(s.Cond)
		c.nested(s.Then)
		c.nested(s.Else)
	case *syntax.While:
		s.Cond = c.condition(s.Cond)
		c.loopBody(s.Body)
	case *syntax.For:
		s.From, s.To = c.intExpr(s.From, "a loop's bound"), c.intExpr(s.To, "a loop's bound")
		s.Slot = c.loop(s.Pos, s.Name, symbol{typ: types.Of(types.Int)}, s.Body)
	case *syntax.ForEach:
		c.forEach(s)
	case *syntax.Block:
		c.scoped(func() { c.stmts(s.Stmts) })
	case *syntax.Break, *syntax.Continue:
		if c.loops == 0 {
			fail(s, "break and continue belong inside a loop")
		}
	case *syntax.Return:
		c.returnStmt(s)
	}
}

func (c *checker) loopBody(body syntax.Stmt) {
	c.loops++
	c.nested(body)
	c.loops--
}

// loop checks the body of a for loop, and returns the slot of its variable.
func (c *checker) loop(pos syntax.Pos, name string, variable symbol, body syntax.Stmt) (slot int) {
	variable.readOnly = "a loop's variable"
	c.scoped(func() {
		slot = c.declare(pos, name, variable)
		c.loopBody(body)
	})
	return slot
}

func (c *checker) forEach(s *syntax.ForEach) {
	s.Over = c.expr(s.Over)
	over := typeOf(s.Over)
	variable := symbol{typ: types.Of(types.Real), autodiff: c.widen(s.Over.Info().Autodiff)}
	switch {
	case over.Dims > 0:
		variable.typ = over.Array(-1)
	case over.Rank() == 0:
		fail(s.Over, "a loop runs over a range such as 1:N, an array, a vector or a matrix, got %s", over)
	}
	s.Slot = c.loop(s.Pos, s.Name, variable, s.Body)
}

func (c *checker) returnStmt(s *syntax.Return) {
	switch {
	case c.fn == nil:
		fail(s, "return belongs inside a function")
	case s.Value == nil && !c.fn.Result.Is(types.Void):
		fail(s, "%s must return %s", c.fn.Name, c.fn.Result)
	case s.Value != nil:
		s.Value = c.expr(s.Value)
		if _, ok := types.Promote(typeOf(s.Value), c.fn.Result); !ok {
			fail(s.Value, "%s returns %s, got %s%s", c.fn.Name, c.fn.Result, typeOf(s.Value), conversionHint(typeOf(s.Value), c.fn.Result))
		}
	}
}

func (c *checker) increment(s *syntax.Increment) {
	if s.Jacobian {
		c.requireJacobian(s.Pos, `"jacobian +="`)
	} else {
		c.requireTarget(s.Pos, `"target +="`)
	}
	if s.Value = c.expr(s.Value); !typeOf(s.Value).IsNumeric() {
		fail(s.Value, "only numbers and containers of them can be added to the target, got %s", typeOf(s.Value))
	}
}

func (c *checker) requireTarget(pos syntax.Pos, what string) {
	if c.block != syntax.Model && !c.inFunction("_lp") {
		fail(pos, "%s belongs in the model block, or in a function whose name ends in _lp", what)
	}
}

func (c *checker) requireJacobian(pos syntax.Pos, what string) {
	if c.block != syntax.TransformedParameters && !c.inFunction("_jacobian") {
		fail(pos, "%s belongs in transformed parameters, or in a function whose name ends in _jacobian", what)
	}
}

func (c *checker) assign(s *syntax.Assign) {
	s.Target = c.expr(s.Target)
	name := c.assignable(s.Target)
	s.Value = c.expr(s.Value)
	requireAssignable(name, typeOf(s.Target), s.Value)
}

// assignable fails unless e may be assigned to, and returns words for it.
func (c *checker) assignable(e syntax.Expr) string {
	if tuple, ok := e.(*syntax.TupleLit); ok {
		for _, member := range tuple.Elems {
			c.assignable(member)
		}
		return "the left side"
	}
	v := c.assignedVariable(e)
	switch s := c.symbols[v.Name]; {
	case s.readOnly != "":
		fail(v, "cannot assign to %s, which is %s; copy it to a local variable", v.Name, s.readOnly)
	case s.block != c.block:
		fail(v, "cannot assign to %s here: it belongs to the %s block", v.Name, s.block)
	}
	if e != syntax.Expr(v) {
		return "this part of " + v.Name
	}
	return v.Name
}

func (c *checker) assignedVariable(e syntax.Expr) *syntax.Variable {
	switch e := e.(type) {
	case *syntax.Variable:
		return e
	case *syntax.Member:
		return c.assignedVariable(e.X)
	case *syntax.Index:
		if inner, ok := e.X.(*syntax.Index); ok && !allSingle(inner.Subscripts) {
			fail(e, "on the left of an assignment, no brackets may follow a range or a multiple index; write x[a:b, i]")
		}
		return c.assignedVariable(e.X)
	}
	fail(e, "the left side of an assignment must be a variable, or a part of one")
	return nil
}

func allSingle(subscripts []syntax.Subscript) bool {
	for _, s := range subscripts {
		if !s.IsSingle() {
			return false
		}
	}
	return true
}

func requireAssignable(name string, to types.Type, value syntax.Expr) {
	if _, ok := types.Promote(typeOf(value), to); !ok {
		fail(value, "cannot assign %s to %s, which is %s%s", typeOf(value), name, to, conversionHint(typeOf(value), to))
	}
}

// conversionHint suggests how to make one type from another.
func conversionHint(from, to types.Type) string {
	switch {
	case !from.IsNumeric() || !to.IsNumeric():
	case from.Is(types.Real) && to.Is(types.Int):
		return "; to_int converts data"
	case from.IsScalar() && to.Dims > 0:
		return "; rep_array repeats a value"
	case from.IsScalar() && to.Rank() > 0:
		return "; rep_" + to.String() + " repeats a value"
	case from.Rank() == 1 && to.Rank() == 1 && from.Dims+to.Dims == 0:
		return "; ' transposes"
	case from.Rank() > 0 && from.Rank() == to.Rank() && to.Dims == 0:
		return "; to_" + to.String() + " converts"
	case from.Rank() == 1 && from.Dims == 0 && to.Base == types.Real && to.Dims == 1:
		return "; to_array_1d converts"
	}
	return ""
}
