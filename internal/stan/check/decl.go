package check

import (
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

func (c *checker) decl(d *syntax.Decl) {
	t := d.Type.Type
	if c.scopes == 0 {
		c.blockVariable(d)
	}
	c.sizedType(d.Type)
	d.Slot = c.declare(d.Pos, d.Name, symbol{typ: t, autodiff: c.localAutodiff()})
	if d.Init != nil {
		d.Init = c.expr(d.Init)
		requireAssignable(d.Name, t, d.Init)
	}
}

// blockVariable applies the rules for a variable at the top level of a block.
func (c *checker) blockVariable(d *syntax.Decl) {
	t := d.Type
	switch {
	case d.Init != nil && (c.block == syntax.Data || c.block == syntax.Parameters):
		fail(d, "%s cannot be given a value in the %s block; declare it in transformed %[2]s", d.Name, c.block)
	case !t.Type.HasInts():
	case c.block == syntax.TransformedParameters:
		fail(d, "a transformed parameter cannot be an int; make %s a local variable, in braces, or a generated quantity", d.Name)
	case c.block != syntax.Parameters:
	case t.Type.Base == types.Tuple:
		fail(d, "a tuple of parameters cannot hold an int; declare the int on its own")
	case t.Lower == nil || t.Upper == nil:
		fail(d, "an int parameter needs both bounds, as in int<lower=1, upper=K> %s", d.Name)
	}
}

func (c *checker) sizedType(t *syntax.SizedType) {
	local := c.scopes > 0
	if !local && c.block >= syntax.Parameters {
		c.fixed = "a size in the " + c.block.String() + " block"
	}
	for i, size := range t.Sizes {
		t.Sizes[i] = c.intExpr(size, "a size")
	}
	c.fixed = ""
	if c.block == syntax.Parameters && t.Type.Base == types.Int {
		c.fixed = "a bound of an int parameter"
	}
	constrained := t.Constraint != syntax.Unconstrained
	for _, bound := range []*syntax.Expr{&t.Lower, &t.Upper, &t.Offset, &t.Multiplier} {
		if *bound != nil {
			*bound, constrained = c.bound(*bound, t.Type), true
		}
	}
	c.fixed = ""
	if local && constrained {
		fail(t, "a local variable takes no constraints; declare it as a plain %s", t.Type.Base)
	}
	for _, member := range t.Members {
		c.sizedType(member)
	}
}

// bound checks a bound, offset or multiplier: a scalar, or of the declared type or its elements'.
func (c *checker) bound(e syntax.Expr, declared types.Type) syntax.Expr {
	e = c.expr(e)
	scalar := types.Of(types.Real)
	if declared.Base == types.Int {
		scalar = types.Of(types.Int)
	}
	for _, allowed := range []types.Type{scalar, types.Of(declared.Base), declared} {
		if _, ok := types.Promote(typeOf(e), allowed); ok {
			return e
		}
	}
	if declared.IsScalar() {
		fail(e, "this bound must be %s, got %s", scalar, typeOf(e))
	}
	fail(e, "this bound must be %s or %s, got %s", scalar, declared, typeOf(e))
	return nil
}
