package eval

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// Ints and reals have closures of their own, as loops are full of them.
type (
	scalarExpr func(f *frame) graph.Real
	// A valueExpr's result may share memory with variables.
	valueExpr func(f *frame) library.Value
)

// scalar compiles an expression of type int or real.
func (c *compiler) scalar(e syntax.Expr) scalarExpr {
	value := c.kept(e)
	if value == nil {
		if direct := c.directScalar(e); direct != nil {
			return direct
		}
		if call := c.asLibraryCall(e); call != nil {
			return func(f *frame) graph.Real {
				call(f, &f.latest)
				return only(f.latest.Vec)
			}
		}
		value = c.container(e)
	}
	return func(f *frame) graph.Real { return only(value(f).Vec) }
}

// value compiles an expression of any type.
func (c *compiler) value(e syntax.Expr) valueExpr {
	if kept := c.kept(e); kept != nil {
		return kept
	}
	t := e.Info().Type
	if t.IsScalar() {
		if direct := c.directScalar(e); direct != nil {
			return func(f *frame) library.Value { return library.Value{Vec: f.g.Scalar(direct(f)), Base: t.Base} }
		}
	}
	return c.container(e)
}

// directScalar compiles a scalar expression that needs no Value, or returns nil.
func (c *compiler) directScalar(e syntax.Expr) scalarExpr {
	switch e := e.(type) {
	case *syntax.Number:
		x := graph.Number(e.Value)
		return func(*frame) graph.Real { return x }
	case *syntax.Variable:
		slot := e.Slot
		return func(f *frame) graph.Real { return f.scalars[slot] }
	case *syntax.TargetValue:
		site := c.newSites(1)
		return func(f *frame) graph.Real {
			f.needNoneGathered()
			f.enter(site)
			return only(f.g.Target())
		}
	case *syntax.Unary:
		return c.scalarUnary(e)
	case *syntax.Binary:
		return c.scalarBinary(e)
	case *syntax.Index:
		return c.element(e)
	}
	return nil
}

// container compiles the expressions that directScalar does not.
func (c *compiler) container(e syntax.Expr) valueExpr {
	switch e := e.(type) {
	case *syntax.Variable:
		slot := e.Slot
		return func(f *frame) library.Value { return f.values[slot] }
	case *syntax.Unary:
		return c.call(e, e.Callee, e.X)
	case *syntax.Binary:
		return c.call(e, e.Callee, e.X, e.Y)
	case *syntax.Call:
		return c.call(e, e.Callee, e.Args...)
	case *syntax.Conditional:
		return typed(e.Type, c.conditional(c.scalar(e.Cond), c.value(e.Then), c.value(e.Else)))
	case *syntax.Index:
		return c.index(e)
	case *syntax.Member:
		tuple := c.value(e.X)
		return func(f *frame) library.Value { return tuple(f).Fields[e.Index] }
	case *syntax.TupleLit:
		members := c.values(e.Elems)
		return func(f *frame) library.Value { return library.Tuple(members(f)...) }
	case *syntax.ArrayLit:
		items := c.values(e.Elems)
		return typed(e.Type, func(f *frame) library.Value { return library.Array(f.g, items(f)) })
	case *syntax.RowLit:
		return c.rowLiteral(e)
	}
	panic(fmt.Sprintf("eval: unknown expression %T", e))
}

func (c *compiler) values(list []syntax.Expr) func(f *frame) []library.Value {
	exprs := make([]valueExpr, len(list))
	for i, e := range list {
		exprs[i] = c.value(e)
	}
	return func(f *frame) []library.Value {
		values := make([]library.Value, len(exprs))
		for i, e := range exprs {
			values[i] = e(f)
		}
		return values
	}
}

func (c *compiler) conditional(cond scalarExpr, then, otherwise valueExpr) valueExpr {
	site := c.newSites(2)
	return func(f *frame) library.Value {
		switch test := cond(f); {
		case !f.g.Concrete(test):
			return f.choose(site, test, then, otherwise)
		case f.g.Value(test) != 0:
			return then(f)
		}
		return otherwise(f)
	}
}

func (c *compiler) rowLiteral(e *syntax.RowLit) valueExpr {
	items := c.values(e.Elems)
	return func(f *frame) library.Value {
		v := library.Array(f.g, items(f))
		if v.Base = e.Type.Base; v.Base == types.Matrix {
			rows, cols := v.Dims[0], v.Dims[1]
			v.Vec = v.Gather(v.Len(), func(i int) int { return i%rows*cols + i/rows })
		}
		return v
	}
}

func typed(t types.Type, e valueExpr) valueExpr {
	return func(f *frame) library.Value {
		v := e(f)
		retype(&v, &t)
		return v
	}
}

// retype gives v the base of t, and the dimensions that an empty result may lack.
func retype(v *library.Value, t *types.Type) {
	v.Base = t.Base
	if t.Base == types.Tuple && v.Fields != nil {
		fields := make([]library.Value, len(v.Fields))
		for i, field := range v.Fields {
			member := t.Members[i].Array(t.Dims)
			retype(&field, &member)
			fields[i] = field
		}
		v.Fields = fields
	}
	for len(v.Dims) < t.Rank() {
		v.Dims = append(v.Dims[:len(v.Dims):len(v.Dims)], 0)
	}
}
