package eval

import (
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/register"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An operand is an input of an unrolled expression: a scalar, or else a container, an item of an array or a row of a matrix.
type operand struct {
	scalar scalarExpr

	slot    int
	indexes []scalarExpr
	base    types.Base
}

// isFormula reports whether e only applies functions without effects to operands.
// The user's functions among them just return such a formula; within lists those that lead here.
func (t *translator) isFormula(e syntax.Expr, within []*syntax.Func) bool {
	ok := true
	syntax.EachExpr(e, func(e syntax.Expr) {
		ok = ok && e.Info().Type.IsNumeric()
		switch e := e.(type) {
		case *syntax.Variable, *syntax.Number, *syntax.Unary, *syntax.RowLit:
		case *syntax.Binary:
			ok = ok && e.Op != "&&" && e.Op != "||" // an operand on their right might not be reached
		case *syntax.Index:
			_, direct := t.elementOf(e)
			ok = ok && direct
		case *syntax.Call:
			ok = ok && !strings.HasSuffix(e.Callee.Name, "_rng") && !strings.HasSuffix(e.Callee.Name, "_jacobian")
			ok = ok && (e.Callee.User == nil || t.returnsFormula(e.Callee.User, within))
		default:
			ok = false
		}
	})
	return ok
}

func (t *translator) returnsFormula(fn *syntax.Func, within []*syntax.Func) bool {
	body, ok := fn.Body.(*syntax.Block)
	if !ok || len(body.Stmts) != 1 || t.closures.bodies[fn] != nil || slices.Contains(within, fn) {
		return false
	}
	only, ok := body.Stmts[0].(*syntax.Return)
	return ok && only.Value != nil && t.isFormula(only.Value, append(within, fn))
}

// withOperands returns a copy of a formula that reads each operand from the slot of its place in the list.
func (t *translator) withOperands(e syntax.Expr, operands *[]operand) syntax.Expr {
	each := func(list []syntax.Expr) []syntax.Expr {
		copies := make([]syntax.Expr, len(list))
		for i, e := range list {
			copies[i] = t.withOperands(e, operands)
		}
		return copies
	}
	switch e := e.(type) {
	case *syntax.Number:
		return e
	case *syntax.Unary:
		c := *e
		c.X = t.withOperands(e.X, operands)
		return &c
	case *syntax.Binary:
		c := *e
		c.X, c.Y = t.withOperands(e.X, operands), t.withOperands(e.Y, operands)
		return &c
	case *syntax.Call:
		c := *e
		c.Args = each(e.Args)
		return &c
	case *syntax.RowLit:
		c := *e
		c.Elems = each(e.Elems)
		return &c
	}
	*operands = append(*operands, t.operand(e))
	return &syntax.Variable{ExprInfo: *e.Info(), Slot: len(*operands) - 1}
}

func (t *translator) operand(e syntax.Expr) operand {
	if !isContainer(e) {
		return operand{scalar: t.closures.scalar(e)}
	}
	o := operand{base: e.Info().Type.Base}
	if index, ok := e.(*syntax.Index); ok {
		x := t.closures.indexer(index)
		for _, s := range x.subscripts {
			o.indexes = append(o.indexes, s.single)
		}
		e = x.base
	}
	o.slot = e.(*syntax.Variable).Slot
	return o
}

// length returns the number of elements of an operand that is taken from whole.
func (o *operand) length(whole *library.Value) int {
	length := 1
	for _, size := range whole.Dims[len(o.indexes):] {
		length *= size
	}
	return length
}

// load copies the operand's elements to registers. It reports false if an index is out of range.
func (o *operand) load(f *frame, registers []register.Cell) bool {
	tape := f.g.Tape()
	if o.scalar != nil {
		registers[0] = register.Unbox(o.scalar(f), tape)
		return true
	}
	whole := &f.values[o.slot]
	length, item, last := o.length(whole), 0, 0
	for dim, index := range o.indexes {
		i := f.g.Value(index(f))
		if !(i >= 1 && i <= float64(whole.Dims[dim])) {
			return false
		}
		last = int(i) - 1
		item = item*whole.Dims[dim] + last
	}
	at, stride := item*length, 1
	if whole.Base == types.Matrix && o.base == types.RowVector {
		at, stride = (item-last)*length+last, whole.Dims[len(o.indexes)-1]
	}
	elems := whole.Elems()
	for i := range registers[:length] {
		registers[i] = register.Unbox(elems[at+i*stride], tape)
	}
	return true
}
