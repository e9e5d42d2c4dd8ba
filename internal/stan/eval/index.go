package eval

import (
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An indexer is a compiled X[a, b:c], with X[i][j] read as X[i, j].
type indexer struct {
	pos        syntax.Pos
	name       string // of what is indexed, for messages
	base       syntax.Expr
	subscripts []subscript
	allSingle  bool
	result     types.Type
	site       int
}

// A subscript has single, or list, or else the ends of a range that are not open.
type subscript struct {
	single, from, to scalarExpr
	list             valueExpr
}

func (c *compiler) indexer(e *syntax.Index) *indexer {
	notSingle := func(s syntax.Subscript) bool { return !s.IsSingle() }
	base, subscripts := e.X, e.Subscripts
	for inner, ok := base.(*syntax.Index); ok && !c.fit.keeps(inner) && !slices.ContainsFunc(inner.Subscripts, notSingle); inner, ok = base.(*syntax.Index) {
		base, subscripts = inner.X, slices.Concat(inner.Subscripts, subscripts)
	}
	x := &indexer{
		pos: e.Pos, name: "the value", base: base, result: e.Type, site: c.newSites(1),
		allSingle: !slices.ContainsFunc(subscripts, notSingle),
	}
	if v, isVariable := base.(*syntax.Variable); isVariable {
		x.name = v.Name
	}
	optional := func(e syntax.Expr) scalarExpr {
		if e == nil {
			return nil
		}
		return c.scalar(e)
	}
	for _, s := range subscripts {
		switch {
		case s.IsSingle():
			x.subscripts = append(x.subscripts, subscript{single: c.scalar(s.At)})
		case s.At != nil:
			x.subscripts = append(x.subscripts, subscript{list: c.value(s.At)})
		default:
			x.subscripts = append(x.subscripts, subscript{from: optional(s.From), to: optional(s.To)})
		}
	}
	return x
}

// position checks index i along a dimension of v, and counts it from 0.
func (x *indexer) position(v *library.Value, dim int, i float64) int {
	if !(i >= 1 && i <= float64(v.Dims[dim])) {
		which := ""
		if len(v.Dims) > 1 {
			which = fmt.Sprintf(", and this is its index number %d", dim+1)
		}
		failAt(x.pos, "index %.0f is out of range: %s has size %s%s", i, x.name, library.ShowDims(v.Dims), which)
	}
	return int(i) - 1
}

// mostInline is the most single indexes that are evaluated without allocating.
const mostInline = 4

// offset evaluates single indexes down to a scalar. If any is traced, it
// returns them as choices in place of the element's position.
func (x *indexer) offset(f *frame, v *library.Value) (int, []choice) {
	var inline [mostInline]graph.Real
	indexes, known := inline[:0], true
	for i := range x.subscripts {
		index := x.subscripts[i].single(f)
		indexes, known = append(indexes, index), known && index.Known()
	}
	if !known {
		choices := make([]choice, len(indexes))
		for i, index := range indexes {
			choices[i] = single(f.g.Scalar(index))
		}
		return 0, choices
	}
	offset := 0
	for step := range indexes {
		dim := storageOrder(v, step)
		offset = offset*v.Dims[dim] + x.position(v, dim, indexes[dim].Float())
	}
	return offset, nil
}

// storageOrder returns the dimension of v that is the step-th from the outside
// in memory, where a matrix has its columns outermost.
func storageOrder(v *library.Value, step int) int {
	if last := len(v.Dims) - 1; v.Base == types.Matrix && step >= last-1 {
		return 2*last - 1 - step
	}
	return step
}

// element compiles indexing down to a scalar.
func (c *compiler) element(e *syntax.Index) scalarExpr {
	x := c.indexer(e)
	get := func(f *frame, v *library.Value) graph.Real {
		offset, traced := x.offset(f, v)
		if traced != nil {
			return only(x.read(f, *v, traced).Vec)
		}
		return v.Elems()[offset]
	}
	if v, isVariable := x.base.(*syntax.Variable); isVariable && !c.fit.keeps(v) {
		slot := v.Slot
		if len(x.subscripts) == 1 {
			return x.elementOfSequence(slot)
		}
		return func(f *frame) graph.Real { return get(f, &f.values[slot]) }
	}
	base := c.value(x.base)
	return func(f *frame) graph.Real {
		v := base(f)
		return get(f, &v)
	}
}

// elementOfSequence compiles x[n], the commonest expression in a loop over the data.
func (x *indexer) elementOfSequence(slot int) scalarExpr {
	at := x.subscripts[0].single
	return func(f *frame) graph.Real {
		index, v := at(f), &f.values[slot]
		if !index.Known() {
			return only(x.read(f, *v, []choice{single(f.g.Scalar(index))}).Vec)
		}
		return v.Elems()[x.position(v, 0, index.Float())]
	}
}

// rangeOfSequence compiles x[a:b], the commonest argument in a loop over time, and returns nil for anything else.
func (c *compiler) rangeOfSequence(e syntax.Expr) filler {
	index, ok := e.(*syntax.Index)
	if !ok || len(index.Subscripts) != 1 || index.Subscripts[0].From == nil || index.Subscripts[0].To == nil || c.fit != nil {
		return nil
	}
	base, ok := index.X.(*syntax.Variable)
	if !ok || !base.Type.IsNumeric() || base.Type.Rank() != 1 {
		return nil
	}
	x := c.indexer(index)
	return func(f *frame, dst *library.Value) {
		v, from, to := &f.values[base.Slot], f.g.Value(x.subscripts[0].from(f)), f.g.Value(x.subscripts[0].to(f))
		first, end := 0, 0
		if from <= to {
			first, end = x.position(v, 0, from), x.position(v, 0, to)+1
		}
		dst.Vec, dst.Dims, dst.Fields, dst.Base = v.Slice(first, end), library.Length(end-first), nil, base.Type.Base
	}
}

// index compiles indexing that leaves a container or a tuple.
func (c *compiler) index(e *syntax.Index) valueExpr {
	x := c.indexer(e)
	base := c.value(x.base)
	return func(f *frame) library.Value {
		v := base(f)
		choices := x.choices(f, &v, new([2]choice))
		if item, ok := x.item(v, choices); ok {
			return item
		}
		if selected, ok := x.stretch(f, &v, choices); ok {
			v = selected
		} else {
			v = x.read(f, v, choices)
		}
		v.Base = x.result.Base
		return v
	}
}

// item follows known single indexes into an array. The result shares v's memory.
func (x *indexer) item(v library.Value, choices []choice) (library.Value, bool) {
	if !x.allSingle || len(choices) > len(v.ArrayDims()) {
		return v, false
	}
	item := v
	for dim, c := range choices {
		if !c.indexes[0].Known() {
			return v, false
		}
		item = item.Item(x.position(&v, dim, c.indexes[0].Float()))
	}
	return item, true
}
