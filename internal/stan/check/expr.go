package check

import (
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func typeOf(e syntax.Expr) types.Type { return e.Info().Type }

func typesOf(list []syntax.Expr) []types.Type {
	out := make([]types.Type, len(list))
	for i, e := range list {
		out[i] = typeOf(e)
	}
	return out
}

// annotate gives e its type, and makes it autodiff whenever one of its operands is.
func annotate(e syntax.Expr, t types.Type, operands ...syntax.Expr) {
	info := e.Info()
	info.Type, info.Autodiff = t, 0
	if t.HasReals() {
		for _, x := range operands {
			info.Autodiff |= x.Info().Autodiff
		}
	}
}

// widen accounts for Stan converting a value to the type of the locals.
func (c *checker) widen(a syntax.Autodiff) syntax.Autodiff {
	if a == 0 {
		return 0
	}
	return a | c.localAutodiff()
}

// expr checks e and returns it, or the modern form that replaces it.
// A checked expression may be checked again.
func (c *checker) expr(e syntax.Expr) syntax.Expr {
	c.height++
	if c.height > limits.StanExprHeight {
		fail(e, "this expression chains more than %d operations; use a loop, or split it over variables", limits.StanExprHeight)
	}
	defer func() { c.height-- }()
	switch e := e.(type) {
	case *syntax.Variable:
		c.variable(e)
	case *syntax.TargetValue:
		c.requireLP(e.Pos, "target()")
		e.Type, e.Autodiff = types.Of(types.Real), syntax.FromParameters
	case *syntax.Unary:
		c.unary(e)
	case *syntax.Binary:
		c.binary(e)
	case *syntax.Conditional:
		c.conditional(e)
	case *syntax.Call:
		if modern := c.removedForm(e); modern != nil {
			return c.expr(modern)
		}
		c.call(e)
		if e.Type.Is(types.Void) {
			fail(e, "%s returns nothing, so it cannot be part of an expression", e.Name)
		}
	case *syntax.ArrayLit:
		annotate(e, c.commonType(e.Elems).Array(1), e.Elems...)
		e.Autodiff = c.widen(e.Autodiff)
	case *syntax.RowLit:
		c.rowLit(e)
	case *syntax.TupleLit:
		c.exprs(e.Elems)
		annotate(e, types.Type{Base: types.Tuple, Members: typesOf(e.Elems)}, e.Elems...)
	case *syntax.Member:
		c.member(e)
	case *syntax.Index:
		c.index(e)
	}
	return e
}

func (c *checker) exprs(list []syntax.Expr) {
	for i, e := range list {
		list[i] = c.expr(e)
	}
}

func (c *checker) intExpr(e syntax.Expr, what string) syntax.Expr {
	if e = c.expr(e); !typeOf(e).Is(types.Int) {
		fail(e, "%s must be an int, got %s%s", what, typeOf(e), conversionHint(typeOf(e), types.Of(types.Int)))
	}
	return e
}

func (c *checker) condition(e syntax.Expr) syntax.Expr {
	switch e = c.expr(e); {
	case typeOf(e).Is(types.Real):
		c.program.WarnOldSyntax(e.Position(), "a real as a condition")
		b := builder{e.Position()}
		test := b.binary(e, "!=", b.number(0))
		c.resolveBinary(test)
		return test
	case !typeOf(e).Is(types.Int):
		fail(e, "a condition must be an int, got %s", typeOf(e))
	}
	return e
}

func (c *checker) variable(v *syntax.Variable) {
	s := c.lookup(v)
	if c.fixed != "" && s.block > syntax.TransformedData {
		fail(v, "%s may depend only on data, but %s is in the %s block", c.fixed, v.Name, s.block)
	}
	v.Slot, v.Type, v.Autodiff = s.slot, s.typ, s.autodiff
	if c.block == syntax.GeneratedQuantities {
		v.Autodiff = 0
	}
}

func (c *checker) conditional(e *syntax.Conditional) {
	e.Cond, e.Then, e.Else = c.condition(e.Cond), c.expr(e.Then), c.expr(e.Else)
	t, ok := types.Common(typeOf(e.Then), typeOf(e.Else))
	if !ok {
		fail(e, "the two results of a conditional must have one type, got %s and %s", typeOf(e.Then), typeOf(e.Else))
	}
	annotate(e, t, e.Then, e.Else)
}

// commonType checks the elements of a container expression, and returns the type they share.
func (c *checker) commonType(elems []syntax.Expr) types.Type {
	c.exprs(elems)
	t := typeOf(elems[0])
	for _, e := range elems[1:] {
		common, ok := types.Common(t, typeOf(e))
		if !ok {
			fail(e, "the elements must have one type, got %s after %s", typeOf(e), t)
		}
		t = common
	}
	return t
}

func (c *checker) rowLit(e *syntax.RowLit) {
	result := types.RowVector
	if len(e.Elems) > 0 {
		switch t := c.commonType(e.Elems); {
		case t.Is(types.RowVector):
			result = types.Matrix
		case !t.IsScalar():
			fail(e, "square brackets hold numbers or row vectors, got %s; braces make an array", t)
		}
	}
	annotate(e, types.Of(result), e.Elems...)
	e.Autodiff = c.widen(e.Autodiff)
}

func (c *checker) member(e *syntax.Member) {
	e.X = c.expr(e.X)
	t := typeOf(e.X)
	if !t.Is(types.Tuple) {
		fail(e, "only a tuple has members, got %s", t)
	}
	if e.Index < 0 || e.Index >= len(t.Members) {
		fail(e, "%s has members 1 to %d, got %d", t, len(t.Members), e.Index+1)
	}
	annotate(e, t.Members[e.Index], e.X)
}

func (c *checker) index(e *syntax.Index) {
	e.X = c.expr(e.X)
	t := typeOf(e.X)
	if len(e.Subscripts) > t.Rank() {
		name := "this expression"
		if v, ok := e.X.(*syntax.Variable); ok {
			name = v.Name
		}
		fail(e, "too many indexes: %s is %s, which takes %d, got %d", name, t, t.Rank(), len(e.Subscripts))
	}
	for i := range e.Subscripts {
		c.subscript(&e.Subscripts[i])
	}
	annotate(e, indexed(t, e.Subscripts), e.X)
}

func (c *checker) subscript(s *syntax.Subscript) {
	if s.At != nil {
		s.At = c.expr(s.At)
		if t := typeOf(s.At); t.Base != types.Int || t.Dims > 1 {
			fail(s.At, "an index must be an int or an array of ints, got %s", t)
		}
	}
	for _, end := range []*syntax.Expr{&s.From, &s.To} {
		if *end != nil {
			*end = c.intExpr(*end, "the end of a range")
		}
	}
}

// indexed returns what is left of t when each single index has dropped its dimension.
func indexed(t types.Type, subscripts []syntax.Subscript) types.Type {
	result := t
	for i, s := range subscripts {
		switch {
		case !s.IsSingle():
		case i < t.Dims:
			result.Dims--
		case result.Base != types.Matrix:
			result.Base = types.Real
		case i == t.Dims:
			result.Base = types.RowVector
		default:
			result.Base = types.Vector
		}
	}
	return result
}
