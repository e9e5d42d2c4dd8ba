package eval

import (
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An Evaluator computes an expression that stands outside any program. It belongs to one goroutine.
type Evaluator struct {
	frame *frame
	value valueExpr
	slots []types.Type
}

// NewEvaluator compiles a checked expression, whose variables have the given types.
func NewEvaluator(e syntax.Expr, table *library.Table, slots []types.Type, limits graph.Limits) *Evaluator {
	return &Evaluator{newMachine(graph.New(limits), settings{}).newFrame(len(slots)), (&compiler{table: table}).value(e), slots}
}

// Set gives a variable its value. Its size must not change.
func (e *Evaluator) Set(slot int, a Array) {
	f := e.frame
	if e.slots[slot].IsScalar() {
		f.scalars[slot] = graph.Number(a.Elems[0])
		return
	}
	v, rest := &f.values[slot], a.Elems
	if v.Dims == nil {
		*v = library.Value{Vec: f.g.Vec(make([]graph.Real, len(rest))), Dims: a.Dims, Base: e.slots[slot].Base}
	}
	leaf{Value: *v}.eachColumn(func(position int) { v.Elems()[position], rest = graph.Number(rest[0]), rest[1:] })
}

// Eval returns the value of the expression.
func (e *Evaluator) Eval() (a Array, err error) {
	err = e.frame.catch(func() { a = toArray(e.value(e.frame)) })
	return a, err
}
